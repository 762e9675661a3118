//! Debug information: where code was written, and how types are laid out.
//!
//! The C API has few getters for it. Operands are found by their kinds, as their places move between releases.

use std::path::{Path, PathBuf};
use std::{env, iter};

use super::ffi::Chars;
use super::handles::{Context, Metadata, Opaque, Value};
use crate::job::Place;

numbers! {
    Kind { TEXT = 0, LIST = 4, ENUMERATOR = 10, BASIC_TYPE = 11, DERIVED_TYPE = 12, COMPOSITE_TYPE = 13, FUNCTION_TYPE = 14, FUNCTION = 17, NAMESPACE = 20, TYPE_PARAMETER = 22 }
    Tag { ARRAY = 0x01, ENUMERATION = 0x04, MEMBER = 0x0d, POINTER = 0x0f, STRUCT = 0x13, TYPEDEF = 0x16, UNION = 0x17, VARIANTS = 0x33 }
}

/// In every scope and type.
const SCOPE: usize = 1;
const NAME: usize = 2;

methods! { Value:
    /// Of an instruction.
    pub location = LLVMInstructionGetDebugLoc() -> Option<Metadata>;
    /// Of a function.
    pub subprogram = LLVMGetSubprogram() -> Option<Metadata>;
}

methods! { Metadata:
    pub kind = LLVMGetMetadataKind() -> Kind;
    /// This and the next three are of a location.
    pub line = LLVMDILocationGetLine() -> u32;
    pub column = LLVMDILocationGetColumn() -> u32;
    location_scope = LLVMDILocationGetScope() -> Metadata;
    inlined_at = LLVMDILocationGetInlinedAt() -> Option<Metadata>;
}

impl Value {
    /// Of a variable.
    pub fn debug_type(self) -> Option<Metadata> {
        let mut count = 0;
        let entries =
            call!(LLVMGlobalCopyAllMetadata(self => Self, &mut count => &mut usize) -> Opaque);
        let entry = |index| call!(LLVMValueMetadataEntriesGetMetadata(entries => Opaque, index as u32 => u32) -> Metadata);
        let expression = (0..count)
            .map(entry)
            .find(|entry| entry.kind() == Kind(7))?;
        call!(LLVMDIGlobalVariableExpressionGetVariable(expression => Metadata) -> Metadata)
            .base_type(self.ty().context())
    }

    /// Of an instruction: the functions that it is in and its place in each, from the innermost that was inlined.
    pub fn frames(self) -> Vec<(String, Place)> {
        let context = self.ty().context();
        let frame = |location: Metadata| {
            let scope = location.location_scope();
            let mut scopes = iter::successors(Some(scope), |scope| scope.scope(context));
            let function = scopes.find(|scope| scope.kind() == Kind::FUNCTION);
            let place = Place {
                file: scope.file_from_here(),
                line: location.line(),
                column: location.column(),
            };
            (
                function.map(|it| it.symbol(context)).unwrap_or_default(),
                place,
            )
        };
        iter::successors(self.location(), |location| location.inlined_at())
            .map(frame)
            .collect()
    }

    /// Of a function.
    pub fn place(self) -> Option<Place> {
        let function = self.subprogram()?;
        let line = call!(LLVMDISubprogramGetLine(function => Metadata) -> u32);
        Some(Place {
            file: function.file(),
            line,
            column: 1,
        })
    }
}

impl Metadata {
    /// Constants are themselves, and all else is wrapped.
    fn values(self, context: Context) -> Vec<Option<Value>> {
        let node = call!(LLVMMetadataAsValue(context => Context, self => Self) -> Value);
        let mut values = vec![None; call!(LLVMGetMDNodeNumOperands(node => Value) -> u32) as usize];
        call!(LLVMGetMDNodeOperands(node => Value, values.as_mut_ptr() => *mut Option<Value>));
        values
    }

    fn operands(self, context: Context) -> Vec<Option<Self>> {
        self.values(context)
            .into_iter()
            .map(|value| value.map(Value::as_metadata))
            .collect()
    }

    fn text(self, context: Context, index: usize) -> Option<String> {
        let (value, mut len) = (self.values(context)[index]?, 0);
        (value.as_metadata().kind() == Kind::TEXT).then(|| {
            call!(LLVMGetMDString(value => Value, &mut len => &mut u32) -> Chars).text(len as usize)
        })
    }

    fn scope(self, context: Context) -> Option<Self> {
        self.operands(context)[SCOPE]
    }

    fn file(self) -> String {
        let (file, mut len) = (call!(LLVMDIScopeGetFile(self => Self) -> Option<Self>), 0);
        file.map_or_else(String::new, |file| {
            call!(LLVMDIFileGetFilename(file => Self, &mut len => &mut u32) -> Chars)
                .text(len as usize)
        })
    }

    /// Of a location: its place and those of the calls that it was inlined at, with whole paths.
    pub fn places(self) -> Vec<Place> {
        let place = |at: Self| Place {
            file: at.location_scope().whole_file(),
            line: at.line(),
            column: at.column(),
        };
        iter::successors(Some(self), |at| at.inlined_at())
            .map(place)
            .collect()
    }

    /// Cargo compiles each package from outside the workspace in its own folder, and its files' names start there.
    pub fn whole_file(self) -> String {
        let (file, mut len) = (call!(LLVMDIScopeGetFile(self => Self) -> Option<Self>), 0);
        let folder = file.map(|file| {
            call!(LLVMDIFileGetDirectory(file => Self, &mut len => &mut u32) -> Chars)
                .text(len as usize)
        });
        let path = Path::new(&folder.unwrap_or_default()).join(self.file());
        path.display().to_string()
    }

