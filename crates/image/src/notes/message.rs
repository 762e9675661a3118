//! How to make a panic's text of the bytes that its thread has left.

use super::tokens::{Token, tokens};

/// A place in [`Message::shapes`].
pub type ShapeIndex = usize;

/// One panic in a kernel's code.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Message {
    /// The first four are its file, its line, its column and its text.
    pub shapes: Vec<Shape>,
}

/// Something to show. Each `at` is an offset into the bytes, and a length there has eight.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Shape {
    /// What the compiler could not find out.
    Unknown,
    /// Text that is shown as it is.
    Literal { text: String },
    /// These, one after another.
    Sequence { parts: Vec<ShapeIndex> },
    /// A placeholder.
    Formatted { spec: Spec, value: ShapeIndex },
    /// A number, a `bool`, a `char` or a raw pointer.
    Number {
        kind: Number,
        at: usize,
        size: usize,
    },
    /// A `str` that is known already.
    Constant { text: String },
    /// A `str`, of which up to `kept` bytes lie at `at`.
    Text {
        len_at: usize,
        at: usize,
        kept: usize,
    },
    /// `element` is the first.
    Array {
        len: usize,
        stride: usize,
        element: ShapeIndex,
    },
    /// A slice or a long array, of which up to `kept` elements are there. `element` is the first.
    List {
        len_at: usize,
        kept: usize,
        stride: usize,
        element: ShapeIndex,
    },
    /// A struct, a variant, or without a name a tuple. The fields of a tuple struct have no names.
    Struct {
        name: String,
        fields: Vec<(String, ShapeIndex)>,
    },
    /// The variant without a tag stands for all other tags.
    Enum {
        at: usize,
        size: usize,
        variants: Vec<(Option<u128>, ShapeIndex)>,
    },
}

/// What bits stand for.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Number {
    Unsigned,
    Signed,
    Float,
    Bool,
    Char,
    Address,
}

/// What follows the colon in a placeholder.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Spec {
    pub style: Style,
    /// `None` for a space.
    pub fill: Option<char>,
    pub align: Option<Align>,
    pub has_plus: bool,
    pub is_alternate: bool,
    pub has_zeros: bool,
    pub width: u16,
    pub precision: Option<u16>,
}

/// The formatting trait. `{:x?}` and `{:X?}` count as two more.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Style {
    #[default]
    Display,
    Debug,
    DebugLowerHex,
    DebugUpperHex,
    LowerHex,
    UpperHex,
    Octal,
    Binary,
    LowerExp,
    UpperExp,
}

/// Where a value goes in its width.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Align {
    Left,
    Right,
    Centre,
}

tokens! { Shape:
    Self::Unknown {}, Self::Literal { text }, Self::Sequence { parts }, Self::Formatted { spec, value },
    Self::Number { kind, at, size }, Self::Constant { text }, Self::Text { len_at, at, kept },
    Self::Array { len, stride, element }, Self::List { len_at, kept, stride, element }, Self::Struct { name, fields }, Self::Enum { at, size, variants }
}
tokens! { Number: Self::Unsigned {}, Self::Signed {}, Self::Float {}, Self::Bool {}, Self::Char {}, Self::Address {} }
tokens! { Spec: Self { style, fill, align, has_plus, is_alternate, has_zeros, width, precision } }
tokens! { Style:
    Self::Display {}, Self::Debug {}, Self::DebugLowerHex {}, Self::DebugUpperHex {}, Self::LowerHex {},
    Self::UpperHex {}, Self::Octal {}, Self::Binary {}, Self::LowerExp {}, Self::UpperExp {}
}
tokens! { Align: Self::Left {}, Self::Right {}, Self::Centre {} }
