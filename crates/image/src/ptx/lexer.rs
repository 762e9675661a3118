//! Splits PTX into tokens.
//!
//! A token is a name or number, a directive or modifier with its dot (`ld.global.u32` is three
//! tokens), a string, or one other byte. The empty token is the end of the text.

use std::ops::Range;

use crate::Format;
use crate::error::{ImageError, Result};

pub(super) type Token<'a> = &'a [u8];

/// By byte. It is the most frequent question, and a table spares the branches.
static IS_IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
        byte += 1;
    }
    table
};

pub(super) struct Lexer<'a> {
    text: &'a [u8],
    /// The token that `next` will return, and where it ends.
    ahead: Token<'a>,
    position: usize,
}

// The loops index by hand because this also runs in users' unoptimised builds, before their first launch.
impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut lexer = Self {
            text,
            ahead: &[],
            position: 0,
        };
        lexer.next();
        lexer
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead
    }

    /// Where the next token starts.
    pub fn offset(&self) -> usize {
        self.position - self.ahead.len()
    }

    pub fn next(&mut self) -> Token<'a> {
        let start = self.token_start(self.position);
        self.position = self.token_end(start);
        std::mem::replace(&mut self.ahead, &self.text[start..self.position])
    }

    pub fn eat(&mut self, token: &[u8]) -> bool {
        let found = self.ahead == token;
        if found {
            self.next();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token.as_bytes()) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{token}`")))
        }
    }

    /// Takes a directive or modifier, if one is next.
    pub fn directive(&mut self) -> Option<Token<'a>> {
        matches!(self.ahead, [b'.', ..]).then(|| self.next())
    }

    pub fn name(&mut self) -> Result<Token<'a>> {
        if is_name(self.ahead) {
            Ok(self.next())
        } else {
            Err(self.expected("a name"))
        }
    }

    /// Takes the name after `.func`, which attributes and the return value come before.
    pub fn function_name(&mut self) -> Result<Token<'a>> {
        while matches!(self.ahead, b".attribute" | b"(" | b")") {
            self.skip_past(b')')?;
        }
        self.name()
    }

    /// Takes the name or register that a `call` goes to, which the return value comes before.
    pub fn callee(&mut self) -> Result<Token<'a>> {
        if self.eat(b"(") {
            self.skip_past(b')')?;
            self.expect(",")?;
        }
        self.name()
    }

    /// Takes an integer in any of C's spellings.
    pub fn number(&mut self) -> Result<u32> {
        let (digits, radix) = match self.ahead.strip_suffix(b"U").unwrap_or(self.ahead) {
            [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
            [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
            digits @ [b'0', ..] => (digits, 8),
            digits => (digits, 10),
        };
        let number = str::from_utf8(digits)
            .ok()
            .and_then(|digits| u32::from_str_radix(digits, radix).ok());
        let number = number.ok_or_else(|| self.expected("a 32-bit number"))?;
        self.next();
        Ok(number)
    }

    /// Passes over everything up to and including `closer`.
    pub fn skip_past(&mut self, closer: u8) -> Result<()> {
        self.names_until(closer, |_| {})
    }

    /// Like `skip_past`, and shows `visit` each name on the way that is not a `%` register.
    pub fn names_until(&mut self, closer: u8, mut visit: impl FnMut(Token<'a>)) -> Result<()> {
        let text = self.text;
        let mut at = self.offset();
        while at < text.len() && text[at] != closer {
            at = match text[at] {
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' => {
                    let end = self.token_end(at);
                    visit(&text[at..end]);
                    end
                }
                b'%' | b'.' | b'"' | b'0'..=b'9' => self.token_end(at),
                b'/' => self.comment_end(at).unwrap_or(at + 1),
                _ => at + 1,
            };
        }
        self.position = at;
        self.next();
        match self.ahead {
            [] => Err(self.expected(&format!("`{}`", char::from(closer)))),
            _ => {
                self.next();
                Ok(())
            }
        }
    }

    /// Passes over the rest of a block whose `{` has been taken. It is many times faster than taking the tokens,
    /// and differs only for a brace in a string, which no instruction has.
    pub fn skip_block(&mut self) -> Result<()> {
        let (mut at, mut depth) = (self.offset(), 1_usize);
        while depth > 0 {
            let found = memchr::memchr3(b'{', b'}', b'/', &self.text[at..]);
            at += found.ok_or_else(|| self.error("a block has no end"))?;
            match self.text[at] {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ => {}
            }
            at = self.comment_end(at).unwrap_or(at + 1);
        }
        self.position = at;
        self.next();
        Ok(())
    }

    pub fn expected(&self, what: &str) -> ImageError {
        match self.ahead {
            [] => self.error(&format!("expected {what}, found the end of the text")),
            found => self.error(&format!(
                "expected {what}, found `{}`",
                found[..found.len().min(40)].escape_ascii()
            )),
        }
    }

    pub fn error(&self, reason: &str) -> ImageError {
        let line = 1 + self.text[..self.position]
            .iter()
            .filter(|&&byte| byte == b'\n')
            .count();
        ImageError::malformed(Format::Ptx.name(), format!("line {line}: {reason}"))
    }

    fn token_start(&self, mut at: usize) -> usize {
        while at < self.text.len() {
            match self.text[at] {
                b' ' | b'\t'..=b'\r' => at += 1,
                b'/' | b'#' if let Some(end) = self.comment_end(at) => at = end,
                _ => break,
            }
        }
        at
    }

    /// Where the comment or preprocessor line that starts at `at` ends, if one does.
    fn comment_end(&self, at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        let length = match rest {
            [b'/', b'/', ..] | [b'#', ..] => {
                rest.iter().position(|byte| matches!(byte, b'\n' | b'\r'))
            }
            [b'/', b'*', inside @ ..] => inside
                .windows(2)
                .position(|pair| pair == b"*/")
                .map(|end| end + 4),
            _ => return None,
        };
        Some(at + length.unwrap_or(rest.len()))
    }

    fn token_end(&self, start: usize) -> usize {
        let text = self.text;
        if start == text.len() {
            return start;
        }
        let mut at = start + 1;
        match text[start] {
            b'"' => return self.string_end(at),
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' | b'.' => {}
            _ => return at,
        }
        while at < text.len() {
            match text[at] {
                byte if IS_IN_NAME[byte as usize] => at += 1,
                b':' if text[at..].starts_with(b"::") => at += 2,
                _ => break,
            }
        }
        at
    }

    fn string_end(&self, mut at: usize) -> usize {
        while at < self.text.len() {
            match self.text[at] {
                b'"' | b'\n' => return at + 1,
                b'\\' => at += 2,
                _ => at += 1,
            }
        }
        self.text.len()
    }
}

pub(super) fn is_name(token: Token) -> bool {
    matches!(token, [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'%', ..])
}

/// Names are ASCII, so nothing is lost.
pub(super) fn to_string(name: Token) -> String {
    String::from_utf8_lossy(name).into_owned()
}

/// `text` with each range replaced. The ranges are in order.
pub(super) fn edit(
    text: &[u8],
    edits: impl IntoIterator<Item = (Range<usize>, String)>,
) -> Vec<u8> {
    let (mut edited, mut copied) = (Vec::new(), 0);
    for (Range { start, end }, replacement) in edits {
        edited.extend(&text[copied..start]);
        edited.extend(replacement.bytes());
        // No line changes its number, so the compiler's messages still fit the image.
        edited.extend(text[start..end].iter().filter(|&&byte| byte == b'\n'));
        copied = end;
    }
    edited.extend(&text[copied..]);
    edited
}