    fn file_from_here(self) -> String {
        let (path, here) = (
            PathBuf::from(self.whole_file()),
            env::current_dir().unwrap_or_default(),
        );
        path.strip_prefix(here)
            .unwrap_or(&path)
            .display()
            .to_string()
    }

    /// Of a function.
    fn symbol(self, context: Context) -> String {
        self.text(context, NAME + 1)
            .unwrap_or_else(|| self.name(context))
    }

    /// Of a type, a field or a function, with its generic arguments.
    pub fn name(self, context: Context) -> String {
        self.text(context, NAME).unwrap_or_default()
    }

    /// Its name after those of its modules.
    pub fn path(self, context: Context) -> String {
        match self
            .scope(context)
            .filter(|scope| scope.kind() == Kind::NAMESPACE)
        {
            Some(module) => format!("{}::{}", module.path(context), self.name(context)),
            None => self.name(context),
        }
    }

    pub fn tag(self) -> Tag {
        Tag(call!(LLVMGetDINodeTag(self => Self) -> u16).into())
    }

    fn is_type(self) -> bool {
        matches!(
            self.kind(),
            Kind::BASIC_TYPE | Kind::DERIVED_TYPE | Kind::COMPOSITE_TYPE | Kind::FUNCTION_TYPE
        )
    }

    /// The type of a field, a variable, a pointee or an element. Of an enum's variants, the field that is their tag.
    pub fn base_type(self, context: Context) -> Option<Self> {
        let base = self
            .operands(context)
            .into_iter()
            .skip(NAME)
            .flatten()
            .find(|it| it.is_type())?;
        if base.tag() == Tag::TYPEDEF {
            base.base_type(context)
        } else {
            Some(base)
        }
    }

    fn listed(self, context: Context) -> impl Iterator<Item = Self> {
        let lists = self
            .operands(context)
            .into_iter()
            .flatten()
            .filter(|it| it.kind() == Kind::LIST);
        lists.flat_map(move |list| list.operands(context)).flatten()
    }

    /// Of a type.
    pub fn members(self, context: Context) -> Vec<Self> {
        self.listed(context).filter(|it| it.is_type()).collect()
    }

    /// Of a generic type or function.
    pub fn first_type_argument(self, context: Context) -> Option<Self> {
        let parameter = self
            .listed(context)
            .find(|it| it.kind() == Kind::TYPE_PARAMETER)?;
        parameter
            .operands(context)
            .into_iter()
            .flatten()
            .find(|it| it.is_type())
    }

    /// Of a function. Its type lists that of its result first.
    pub fn first_param_type(self, context: Context) -> Option<Self> {
        let of_kind = |node: Self, kind| {
            node.operands(context)
                .into_iter()
                .flatten()
                .find(|it| it.kind() == kind)
        };
        *of_kind(of_kind(self, Kind::FUNCTION_TYPE)?, Kind::LIST)?
            .operands(context)
            .get(1)?
    }

    /// Of a vtable's type: the type that it is for.
    pub fn vtable_holder(self, context: Context) -> Option<Self> {
        self.base_type(context)
            .filter(|_| self.name(context).ends_with("{vtable_type}"))
    }

    /// Of an enum without fields: the names and the tags.
    pub fn enumerators(self, context: Context) -> Vec<(String, u128)> {
        let read = |variant: Self| {
            // The C API has no getter for the tag.
            let text =
                call!(LLVMMetadataAsValue(context => Context, variant => Self) -> Value).text();
            let tag = text.rsplit_once("value: ")?.1.split([',', ')']).next()?;
            let tag = tag
                .parse()
                .or_else(|_| tag.parse().map(i128::cast_unsigned));
            Some((variant.text(context, 0)?, tag.ok()?))
        };
        let variants = self
            .listed(context)
            .filter(|it| it.kind() == Kind::ENUMERATOR);
        variants.filter_map(read).collect()
    }

    /// Of a variant: the tag that chooses it. One variant may have none, and stands for all other tags.
    pub fn discriminant(self, context: Context) -> Option<u128> {
        let mut values = self.values(context).into_iter().skip(NAME);
        values.find(|value| value.is_some_and(|value| value.as_metadata().is_type()));
        // The C API gives no more than 64 bits of a constant as a number.
        let text = values.next()??.text();
        Some(
            text.rsplit(' ')
                .next()?
                .parse::<i128>()
                .ok()?
                .cast_unsigned(),
        )
    }

    /// Of an array. Its size does not say this if its elements have none.
    pub fn is_empty_array(self, context: Context) -> bool {
        let mut bounds = self.listed(context).flat_map(|range| range.values(context));
        bounds.next().flatten().and_then(Value::number) == Some(0)
    }

    pub fn size(self) -> usize {
        (call!(LLVMDITypeGetSizeInBits(self => Self) -> u64) / 8) as usize
    }

    pub fn offset(self) -> usize {
        (call!(LLVMDITypeGetOffsetInBits(self => Self) -> u64) / 8) as usize
    }

    /// A number states none, as it is aligned to its size.
    pub fn align(self) -> usize {
        match call!(LLVMDITypeGetAlignInBits(self => Self) -> u32) / 8 {
            0 => self.size().max(1),
            stated => stated as usize,
        }
    }
}
