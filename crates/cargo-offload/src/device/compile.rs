//! The calls of rustc that make the bitcode of an image.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use offload_rt_kernel::DEVICE_FEATURES;

use super::{CompileError, Compiled, Job, Recipe, Source, Support, Target};
use crate::dep_info::DepInfo;
use crate::files;
use crate::offload_manifest::ManifestFile;
use crate::process::{capture, forget_package};
use crate::project::externs;

/// A constant that is not in scope becomes a variable in a pattern, and this is then all that rustc has to say.
pub const PATTERN_LINT: &str = "--force-warn=non_snake_case";

const ROOT_NAME: &str = "offload_rt_image";
const ROOT_SOURCE: &str = include_str!("../../templates/image.rs");

pub(super) struct Compiler<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    support: &'a Support,
    scratch: &'a Path,
    manifest: Option<ManifestFile>,
    /// The upstream crates built so far, by unit.
    libraries: BTreeMap<String, PathBuf>,
    inputs: DepInfo,
    printed: String,
}

impl<'a> Compiler<'a> {
    pub fn new(
        job: &'a Job,
        target: &'a Target,
        support: &'a Support,
        scratch: &'a Path,
    ) -> Result<Self> {
        Ok(Self {
            job,
            target,
            support,
            scratch,
            manifest: job.manifest.map(ManifestFile::new).transpose()?,
            libraries: BTreeMap::new(),
            inputs: DepInfo::default(),
            printed: String::new(),
        })
    }

    /// Returns the start of a job for the back end.
    pub fn bitcode(mut self) -> Result<(offload_rt_compiler::Job, Compiled)> {
        let recipe = self.job.recipe;
        let own = self.library(recipe)?;
        self.inputs.extend(self.inputs_of(recipe)?);
        let under = self
            .libraries
            .values()
            .chain(self.support.libraries.values().flatten());
        let under = under.filter(|&file| {
            *file != own
                && file
                    .extension()
                    .is_some_and(|extension| extension == "rlib")
        });
        let (mut roots, mut libraries) = (vec![own.clone()], Vec::from_iter(under.cloned()));
        if let Source::Whole(_) = recipe.source {
            // The kernels of the crates under it are launched from its image too.
            roots.append(&mut libraries);
            libraries.extend(self.panic_handler(&own, recipe)?);
        }
        let compiled = Compiled {
            inputs: self.inputs,
            printed: self.printed,
            ..Compiled::default()
        };
        Ok((
            offload_rt_compiler::Job {
                roots,
                libraries,
                is_optimised: recipe.is_optimised,
                has_lines: recipe.has_lines,
                ..Default::default()
            },
            compiled,
        ))
    }

    fn library(&mut self, recipe: &Recipe) -> Result<PathBuf> {
        if let Some(built) = self.libraries.get(&recipe.unit) {
            return Ok(built.clone());
        }
        let mut rustc = self.rustc(recipe)?;
        rustc.args([
            "--crate-type=rlib",
            "--emit=link,dep-info",
            "-Clinker-plugin-lto",
        ]);
        let printed = self.run(&mut rustc, recipe)?;
        if recipe.unit == self.job.recipe.unit {
            self.printed = printed;
        }
        let mut inputs = self.inputs_of(recipe)?;
        // Those have the values of the library's own build, and are part of the key.
        (inputs.variables).retain(|name, _| !recipe.variables.contains_key(name));
        self.inputs.extend(inputs);
        let library = self
            .folder_of(recipe)
            .join(format!("lib{}.rlib", recipe.crate_name));
        self.libraries.insert(recipe.unit.clone(), library.clone());
        Ok(library)
    }

    fn folder_of(&self, recipe: &Recipe) -> PathBuf {
        self.scratch.join(&recipe.unit)
    }

    /// A library of ours with a panic handler, if this one has none under it.
    fn panic_handler(&mut self, library: &Path, recipe: &Recipe) -> Result<Option<PathBuf>> {
        let source = self.scratch.join(ROOT_NAME).with_extension("rs");
        files::write(&source, ROOT_SOURCE)?;
        let root = || {
            let mut rustc = self.bare_rustc(ROOT_NAME, "2024", self.scratch);
            rustc.arg(&source).args(externs("kernels", &[library]));
            rustc.args(self.search_options());
            rustc
        };
        if capture(root().args(["--crate-type=staticlib", "--emit=metadata"]))?
            .status
            .success()
        {
            return Ok(None);
        }
        self.run(
            root().args([
                "--cfg=needs_panic_handler",
                "--crate-type=rlib",
                "-Clinker-plugin-lto",
            ]),
            recipe,
        )?;
        Ok(Some(self.scratch.join(format!("lib{ROOT_NAME}.rlib"))))
    }

