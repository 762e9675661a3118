//! A function marked `#[offload_kernel]`, checked and taken apart.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{
    AngleBracketedGenericArguments, Error, GenericParam, ItemFn, Result, ReturnType, Token,
    parenthesized,
};

use crate::param::{Param, source_text};

pub struct Kernel {
    pub function: ItemFn,
    pub params: Vec<Param>,
    /// One, without arguments, if the kernel is not generic.
    pub instances: Vec<Instance>,
}

pub struct Instance {
    /// The kernel's name with the instance's arguments: `scale<f32, 4>`.
    pub name: String,
    /// `::<f32, 4>`, or nothing.
    pub turbofish: TokenStream,
    /// Items that give the generic parameters their values, so that the declared types can be used as written.
    pub bindings: TokenStream,
}

impl Kernel {
    pub fn parse(arguments: TokenStream, item: TokenStream) -> Result<Self> {
        let function: ItemFn = syn::parse2(item)?;
        check_signature(&function)?;
        let params = function
            .sig
            .inputs
            .iter()
            .map(Param::parse)
            .collect::<Result<Vec<_>>>()?;
        let instances = instances(&function, arguments)?;
        let kernel = Self {
            function,
            params,
            instances,
        };
        kernel.check_safety()?;
        Ok(kernel)
    }

    pub fn is_safe(&self) -> bool {
        self.function.sig.unsafety.is_none()
    }

    pub fn is_generic(&self) -> bool {
        generic_params(&self.function).next().is_some()
    }

    fn check_safety(&self) -> Result<()> {
        match self
            .params
            .iter()
            .find_map(|param| Some((param, param.hazard()?)))
        {
            Some((param, hazard)) if self.is_safe() => Err(Error::new_spanned(
                &param.declared,
                format!(
                    "this kernel must be an `unsafe fn`: `{}` is taken with {hazard}",
                    param.name
                ),
            )),
            _ => Ok(()),
        }
    }
}

/// The `package` of a kernel's symbol. A binary is told apart from its package's library, whose crate name it may share.
pub fn package() -> String {
    let parts = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION", "CARGO_BIN_NAME"].map(std::env::var);
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The type and const parameters.
pub fn generic_params(function: &ItemFn) -> impl Iterator<Item = &GenericParam> {
    function
        .sig
        .generics
        .params
        .iter()
        .filter(|param| !matches!(param, GenericParam::Lifetime(_)))
}

fn check_signature(function: &ItemFn) -> Result<()> {
    let signature = &function.sig;
    if let ReturnType::Type(_, returned) = &signature.output
        && source_text(returned) != "()"
    {
        return Err(Error::new_spanned(
            returned,
            "a kernel returns nothing: write results to a `Disjoint<T>` or to atomics",
        ));
    }
    let (constness, asyncness, abi) = (&signature.constness, &signature.asyncness, &signature.abi);
    let qualifiers = quote!(#constness #asyncness #abi);
    if !qualifiers.is_empty() {
        return Err(Error::new_spanned(
            qualifiers,
            "a kernel is a plain `fn` or `unsafe fn`",
        ));
    }
    Ok(())
}

fn instances(function: &ItemFn, arguments: TokenStream) -> Result<Vec<Instance>> {
    let mut listed = Vec::new();
    let parser = syn::meta::parser(|option| {
        if !option.path.is_ident("instances") {
            return Err(option.error("the only option is `instances(<..>, <..>)`"));
        }
        let list;
        parenthesized!(list in option.input);
        listed.extend(
            Punctuated::<AngleBracketedGenericArguments, Token![,]>::parse_terminated(&list)?,
        );
        Ok(())
    });
    parser.parse2(arguments)?;

    if !listed.is_empty() {
        listed
            .iter()
            .map(|arguments| instance(function, arguments))
            .collect()
    } else if generic_params(function).next().is_some() {
        Err(Error::new_spanned(
            &function.sig.generics,
            "list the instances of a generic kernel, as in `#[offload_kernel(instances(<f32>, <f64>))]`",
        ))
    } else {
        let name = function.sig.ident.unraw().to_string();
        Ok(vec![Instance {
            name,
            turbofish: TokenStream::new(),
            bindings: TokenStream::new(),
        }])
    }
}

fn instance(function: &ItemFn, listed: &AngleBracketedGenericArguments) -> Result<Instance> {
    let (arguments, expected) = (&listed.args, generic_params(function).count());
    if arguments.len() != expected || expected == 0 {
        let given = arguments.len();
        let problem = format!(
            "the kernel has {expected} type and const parameters, but this instance gives {given}"
        );
        return Err(Error::new_spanned(listed, problem));
    }
    let (names, bindings): (Vec<_>, TokenStream) = generic_params(function)
        .zip(arguments)
        .map(|(param, argument)| match param {
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                (ident, quote!(const #ident: #ty = #argument;))
            }
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                (ident, quote!(type #ident = #argument;))
            }
            GenericParam::Lifetime(_) => unreachable!("`generic_params` leaves lifetimes out"),
        })
        .unzip();
    Ok(Instance {
        name: format!("{}<{}>", function.sig.ident.unraw(), source_text(arguments)),
        turbofish: quote!(::<#(#names),*>),
        bindings,
    })
}
