//! Finds the pointers and atomics in a type, from its debug information.

use std::collections::{HashMap, HashSet};

use offload_rt_image::layout::{Datum, FLAT, Type, TypeIndex};

use crate::llvm::{Context, Kind, Metadata, Tag};
use crate::names;

/// What a device's memory is aligned to.
const MOST_ALIGN: usize = 256;

const LOCKS: [&str; 6] = ["Mutex", "RwLock", "Once", "OnceLock", "LazyLock", "Condvar"];

/// The types that one kernel uses.
#[derive(Clone)]
pub(crate) struct Types {
    context: Context,
    pub all: Vec<Type>,
    known: HashMap<(Metadata, Rules), TypeIndex>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Rules {
    /// Unsafe code may pass raw pointers, which stay as they are, and any cells.
    pub is_safe: bool,
    /// The bytes come back from the device, so they can hold no pointer that was followed.
    pub is_written: bool,
}

/// Why a value cannot go to a device.
pub(crate) struct Obstacle {
    pub what: &'static str,
    pub help: &'static str,
    /// From the innermost.
    fields: Vec<String>,
}

impl Obstacle {
    pub fn fields(&self) -> String {
        self.fields
            .iter()
            .rev()
            .map(|field| format!("\n`{field}`"))
            .collect()
    }
}

fn refuse<T>(what: &'static str, help: &'static str) -> Result<T, Obstacle> {
    Err(Obstacle {
        what,
        help,
        fields: Vec::new(),
    })
}

impl Types {
    pub fn new(context: Context) -> Self {
        Self {
            context,
            all: vec![Type::Fields(Vec::new())],
            known: HashMap::new(),
        }
    }

    pub fn read(&mut self, ty: Metadata, rules: Rules) -> Result<TypeIndex, Obstacle> {
        if ty.kind() == Kind::BASIC_TYPE || ty.size() == 0 {
            return Ok(FLAT);
        }
        if let Some(&known) = self.known.get(&(ty, rules)) {
            return Ok(known);
        }
        // A type that leads back to itself does so through a pointer, and is not flat.
        let index = self.all.len();
        self.all.push(Type::Fields(Vec::new()));
        self.known.insert((ty, rules), index);
        let found = self
            .read_new(ty, rules)
            .inspect_err(|_| self.known.retain(|_, known| *known < index))?;
        if found == self.all[FLAT] {
            self.all.truncate(index);
            // A span is flat, though its elements have been read.
            self.known.retain(|_, known| *known < index);
            self.known.insert((ty, rules), FLAT);
            return Ok(FLAT);
        }
        self.all[index] = found;
        Ok(index)
    }

    fn datum(&mut self, ty: Metadata, rules: Rules) -> Result<Datum, Obstacle> {
        Ok(Datum {
            size: ty.size(),
            ty: self.read(ty, rules)?,
        })
    }

    /// For elements that kernels write, or that stay on the device.
    fn written(&mut self, ty: Metadata, rules: Rules) -> Result<Datum, Obstacle> {
        self.datum(
            ty,
            Rules {
                is_written: true,
                ..rules
            },
        )
    }

    fn base(&self, of: Metadata) -> Metadata {
        of.base_type(self.context)
            .expect("rustc describes every field and pointee")
    }

    fn member(&self, ty: Metadata, name: &str) -> Option<Metadata> {
        ty.members(self.context)
            .into_iter()
            .find(|member| member.name(self.context) == name)
    }

    fn read_new(&mut self, ty: Metadata, rules: Rules) -> Result<Type, Obstacle> {
        let found = match ty.tag() {
            Tag::POINTER => self.pointer(ty, 0, None, self.base(ty), rules)?,
            Tag::STRUCT => self.structure(ty, rules)?,
            Tag::ARRAY => {
                let element = self.datum(self.base(ty), rules)?;
                match self.all[element.ty].atomics_in(element.size) {
                    Some(width) => Type::Atomics {
                        width,
                        count: ty.size() / width,
                    },
                    None if element.ty == FLAT => self.all[FLAT].clone(),
                    None => Type::Array {
                        element,
                        count: ty.size() / element.size,
                    },
                }
            }
            Tag::UNION if self.fields(ty, rules)? != self.all[FLAT] => {
                return refuse(
                    "a union with pointers or atomics",
                    "use an enum or a slice, which says what is valid",
                );
            }
            _ => self.all[FLAT].clone(),
        };
        Ok(found)
    }

