//! Finds out what each formatting function shows, while there still is debug information.

use std::collections::BTreeMap;

use offload_rt_image::notes::{Number, Style};

use crate::graph::named_in;
use crate::llvm::{Context, Kind, Metadata, Module, Opcode, Tag, Value};
use crate::{names, types};

/// A type may lead back to itself, or have a great many fields.
const MOST_DEPTH: usize = 8;
const MOST_PARTS: usize = 200;
const WORD: usize = size_of::<u64>();

/// By their symbols.
pub(crate) type Formatters = BTreeMap<String, (Style, Layout)>;

#[derive(Clone, Hash)]
pub(crate) struct Layout {
    pub size: usize,
    pub align: usize,
    pub form: Form,
}

/// Offsets count from the start of the value.
#[derive(Clone, Hash)]
pub(crate) enum Form {
    Unknown,
    /// Only this is shown.
    Name(String),
    Number(Number),
    Struct(String, Vec<(String, usize, Layout)>),
    /// The offset and the size of the tag, and the variants.
    Enum(usize, usize, Vec<(Option<u128>, Layout)>),
    Array(usize, Box<Layout>),
    Reference(Box<Layout>),
    /// The offsets of the address and of the length. Without an element it is text.
    Slice([usize; 2], Option<Box<Layout>>),
    /// A reference to a `dyn Debug` or a `dyn Display`.
    Dynamic,
    Arguments,
}

impl Layout {
    fn of_words(count: usize, form: Form) -> Self {
        Self {
            size: count * WORD,
            align: WORD,
            form,
        }
    }
}

pub(crate) fn find(module: Module) -> Formatters {
    let formatter = |function: Value| Some((function.name(), describe(function, 0)?));
    module
        .functions()
        .into_iter()
        .filter_map(formatter)
        .collect()
}

fn describe(function: Value, depth: usize) -> Option<(Style, Layout)> {
    let symbol = function.name();
    let path = symbol.contains("3fmt").then(|| names::path(&symbol))?;
    let (ty, style) = parse(&path)?;
    let mut reader = Reader {
        context: function.ty().context(),
        parts: 0,
    };
    let described = shown_type(function).map(|it| reader.read(it, 0));
    let layout = described
        .filter(|it| !matches!(it.form, Form::Unknown))
        .or_else(|| by_name(ty))
        .or_else(|| {
            (ty.starts_with('&') && depth < MOST_DEPTH).then(|| by_callee(function, depth))?
        });
    Some((style, layout?))
}

/// A crate without debug information may have made the function for a reference, whose symbol then says only `&T`.
/// But it passes the reference on to the function for `T`.
fn by_callee(function: Value, depth: usize) -> Option<Layout> {
    let instructions = function.instructions().into_iter();
    let [call] = instructions.filter(|it| it.is_call()).collect::<Vec<_>>()[..] else {
        return None;
    };
    let passed = call.arguments().first()?.as_instruction()?;
    if passed.opcode() != Opcode::LOAD || passed.operand(0) != function.params()[0] {
        return None;
    }
    let callee = call.callee().as_function()?;
    if parse(&names::path(&callee.name()))?.0 == "str" {
        return by_name("&str");
    }
    let (_, target) = describe(callee, depth + 1)?;
    Some(Layout::of_words(1, Form::Reference(target.into())))
}

/// The type and the trait in the path of a formatting function.
fn parse(path: &str) -> Option<(&str, Style)> {
    let inner = path.strip_suffix(">::fmt")?;
    let (ty, name) = inner
        .strip_prefix('<')
        .and_then(|it| it.rsplit_once(" as core::fmt::"))
        .or_else(|| {
            let (name, ty) = inner
                .split_once("<impl core::fmt::")?
                .1
                .split_once(" for ")?;
            Some((ty, name))
        })?;
    let style = match name {
        "Display" => Style::Display,
        "Debug" => Style::Debug,
        "LowerHex" => Style::LowerHex,
        "UpperHex" => Style::UpperHex,
        "Octal" => Style::Octal,
        "Binary" => Style::Binary,
        "LowerExp" => Style::LowerExp,
        "UpperExp" => Style::UpperExp,
        _ => return None,
    };
    Some((ty, style))
}

/// The standard library describes no types, and another crate need not. But the code that takes the function's address may.
fn shown_type(function: Value) -> Option<Metadata> {
    let context = function.ty().context();
    let own = || {
        function
            .subprogram()?
            .first_param_type(context)?
            .base_type(context)
    };
    let of_user = |user: Value| match user.as_instruction() {
        Some(instruction) => {
            let maker = instruction.block().function();
            let is_maker = names::path(&maker.name()).contains("core::fmt::rt::Argument");
            maker
                .subprogram()
                .filter(|_| is_maker)?
                .first_type_argument(context)
        }
        None => {
            let mut vtables = user.users().into_iter().filter_map(Value::as_variable);
            let vtable = vtables.find(|it| named_in(*it).contains(&function))?;
            vtable.debug_type()?.vtable_holder(context)
        }
    };
    own().or_else(|| function.users().into_iter().find_map(of_user))
}

