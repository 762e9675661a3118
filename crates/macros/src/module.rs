//! `#[kernels]`: connects a module's kernels to the device images that `cargo offload` built for its crate.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs};

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{Error, Item, ItemMod, Result};

use crate::remainder::ExactRemainders;

/// The macro through which a kernel finds its crate's images. Unlike an item, a macro is in scope in nested modules
/// and included files. Its name is what rustc reports for a kernel outside any kernels module.
pub fn bundle_macro() -> Ident {
    format_ident!("offload_kernel_must_be_inside_a_kernels_module")
}

pub fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if !arguments.is_empty() {
        return Err(Error::new_spanned(
            arguments,
            "`#[kernels]` takes no arguments",
        ));
    }
    let misplaced = "`#[kernels]` goes on an inline module: `mod gpu { .. }`; bring other files in with `include!`";
    let mut module: ItemMod = match syn::parse2(item)? {
        Item::Mod(
            module @ ItemMod {
                content: Some(_), ..
            },
        ) => module,
        other => return Err(Error::new_spanned(other, misplaced)),
    };
    if cfg!(offload_device) {
        ExactRemainders.visit_item_mod_mut(&mut module);
    } else if let Some((_, items)) = &mut module.content {
        items.insert(0, Item::Verbatim(preamble(&module.ident)?));
    }
    Ok(module.into_token_stream())
}

fn preamble(module: &Ident) -> Result<TokenStream> {
    let (definition, accessor) = match Bundle::from_environment(module)? {
        Some(bundle) => (
            bundle.is_defined_here.then(|| bundle.definition()),
            bundle.accessor(),
        ),
        None => (None, quote!(|| &[])),
    };
    let name = bundle_macro();
    Ok(quote! {
        #definition
        #[allow(unused_macros)]
        macro_rules! #name {
            () => { #accessor };
        }
    })
}

/// Whether this compiler process, and so this crate, has embedded its images.
static IS_EMBEDDED: AtomicBool = AtomicBool::new(false);

/// The file of images that `cargo offload` hands to this compilation.
struct Bundle {
    path: String,
    len: usize,
    symbol: String,
    /// The crate's first kernels module embeds the file. The others refer to it by its symbol.
    is_defined_here: bool,
}

impl Bundle {
    fn from_environment(module: &Ident) -> Result<Option<Self>> {
        let Ok(modules) = env::var("OFFLOAD_RT_MODULES") else {
            return Ok(None);
        };
        let span = module.span().unwrap();
        let this = format!(
            "{} {} {}",
            syn::ext::IdentExt::unraw(module),
            span.line(),
            span.file()
        );
        if !modules
            .lines()
            .any(|line| line.strip_prefix("r#").unwrap_or(line) == this)
        {
            return Err(Error::new_spanned(
                module,
                "`cargo offload` cannot see this kernels module: move it out of any function or macro, \
                 and mark it `#[offload_rt::kernels]`",
            ));
        }
        let (Ok(path), Ok(symbol)) = (
            env::var("OFFLOAD_RT_BUNDLE"),
            env::var("OFFLOAD_RT_BUNDLE_SYMBOL"),
        ) else {
            return Ok(None);
        };
        let unreadable = |error| {
            Error::new_spanned(
                module,
                format!("cannot read the device images in {path}: {error}"),
            )
        };
        let len = fs::metadata(&path).map_err(unreadable)?.len() as usize;
        Ok(Some(Self {
            path,
            len,
            symbol,
            is_defined_here: !IS_EMBEDDED.swap(true, Ordering::Relaxed),
        }))
    }

    fn definition(&self) -> TokenStream {
        let Self {
            path, len, symbol, ..
        } = self;
        quote! {
            const _: () = {
                #[repr(C, align(8))]
                struct Aligned([u8; #len]);

                #[used]
                #[unsafe(export_name = #symbol)]
                #[cfg_attr(target_os = "linux", unsafe(link_section = "offload_rt_images"))]
                static IMAGES: Aligned = Aligned(*::core::include_bytes!(#path));
            };
        }
    }

    fn accessor(&self) -> TokenStream {
        let Self { len, symbol, .. } = self;
        quote! {
            || {
                unsafe extern "Rust" {
                    #[link_name = #symbol]
                    safe static IMAGES: [u8; #len];
                }
                &IMAGES
            }
        }
    }
}