    fn structure(&mut self, ty: Metadata, rules: Rules) -> Result<Type, Obstacle> {
        let (context, path) = (self.context, ty.path(self.context));
        let argument = || {
            ty.first_type_argument(context)
                .expect("the type is generic")
        };
        let is_wide_pointer =
            path.starts_with(['&', '*']) || path.starts_with("alloc::boxed::Box<");
        if let (true, Some(address)) = (
            is_wide_pointer,
            self.member(ty, "data_ptr").or(self.member(ty, "pointer")),
        ) {
            let pointee = path
                .trim_start_matches("alloc::boxed::Box<")
                .trim_start_matches('&')
                .trim_start_matches("mut ");
            let is_slice =
                pointee.starts_with(['[', '*']) || pointee == "str" || pointee.starts_with("str,");
            return match self.member(ty, "length") {
                Some(len) if is_slice => self.pointer(
                    ty,
                    address.offset(),
                    Some(len.offset()),
                    self.base(self.base(address)),
                    rules,
                ),
                Some(_) => refuse(
                    "a reference to a type without a size",
                    "pass the slice or the `str` that is in it",
                ),
                None => refuse(
                    "a `dyn` pointer to the host's code",
                    "make the kernel generic over the type, or use an enum",
                ),
            };
        }
        match path.split('<').next().unwrap_or_default() {
            "alloc::vec::Vec" => {
                let [offset, len] =
                    vec_offsets(context, ty).expect("a `Vec` has a pointer and a length");
                self.pointer(ty, offset, Some(len), argument(), rules)
            }
            "core::cell::UnsafeCell" if rules.is_safe => refuse(
                "a cell that is not an atomic, as in a lock",
                "use `core`'s atomics, or a `Disjoint`",
            ),
            "core::cell::UnsafeCell" => self.atomics(ty, ty, rules),
            name if name.starts_with("core::sync::atomic::Atomic") => {
                let cell = self.base(ty.members(context)[0]);
                self.atomics(ty, cell, rules)
            }
            name if LOCKS.iter().any(|lock| {
                name.starts_with("std::sync::") && name.rsplit("::").next() == Some(lock)
            }) =>
            {
                refuse(
                    "a lock",
                    "use atomics, or let the host take the lock and pass a reference to the data",
                )
            }
            name @ ("offload_rt::memory::buffer::Buffer"
            | "offload_rt::memory::view::View"
            | "offload_rt::memory::resident::Resident") => {
                check_is_read(rules)?;
                let element_size = self.written(argument(), rules)?.size;
                Ok(if name.ends_with("Resident") {
                    Type::Resident { element_size }
                } else {
                    Type::Buffer { element_size }
                })
            }
            // A launch finds it without the layout.
            "offload_rt::memory::span::Span" => {
                check_is_read(rules)?;
                self.written(argument(), rules)?;
                Ok(self.all[FLAT].clone())
            }
            _ => match ty.members(context)[..] {
                [variants] if variants.tag() == Tag::VARIANTS => self.variants(variants, rules),
                _ => self.fields(ty, rules),
            },
        }
    }

    fn field(&mut self, member: Metadata, rules: Rules) -> Result<TypeIndex, Obstacle> {
        let (context, ty) = (self.context, self.base(member));
        self.read(ty, rules).map_err(|mut obstacle| {
            // A closure's fields are named after what it captures.
            let name = member
                .name(context)
                .replace("_ref__", "")
                .trim_start_matches("__")
                .replace("__", ".");
            obstacle
                .fields
                .push(format!("{name}: {}", ty.name(context)));
            obstacle
        })
    }

    fn fields(&mut self, ty: Metadata, rules: Rules) -> Result<Type, Obstacle> {
        let mut fields = Vec::new();
        for member in ty
            .members(self.context)
            .into_iter()
            .filter(|member| member.tag() == Tag::MEMBER)
        {
            fields.push((member.offset(), self.field(member, rules)?));
        }
        fields.retain(|&(_, field)| field != FLAT);
        Ok(match fields[..] {
            [(0, only)] if matches!(self.all[only], Type::Atomics { .. }) => self.all[only].clone(),
            _ => Type::Fields(fields),
        })
    }

    fn variants(&mut self, variants: Metadata, rules: Rules) -> Result<Type, Obstacle> {
        let tag = variants.base_type(self.context);
        let (tag_offset, tag_size) = tag.map_or((0, 0), |tag| (tag.offset(), tag.size()));
        let (mut cases, mut other) = (Vec::new(), FLAT);
        for (tag, variant) in variants_of(self.context, variants) {
            let fields = self.field(variant, rules)?;
            match tag {
                Some(tag) => cases.push((tag, fields)),
                None => other = fields,
            }
        }
        let is_flat = other == FLAT && cases.iter().all(|&(_, fields)| fields == FLAT);
        Ok(if is_flat {
            self.all[FLAT].clone()
        } else {
            Type::Variants {
                tag_offset,
                tag_size,
                cases,
                other,
            }
        })
    }

