//! What a kernel becomes: a function, a marker type of the same name, and definitions.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, FnArg, GenericParam, Visibility, parse_quote};

use crate::kernel::{Instance, Kernel};
use crate::package::{package, runtime};
use crate::{definition, entry};

pub fn expand(kernel: &Kernel) -> TokenStream {
    let (body, function, marker) = (body(kernel), function(kernel), marker(kernel));
    let (runtime, name) = (runtime(), &kernel.function.sig.ident);
    let (generics, arguments, bounds) = kernel.generics.split_for_impl();
    let (entry, definition, launchable) = (
        entry::expand(kernel),
        definition::expand(kernel),
        launchable(kernel),
    );
    let instances = kernel.instances.iter().enumerate().map(|(number, Instance { name: full_name, turbofish })| {
        let listed = format_ident!("__DEFINITION_{number}");
        quote! {
            #[used]
            static #listed: __rt::Definition = __rt::Definition {
                name: #full_name,
                salt: __rt::salt::<#name #turbofish, __Place, { ::core::module_path!().len() + "::_::__Place".len() }>,
                ..#name #turbofish::__DEFINITION
            };
        }
    });
    quote! {
        #body
        #function
        #marker

        // `inventory` names operating systems that older compilers do not know.
        #[allow(deprecated, dead_code, unexpected_cfgs, unused_braces, unused_imports, unused_unsafe, clippy::all)]
        const _: () = {
            use #runtime::{__private as __rt, kernel as __kernel};

            struct __Place;

            impl #generics #name #arguments #bounds {
                const __DEFINITION: __rt::Definition = #definition;
                #entry
            }
            #(#instances)*

            #[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
            const _: () = { #launchable };
        };
    }
}

fn is_any_of(attribute: &Attribute, names: &[&str]) -> bool {
    names.iter().any(|name| attribute.path().is_ident(name))
}

/// The user's code, under another name so that the CPU device's loop can inline it.
fn body(kernel: &Kernel) -> TokenStream {
    let mut body = kernel.function.clone();
    body.attrs
        .retain(|attribute| !is_any_of(attribute, &["doc", "deprecated", "inline"]));
    body.vis = Visibility::Inherited;
    body.sig.ident = kernel.body_name();
    quote! {
        #[inline(always)]
        #[allow(non_snake_case, clippy::too_many_arguments)]
        #body
    }
}

/// What other kernels call, and what rustc's intrinsic is given.
fn function(kernel: &Kernel) -> TokenStream {
    let syn::ItemFn {
        attrs, vis, sig, ..
    } = &kernel.function;
    let attrs = attrs
        .iter()
        .filter(|attribute| is_any_of(attribute, &["doc", "deprecated", "allow"]));
    let mut signature = sig.clone();
    let mut arguments = Vec::new();
    for (number, input) in signature.inputs.iter_mut().enumerate() {
        let FnArg::Typed(input) = input else { continue };
        let name = match &*input.pat {
            syn::Pat::Ident(binding) => binding.ident.clone(),
            _ => format_ident!("__argument{number}"),
        };
        input.attrs.clear();
        *input.pat = parse_quote!(#name);
        arguments.push(name);
    }
    let (body, turbofish, runtime) = (kernel.body_name(), kernel.turbofish(), runtime());
    let export = host_symbol(kernel).map(|symbol| {
        quote!(#[cfg_attr(not(any(target_arch = "nvptx64", target_arch = "amdgpu")), unsafe(export_name = #symbol))])
    });
    quote! {
        #(#attrs)*
        #export
        #[allow(dead_code, unused_unsafe, clippy::too_many_arguments)]
        #vis #signature {
            #runtime::__private::cpu::require_launch();
            unsafe { #body #turbofish(#(#arguments),*) }
        }
    }
}

/// The linker name by which rustc's intrinsic knows a kernel. Instances of a generic function cannot have one.
///
/// The line tells apart two kernels of one name that lie inside different functions.
fn host_symbol(kernel: &Kernel) -> Option<TokenStream> {
    let name = &kernel
        .instances
        .first()
        .filter(|_| !kernel.is_generic())?
        .name;
    let package = package().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    Some(quote!(
        ::core::concat!(::core::module_path!(), "::", #name, ".", #package, ".", ::core::line!())
    ))
}

/// The type that launches name. Its braces keep it out of the function's namespace.
fn marker(kernel: &Kernel) -> TokenStream {
    let (vis, name) = (&kernel.function.vis, &kernel.function.sig.ident);
    let declared = kernel.generics.params.iter().map(|param| match param {
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
        GenericParam::Lifetime(lifetime) => quote!(#lifetime),
    });
    let types = kernel.generics.type_params().map(|param| &param.ident);
    let borrow = kernel
        .generics
        .lifetimes()
        .map(|lifetime| quote!(&#lifetime));
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #vis struct #name<#(#declared),*> {
            __types: ::core::marker::PhantomData<#(#borrow)* (#(#types,)*)>,
        }
    }
}

/// What the runtime needs, and a GPU's own target has no use for.
fn launchable(kernel: &Kernel) -> TokenStream {
    let syn::Signature {
        ident: name,
        unsafety,
        ..
    } = &kernel.function.sig;
    let (generics, arguments, bounds) = kernel.generics.split_for_impl();
    let kinds = kernel.params.iter().filter_map(definition::kind);
    let host_symbol = match host_symbol(kernel) {
        Some(symbol) => quote!(::core::option::Option::Some(#symbol)),
        None => quote!(::core::option::Option::None),
    };
    let numbers = 0..kernel.instances.len();
    let listed: Vec<_> = numbers
        .clone()
        .map(|number| format_ident!("__KERNEL_{number}"))
        .collect();
    let definitions = numbers.map(|number| format_ident!("__DEFINITION_{number}"));
    let lookup = match kernel.is_generic() {
        true => quote! {
            static __INSTANCES: __rt::Instances = __rt::Instances::new(&[#(&#listed),*]);
            __INSTANCES.get(const { &Self::__DEFINITION }, ::core::any::type_name::<Self>())
        },
        false => quote!(&__KERNEL_0),
    };
    let definition = match kernel.is_generic() {
        true => quote!(Self::__DEFINITION),
        false => quote!(__DEFINITION_0),
    };
    let safe = kernel
        .is_safe()
        .then(|| quote!(unsafe impl #generics __rt::SafeKernel for #name #arguments #bounds {}));
    quote! {
        #(
            static #listed: __rt::KernelDef = __rt::KernelDef::new(&#definitions, #host_symbol);
            __rt::inventory::submit!(__rt::Registration(&#listed));
        )*

        impl #generics #name #arguments #bounds {
            #[doc(hidden)]
            pub const __MARKER: Self = Self { __types: ::core::marker::PhantomData };

            #[doc(hidden)]
            pub #unsafety fn __permit(self) -> __rt::Permit<Self> {
                unsafe { __rt::Permit::new() }
            }
        }

        unsafe impl #generics __rt::KernelFn for #name #arguments #bounds {
            type Params = (#(#kinds,)*);

            #[inline]
            fn definition() -> &'static __rt::KernelDef {
                #lookup
            }

            #[inline]
            fn params() -> &'static [__rt::ParamDef] {
                const { #definition.params }
            }
        }
        #safe
    }
}
