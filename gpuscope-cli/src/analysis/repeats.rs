//! Notices a file that is given twice, since all its events would count twice.

use std::collections::HashMap;
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};

/// Opens no file, so a pipe loses nothing. One that cannot be found is left for its reader to report.
pub(super) fn refuse_repeats(files: &[PathBuf]) -> Result<(), String> {
    let mut seen = HashMap::new();
    for path in files {
        if let Some(earlier) = identity(path).and_then(|it| seen.insert(it, path)) {
            let (earlier, path) = (earlier.display(), path.display());
            return Err(format!("{earlier} and {path} are the same file, which would count twice"));
        }
    }
    Ok(())
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<impl Eq + Hash> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).ok().map(|it| (it.dev(), it.ino()))
}

/// Stable Rust gives no id for a file here, so a hard link goes unnoticed.
#[cfg(not(unix))]
fn identity(path: &Path) -> Option<impl Eq + Hash> {
    fs::canonicalize(path).ok()
}
