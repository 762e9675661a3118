//! Line tables, for sanitizers and profilers. An instruction gets the line of the user's own code that it comes from, and not that of
//! the `get` or the `add` that was inlined there.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use crate::job::Place;
use crate::llvm::{LineTable, Module, Value};
use crate::names;

/// What an image needs for them.
#[derive(Hash)]
pub(crate) struct Lines {
    /// The files of offload-rt's own crates.
    ours: BTreeSet<String>,
    /// Of every place. The debug information itself would change with any edit of a file.
    digest: u64,
}

impl Lines {
    /// Also gives the module's bitcode with no more debug information than that.
    pub fn of(module: Module) -> Result<(Self, Vec<u8>)> {
        let (mut ours, mut places) = (BTreeSet::new(), Vec::new());
        for function in module.functions() {
            let Some(subprogram) = function.subprogram() else {
                continue;
            };
            let (path, file) = (subprogram.path(module.context()), subprogram.whole_file());
            let name = path.split("::").next().unwrap_or_default();
            if ["offload_rt", "offload_rt_kernel", "offload_rt_iter"].contains(&name) {
                ours.insert(file.clone());
            }
            let locations = function
                .instructions()
                .into_iter()
                .filter_map(Value::location);
            places.push((
                file,
                Vec::from_iter(locations.map(|it| (it.line(), it.column()))),
            ));
        }
        module.run("strip-nonlinetable-debuginfo", None)?;
        let digest = names::digest(places);
        Ok((Self { ours, digest }, module.to_bitcode()))
    }

    /// Replaces the debug information of optimised code.
    pub fn flatten(&self, module: Module, is_for_ptx: bool) {
        let (mut known, mut functions) = (HashMap::new(), Vec::new());
        for function in module.functions() {
            let mut placed = Vec::new();
            for instruction in function.instructions() {
                let place = instruction.location().and_then(|location| {
                    known
                        .entry(location)
                        .or_insert_with(|| self.choose(location.places()))
                        .clone()
                });
                placed.push((instruction, place));
            }
            functions.push((function, placed));
        }
        module.strip_debug_info();
        let mut table = LineTable::new(module, is_for_ptx);
        for (function, placed) in functions {
            table.add(function, &placed);
        }
        table.finish();
    }

    /// The places come from the innermost.
    fn choose(&self, places: Vec<Place>) -> Option<Place> {
        let candidates = places.into_iter().filter(|it| it.line > 0 && !it.is_std());
        candidates.min_by_key(|it| self.ours.contains(&it.file))
    }
}
