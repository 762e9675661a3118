//! PTX as a list of declarations, from which one kernel can be taken out with all that it needs.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::declarations;
use super::lexer::{self, Lexer, Token};
use crate::error::Result;

/// PTX as a list of declarations.
pub struct Source<'a> {
    pub(super) text: &'a [u8],
    /// The version, the target and the address size.
    pub(super) header: &'a [u8],
    /// Where the `.version` is, with the space after it, and what it says.
    pub(super) version: (Range<usize>, (u32, u32)),
    pub(super) declarations: Vec<Declaration<'a>>,
    /// A function may have a prototype as well as a body.
    by_name: HashMap<Token<'a>, Vec<usize>>,
}

/// Whether the instructions of functions are read at once.
#[derive(Clone, Copy)]
enum Bodies {
    Read,
    Skipped,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    Kernel,
    Function,
    Variable,
    /// The name of a source file, which any function's lines may refer to.
    File,
    /// A section with nothing in it, which LLVM writes with every line table.
    Empty,
    /// Debug information, an alias or a pragma, which may concern any of the others.
    #[default]
    Other,
}

#[derive(Default)]
pub(super) struct Declaration<'a> {
    pub kind: Kind,
    pub name: Token<'a>,
    pub text: &'a [u8],
    pub params: Vec<Token<'a>>,
    /// Where in the whole text its instructions start, if it has any.
    pub body: Option<usize>,
    /// What it calls, by name or by register.
    pub calls: Vec<Token<'a>>,
    /// The calls that have a block of their own, as a compiler's do, and where that ends.
    pub call_blocks: Vec<(Token<'a>, usize)>,
    /// The other names that it uses.
    pub mentions: Vec<Token<'a>>,
}

impl<'a> Source<'a> {
    /// Splits the text of a PTX image.
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        Self::split(text, Bodies::Read)
    }

    /// The same, for taking out a few of many kernels. It does not know what functions call or mention.
    pub(super) fn outline(text: &'a [u8]) -> Result<Self> {
        Self::split(text, Bodies::Skipped)
    }

    fn split(text: &'a [u8], bodies: Bodies) -> Result<Self> {
        let mut lexer = Lexer::new(text);
        let start = lexer.offset();
        let version = declarations::version(&mut lexer)?;
        let version = (start..lexer.offset(), version);
        while let b".target" | b".address_size" = lexer.peek() {
            lexer.next();
            while !is_directive(lexer.peek()) {
                lexer.next();
            }
        }
        let mut source = Self {
            text,
            header: &text[..lexer.offset()],
            version,
            declarations: Vec::new(),
            by_name: HashMap::new(),
        };
        while !lexer.peek().is_empty() {
            let start = lexer.offset();
            let mut declaration = Declaration::parse(&mut lexer, bodies)?;
            declaration.text = &text[start..lexer.offset()];
            let same_name = source.by_name.entry(declaration.name).or_default();
            same_name.push(source.declarations.len());
            source.declarations.push(declaration);
        }
        Ok(source)
    }

    /// Whether it says which lines its instructions come from.
    pub fn has_lines(&self) -> bool {
        self.declarations.iter().any(|it| it.kind == Kind::File)
    }

    /// Whether a part of it is sure to be a module by itself.
    pub(super) fn is_divisible(&self) -> bool {
        (self.declarations.iter()).all(|declaration| declaration.kind != Kind::Other)
    }

    /// A module of `roots` and all that they need.
    pub(super) fn extract<'r>(&self, roots: impl IntoIterator<Item = &'r str>) -> Vec<u8> {
        let files = self.declarations.iter().filter(|it| it.kind == Kind::File);
        let needed = self.needed_by(roots).chain(files).map(|it| it.text);
        let parts: Vec<_> = [self.header].into_iter().chain(needed).collect();
        parts.join(&b'\n')
    }

    /// Whether `kernel`, or anything that it needs, is one of `names`.
    pub(super) fn reaches(&self, kernel: &str, names: &[&str]) -> bool {
        let mut needed = self.needed_by([kernel]);
        needed.any(|declaration| names.iter().any(|name| name.as_bytes() == declaration.name))
    }

    /// In the order of the text.
    fn needed_by<'r>(
        &self,
        roots: impl IntoIterator<Item = &'r str>,
    ) -> impl Iterator<Item = &Declaration<'a>> {
        let mut needed = BTreeSet::new();
        let mut pending: Vec<_> = roots.into_iter().map(str::as_bytes).collect();
        while let Some(name) = pending.pop() {
            for &index in self.named(name) {
                if needed.insert(index) {
                    let known = &self.declarations[index];
                    let whole = Declaration::parse(&mut Lexer::new(known.text), Bodies::Read).ok();
                    let declaration = whole.as_ref().unwrap_or(known);
                    pending.extend(declaration.calls.iter().chain(&declaration.mentions));
                }
            }
        }
        needed.into_iter().map(|index| &self.declarations[index])
    }

    pub(super) fn named(&self, name: &[u8]) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }
}

