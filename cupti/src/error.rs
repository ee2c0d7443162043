use crate::{CudaResult, CuptiResult, CuptiVersion, NotFound, ResultCode};
use std::fmt;
use std::time::Duration;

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
    /// Another profiler, session or subscriber has CUPTI.
    #[non_exhaustive]
    Busy {
        /// The function that was refused.
        function: &'static str,
        /// What it returned, or `None` if this crate itself holds CUPTI.
        code: Option<ResultCode>,
    },
    /// The process may not profile.
    #[non_exhaustive]
    Denied {
        /// The function that was refused.
        function: &'static str,
        /// What it returned.
        code: ResultCode,
    },
    /// This CUPTI is older than 11.8, and its records cannot be read.
    #[non_exhaustive]
    TooOld {
        /// Its version.
        version: CuptiVersion,
    },
    /// Another profiler started during the session, and has had the records since.
    TakenOver,
    /// A handler or a subscriber's closure panicked, and was not called again.
    #[non_exhaustive]
    HandlerPanicked {
        /// What the panic said.
        message: String,
    },
    /// A handler used a session, which would have waited for that handler.
    InsideHandler,
    /// CUPTI or the handler did not finish in time.
    #[non_exhaustive]
    TimedOut {
        /// How long they were given.
        after: Duration,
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
            Self::UnsupportedFeature { code, .. }
            | Self::Call { code, .. }
            | Self::Denied { code, .. } => Some(code),
            Self::Busy { code, .. } => code,
            _ => None,
        }
    }

    /// The name of the C function concerned, if there is one.
    pub fn function(&self) -> Option<&'static str> {
        match *self {
            Self::MissingSymbol { function }
            | Self::UnsupportedFeature { function, .. }
            | Self::Call { function, .. }
            | Self::Busy { function, .. }
            | Self::Denied { function, .. }
            | Self::InvalidReply { function, .. } => Some(function),
            _ => None,
        }
    }

    #[cold]
    pub(crate) fn from_code(function: &'static str, code: ResultCode) -> Self {
        match code {
            ResultCode::Cuda(CudaResult::NOT_SUPPORTED)
            | ResultCode::Cupti(CuptiResult::NOT_SUPPORTED | CuptiResult::API_NOT_IMPLEMENTED) => {
                Self::UnsupportedFeature { function, code }
            }
            ResultCode::Cupti(
                CuptiResult::MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED | CuptiResult::HARDWARE_BUSY,
            ) => Self::Busy { function, code: Some(code) },
            ResultCode::Cupti(
                CuptiResult::INSUFFICIENT_PRIVILEGES
                | CuptiResult::VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES,
            ) => Self::Denied { function, code },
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
            Self::Busy { code: None, .. } => {
                f.write_str("this process is already using CUPTI in that way; stop that first")
            }
            Self::Busy { function, code: Some(code) } => write!(
                f,
                "another profiler has CUPTI ({function} returned {code}); run without Nsight, \
                 a debugger or the program's own profiler"
            ),
            Self::Denied { function, code } => write!(
                f,
                "this process may not profile ({function} returned {code}); give it \
                 CAP_SYS_ADMIN, or load the nvidia module with \
                 NVreg_RestrictProfilingToAdminUsers=0"
            ),
            Self::TooOld { version } => {
                write!(f, "CUPTI {version} is too old; set CUPTI_LIBRARY to 11.8 or later")
            }
            Self::TakenOver => f.write_str(
                "the program started its own profiler, such as torch.profiler, which took over \
                 CUPTI's records; use one profiler at a time",
            ),
            Self::HandlerPanicked { message } => write!(f, "the handler panicked: {message}"),
            Self::InsideHandler => f.write_str("a session cannot be used from inside a handler"),
            Self::TimedOut { after } => {
                write!(f, "CUPTI's last records were not delivered within {after:?}")
            }
        }
    }
}

impl std::error::Error for Error {}

impl From<NotFound> for Error {
    fn from(search: NotFound) -> Self {
        Self::LibraryNotFound(search)
    }
}