    /// What every crate in an image is compiled with.
    fn bare_rustc(&self, crate_name: &str, edition: &str, out_dir: &Path) -> Command {
        let mut rustc = self.job.session.toolchain.unstable_rustc();
        forget_package(&mut rustc);
        rustc
            .args(["--crate-name", crate_name, "--edition", edition])
            .args(["--target", self.target.triple()])
            .args(&self.target.flags)
            .args([
                "-Copt-level=3",
                "-Ccodegen-units=1",
                "-Cpanic=abort",
                "-Zub-checks=no",
                "-Zunstable-options",
            ])
            // Of two kernels with equal code, one would become an alias, which AMD's runtime cannot launch.
            .arg("-Zmerge-functions=disabled")
            // The host build gives the warnings.
            .args(["--cap-lints=allow", "--error-format=json"])
            .args(self.json_options())
            .arg("--out-dir")
            .arg(out_dir)
            .env("RUSTC_ICE", "0");
        rustc
    }

    fn rustc(&mut self, recipe: &Recipe) -> Result<Command> {
        let folder = self.folder_of(recipe);
        fs::create_dir_all(&folder)?;
        let mut rustc = self.bare_rustc(&recipe.crate_name, &recipe.edition, &folder);
        rustc
            .arg(format!("-Cdebug-assertions={}", recipe.debug_assertions))
            .arg(format!("-Coverflow-checks={}", recipe.overflow_checks))
            .arg(format!("-Cmetadata={}", recipe.unit))
            .args(recipe.cfgs.iter().flat_map(|cfg| ["--cfg", cfg]))
            .args(
                recipe
                    .remaps
                    .iter()
                    .flat_map(|remap| ["--remap-path-prefix", remap]),
            )
            .envs(&recipe.variables);
        self.add_source(&mut rustc, recipe)?;
        self.add_libraries(&mut rustc, recipe)?;
        Ok(rustc)
    }

    fn json_options(&self) -> impl Iterator<Item = String> {
        let options = self.job.json_options.split(',');
        options
            .filter(|option| option.starts_with("diagnostic-"))
            .map(|option| format!("--json={option}"))
    }

    fn add_source(&self, rustc: &mut Command, recipe: &Recipe) -> Result<()> {
        let outline = match &recipe.source {
            Source::Outline(outline) => outline,
            Source::Whole(root) => {
                rustc.arg(root).arg("-Cdebuginfo=line-tables-only");
                rustc.args(self.manifest.iter().map(|file| file.option("Device")));
                return Ok(());
            }
        };
        let copies = outline.write(&self.folder_of(recipe).join("src"))?;
        rustc
            .arg(&copies[0].path)
            .args(["-Zcrate-attr=no_std", "-Cdebuginfo=2", PATTERN_LINT]);
        for copy in &copies {
            rustc.arg(format!(
                "--remap-path-prefix={}={}",
                copy.path.display(),
                copy.shown_as.display()
            ));
        }
        let mut features = recipe.features.clone();
        features.extend(DEVICE_FEATURES.iter().map(ToString::to_string));
        rustc.args(
            features
                .iter()
                .map(|feature| format!("-Zcrate-attr=feature({feature})")),
        );
        // Forced, because a crate whose kernels are all turned off still needs the panic handler.
        let facade = self
            .support
            .facade
            .as_ref()
            .context("cargo did not build the device facade")?;
        let name = recipe.runtime_name.as_deref().unwrap_or("offload_rt");
        rustc.args(externs(&format!("force:{name}"), facade));
        Ok(())
    }

    fn add_libraries(&mut self, rustc: &mut Command, recipe: &Recipe) -> Result<()> {
        for (name, package) in &recipe.dependencies {
            let library = self.support.libraries.get(&package.folder);
            let library = library
                .with_context(|| format!("cargo did not build `{}` for the GPU", package.name))?;
            rustc.args(externs(name, library));
        }
        for (name, upstream) in &recipe.upstream {
            rustc.arg(format!(
                "--extern={name}={}",
                self.library(upstream)?.display()
            ));
        }
        rustc.args(self.search_options());
        Ok(())
    }

    fn search_options(&self) -> impl Iterator<Item = String> {
        let upstream = self.libraries.values().filter_map(|file| file.parent());
        let support = self.support.search_paths.iter().map(PathBuf::as_path);
        (support.chain(upstream)).map(|path| format!("-Ldependency={}", path.display()))
    }

    fn run(&self, rustc: &mut Command, recipe: &Recipe) -> Result<String> {
        self.job.session.status.running(rustc);
        let output = capture(rustc)?;
        let diagnostics = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() {
            return Ok(diagnostics);
        }
        Err(CompileError {
            architecture: self.target.architecture.clone(),
            diagnostics,
            is_outline: matches!(recipe.source, Source::Outline(_)),
            // Errors in the code give 1.
            crashed_on_manifest: self.manifest.is_some() && output.status.code() != Some(1),
        }
        .into())
    }

    /// What rustc read for a crate that it has compiled.
    fn inputs_of(&self, recipe: &Recipe) -> Result<DepInfo> {
        let file = self
            .folder_of(recipe)
            .join(format!("{}.d", recipe.crate_name));
        let mut inputs = DepInfo::read(&file)?;
        if let Some(manifest) = &self.manifest {
            inputs.files.remove(manifest.path());
        }
        Ok(inputs)
    }
}
