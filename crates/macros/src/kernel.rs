//! A function marked `#[offload_kernel]`, checked and taken apart.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{
    AngleBracketedGenericArguments, Error, Expr, GenericParam, Generics, ItemFn, Result,
    ReturnType, Token, WherePredicate, parenthesized, parse_quote,
};

use crate::generics::{OneLifetime, name_impl_traits};
use crate::param::{Form, Param, source_text};

pub struct Kernel {
    pub function: ItemFn,
    /// Their elements, like the next field, have [`OneLifetime`].
    pub params: Vec<Param>,
    /// Of the marker type, with the function's bounds.
    pub generics: Generics,
    /// Those that are compiled whether they are launched or not. A kernel that is not generic has one.
    pub instances: Vec<Instance>,
    pub max_registers: Option<Expr>,
    pub is_fast_math: bool,
}

/// What the attribute is given.
#[derive(Default)]
struct Options {
    instances: Vec<AngleBracketedGenericArguments>,
    max_registers: Option<Expr>,
    is_fast_math: bool,
}

pub struct Instance {
    /// The kernel's name with the instance's arguments: `scale<f32, 4>`.
    pub name: String,
    /// `::<f32, 4>`, or nothing.
    pub turbofish: TokenStream,
}

impl Kernel {
    pub fn parse(arguments: TokenStream, item: TokenStream) -> Result<Self> {
        let mut function: ItemFn = syn::parse2(item)?;
        check_signature(&function)?;
        name_impl_traits(&mut function.sig);
        let mut params = function
            .sig
            .inputs
            .iter()
            .map(Param::parse)
            .collect::<Result<Vec<_>>>()?;
        let options = Options::parse(arguments)?;
        let kernel = Self {
            generics: marker_generics(&function, &mut params),
            instances: instances(&function, &options.instances)?,
            max_registers: options.max_registers,
            is_fast_math: options.is_fast_math,
            function,
            params,
        };
        kernel.check_safety()?;
        Ok(kernel)
    }

    /// The user's code, under a name of its own.
    pub fn body_name(&self) -> Ident {
        format_ident!("__kernel_{}", self.function.sig.ident)
    }

    /// The function's type and const parameters, as its arguments.
    pub fn turbofish(&self) -> TokenStream {
        let names = generic_params(&self.function).map(|param| match param {
            GenericParam::Type(param) => &param.ident,
            GenericParam::Const(param) => &param.ident,
            GenericParam::Lifetime(param) => &param.lifetime.ident,
        });
        quote!(::<#(#names),*>)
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

fn marker_generics(function: &ItemFn, params: &mut [Param]) -> Generics {
    let mut lifetimes = OneLifetime::new(&function.sig.generics);
    let mut generics = Generics {
        params: generic_params(function).cloned().collect(),
        ..Generics::default()
    };
    let predicates = function
        .sig
        .generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    let predicates =
        predicates.filter(|predicate| !matches!(predicate, WherePredicate::Lifetime(_)));
    generics
        .make_where_clause()
        .predicates
        .extend(predicates.cloned());
    lifetimes.visit_generics_mut(&mut generics);
    for Param { element, form, .. } in params {
        lifetimes.visit_type_mut(element);
        if matches!(form, Form::Shared { .. }) && generics.type_params().next().is_some() {
            generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(#element: __kernel::AnyBits));
        }
    }
    if lifetimes.was_needed {
        let lifetime = OneLifetime::name();
        generics.params.insert(0, parse_quote!(#lifetime));
    }
    generics
}

/// The type and const parameters.
fn generic_params(function: &ItemFn) -> impl Iterator<Item = &GenericParam> {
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

impl Options {
    fn parse(arguments: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            if option.path.is_ident("max_registers") {
                options.max_registers = Some(option.value()?.parse()?);
            } else if option.path.is_ident("fast_math") {
                options.is_fast_math = true;
            } else if option.path.is_ident("instances") {
                let list;
                parenthesized!(list in option.input);
                options.instances.extend(
                    Punctuated::<AngleBracketedGenericArguments, Token![,]>::parse_terminated(
                        &list,
                    )?,
                );
            } else {
                return Err(option.error(
                    "the options are `instances(<..>, <..>)`, `max_registers = N` and `fast_math`",
                ));
            }
            Ok(())
        });
        parser.parse2(arguments)?;
        Ok(options)
    }
}

fn instances(
    function: &ItemFn,
    listed: &[AngleBracketedGenericArguments],
) -> Result<Vec<Instance>> {
    if !listed.is_empty() || generic_params(function).next().is_some() {
        listed
            .iter()
            .map(|arguments| instance(function, arguments))
            .collect()
    } else {
        let name = function.sig.ident.unraw().to_string();
        Ok(vec![Instance {
            name,
            turbofish: TokenStream::new(),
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
    Ok(Instance {
        name: format!("{}<{}>", function.sig.ident.unraw(), source_text(arguments)),
        turbofish: quote!(::<#arguments>),
    })
}
