//! `#[derive(Plain)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Error, Meta, Result, Token, parse_quote};

pub fn expand(item: TokenStream) -> Result<TokenStream> {
    let item: DeriveInput = syn::parse2(item)?;
    let (name, runtime) = (&item.ident, crate::package::runtime());
    let Data::Struct(data) = &item.data else {
        return Err(Error::new_spanned(
            name,
            "only a struct can derive `Plain`; a kernel takes any `Copy` enum without it",
        ));
    };
    check_layout(&item)?;

    let types: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    let (mut plain, mut any_bits) = (item.generics.clone(), item.generics.clone());
    for syn::TypeParam { ident, .. } in item.generics.type_params() {
        plain
            .make_where_clause()
            .predicates
            .push(parse_quote!(#ident: #runtime::kernel::Plain));
    }
    // The `for` defers each bound to the places that need it, so a struct with a `bool` still derives `Plain`.
    let bounds = &mut any_bits.make_where_clause().predicates;
    bounds.push(parse_quote!(for<'__any> Self: #runtime::kernel::Plain));
    for field in &types {
        bounds.push(parse_quote!(for<'__any> #field: #runtime::kernel::AnyBits));
    }
    let (generics, arguments, plain) = plain.split_for_impl();
    let any_bits = &any_bits.where_clause;

    Ok(quote! {
        #[automatically_derived]
        unsafe impl #generics #runtime::kernel::Plain for #name #arguments #plain {
            // It names every field, each of which must therefore be plain data too.
            const SCALAR: bool = false #(&& <#types as #runtime::kernel::Plain>::SCALAR)*;
        }

        #[automatically_derived]
        unsafe impl #generics #runtime::kernel::AnyBits for #name #arguments #any_bits {}
    })
}

fn check_layout(item: &DeriveInput) -> Result<()> {
    let mut is_fixed = false;
    for attribute in item
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("repr"))
    {
        for repr in attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)? {
            if repr.path().is_ident("packed") {
                return Err(Error::new_spanned(
                    repr,
                    "a packed struct cannot derive `Plain`: GPUs need aligned fields",
                ));
            }
            is_fixed |= repr.path().is_ident("C") || repr.path().is_ident("transparent");
        }
    }
    if is_fixed {
        Ok(())
    } else {
        Err(Error::new_spanned(
            &item.ident,
            "add `#[repr(C)]`, so that the host and the device lay this struct out alike",
        ))
    }
}