/// The end of the text counts, so that a search for the next one stops there.
fn is_directive(token: Token) -> bool {
    matches!(token, [] | [b'.', ..])
}

impl<'a> Declaration<'a> {
    fn parse(lexer: &mut Lexer<'a>, bodies: Bodies) -> Result<Self> {
        while let b".extern" | b".visible" | b".weak" | b".common" = lexer.peek() {
            lexer.next();
        }
        let mut this = Self::default();
        match lexer.next() {
            b".entry" => this.function(Kind::Kernel, lexer, bodies)?,
            b".func" => this.function(Kind::Function, lexer, bodies)?,
            b".global" | b".const" | b".shared" => this.variable(lexer)?,
            b".section" => {
                while !matches!(lexer.next(), b"{" | b"") {}
                match lexer.eat(b"}") {
                    true => this.kind = Kind::Empty,
                    false => lexer.skip_past(b'}')?,
                }
            }
            directive => {
                if directive == b".file" {
                    this.kind = Kind::File;
                }
                while !is_directive(lexer.peek()) {
                    lexer.next();
                }
            }
        }
        this.mentions.sort_unstable();
        this.mentions.dedup();
        Ok(this)
    }

    fn variable(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        self.kind = Kind::Variable;
        lexer.names_until(b';', |name| match self.name {
            [] => self.name = name,
            _ => self.mentions.push(name),
        })
    }

    fn function(&mut self, kind: Kind, lexer: &mut Lexer<'a>, bodies: Bodies) -> Result<()> {
        (self.kind, self.name) = (kind, lexer.function_name()?);
        if lexer.eat(b"(") {
            lexer.names_until(b')', |name| self.params.push(name))?;
        }
        loop {
            let end = lexer.offset() + 1;
            match lexer.next() {
                b".pragma" => lexer.skip_past(b';')?,
                b"" => return Err(lexer.expected("a function's body")),
                b";" => return Ok(()),
                b"{" => {
                    self.body = Some(end);
                    return match bodies {
                        Bodies::Read => self.instructions(lexer),
                        Bodies::Skipped => lexer.skip_block(),
                    };
                }
                _ => {}
            }
        }
    }

    fn instructions(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let (mut depth, mut open_call) = (1_usize, None);
        while depth > 0 {
            let end = lexer.offset() + 1;
            match lexer.next() {
                b"" => return Err(lexer.expected("`}`")),
                b"{" => depth += 1,
                b"}" => {
                    let closed = open_call.take_if(|(_, opened)| *opened == depth && depth > 1);
                    self.call_blocks
                        .extend(closed.map(|(callee, _)| (callee, end)));
                    depth -= 1;
                }
                b"call" => {
                    while lexer.directive().is_some() {}
                    let callee = lexer.callee()?;
                    self.calls.push(callee);
                    open_call = Some((callee, depth));
                }
                [b'%', ..] => {}
                // An opcode is followed by its modifiers, and an operand never is.
                name if lexer::is_name(name) && !is_directive(lexer.peek()) => {
                    self.mentions.push(name);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
