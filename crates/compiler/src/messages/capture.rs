//! Makes the code with which one panic copies its values, and notes how they are to be shown.

use offload_rt_image::notes::{Message, Number, Shape, ShapeIndex, Spec, Style};
use offload_rt_kernel::report::{FILE_CAPACITY, VALUES_CAPACITY};

use super::formatters::{Form, Formatters, Layout};
use super::template::{self, Part};
use crate::constant::Memory;
use crate::llvm::{Builder, Opcode, Value};
use crate::names;

const WORD: usize = size_of::<u64>();
/// Of one text or list, so that the values after it have room too.
const MOST_BYTES: usize = 256;
/// Where a trait's first method lies in a vtable, after the destructor, the size and the alignment.
const FIRST_METHOD: usize = 3 * WORD;

/// A shape that depends on two words, of which the optimiser may make constants.
#[derive(Clone, Copy)]
pub(super) struct Question {
    pub shape: ShapeIndex,
    pub about: About,
    pub words: [Value; 2],
    /// Whether the words are valid. They may be the fields of a variant that the value is not.
    pub is_valid: Value,
}

#[derive(Clone, Copy)]
pub(super) enum About {
    /// The address and the length of a `str`, and the most of it to copy.
    Text(usize),
    /// A `fmt::Arguments`.
    Template,
    /// A value and its formatting function, in either order. Without a specification, that of the enclosing value holds.
    Value(Option<Spec>),
}

/// The code of one panic, as far as it is made.
pub(super) struct Site {
    pub message: Message,
    /// The bytes of the record's values that are taken.
    used: usize,
}

pub(super) struct Capture<'a> {
    pub site: &'a mut Site,
    pub builder: Builder,
    /// The address of the record's values.
    pub values: Value,
    pub formatters: &'a Formatters,
    pub questions: Vec<Question>,
}

/// A value whose bytes have been copied.
#[derive(Clone, Copy)]
struct Copied {
    /// Its address, unless it is an element of a list. Their references are not followed.
    from: Option<Value>,
    at: usize,
    is_valid: Value,
}

impl Site {
    pub fn new() -> Self {
        let shapes = vec![Shape::Unknown; 4];
        Self {
            message: Message { shapes },
            used: 0,
        }
    }
}

