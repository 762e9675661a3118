//! What `cargo offload` says of each kernel in its container's notes: its Rust name, whether it prints, and how its panics read.
//!
//! A note has a line for the kernel, and then one for each message, which starts with that message's number.

mod message;
mod show;
mod tokens;

pub use message::{Align, Message, Number, Shape, ShapeIndex, Spec, Style};

use crate::Image;
use tokens::Token;

/// The note of one kernel.
#[derive(Clone, Debug)]
pub struct KernelNote {
    /// As Rust spells it.
    pub path: String,
    /// Whether it has a `print!` or an `eprint!`.
    pub prints: bool,
    /// Each is read only if it is needed.
    messages: String,
}

impl KernelNote {
    /// Messages come with the numbers by which the kernel names them.
    pub fn new<'a>(
        path: String,
        prints: bool,
        messages: impl IntoIterator<Item = (u32, &'a Message)>,
    ) -> Self {
        let line = |(number, message): (u32, &Message)| {
            format!("{number} {}\n", tokens::line(&message.shapes))
        };
        Self {
            path,
            prints,
            messages: messages.into_iter().map(line).collect(),
        }
    }

    /// `None` for a kernel from another compiler or release, and for code that has been taken out of its container.
    pub fn of(image: &Image<'_>, symbol: &str) -> Option<Self> {
        let (first, messages) = image.note(&key(symbol))?.split_once('\n')?;
        let (path, prints) = Token::read(&mut first.split(' '))?;
        Some(Self {
            path,
            prints,
            messages: messages.into(),
        })
    }

    /// The key and the value for a container.
    pub fn to_note(&self, symbol: &str) -> (String, String) {
        let first = tokens::line(&(self.path.clone(), self.prints));
        (key(symbol), format!("{first}\n{}", self.messages))
    }

    /// The one with this number.
    pub fn message(&self, number: u32) -> Option<Message> {
        let start = format!("{number} ");
        let mut lines = self.messages.split('\n');
        let line = lines.find_map(|line| line.strip_prefix(&start))?;
        Token::read(&mut line.split(' ')).map(|shapes| Message { shapes })
    }
}

fn key(symbol: &str) -> String {
    format!("kernel {symbol}")
}
