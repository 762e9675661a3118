//! Goes through the places in order and opens the first usable liboffload.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::mem;
use std::path::{self, PathBuf};
use std::sync::OnceLock;

use crate::identify::{Identity, identify};
use crate::once::once;
use crate::{Candidate, Library, LoadError, Place, Refusal, os, places, platform};

/// The path given in code. The search settles it as `None` if there is none by then.
static PATH_IN_CODE: OnceLock<Option<PathBuf>> = OnceLock::new();

/// What the search passed over. Some reasons only show when a file is opened.
static PASSED_OVER: OnceLock<Vec<Candidate>> = OnceLock::new();

/// A file and what reading it showed.
struct Inspected {
    path: PathBuf,
    place: Place,
    identity: Result<Identity, Refusal>,
}

/// Names the liboffload to use, or a folder that holds one, ahead of `OFFLOAD_RT_LIBRARY`.
///
/// If it turns out unusable, that is an error at the first use, and no other library is tried.
///
/// ```
/// use offload_rt_loader::{has_override, library, set_library_path};
///
/// set_library_path("/no/such/folder")?;
/// assert!(has_override() && library().is_err());
/// # Ok::<(), offload_rt_loader::LoadError>(())
/// ```
///
/// # Errors
/// [`LoadError::AlreadySearched`] after the first use, or on a second call.
pub fn set_library_path(path: impl Into<PathBuf>) -> Result<(), LoadError> {
    PATH_IN_CODE
        .set(Some(path.into()))
        .map_err(|_| LoadError::AlreadySearched)
}

/// Whether the library has been named, in code or by `OFFLOAD_RT_LIBRARY`. This counts as a first use.
pub fn has_override() -> bool {
    settled_override().is_some()
}

/// Finds, checks and opens liboffload, without calling any `ol*` function or starting a driver.
///
/// ```
/// match offload_rt_loader::library() {
///     Ok(found) => assert!(found.path().exists() && found.version().major >= 21),
///     Err(error) => assert!(error.to_string().contains("liboffload") || !cfg!(target_os = "linux")),
/// }
/// ```
///
/// # Errors
/// If there is no usable library. The first call's result stands for the life of the process.
pub fn library() -> Result<&'static Library, LoadError> {
    static LIBRARY: OnceLock<Result<Library, LoadError>> = OnceLock::new();
    once(&LIBRARY, open_first_usable)
}

fn settled_override() -> Option<(Place, PathBuf)> {
    PATH_IN_CODE.get_or_init(|| None);
    current_override()
}

fn current_override() -> Option<(Place, PathBuf)> {
    match PATH_IN_CODE.get() {
        Some(Some(path)) => Some((Place::Code, path.clone())),
        _ => places::path_in("OFFLOAD_RT_LIBRARY").map(|path| (Place::Variable, path)),
    }
}

fn open_first_usable() -> Result<Library, LoadError> {
    if !os::IS_SUPPORTED {
        return Err(LoadError::UnsupportedSystem);
    }
    let mut seen = HashSet::new();
    match settled_override() {
        Some((place, path)) => {
            let named = inspect_override(place, path, &mut seen);
            open_first(named.into_iter(), || true)
                .map_err(|candidates| LoadError::Override { place, candidates })
        }
        None => open_first(inspect_usual(seen), platform::has_amd_runtime)
            .map_err(|candidates| LoadError::NotFound { candidates }),
    }
}

/// Every file that the search could come to, in its order, judged without loading any.
///
/// After [`library`], those that passed inspection and then failed to load show that.
///
/// ```
/// for found in offload_rt_loader::candidates() {
///     println!("{} ({}): {:?}", found.path.display(), found.place, found.verdict);
/// }
/// ```
pub fn candidates() -> Vec<Candidate> {
    let mut seen = HashSet::new();
    let named = current_override().map(|(place, path)| inspect_override(place, path, &mut seen));
    let failed = PASSED_OVER.get().map_or(&[][..], Vec::as_slice);
    let judge = |file: Inspected| {
        let Inspected {
            path,
            place,
            identity,
        } = file;
        let verdict = match failed.iter().find(|candidate| candidate.path == path) {
            Some(candidate) => candidate.verdict.clone(),
            None => identity.map(|identity| identity.version),
        };
        Candidate {
            path,
            place,
            verdict,
        }
    };
    named
        .into_iter()
        .flatten()
        .chain(inspect_usual(seen))
        .map(judge)
        .collect()
}

/// A library that is too new for NVIDIA's driver comes last, and only if it `is_wanted_anyway`.
fn open_first(
    mut inspected: impl Iterator<Item = Inspected>,
    is_wanted_anyway: impl FnOnce() -> bool,
) -> Result<Library, Vec<Candidate>> {
    let (mut refused, mut too_new) = (Vec::<Candidate>::new(), Vec::new());
    let mut open = |file: Inspected| {
        let Inspected { path, place, .. } = file;
        refused.retain(|earlier| earlier.path != path);
        let opened = file
            .identity
            .and_then(|identity| Library::open(&path, &identity));
        let opened = opened.map_err(|refusal| {
            log::debug!("passing over {}: {refusal}", path.display());
            let verdict = Err(refusal);
            refused.push(Candidate {
                path,
                place,
                verdict,
            });
        });
        opened.ok()
    };
    let mut library = inspected.find_map(|mut file| {
        let release = file.identity.as_ref().ok().map(|known| known.release);
        if let Some(refusal) = release.and_then(platform::old_driver) {
            too_new.push(Inspected {
                identity: mem::replace(&mut file.identity, Err(refusal)),
                path: file.path.clone(),
                place: file.place,
            });
        }
        open(file)
    });
    if library.is_none() && !too_new.is_empty() && is_wanted_anyway() {
        library = too_new.into_iter().find_map(open);
    }
    PASSED_OVER.get_or_init(|| refused.clone());
    let library = library.ok_or(refused)?;
    log::debug!(
        "using {} (LLVM {})",
        library.path().display(),
        library.version()
    );
    Ok(library)
}

fn inspect_override(place: Place, path: PathBuf, seen: &mut HashSet<PathBuf>) -> Vec<Inspected> {
    // The system's loader would search for a bare name, where the user means this file.
    let path = path::absolute(&path).unwrap_or(path);
    let files = if path.is_dir() {
        places::files_in(&path)
    } else {
        vec![path.clone()]
    };
    if files.is_empty() {
        return vec![Inspected {
            path,
            place,
            identity: Err(Refusal::EmptyFolder),
        }];
    }
    inspect(place, files, seen)
}

/// Looks at a place only when the ones before it are used up.
fn inspect_usual(mut seen: HashSet<PathBuf>) -> impl Iterator<Item = Inspected> {
    Place::USUAL
        .into_iter()
        .flat_map(move |place| inspect(place, place.files(), &mut seen))
}

/// Newest supported release first. A file that is known under another name is left out.
fn inspect(place: Place, files: Vec<PathBuf>, seen: &mut HashSet<PathBuf>) -> Vec<Inspected> {
    let inspect = |path: PathBuf| Inspected {
        identity: identify(&path),
        path,
        place,
    };
    let mut inspected: Vec<_> = files.into_iter().map(inspect).collect();
    inspected
        .sort_by_key(|file| Reverse(file.identity.as_ref().ok().map(|identity| identity.version)));
    inspected.retain(|file| match &file.identity {
        Ok(identity) => seen.insert(identity.real_path.clone()),
        // It may be refused for its name alone, which must not count against the file's other names.
        Err(_) => seen.insert(file.path.clone()),
    });
    inspected
}
