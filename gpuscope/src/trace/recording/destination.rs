//! The name that a recording was given: its format, its placeholders, and whether it is writable.

use crate::trace::Rank;
use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::path::{self, Path, PathBuf};
use std::{fmt, io, process};

/// Why a [`Recording`](super::Recording) cannot go to the file that was named.
#[derive(Debug)]
#[non_exhaustive]
pub enum RecordingError {
    /// The name does not end in `.json`, `.json.gz` or `.pftrace`.
    UnknownFormat(PathBuf),
    /// The name holds a `%` that is not part of `%p`, `%r` or `%%`.
    UnknownPlaceholder(PathBuf),
    /// The file cannot be written, for this reason.
    Unwritable(PathBuf, io::Error),
}

impl fmt::Display for RecordingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownFormat(path) => {
                write!(f, "{path:?} names no format: end it in .json, .json.gz or .pftrace")
            }
            Self::UnknownPlaceholder(path) => write!(
                f,
                "{path:?} has an unknown placeholder: use %p (process), %r (rank) or %% (a %)"
            ),
            Self::Unwritable(path, cause) => write!(f, "cannot write {path:?}: {cause}"),
        }
    }
}

impl std::error::Error for RecordingError {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Json,
    GzipJson,
    Perfetto,
}

enum Piece {
    Text(OsString),
    Pid,
    Rank,
}

pub(super) struct Destination {
    pub(super) format: Format,
    /// Absolute, since the working folder may change.
    folder: PathBuf,
    name: Vec<Piece>,
}

impl Destination {
    pub(super) fn new(path: &Path) -> Result<Self, RecordingError> {
        let unwritable = |cause| RecordingError::Unwritable(path.into(), cause);
        if path.is_dir() || path.to_string_lossy().ends_with(path::is_separator) {
            return Err(unwritable(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder")));
        }
        let name = path.file_name().unwrap_or_default();
        let text = name.to_string_lossy();
        let (_, format) = [
            (".json", Format::Json),
            (".json.gz", Format::GzipJson),
            (".pftrace", Format::Perfetto),
        ]
        .into_iter()
        .find(|(extension, _)| text.ends_with(extension))
        .ok_or_else(|| RecordingError::UnknownFormat(path.into()))?;
        let name = if text.contains('%') {
            parse(&text).ok_or_else(|| RecordingError::UnknownPlaceholder(path.into()))?
        } else {
            vec![Piece::Text(name.into())]
        };
        let mut folder = path::absolute(path).map_err(unwritable)?;
        folder.pop();
        let destination = Self { format, folder, name };
        check_writable(&destination.path_for(process::id(), None)).map_err(unwritable)?;
        Ok(destination)
    }

    pub(super) fn is_pattern(&self) -> bool {
        self.name.iter().any(|piece| !matches!(piece, Piece::Text(_)))
    }

    pub(super) fn path_for(&self, pid: u32, rank: Option<Rank>) -> PathBuf {
        let pieces = self.name.iter().map(|piece| match (piece, rank) {
            (Piece::Text(text), _) => text.clone(),
            (Piece::Pid, _) => pid.to_string().into(),
            (Piece::Rank, Some(rank)) => rank.rank.to_string().into(),
            (Piece::Rank, None) => format!("pid{pid}").into(),
        });
        self.folder.join(pieces.collect::<OsString>())
    }
}

fn parse(mut name: &str) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    while let Some((text, rest)) = name.split_once('%') {
        pieces.push(Piece::Text(text.into()));
        pieces.push(match rest.chars().next()? {
            'p' => Piece::Pid,
            'r' => Piece::Rank,
            '%' => Piece::Text("%".into()),
            _ => return None,
        });
        name = &rest[1..];
    }
    pieces.push(Piece::Text(name.into()));
    Some(pieces)
}

fn check_writable(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        // A trace's end is rewritten as it grows, which a pipe or a device does not allow.
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(_) => OpenOptions::new().write(true).open(path).map(drop),
        Err(_) => File::create_new(path).map(drop).and_then(|()| fs::remove_file(path)),
    }
}
