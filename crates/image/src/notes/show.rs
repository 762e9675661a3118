//! Formats a message's values as `core` would have.

use std::cell::Cell;
use std::fmt::{self, Debug, Display, Formatter};

use super::{Align, Message, Number, Shape, ShapeIndex, Spec, Style};

/// A damaged note could name one shape again and again.
const MOST_SHAPES_SHOWN: usize = 4096;
const MOST_DEPTH: usize = 64;

impl Message {
    /// Its file, line, column and text.
    pub fn show(&self, bytes: &[u8]) -> [String; 4] {
        let (spec, budget) = (&Spec::default(), &Cell::new(MOST_SHAPES_SHOWN));
        let root = |index| Shown {
            shapes: &self.shapes,
            index,
            bytes,
            spec,
            budget,
            depth: 0,
        };
        [0, 1, 2, 3].map(|index| format!("{:?}", root(index)))
    }
}

#[derive(Clone, Copy)]
struct Shown<'a> {
    shapes: &'a [Shape],
    index: ShapeIndex,
    /// They start later for each element of a list.
    bytes: &'a [u8],
    spec: &'a Spec,
    budget: &'a Cell<usize>,
    depth: usize,
}

impl Debug for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f).unwrap_or_else(|| f.write_str("{}"))
    }
}

impl Shown<'_> {
    /// `None` if the value is not known.
    fn write(self, f: &mut Formatter<'_>) -> Option<fmt::Result> {
        self.budget.set(self.budget.get().checked_sub(1)?);
        let depth = Some(self.depth + 1).filter(|&it| it < MOST_DEPTH)?;
        let part = |index| Self {
            index,
            depth,
            ..self
        };
        Some(match self.shapes.get(self.index)? {
            Shape::Unknown => return None,
            Shape::Literal { text } => f.write_str(text),
            Shape::Sequence { parts } => parts.iter().try_for_each(|&it| part(it).fmt(f)),
            Shape::Formatted { spec, value } => match (Shown {
                spec,
                ..part(*value)
            }) {
                value if spec.is_alternate => write!(f, "{value:#?}"),
                value => write!(f, "{value:?}"),
            },
            &Shape::Number { kind, at, size } => {
                f.write_str(&self.spec.number(kind, self.bits(at, size)?, size)?)
            }
            Shape::Constant { text } => f.write_str(&self.spec.text(text)),
            &Shape::Text { len_at, at, kept } => {
                let len = self.bits(len_at, 8)? as usize;
                let text = String::from_utf8_lossy(self.bytes.get(at..)?.get(..len.min(kept))?);
                let more = if len > kept { "…" } else { "" };
                f.write_str(&self.spec.text(&format!("{text}{more}")))
            }
            &Shape::Array {
                len,
                stride,
                element,
            } => part(element).list(f, len, len, stride),
            &Shape::List {
                len_at,
                kept,
                stride,
                element,
            } => part(element).list(f, self.bits(len_at, 8)? as usize, kept, stride),
            Shape::Struct { name, fields } if name.is_empty() && fields.is_empty() => {
                f.write_str("()")
            }
            Shape::Struct { name, fields } if fields.iter().all(|(name, _)| name.is_empty()) => {
                let mut tuple = f.debug_tuple(name);
                fields
                    .iter()
                    .for_each(|&(_, it)| _ = tuple.field(&part(it)));
                tuple.finish()
            }
            Shape::Struct { name, fields } => {
                let mut record = f.debug_struct(name);
                fields
                    .iter()
                    .for_each(|(name, it)| _ = record.field(name, &part(*it)));
                record.finish()
            }
            Shape::Enum { at, size, variants } => {
                let with = |tag| variants.iter().find(|(own, _)| *own == tag);
                part(with(Some(self.bits(*at, *size)?)).or(with(None))?.1).fmt(f)
            }
        })
    }

    /// Writes a list of which this is the first element.
    fn list(self, f: &mut Formatter<'_>, len: usize, kept: usize, stride: usize) -> fmt::Result {
        let mut list = f.debug_list();
        for place in 0..len.min(kept).min(self.budget.get()) {
            let bytes = self
                .bytes
                .get(place.saturating_mul(stride)..)
                .unwrap_or_default();
            list.entry(&Self { bytes, ..self });
        }
        if len > kept {
            list.finish_non_exhaustive()
        } else {
            list.finish()
        }
    }

    fn bits(self, at: usize, size: usize) -> Option<u128> {
        let mut all = [0; 16];
        all.get_mut(..size)?
            .copy_from_slice(self.bytes.get(at..)?.get(..size)?);
        Some(u128::from_le_bytes(all))
    }
}

