use crate::activity::Kind;
use crate::{NotFound, ResultCode};
use std::fmt;
use std::time::Duration;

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
    /// PTI or the driver lacks the feature.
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
    /// Level Zero has no GPU that PTI can trace, so PTI would have aborted the process.
    #[non_exhaustive]
    NoDevice {
        /// What Level Zero said.
        reason: String,
    },
    /// PTI's view library could not load its core library.
    CoreNotLoaded,
    /// PTI will not record this kind.
    #[non_exhaustive]
    KindRefused {
        /// The kind that was asked for.
        kind: Kind,
        /// What `ptiViewEnable` returned.
        code: ResultCode,
    },
    /// This process already has a session.
    Busy,
    /// PTI was started before this process was forked, and its thread did not come along.
    Forked,
    /// Another profiler set PTI's callbacks during the session, and got its records.
    TakenOver,
    /// The handler panicked.
    #[non_exhaustive]
    HandlerPanicked {
        /// What the panic said.
        message: String,
    },
    /// A handler used a session, which would have waited for that handler.
    InsideHandler,
    /// PTI or the handler did not finish in time.
    #[non_exhaustive]
    TimedOut {
        /// How long they were given.
        after: Duration,
    },
}

impl Error {
    /// Whether PTI or the driver lacks the feature, as opposed to having failed.
    pub fn is_unsupported(&self) -> bool {
        match *self {
            Self::MissingSymbol { .. } | Self::UnsupportedFeature { .. } => true,
            // A release calls a kind that came after it a bad argument.
            Self::KindRefused { code, .. } => matches!(
                code,
                ResultCode::NOT_IMPLEMENTED
                    | ResultCode::BAD_ARGUMENT
                    | ResultCode::L0_LOCAL_PROFILING_NOT_SUPPORTED
            ),
            _ => false,
        }
    }

    /// The code that the C function returned, if it returned a failure.
    pub fn code(&self) -> Option<ResultCode> {
        match *self {
            Self::UnsupportedFeature { code, .. }
            | Self::Call { code, .. }
            | Self::KindRefused { code, .. } => Some(code),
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
            Self::KindRefused { .. } => Some("ptiViewEnable"),
            _ => None,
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
            Self::NoDevice { reason } => write!(
                f,
                "PTI needs an Intel GPU ({reason}); check that Intel's driver and the Level Zero \
                 loader are installed, and that this user may open /dev/dri"
            ),
            Self::CoreNotLoaded => f.write_str(
                "PTI could not load its core library, libpti.so; install a current Level Zero \
                 loader, and put libxptifw.so beside PTI (pip install intel-cmplr-lib-rt) or in \
                 LD_LIBRARY_PATH",
            ),
            Self::KindRefused { kind, code } => {
                write!(f, "PTI will not record {kind} (ptiViewEnable returned {code})")?;
                let needs_layer = matches!(
                    *code,
                    ResultCode::TRACING_NOT_INITIALIZED
                        | ResultCode::L0_LOCAL_PROFILING_NOT_SUPPORTED
                );
                let advice = "; start the program with ZE_ENABLE_TRACING_LAYER=1";
                f.write_str(if needs_layer { advice } else { "" })
            }
            Self::Busy => f.write_str("this process already has a PTI session; stop that first"),
            Self::Forked => f.write_str("PTI was started before a fork, and cannot work after it"),
            Self::TakenOver => f.write_str("another profiler took PTI over, and got its records"),
            Self::HandlerPanicked { message } => write!(f, "the handler panicked: {message}"),
            Self::InsideHandler => f.write_str("a session cannot be used from inside a handler"),
            Self::TimedOut { after } => {
                write!(f, "PTI's last records were not delivered within {after:?}")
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