    fn pointer(
        &mut self,
        ty: Metadata,
        offset: usize,
        len_offset: Option<usize>,
        pointee: Metadata,
        rules: Rules,
    ) -> Result<Type, Obstacle> {
        if pointee.kind() == Kind::FUNCTION_TYPE {
            return refuse(
                "a pointer to the host's code",
                "make the kernel generic over `F: Fn(..)`, and pass the function itself or a closure",
            );
        }
        let name = ty.name(self.context);
        if ty.tag() == Tag::POINTER && !name.starts_with(['&', 'a']) || name.starts_with('*') {
            return match rules.is_safe {
                true => refuse(
                    "a raw pointer, which a launch cannot follow",
                    "pass the data as a reference, a slice, a `Vec` or a `Box`",
                ),
                false => Ok(self.all[FLAT].clone()),
            };
        }
        check_is_read(rules)?;
        if pointee.align() > MOST_ALIGN {
            return refuse(
                "data that is aligned to more than 256 bytes",
                "lower its alignment",
            );
        }
        Ok(Type::Pointer {
            offset,
            len_offset,
            element: self.datum(pointee, rules)?,
            align: pointee.align(),
        })
    }

    /// `cell` is the `UnsafeCell` that `ty` is or wraps.
    fn atomics(&mut self, ty: Metadata, cell: Metadata, rules: Rules) -> Result<Type, Obstacle> {
        self.fields(
            cell,
            Rules {
                is_written: true,
                ..rules
            },
        )?;
        let width = ty.align().min(size_of::<u64>());
        Ok(Type::Atomics {
            width,
            count: ty.size() / width,
        })
    }
}

/// Where a `Vec` has its address and its length.
pub(crate) fn vec_offsets(context: Context, ty: Metadata) -> Option<[usize; 2]> {
    let len = ty
        .members(context)
        .into_iter()
        .find(|it| it.name(context) == "len");
    Some([first_pointer(context, ty)?, len?.offset()])
}

fn first_pointer(context: Context, ty: Metadata) -> Option<usize> {
    if ty.tag() == Tag::POINTER {
        return Some(0);
    }
    let members = (ty.kind() == Kind::COMPOSITE_TYPE).then(|| ty.members(context))?;
    members.into_iter().find_map(|member| {
        Some(member.offset() + first_pointer(context, member.base_type(context)?)?)
    })
}

/// An enum's variants with their tags. One that cannot exist is left out, as it may have the tag of one that can.
pub(crate) fn variants_of(
    context: Context,
    variants: Metadata,
) -> impl Iterator<Item = (Option<u128>, Metadata)> {
    let size = variants.base_type(context).map_or(0, Metadata::size);
    let tagged = move |variant: Metadata| {
        let tag = variant.discriminant(context).filter(|_| size > 0);
        (tag.map(|tag| tag & u128::MAX >> (128 - 8 * size)), variant)
    };
    let members = variants.members(context).into_iter();
    members
        .filter(move |&it| can_exist(context, it))
        .map(tagged)
}

/// Whether a type, a field or a variant has any value.
fn can_exist(context: Context, ty: Metadata) -> bool {
    let members = || ty.members(context).into_iter();
    let base_can = || {
        ty.base_type(context)
            .is_none_or(|base| can_exist(context, base))
    };
    match ty.kind() {
        Kind::BASIC_TYPE => ty.name(context) != "!",
        Kind::FUNCTION_TYPE => true,
        _ => match ty.tag() {
            Tag::MEMBER => base_can(),
            Tag::ARRAY => ty.is_empty_array(context) || base_can(),
            Tag::STRUCT => members().all(|member| can_exist(context, member)),
            Tag::VARIANTS => members().any(|variant| can_exist(context, variant)),
            _ => true,
        },
    }
}

fn check_is_read(rules: Rules) -> Result<(), Obstacle> {
    match rules.is_written {
        true => refuse(
            "a pointer in data that is written or that stays on the device",
            "keep an index there, and pass what it points into by itself; make nested vectors one flat one",
        ),
        false => Ok(()),
    }
}

/// The same for two compilations only if they lay the type out alike.
pub(crate) fn digest(context: Context, ty: Metadata) -> u64 {
    let (mut facts, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![ty]);
    while let Some(ty) = pending.pop() {
        if ty.kind() != Kind::FUNCTION_TYPE && seen.insert(ty) {
            facts.push((ty.name(context), ty.offset(), ty.size()));
            if ty.kind() != Kind::BASIC_TYPE {
                pending.extend(ty.members(context).into_iter().chain(ty.base_type(context)));
            }
        }
    }
    names::digest(facts)
}