impl Capture<'_> {
    /// `message` is about the last two of the handler's arguments, and the others are the place.
    pub fn start(&mut self, arguments: &[Value], message: About) {
        let &[file, file_len, line, column, first, second] = arguments else {
            panic!("the panic handler is not as this compiler expects");
        };
        let is_valid = self.builder.context.int(1).constant(1);
        for (shape, about, words) in [
            (0, About::Text(FILE_CAPACITY), [file, file_len]),
            (3, message, [first, second]),
        ] {
            self.questions.push(Question {
                shape,
                about,
                words,
                is_valid,
            });
        }
        for (shape, number) in [(1, line), (2, column)] {
            let known = number.number().map(|it| Shape::Literal {
                text: it.to_string(),
            });
            let (kind, size) = (Number::Unsigned, size_of::<u32>());
            let stored = || {
                Some(Shape::Number {
                    kind,
                    at: self.store(number)?,
                    size,
                })
            };
            self.site.message.shapes[shape] = known.or_else(stored).unwrap_or(Shape::Unknown);
        }
    }

    pub fn answer(&mut self, question: Question) {
        let Question {
            shape,
            about,
            words,
            is_valid,
        } = question;
        let answer = match about {
            About::Text(most) => self.text(words, most, is_valid),
            About::Template => self.template(words, is_valid),
            About::Value(spec) => self.value(words, spec, is_valid),
        };
        self.site.message.shapes[shape] = answer.unwrap_or(Shape::Unknown);
    }

    fn text(&mut self, [address, len]: [Value; 2], most: usize, is_valid: Value) -> Option<Shape> {
        let constant = || match len.number()? as usize {
            0 => Some(String::new()),
            len => String::from_utf8(Memory::at(address)?.bytes.get(..len)?.to_vec()).ok(),
        };
        if let Some(text) = constant() {
            return Some(Shape::Constant { text });
        }
        let (len_at, at, kept) = self.copy_some([address, len], 1, most, is_valid)?;
        Some(Shape::Text { len_at, at, kept })
    }

    fn template(&mut self, [template, arguments]: [Value; 2], is_valid: Value) -> Option<Shape> {
        let bytes = Memory::at(template)?.bytes;
        // A message without placeholders has twice its length and one in place of the arguments.
        if let Some(doubled) = arguments.as_number_in_pointer() {
            let text = String::from_utf8(bytes.get(..doubled as usize / 2)?.to_vec()).ok()?;
            return Some(Shape::Literal { text });
        }
        // Otherwise it may yet be such a length.
        (arguments.local().is_some() || Memory::at(arguments).is_some()).then_some(())?;
        let part = |part| match part {
            Part::Literal(text) => self.push(Shape::Literal { text }),
            Part::Placeholder(spec, index) => {
                let words = [0, 1].map(|word| self.load(arguments, (2 * index + word) * WORD));
                self.ask(About::Value(Some(spec)), words, is_valid)
            }
        };
        let parts = template::parse(&bytes)?.into_iter().map(part).collect();
        Some(Shape::Sequence { parts })
    }

    fn value(
        &mut self,
        [first, second]: [Value; 2],
        spec: Option<Spec>,
        is_valid: Value,
    ) -> Option<Shape> {
        let (function, address) = match first.as_function() {
            Some(function) => (function, second),
            None => (second.as_function()?, first),
        };
        let (style, layout) = self.formatters.get(&function.name())?;
        let value = self.follow(address, layout, is_valid)?;
        Some(match spec {
            Some(spec) if spec.style != Style::Display => Shape::Formatted { spec, value },
            Some(spec) => Shape::Formatted {
                spec: Spec {
                    style: *style,
                    ..spec
                },
                value,
            },
            None => Shape::Sequence { parts: vec![value] },
        })
    }

    /// Copies what lies at an address, unless that is only another address.
    fn follow(&mut self, address: Value, layout: &Layout, is_valid: Value) -> Option<ShapeIndex> {
        // Any bytes will do for a variant that the value is not.
        let from = self.builder.select(is_valid, address, self.values);
        let at = match &layout.form {
            Form::Array(len, element) if layout.size > MOST_BYTES => {
                return self.list([from, self.word(*len)], element, is_valid);
            }
            Form::Unknown
            | Form::Name(_)
            | Form::Reference(_)
            | Form::Slice(..)
            | Form::Dynamic
            | Form::Arguments => 0,
            _ => {
                let at = self.reserve(layout.size)?;
                // LLVM would load all of a larger copy before it stored any.
                for offset in (0..layout.size).step_by(WORD) {
                    let (piece, bytes) = (
                        self.builder.offset(from, self.word(offset)),
                        self.word(WORD.min(layout.size - offset)),
                    );
                    self.builder.copy(
                        piece,
                        self.place(at + offset),
                        bytes,
                        layout.align.min(WORD),
                    );
                }
                at
            }
        };
        Some(self.describe(
            layout,
            Copied {
                from: Some(from),
                at,
                is_valid,
            },
        ))
    }

    fn describe(&mut self, layout: &Layout, copied: Copied) -> ShapeIndex {
        let described = self.try_describe(layout, copied);
        described.unwrap_or_else(|| self.push(Shape::Unknown))
    }

    fn try_describe(&mut self, layout: &Layout, copied: Copied) -> Option<ShapeIndex> {
        let Copied { from, at, is_valid } = copied;
        let shape = match &layout.form {
            Form::Unknown => return None,
            Form::Name(text) => Shape::Literal { text: text.clone() },
            &Form::Number(kind) => Shape::Number {
                kind,
                at,
                size: layout.size,
            },
            Form::Struct(name, fields) => {
                let field = |(name, offset, layout): &(String, usize, Layout)| {
                    let from = from.map(|it| self.builder.offset(it, self.word(*offset)));
                    (
                        name.clone(),
                        self.describe(
                            layout,
                            Copied {
                                from,
                                at: at + offset,
                                is_valid,
                            },
                        ),
                    )
                };
                Shape::Struct {
                    name: name.clone(),
                    fields: fields.iter().map(field).collect(),
                }
            }
            &Form::Enum(offset, size, ref variants) => {
                let variant = |(tag, layout): &(Option<u128>, Layout)| {
                    let is_it = from.filter(|_| size > 0).map(|from| {
                        let tag_type = self.builder.context.int(8 * size as u32);
                        let actual = self
                            .builder
                            .load_unaligned(tag_type, self.builder.offset(from, self.word(offset)));
                        let tests = variants
                            .iter()
                            .filter_map(|(other, _)| *other)
                            .filter(|other| tag.is_none_or(|it| it == *other));
                        tests.fold(is_valid, |all, other| {
                            let test = self.builder.compare(
                                tag.is_some(),
                                actual,
                                tag_type.wide_constant(other),
                            );
                            self.builder.binary(Opcode::AND, all, test)
                        })
                    });
                    (
                        *tag,
                        self.describe(
                            layout,
                            Copied {
                                is_valid: is_it.unwrap_or(is_valid),
                                ..copied
                            },
                        ),
                    )
                };
                Shape::Enum {
                    at: at + offset,
                    size,
                    variants: variants.iter().map(variant).collect(),
                }
            }
            Form::Array(len, element) => Shape::Array {
                len: *len,
                stride: element.size,
                element: self.describe(
                    element,
                    Copied {
                        from: None,
                        ..copied
                    },
                ),
            },
            Form::Reference(target) => return self.follow(self.load(from?, 0), target, is_valid),
            &Form::Slice([address, len], ref element) => {
                let len = self.builder.offset(from?, self.word(len));
                let words = [
                    self.load(from?, address),
                    self.builder.load_unaligned(self.word(0).ty(), len),
                ];
                return match element {
                    Some(element) => self.list(words, element, is_valid),
                    None => Some(self.ask(About::Text(MOST_BYTES), words, is_valid)),
                };
            }
            Form::Dynamic => {
                let vtable = self
                    .builder
                    .select(is_valid, self.load(from?, WORD), self.values);
                let words = [self.load(from?, 0), self.load(vtable, FIRST_METHOD)];
                return Some(self.ask(About::Value(None), words, is_valid));
            }
            Form::Arguments => {
                let words = [self.load(from?, 0), self.load(from?, WORD)];
                return Some(self.ask(About::Template, words, is_valid));
            }
        };
        Some(self.push(shape))
    }

    fn list(&mut self, slice: [Value; 2], element: &Layout, is_valid: Value) -> Option<ShapeIndex> {
        let stride = element.size;
        let (len_at, at, kept) = self.copy_some(slice, stride, MOST_BYTES, is_valid)?;
        let element = self.describe(
            element,
            Copied {
                from: None,
                at,
                is_valid,
            },
        );
        Some(self.push(Shape::List {
            len_at,
            kept,
            stride,
            element,
        }))
    }

    /// Copies a slice's length and its first elements. Gives the places of both, and the most elements.
    fn copy_some(
        &mut self,
        [address, len]: [Value; 2],
        stride: usize,
        most_bytes: usize,
        is_valid: Value,
    ) -> Option<(usize, usize, usize)> {
        let len_at = self.store(len)?;
        let kept = most_bytes.min(VALUES_CAPACITY - self.site.used) / stride.max(1);
        let (at, builder) = (self.reserve(kept * stride)?, &self.builder);
        let count = builder.call_named("llvm.umin.i64", &[len, self.word(kept)], len.ty());
        let bytes = builder.binary(Opcode::MULTIPLY, count, self.word(stride));
        let arguments = [
            self.place(at),
            address,
            builder.select(is_valid, bytes, self.word(0)),
        ];
        builder.call_named(
            &names::ours("copy_slowly"),
            &arguments,
            builder.context.void(),
        );
        Some((len_at, at, kept))
    }

    fn ask(&mut self, about: About, words: [Value; 2], is_valid: Value) -> ShapeIndex {
        let shape = self.push(Shape::Unknown);
        self.questions.push(Question {
            shape,
            about,
            words,
            is_valid,
        });
        shape
    }

    fn push(&mut self, shape: Shape) -> ShapeIndex {
        self.site.message.shapes.push(shape);
        self.site.message.shapes.len() - 1
    }

    fn reserve(&mut self, bytes: usize) -> Option<usize> {
        let (at, end) = (
            self.site.used,
            (self.site.used + bytes).next_multiple_of(WORD),
        );
        (end <= VALUES_CAPACITY).then(|| self.site.used = end)?;
        Some(at)
    }

    fn store(&mut self, number: Value) -> Option<usize> {
        let at = self.reserve(WORD)?;
        self.builder.store(number, self.place(at));
        Some(at)
    }

    fn load(&self, address: Value, offset: usize) -> Value {
        self.builder.load_unaligned(
            address.ty(),
            self.builder.offset(address, self.word(offset)),
        )
    }

    fn place(&self, at: usize) -> Value {
        self.builder.offset(self.values, self.word(at))
    }

    fn word(&self, number: usize) -> Value {
        self.builder.context.int(64).constant(number as u64)
    }
}
