//! The shape of the source: no import circles, and a thin runtime in which each folder is only above those that it uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};

/// A module's path from the root of its crate.
type Module = Vec<String>;

/// The runtime's folders, lowest first. Its other files lie below them all.
const LAYERS: [&str; 6] = [
    "device",
    "queue",
    "memory",
    "launch",
    "program",
    "libomptarget",
];

#[derive(Default)]
struct File {
    /// What each imported name stands for.
    imports: BTreeMap<String, Module>,
    /// The paths that it uses. To re-export something is not to use it.
    paths: Vec<Module>,
    lines: usize,
    allows_unsafe: bool,
}

impl File {
    fn import(&mut self, tree: &UseTree, mut path: Module, is_used: bool) {
        let name = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(&step.tree, path, is_used);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|item| self.import(item, path.clone(), is_used));
            }
            UseTree::Name(name) if name.ident == "self" => path.last().cloned(),
            UseTree::Name(name) => Some(path.push_mut(name.ident.to_string()).clone()),
            UseTree::Rename(rename) => {
                path.push(rename.ident.to_string());
                Some(rename.rename.to_string())
            }
            UseTree::Glob(_) => None,
        };
        self.imports.extend(name.map(|name| (name, path.clone())));
        self.paths.extend(is_used.then_some(path));
    }
}

impl Visit<'_> for File {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.import(
            &item.tree,
            Vec::new(),
            matches!(item.vis, Visibility::Inherited),
        );
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(
                path.segments
                    .iter()
                    .map(|it| it.ident.to_string())
                    .collect(),
            );
        }
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &Visibility) {}

    /// These are tests, or lists of re-exports.
    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

#[derive(Default)]
struct Crate(BTreeMap<Module, File>);

impl Crate {
    fn read(&mut self, folder: &Path, parent: &[String]) {
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let name = path.file_stem().unwrap().to_str().unwrap();
            let own = (!["lib", "main", "mod"].contains(&name)).then(|| name.to_owned());
            let module = [parent, own.as_slice()].concat();
            if path.is_dir() {
                self.read(&path, &module);
            } else if path.extension().is_some_and(|it| it == "rs") {
                let text = fs::read_to_string(&path).unwrap();
                let file = self.0.entry(module).or_default();
                file.lines = text.lines().count();
                file.allows_unsafe = text.contains("allow(unsafe_code");
                file.visit_file(&syn::parse_file(&text).unwrap());
            }
        }
    }

    /// The file that defines what `path` names in `module`, unless another crate does.
    fn resolve(&self, module: &[String], path: &[String], is_start: bool) -> Option<Module> {
        let [first, rest @ ..] = path else {
            return Some(module.to_vec());
        };
        let child = [module, &path[..1]].concat();
        match (first.as_str(), self.0[module].imports.get(first)) {
            ("crate", _) => self.resolve(&[], rest, false),
            ("self", _) => self.resolve(module, rest, false),
            ("super", _) => self.resolve(&module[..module.len() - 1], rest, false),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest, false),
            (_, Some(target)) if target[0] != *first => {
                self.resolve(module, &[target, rest].concat(), true)
            }
            _ => (!is_start).then(|| module.to_vec()),
        }
    }
}

/// `source` is a folder of the checkout.
fn read(source: &str) -> Crate {
    let mut all = Crate::default();
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    all.read(&checkout.join(source), &[]);
    all
}

/// The files that each file uses.
fn graph(source: &str) -> BTreeMap<Module, BTreeSet<Module>> {
    let all = read(source);
    let edges = |(module, file): (&Module, &File)| {
        let used = file
            .paths
            .iter()
            .filter_map(|path| all.resolve(module, path, true));
        (module.clone(), used.filter(|used| used != module).collect())
    };
    all.0.iter().map(edges).collect()
}

/// What is left when the files that use none, or that none uses, are taken away again and again.
fn circles(mut graph: BTreeMap<Module, BTreeSet<Module>>) -> Vec<String> {
    loop {
        let before = graph.clone();
        graph.retain(|file, used| {
            used.retain(|used| before.contains_key(used));
            !used.is_empty() && before.values().any(|others| others.contains(file))
        });
        if graph == before {
            let line = |(file, used): (Module, _)| format!("{} uses {used:?}", file.join("::"));
            return graph.into_iter().map(line).collect();
        }
    }
}

#[test]
fn no_files_import_each_other() {
    let crates = [
        "cargo-offload",
        "compiler",
        "cpu",
        "drivers",
        "executor",
        "image",
        "iter",
        "kernel",
        "loader",
        "macros",
    ]
    .map(|name| format!("crates/{name}/src"));
    let mut found = Vec::new();
    for source in crates.iter().map(String::as_str).chain(["src"]) {
        found.extend(
            circles(graph(source))
                .iter()
                .map(|it| format!("in {source}: {it}")),
        );
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_folder_uses_only_those_below_it() {
    let layer = |module: &Module| {
        LAYERS
            .iter()
            .position(|layer| module.first().is_some_and(|it| it == layer))
    };
    let graph = graph("src");
    let uses = graph
        .iter()
        .flat_map(|(file, used)| used.iter().map(move |used| (file, used)));
    let across: Vec<_> = uses
        .filter(|(file, used)| layer(file) != layer(used))
        .collect();
    assert!(across.len() > 100, "the imports were not understood");
    for (file, used) in across {
        assert!(layer(used) < layer(file), "{file:?} uses {used:?}");
    }
}

#[test]
fn the_runtime_stays_thin() {
    let runtime = read("src");
    let files = runtime.0.values();
    let lines: usize = files.clone().map(|file| file.lines).sum();
    let with_unsafe = files.clone().filter(|file| file.allows_unsafe).count();
    assert!((1..=12_000).contains(&lines), "it has {lines} lines");
    assert!(
        (1..files.len().div_ceil(3)).contains(&with_unsafe),
        "{with_unsafe} of its {} files allow `unsafe`, which is not fewer than a third",
        files.len()
    );
}
