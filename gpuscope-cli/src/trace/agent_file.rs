//! Puts the embedded agent where programs can load it, and no other user can change it.
//!
//! The file stays after the run. A daemon that outlives the command still has its name in the
//! environment, and must never find that someone else has put a library there.

use std::env;
use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

static AGENT: &[u8] = gpuscope_embed::agent_library!();

pub(super) fn install() -> Result<PathBuf, String> {
    let user = rustix::process::geteuid().as_raw();
    let below = |variable, folder| Some(PathBuf::from(env::var_os(variable)?).join(folder));
    let folders = [
        below("XDG_CACHE_HOME", "gpuscope"),
        below("HOME", ".cache/gpuscope"),
        below("XDG_RUNTIME_DIR", "gpuscope"),
        Some(env::temp_dir().join(format!("gpuscope-{user}"))),
    ];
    let mut problems = Vec::new();
    for folder in folders.into_iter().flatten().filter(|folder| folder.is_absolute()) {
        match install_in(&folder, user) {
            Ok(file) => return Ok(file),
            Err(problem) => problems.push(format!("{}: {problem}", folder.display())),
        }
    }
    let problems = problems.join("; ");
    Err(format!("no safe folder for the agent ({problems}); set XDG_CACHE_HOME to one"))
}

fn install_in(folder: &Path, user: u32) -> io::Result<PathBuf> {
    if AGENT.is_empty() {
        return Err(io::Error::other("this executable was built without its agent"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let folder = folder.canonicalize()?;
    check_private(&folder, user)?;
    if rustix::fs::statvfs(&folder)?.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("it is mounted noexec"));
    }
    if folder.to_string_lossy().contains([' ', ':', '$']) {
        return Err(io::Error::other("the dynamic linker would misread its name"));
    }

    let mut hasher = DefaultHasher::new();
    AGENT.hash(&mut hasher);
    let file = folder.join(format!("agent-{:016x}.so", hasher.finish()));
    // Written afresh each time: that is as quick as comparing, and mends any damage.
    let mut fresh = tempfile::NamedTempFile::new_in(&folder)?;
    fresh.write_all(AGENT)?;
    fresh.persist(&file)?;
    Ok(file)
}

fn check_private(folder: &Path, user: u32) -> io::Result<()> {
    const WRITABLE_BY_OTHERS: u32 = 0o022;
    const STICKY: u32 = 0o1000;
    for step in folder.ancestors() {
        let metadata = fs::symlink_metadata(step)?;
        // In a sticky folder such as /tmp, others cannot move what is ours.
        let is_guarded = step != folder && metadata.mode() & STICKY != 0;
        let is_open = metadata.mode() & WRITABLE_BY_OTHERS != 0 && !is_guarded;
        if is_open || ![0, user].contains(&metadata.uid()) {
            return Err(io::Error::other(format!("another user can change {}", step.display())));
        }
    }
    Ok(())
}
