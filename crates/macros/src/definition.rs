//! What the runtime and the compiler are told about a kernel.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use crate::kernel::Kernel;
use crate::package::package;
use crate::param::{Dimensions, Form, Param, source_text};

/// A `Definition`, inside an `impl` of the marker type.
pub fn expand(kernel: &Kernel) -> TokenStream {
    let (package, name, is_safe) = (
        package(),
        kernel.function.sig.ident.unraw().to_string(),
        kernel.is_safe(),
    );
    let params = kernel.params.iter().map(param_def);
    let is_fast_math = kernel.is_fast_math;
    let max_registers = match &kernel.max_registers {
        Some(limit) => quote_spanned!(limit.span()=> __rt::register_limit(#limit)),
        None => quote!(0),
    };
    quote! {
        __rt::Definition {
            magic: __rt::MAGIC,
            version: __rt::VERSION,
            package: #package,
            module_path: ::core::module_path!(),
            name: #name,
            params: &[#(#params),*],
            entry: Self::__offload_entry,
            identity: __rt::identity::<Self>,
            salt: __rt::identity::<Self>,
            is_safe: #is_safe,
            max_registers: #max_registers,
            is_fast_math: #is_fast_math,
        }
    }
}

fn param_def(param: &Param) -> TokenStream {
    let Param { name, element, .. } = param;
    let type_name = source_text(&param.declared);
    let mut size = quote!(::core::mem::size_of::<#element>());
    let mut align = quote!(::core::mem::align_of::<#element>());
    let may_alias = matches!(
        param.form,
        Form::Borrow { raw: true, .. } | Form::Borrow { mutable: true, .. }
    );
    let passing = match &param.form {
        Form::Value if param.is_scalar() => quote!(__rt::Passing::Scalar),
        Form::Value => {
            size = quote_spanned!(element.span()=> __rt::value_size::<#element>());
            quote!(__rt::Passing::Aggregate)
        }
        Form::Borrow {
            mutable: false,
            slice: false,
            ..
        } => quote!(__rt::Passing::Ref),
        Form::Borrow {
            mutable: true,
            slice: false,
            ..
        } => quote!(__rt::Passing::RefMut),
        Form::Borrow {
            mutable: false,
            slice: true,
            ..
        } => quote!(__rt::Passing::Slice),
        Form::Borrow {
            mutable: true,
            slice: true,
            ..
        }
        | Form::Disjoint(Dimensions::D1 | Dimensions::PerBlock) => quote!(__rt::Passing::SliceMut),
        Form::Disjoint(Dimensions::D2) => quote!(__rt::Passing::Rows),
        Form::Disjoint(Dimensions::D3) => quote!(__rt::Passing::Planes),
        Form::Disjoint(Dimensions::Soa { .. }) => quote!(__rt::Passing::Arrays),
        Form::Shared { len } => {
            size = quote!(::core::mem::size_of::<[#element; #len]>());
            align = quote_spanned!(element.span()=> __rt::shared_align::<#element>());
            quote!(__rt::Passing::Shared)
        }
    };
    let single_pass = match &param.form {
        Form::Disjoint(cursor) => {
            quote!(::core::option::Option::Some(__rt::single_pass::suits::<#cursor>))
        }
        _ => quote!(::core::option::Option::None),
    };
    quote! {
        __rt::ParamDef {
            name: #name, type_name: #type_name, passing: #passing, size: #size, align: #align,
            may_alias: #may_alias, describe: __rt::describe::<#element>, single_pass: #single_pass,
        }
    }
}

/// The type that decides what a launch may pass for the parameter, unless the launch leaves it out.
pub fn kind(param: &Param) -> Option<TokenStream> {
    let element = &param.element;
    let kind = match &param.form {
        Form::Value => quote!(Value),
        Form::Borrow {
            slice: false,
            raw: false,
            mutable: false,
        } => quote!(Ref),
        Form::Borrow {
            slice: false,
            raw: false,
            mutable: true,
        } => quote!(RefMut),
        Form::Borrow {
            slice: false,
            raw: true,
            mutable: false,
        } => quote!(Pointer),
        Form::Borrow {
            slice: false,
            raw: true,
            mutable: true,
        } => quote!(PointerMut),
        Form::Borrow {
            slice: true,
            mutable: false,
            ..
        } => quote!(Slice),
        Form::Borrow {
            slice: true,
            mutable: true,
            ..
        }
        | Form::Disjoint(Dimensions::D1 | Dimensions::PerBlock) => quote!(SliceMut),
        Form::Disjoint(Dimensions::D2) => quote!(Rows),
        Form::Disjoint(Dimensions::D3) => quote!(Planes),
        Form::Disjoint(Dimensions::Soa { arrays }) => {
            return Some(quote!(__rt::kind::Arrays<#element, #arrays>));
        }
        Form::Shared { .. } => return None,
    };
    Some(quote!(__rt::kind::#kind<#element>))
}
