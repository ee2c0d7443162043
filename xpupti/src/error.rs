use crate::{NotFound, ResultCode};
use std::fmt;

/// The result of a PTI call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a PTI call failed. `function` is always the C function's name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// PTI is not installed, or does not load.
    LibraryNotFound(NotFound),
    /// This PTI does not have the function.
    #[non_exhaustive]
    MissingSymbol {
        /// The function that is missing.
        function: &'static str,
    },
    /// PTI or the driver lacks the feature, or PTI's core library did not load.
    #[non_exhaustive]
    UnsupportedFeature {
        /// The function that was refused.
        function: &'static str,
        /// `NOT_IMPLEMENTED` or `L0_LOCAL_PROFILING_NOT_SUPPORTED`.
        code: ResultCode,
    },
    /// The function failed in another way.
    #[non_exhaustive]
    Call {
        /// The function that failed.
        function: &'static str,
        /// What it returned.
        code: ResultCode,
    },
    /// The function claimed success, but its answer cannot be right.
    #[non_exhaustive]
    InvalidReply {
        /// The function that answered.
        function: &'static str,
        /// What it gave.
        problem: &'static str,
    },
}

impl Error {
    /// Whether PTI or the driver lacks the feature, as opposed to having failed.
    pub fn is_unsupported(&self) -> bool {
        matches!(self, Self::MissingSymbol { .. } | Self::UnsupportedFeature { .. })
    }

    /// The code that the C function returned, if it returned a failure.
    pub fn code(&self) -> Option<ResultCode> {
        match *self {
            Self::UnsupportedFeature { code, .. } | Self::Call { code, .. } => Some(code),
            _ => None,
        }
    }

    /// The name of the C function concerned, if there is one.
    pub fn function(&self) -> Option<&'static str> {
        match *self {
            Self::MissingSymbol { function }
            | Self::UnsupportedFeature { function, .. }
            | Self::Call { function, .. }
            | Self::InvalidReply { function, .. } => Some(function),
            Self::LibraryNotFound(_) => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LibraryNotFound(search) => search.fmt(f),
            Self::MissingSymbol { function } => write!(f, "this PTI has no {function}"),
            Self::UnsupportedFeature { function, code } => {
                write!(f, "{function} is not supported here ({code})")
            }
            Self::Call { function, code } => write!(f, "{function} returned {code}"),
            Self::InvalidReply { function, problem } => write!(f, "{function} gave {problem}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<NotFound> for Error {
    fn from(search: NotFound) -> Self {
        Self::LibraryNotFound(search)
    }
}
