//! The host's statics that can change. Each gets a variable on the device, which a launch fills and reads back.

use std::collections::HashSet;

use offload_rt_image::layout::{Datum, FLAT, Type, static_symbol};

use crate::job::Static;
use crate::llvm::{Metadata, Module, Value};
use crate::refusal::Refusal;
use crate::sources::Sources;
use crate::types::{Rules, Types};
use crate::{features, names};

/// Their types go into `types`. `guarded` has those in which other crates keep the processor's features.
pub(crate) fn share(
    module: Module,
    sources: &Sources,
    guarded: &HashSet<Value>,
    types: &mut Types,
) -> Vec<(Static, Datum)> {
    let mut shared = Vec::new();
    for variable in module
        .variables()
        .into_iter()
        .filter(|it| !it.is_constant() || it.is_thread_local())
    {
        let (name, path) = (variable.name(), names::path(&variable.name()));
        let refusal = match (sources.home_of(&name), variable.debug_type()) {
            _ if variable.is_thread_local() => Refusal::ThreadLocal.symbol(&path),
            _ if variable.is_declaration() => continue,
            (Some(source), Some(ty)) => match read(types, ty) {
                Ok(datum) => {
                    let symbol = names::original(&name).to_owned();
                    let number = names::digest(&symbol);
                    variable.set_name(&static_symbol(number));
                    variable.set_initializer(variable.value_type().zero());
                    variable.set_externally_initialized(true);
                    shared.push((
                        Static {
                            number,
                            symbol,
                            path,
                            source,
                        },
                        datum,
                    ));
                    continue;
                }
                Err(what) => {
                    Refusal::StaticContents.symbol(&format!("`{path}`, which holds {what}"))
                }
            },
            _ if guarded.contains(&variable) && features::is_cache(&path) => continue,
            _ => Refusal::ForeignStatic.symbol(&path),
        };
        refuse(variable, &refusal);
    }
    shared
}

fn read(types: &mut Types, ty: Metadata) -> Result<Datum, &'static str> {
    let rules = Rules {
        is_safe: true,
        is_written: true,
    };
    let (size, mut index) = (
        ty.size(),
        types.read(ty, rules).map_err(|obstacle| obstacle.what)?,
    );
    // A `static mut` can change in every byte.
    if index == FLAT {
        let width = ty.align().min(size_of::<u64>());
        index = types.all.len();
        types.all.push(Type::Atomics {
            width,
            count: size / width,
        });
    }
    Ok(Datum { size, ty: index })
}

fn refuse(variable: Value, symbol: &str) {
    let declaration = variable
        .module()
        .add_variable(symbol, variable.value_type(), 0);
    // The intrinsic that gives a thread-local's address would not take it.
    for user in variable
        .users()
        .into_iter()
        .filter(|user| user.as_instruction().is_some_and(Value::is_call))
    {
        if user.callee().name().starts_with("llvm.threadlocal") {
            user.replace_uses(declaration);
            user.erase();
        }
    }
    variable.replace_uses(declaration);
    variable.delete();
}