/// The types that the standard library's own messages have.
fn by_name(name: &str) -> Option<Layout> {
    let (kind, size) = match name.split_at_checked(1)? {
        _ if name == "core::fmt::Arguments" => return Some(Layout::of_words(2, Form::Arguments)),
        ("&", "str") => return Some(Layout::of_words(2, Form::Slice([0, WORD], None))),
        ("&", "dyn core::fmt::Debug" | "dyn core::fmt::Display") => {
            return Some(Layout::of_words(2, Form::Dynamic));
        }
        ("&", target) => {
            return Some(Layout::of_words(
                1,
                Form::Reference(by_name(target)?.into()),
            ));
        }
        ("b", "ool") => (Number::Bool, 1),
        ("c", "har") => (Number::Char, 4),
        ("f", "32") => (Number::Float, 4),
        ("f", "64") => (Number::Float, 8),
        (letter @ ("u" | "i"), bits) => (
            if letter == "u" {
                Number::Unsigned
            } else {
                Number::Signed
            },
            if bits == "size" {
                WORD
            } else {
                bits.parse::<usize>().ok()? / 8
            },
        ),
        _ => return None,
    };
    Some(Layout {
        size,
        align: size,
        form: Form::Number(kind),
    })
}

struct Reader {
    context: Context,
    parts: usize,
}

impl Reader {
    fn read(&mut self, ty: Metadata, depth: usize) -> Layout {
        self.parts += 1;
        let form =
            (depth < MOST_DEPTH && self.parts < MOST_PARTS).then(|| self.form(ty, depth + 1));
        Layout {
            size: ty.size(),
            align: ty.align(),
            form: form.flatten().unwrap_or(Form::Unknown),
        }
    }

    fn form(&mut self, ty: Metadata, depth: usize) -> Option<Form> {
        let (context, name) = (self.context, ty.name(self.context));
        if ty.kind() == Kind::BASIC_TYPE {
            let unit = || (name == "()").then(|| Form::Name(name.clone()));
            return by_name(&name).map(|it| it.form).or_else(unit);
        }
        let is_followed = name.starts_with('&') || name.starts_with("alloc::boxed::Box<");
        Some(match ty.tag() {
            Tag::POINTER if is_followed => {
                Form::Reference(self.read(ty.base_type(context)?, depth).into())
            }
            Tag::POINTER => Form::Number(Number::Address),
            Tag::ARRAY => {
                let element = self.read(ty.base_type(context)?, depth);
                Form::Array(ty.size().checked_div(element.size)?, element.into())
            }
            Tag::ENUMERATION => {
                let mask = u128::MAX >> (128 - 8 * ty.size().max(1));
                let variant = |(name, tag): (String, u128)| {
                    (Some(tag & mask), Layout::of_words(0, Form::Name(name)))
                };
                Form::Enum(
                    0,
                    ty.size(),
                    ty.enumerators(context).into_iter().map(variant).collect(),
                )
            }
            Tag::STRUCT if is_followed => self.wide_reference(ty, &name, depth)?,
            Tag::STRUCT => self.structure(ty, depth)?,
            _ => return None,
        })
    }

    fn wide_reference(&mut self, ty: Metadata, name: &str, depth: usize) -> Option<Form> {
        let target = name
            .trim_start_matches("alloc::boxed::Box<")
            .trim_start_matches('&')
            .trim_start_matches("mut ");
        if ["dyn core::fmt::Debug", "dyn core::fmt::Display"].contains(&target) {
            return Some(Form::Dynamic);
        }
        let [address, len] = ty.members(self.context)[..] else {
            return None;
        };
        let element = match target.starts_with('[') {
            true => Some(
                self.read(
                    address.base_type(self.context)?.base_type(self.context)?,
                    depth,
                )
                .into(),
            ),
            false if target == "str" || target.starts_with("str,") => None,
            false => return None,
        };
        Some(Form::Slice([address.offset(), len.offset()], element))
    }

    fn structure(&mut self, ty: Metadata, depth: usize) -> Option<Form> {
        let (context, members) = (self.context, ty.members(self.context));
        let (path, name) = (ty.path(context), ty.name(context));
        let name = match name.starts_with('(') {
            true => "",
            false => name.split('<').next()?,
        };
        Some(match (path.split('<').next()?, &members[..]) {
            // What they point to is the host's.
            (path, _) if path.starts_with("offload_rt::") => Form::Name(format!("{name} {{ .. }}")),
            ("core::fmt::Arguments", _) => Form::Arguments,
            ("alloc::vec::Vec", _) => {
                let element = self.read(ty.first_type_argument(context)?, depth);
                Form::Slice(types::vec_offsets(context, ty)?, Some(element.into()))
            }
            ("alloc::string::String", [bytes]) => Form::Slice(
                types::vec_offsets(context, bytes.base_type(context)?)?,
                None,
            ),
            (_, &[variants]) if variants.tag() == Tag::VARIANTS => {
                let (offset, size) = variants
                    .base_type(context)
                    .map_or((0, 0), |it| (it.offset(), it.size()));
                let variant = |(tag, member): (_, Metadata)| {
                    Some((tag, self.read(member.base_type(context)?, depth)))
                };
                Form::Enum(
                    offset,
                    size,
                    types::variants_of(context, variants)
                        .map(variant)
                        .collect::<Option<_>>()?,
                )
            }
            _ => {
                let field = |member: &Metadata| {
                    let name = member.name(context);
                    let is_numbered = name
                        .strip_prefix("__")
                        .is_some_and(|it| it.parse::<usize>().is_ok());
                    let layout = self.read(member.base_type(context)?, depth);
                    Some((
                        if is_numbered { String::new() } else { name },
                        member.offset(),
                        layout,
                    ))
                };
                Form::Struct(
                    name.into(),
                    members.iter().map(field).collect::<Option<_>>()?,
                )
            }
        })
    }
}
