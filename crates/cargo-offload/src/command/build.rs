//! Sets up a cargo command that has this program as its wrapper.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cargo_config2::{Color, Config};

use super::gpus;
use super::options::Options;
use super::workspace::Workspace;
use crate::files;
use crate::process::cargo;
use crate::rustdoc::RUSTDOC_NAME;
use crate::session::{BUILD_VARIABLE, SESSION_VARIABLE, Session};
use crate::status::Status;
use crate::toolchain::Toolchain;
use crate::wrapper::{DOCTEST_NAME, WRAPPER_NAME};

/// Those that compile, and that take `--config`.
const BUILT_IN: &[&str] = &[
    "bench", "build", "c", "check", "fix", "install", "run", "rustc", "t", "test",
];

pub(super) struct Build {
    pub session: Session,
    wrapper: PathBuf,
}

impl Build {
    pub fn prepare(options: &Options, workspace: Option<&Workspace>) -> Result<Self> {
        let config = Config::load().context("cannot read cargo's configuration")?;
        let status = status(options, &config);
        let toolchain = Toolchain::find()?;
        let gpus = gpus::choose(
            options.gpus.as_deref(),
            &workspace
                .map(Workspace::gpus)
                .transpose()?
                .unwrap_or_default(),
            &toolchain,
            &status,
        )?;
        let folder = match workspace {
            Some(workspace) => {
                mark_as_cache(workspace.metadata.target_directory.as_ref())?;
                mark_as_cache(&workspace.build_directory)?;
                workspace.build_directory.join("offload")
            }
            None => files::user_cache()?.join("install"),
        };
        let wrapper = install_wrapper(&folder)?;
        let session = Session {
            tool: files::digest(identity(&wrapper)),
            rustdoc: (config.build.rustdoc)
                .filter(|path| !path.ends_with(RUSTDOC_NAME))
                .unwrap_or(toolchain.sysroot.join("bin/rustdoc")),
            toolchain,
            gpus,
            folder,
            workspace_root: workspace
                .map(|workspace| workspace.metadata.workspace_root.clone().into()),
            current_dir: env::current_dir()?,
            cargo_options: options.shared.clone(),
            // A build script under `cargo offload` is told of our own wrapper.
            user_wrapper: (config.build.rustc_wrapper).filter(|path| !path.ends_with(WRAPPER_NAME)),
            status,
        };
        Ok(Self { session, wrapper })
    }

    /// Cargo's intermediate files go to a folder of our own, so that it never takes a crate that was built without
    /// the wrapper for one built with it. Finished programs land in the usual place.
    pub fn cargo(&self, subcommand: &str, options: &Options) -> Result<Command> {
        let gpus = self.session.gpus.as_ref().map(|gpus| &gpus.names);
        let mut command = cargo();
        command.arg(subcommand).env_remove("RUSTC_WRAPPER");
        let [build_dir, rustdoc] =
            ["host", RUSTDOC_NAME].map(|name| self.session.folder.join(name));
        let settings = [
            ("build.build-dir", "CARGO_BUILD_BUILD_DIR", Some(&build_dir)),
            ("build.rustc-wrapper", "RUSTC_WRAPPER", Some(&self.wrapper)),
            (
                "build.rustdoc",
                "RUSTDOC",
                Some(&rustdoc).filter(|_| gpus.is_some() && matches!(subcommand, "t" | "test")),
            ),
        ];
        for (key, variable, path) in settings {
            match path {
                Some(path) if BUILT_IN.contains(&subcommand) => {
                    _ = command.arg(path_setting(key, path)).env_remove(variable)
                }
                // Only a variable reaches the cargo that another program runs.
                Some(path) => _ = command.env(variable, path),
                None => {}
            }
        }
        command
            .args(&options.for_cargo)
            .env(SESSION_VARIABLE, serde_json::to_string(&self.session)?)
            .env(BUILD_VARIABLE, files::digest((gpus, &self.session.tool)));
        Ok(command)
    }
}

/// An option, as a variable would also reach the user's program and any cargo that it runs.
fn path_setting(key: &str, path: &Path) -> String {
    format!(
        "--config={key}={}",
        toml::Value::from(&*path.to_string_lossy())
    )
}

fn status(options: &Options, config: &Config) -> Status {
    let color = match &options.color {
        Some(choice) => choice.to_lowercase().parse().ok(),
        None => config.term.color,
    };
    let color = color.filter(|&color| color != Color::Auto);
    Status::new(
        options.quiet || (config.term.quiet == Some(true) && !options.verbose),
        options.verbose || config.term.verbose == Some(true),
        color.map(|color| color == Color::Always),
    )
}

/// Cargo does this only for a folder that it creates itself.
fn mark_as_cache(folder: &Path) -> Result<()> {
    if folder.exists() {
        return Ok(());
    }
    files::write(
        &folder.join("CACHEDIR.TAG"),
        "Signature: 8a477f597d28d172789f06886806bc55\n",
    )
}

/// Copies this program to the name under which it acts as the wrapper, out of reach of a build that relinks it.
fn install_wrapper(folder: &Path) -> Result<PathBuf> {
    // Unlike the program's path, this link still works if another build has just replaced the file.
    let this = match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => env::current_exe()?,
    };
    let wrapper = folder
        .join(WRAPPER_NAME)
        .with_extension(env::consts::EXE_EXTENSION);
    let _lock = files::lock(folder)?;
    if identity(&wrapper) != identity(&this) {
        let copy = || {
            let temporary = wrapper.with_extension("new");
            fs::copy(&this, &temporary)?;
            let file = File::options().write(true).open(&temporary)?;
            file.set_modified(fs::metadata(&this)?.modified()?)?;
            drop(file);
            fs::rename(&temporary, &wrapper)
        };
        copy().with_context(|| format!("cannot write {}", wrapper.display()))?;
    }
    #[cfg(unix)]
    for link in [RUSTDOC_NAME, DOCTEST_NAME].map(|name| folder.join(name)) {
        if !link.is_symlink() {
            std::os::unix::fs::symlink(WRAPPER_NAME, &link)
                .with_context(|| format!("cannot write {}", link.display()))?;
        }
    }
    Ok(wrapper)
}

fn identity(program: &Path) -> Option<(u64, std::time::SystemTime)> {
    let metadata = fs::metadata(program).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}
