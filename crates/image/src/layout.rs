//! Where a kernel's parameters and statics hold pointers and atomics. Its image carries this as an array of words.

/// Follows the sizes, which are all that the images of version 0.1 have.
const VERSION: u64 = 2;

/// A place in [`Layout::types`].
pub type TypeIndex = usize;

/// Of every type without pointers and atomics, whose bytes are simply copied.
pub const FLAT: TypeIndex = 0;

/// What a launch has to know about one kernel's data.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Layout {
    /// For each declared parameter: its value, its pointee, one element, or the whole shared array.
    pub params: Vec<Datum>,
    /// Those that the kernel may write, each under the number that [`static_symbol`] takes.
    pub statics: Vec<(u64, Datum)>,
    /// The first is [`FLAT`].
    pub types: Vec<Type>,
}

/// A value.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Datum {
    /// In bytes, like all sizes and offsets here.
    pub size: usize,
    /// What it holds.
    pub ty: TypeIndex,
}

/// The pointers and atomics in a type.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    /// Its fields that are not flat, by their offsets.
    Fields(Vec<(usize, TypeIndex)>),
    /// `count` atomics, one after another.
    Atomics { width: usize, count: usize },
    /// `count` elements, one after another.
    Array { element: Datum, count: usize },
    /// An address, of one element or of as many as the word at `len_offset` says.
    Pointer {
        offset: usize,
        len_offset: Option<usize>,
        element: Datum,
        align: usize,
    },
    /// An enum. `other` is for every tag without a case.
    Variants {
        tag_offset: usize,
        tag_size: usize,
        cases: Vec<(u128, TypeIndex)>,
        other: TypeIndex,
    },
    /// A `Buffer` or a `View`.
    Buffer { element_size: usize },
    /// A `Resident`.
    Resident { element_size: usize },
}

impl Type {
    /// The width of its atomics, if a value of this size is nothing else.
    pub fn atomics_in(&self, size: usize) -> Option<usize> {
        match *self {
            Self::Atomics { width, count } if width * count == size => Some(width),
            _ => None,
        }
    }
}

/// The variable in an image that stands for a static.
pub fn static_symbol(number: u64) -> String {
    format!("offload_rt_static_{number:016x}")
}

impl Layout {
    /// What an image holds.
    pub fn to_words(&self) -> Vec<u64> {
        let mut words = vec![self.params.len()];
        words.extend(self.params.iter().map(|param| param.size));
        words.push(VERSION as usize);
        words.extend(self.params.iter().map(|param| param.ty));
        words.push(self.statics.len());
        for (number, datum) in &self.statics {
            words.extend([*number as usize, datum.size, datum.ty]);
        }
        words.push(self.types.len());
        for ty in &self.types {
            match *ty {
                Type::Fields(ref fields) => {
                    words.extend([0, fields.len()]);
                    words.extend(fields.iter().flat_map(|&(offset, ty)| [offset, ty]));
                }
                Type::Atomics { width, count } => words.extend([1, width, count]),
                Type::Array { element, count } => {
                    words.extend([2, element.size, element.ty, count])
                }
                Type::Pointer {
                    offset,
                    len_offset,
                    element,
                    align,
                } => {
                    words.extend([
                        3,
                        offset,
                        len_offset.unwrap_or(usize::MAX),
                        element.size,
                        element.ty,
                        align,
                    ]);
                }
                Type::Variants {
                    tag_offset,
                    tag_size,
                    ref cases,
                    other,
                } => {
                    words.extend([4, tag_offset, tag_size, cases.len()]);
                    words.extend(
                        cases
                            .iter()
                            .flat_map(|&(tag, ty)| [tag as usize, (tag >> 64) as usize, ty]),
                    );
                    words.push(other);
                }
                Type::Buffer { element_size } => words.extend([5, element_size]),
                Type::Resident { element_size } => words.extend([6, element_size]),
            }
        }
        words.into_iter().map(|word| word as u64).collect()
    }

    /// `None` if the words are from another version, or are cut short.
    pub fn from_words(words: &[u64]) -> Option<Self> {
        let words = &mut Words(words.iter());
        let sizes = words.list(Words::next)?;
        if words.next()? != VERSION as usize {
            return None;
        }
        let param = |size| {
            Some(Datum {
                size,
                ty: words.next()?,
            })
        };
        Some(Self {
            params: sizes.into_iter().map(param).collect::<Option<_>>()?,
            statics: words.list(|words| Some((words.next()? as u64, words.datum()?)))?,
            types: words.list(Words::ty)?,
        })
    }
}

struct Words<'a>(std::slice::Iter<'a, u64>);

impl Words<'_> {
    fn next(&mut self) -> Option<usize> {
        (*self.0.next()?).try_into().ok()
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.next()?).map(|_| item(self)).collect()
    }

    fn datum(&mut self) -> Option<Datum> {
        Some(Datum {
            size: self.next()?,
            ty: self.next()?,
        })
    }

    fn ty(&mut self) -> Option<Type> {
        let case = |words: &mut Self| {
            Some((
                words.next()? as u128 | (words.next()? as u128) << 64,
                words.next()?,
            ))
        };
        Some(match self.next()? {
            0 => Type::Fields(self.list(|words| words.next().zip(words.next()))?),
            1 => Type::Atomics {
                width: self.next()?,
                count: self.next()?,
            },
            2 => Type::Array {
                element: self.datum()?,
                count: self.next()?,
            },
            3 => Type::Pointer {
                offset: self.next()?,
                len_offset: Some(self.next()?).filter(|&offset| offset != usize::MAX),
                element: self.datum()?,
                align: self.next()?,
            },
            4 => Type::Variants {
                tag_offset: self.next()?,
                tag_size: self.next()?,
                cases: self.list(case)?,
                other: self.next()?,
            },
            5 => Type::Buffer {
                element_size: self.next()?,
            },
            6 => Type::Resident {
                element_size: self.next()?,
            },
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_reads_back_whole_and_a_part_of_it_not_at_all() {
        let element = Datum { size: 24, ty: 2 };
        let layout = Layout {
            params: vec![element, Datum { size: 4, ty: FLAT }],
            statics: vec![(u64::MAX, element)],
            types: vec![
                Type::Fields(vec![]),
                Type::Fields(vec![(8, 2), (16, 3)]),
                Type::Atomics { width: 4, count: 6 },
                Type::Array { element, count: 3 },
                Type::Pointer {
                    offset: 8,
                    len_offset: Some(0),
                    element,
                    align: 4,
                },
                Type::Pointer {
                    offset: 0,
                    len_offset: None,
                    element,
                    align: 8,
                },
                Type::Variants {
                    tag_offset: 1,
                    tag_size: 16,
                    cases: vec![(7 << 70 | 1, 4)],
                    other: 5,
                },
                Type::Buffer { element_size: 12 },
                Type::Resident { element_size: 2 },
            ],
        };
        let words = layout.to_words();
        assert_eq!(Layout::from_words(&words), Some(layout));
        for len in 0..words.len() {
            assert_eq!(Layout::from_words(&words[..len]), None);
        }
    }
}
