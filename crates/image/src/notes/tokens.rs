//! Values as words with spaces between them, since a note has to be text.

use std::str::Split;

pub(super) type Tokens<'a> = Split<'a, char>;

pub(super) trait Token: Sized {
    fn write(&self, out: &mut Vec<String>);

    /// `None` if the words are not what [`write`](Self::write) gives.
    fn read(tokens: &mut Tokens<'_>) -> Option<Self>;
}

pub(super) fn line(value: &impl Token) -> String {
    let mut out = Vec::new();
    value.write(&mut out);
    out.join(" ")
}

macro_rules! as_displayed {
    ($($type:ty),*) => {$(
        impl Token for $type {
            fn write(&self, out: &mut Vec<String>) {
                out.push(self.to_string());
            }

            fn read(tokens: &mut Tokens<'_>) -> Option<Self> {
                tokens.next()?.parse().ok()
            }
        }
    )*};
}

as_displayed!(bool, u16, usize, u128);

/// What would end a word, a line or the note.
const ESCAPES: [(&str, &str); 4] = [("%", "%p"), (" ", "%s"), ("\n", "%n"), ("\0", "%0")];

impl Token for String {
    fn write(&self, out: &mut Vec<String>) {
        let escape = |text: String, (plain, code): (&str, &str)| text.replace(plain, code);
        out.push(ESCAPES.into_iter().fold(self.clone(), escape));
    }

    fn read(tokens: &mut Tokens<'_>) -> Option<Self> {
        let restore = |text: String, (plain, code): (&str, &str)| text.replace(code, plain);
        Some(ESCAPES.into_iter().rfold(tokens.next()?.into(), restore))
    }
}

impl Token for char {
    fn write(&self, out: &mut Vec<String>) {
        self.to_string().write(out);
    }

    fn read(tokens: &mut Tokens<'_>) -> Option<Self> {
        String::read(tokens)?.parse().ok()
    }
}

impl<T: Token> Token for Vec<T> {
    fn write(&self, out: &mut Vec<String>) {
        self.len().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(tokens: &mut Tokens<'_>) -> Option<Self> {
        (0..usize::read(tokens)?).map(|_| T::read(tokens)).collect()
    }
}

impl<T: Token> Token for Option<T> {
    fn write(&self, out: &mut Vec<String>) {
        self.is_some().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(tokens: &mut Tokens<'_>) -> Option<Self> {
        match bool::read(tokens)? {
            true => T::read(tokens).map(Some),
            false => Some(None),
        }
    }
}

impl<A: Token, B: Token> Token for (A, B) {
    fn write(&self, out: &mut Vec<String>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(tokens: &mut Tokens<'_>) -> Option<Self> {
        Some((A::read(tokens)?, B::read(tokens)?))
    }
}

/// Implements [`Token`] as the name of the variant, and then its fields.
macro_rules! tokens {
    ($type:ident: $($variant:ident $(::$name:ident)? { $($field:ident),* }),*) => {
        impl $crate::notes::tokens::Token for $type {
            fn write(&self, out: &mut Vec<String>) {
                match self {$(
                    $variant $(::$name)? { $($field),* } => {
                        out.push(concat!($(stringify!($name))?).into());
                        $($field.write(out);)*
                    }
                )*}
            }

            fn read(tokens: &mut $crate::notes::tokens::Tokens<'_>) -> Option<Self> {
                Some(match tokens.next()? {
                    $(concat!($(stringify!($name))?) => $variant $(::$name)? { $($field: Token::read(tokens)?),* },)*
                    _ => return None,
                })
            }
        }
    };
}

pub(super) use tokens;
