use crate::{CudaResult, CuptiResult, NotFound, ResultCode};
use std::fmt;

/// The result of a CUPTI or CUDA call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a CUPTI or CUDA call failed. `function` is always the C function's name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The library is not installed, does not load, or is of no use here.
    LibraryNotFound(NotFound),
    /// This release of the library does not have the function.
    #[non_exhaustive]
    MissingSymbol {
        /// The function that is missing.
        function: &'static str,
    },
    /// The library has the function, but not for this device or system.
    #[non_exhaustive]
    UnsupportedFeature {
        /// The function that was refused.
        function: &'static str,
        /// What it returned.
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
    /// Whether the library or the device lacks the feature, as opposed to having failed.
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

    #[cold]
    pub(crate) fn from_code(function: &'static str, code: ResultCode) -> Self {
        match code {
            ResultCode::Cuda(CudaResult::NOT_SUPPORTED)
            | ResultCode::Cupti(CuptiResult::NOT_SUPPORTED | CuptiResult::API_NOT_IMPLEMENTED) => {
                Self::UnsupportedFeature { function, code }
            }
            _ => Self::Call { function, code },
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LibraryNotFound(search) => search.fmt(f),
            Self::MissingSymbol { function } => {
                write!(f, "this release of the library has no {function}")
            }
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