impl Spec {
    fn number(&self, kind: Number, bits: u128, size: usize) -> Option<String> {
        let unused = 128 - 8 * size.max(1) as u32;
        let signed = (bits << unused).cast_signed() >> unused;
        macro_rules! styled {
            ($value:expr) => {
                match self.style {
                    Style::LowerExp => self.apply(|f| fmt::LowerExp::fmt(&$value, f)),
                    Style::UpperExp => self.apply(|f| fmt::UpperExp::fmt(&$value, f)),
                    Style::Display => self.apply(|f| Display::fmt(&$value, f)),
                    _ => self.apply(|f| Debug::fmt(&$value, f)),
                }
            };
        }
        let text = match (kind, self.style) {
            (Number::Bool, _) => return Some(self.plain_text(&(bits != 0).to_string())),
            (Number::Char, style) => {
                let letter = char::from_u32(bits as u32)?;
                return Some(match style {
                    Style::Display => self.plain_text(&letter.to_string()),
                    _ => format!("{letter:?}"),
                });
            }
            (Number::Address, _) => format!("{bits:#x}"),
            (Number::Float, _) if size == 4 => styled!(f32::from_bits(bits as u32)),
            (Number::Float, _) => styled!(f64::from_bits(bits as u64)),
            (_, Style::LowerHex | Style::DebugLowerHex) => {
                self.apply(|f| fmt::LowerHex::fmt(&bits, f))
            }
            (_, Style::UpperHex | Style::DebugUpperHex) => {
                self.apply(|f| fmt::UpperHex::fmt(&bits, f))
            }
            (_, Style::Octal) => self.apply(|f| fmt::Octal::fmt(&bits, f)),
            (_, Style::Binary) => self.apply(|f| fmt::Binary::fmt(&bits, f)),
            (Number::Signed, _) => styled!(signed),
            (Number::Unsigned, _) => styled!(bits),
        };
        Some(self.pad(&text, Align::Right))
    }

    /// Writes a number with all but the fill. Stable Rust can choose flags only in the source.
    fn apply(&self, write: impl Fn(&mut Formatter<'_>) -> fmt::Result) -> String {
        let (value, width) = (
            fmt::from_fn(write),
            usize::from(self.width) * usize::from(self.has_zeros),
        );
        macro_rules! flags {
            ($($pattern:pat => $flags:literal,)*) => {
                match ((self.has_plus, self.is_alternate), self.precision.map(usize::from)) {$(
                    ($pattern, None) => format!(concat!("{:", $flags, "01$}"), value, width),
                    ($pattern, Some(digits)) => format!(concat!("{:", $flags, "01$.2$}"), value, width, digits),
                )*}
            };
        }
        flags! {
            (false, false) => "",
            (true, false) => "+",
            (false, true) => "#",
            (true, true) => "+#",
        }
    }

    fn text(&self, text: &str) -> String {
        match self.style {
            Style::Display => self.plain_text(text),
            _ => format!("{text:?}"),
        }
    }

    fn plain_text(&self, text: &str) -> String {
        let kept = text
            .chars()
            .take(self.precision.map_or(usize::MAX, usize::from));
        self.pad(&kept.collect::<String>(), Align::Left)
    }

    fn pad(&self, text: &str, usual: Align) -> String {
        let room = usize::from(self.width).saturating_sub(text.chars().count());
        let before = match self.align.unwrap_or(usual) {
            Align::Left => 0,
            Align::Centre => room / 2,
            Align::Right => room,
        };
        let fill = self.fill.unwrap_or(' ').to_string();
        [&fill.repeat(before), text, &fill.repeat(room - before)].concat()
    }
}
