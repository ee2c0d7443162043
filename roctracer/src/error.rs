use crate::{HipResult, NotFound, ResultCode};
use std::time::Duration;
use std::{fmt, io};

/// The result of a roctracer call, or with [`HipError`], of a HIP call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a HIP call failed.
pub type HipError = Error<HipResult>;

/// Why a call failed. `function` is always the C function's name, and `Code` is the type of its
/// library's result codes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error<Code = ResultCode> {
    /// The library is not installed, or does not load.
    LibraryNotFound(NotFound),
    /// This version of the library does not have the function.
    #[non_exhaustive]
    MissingSymbol {
        /// The function that is missing.
        function: &'static str,
    },
    /// The library has the function, but cannot serve it here.
    #[non_exhaustive]
    UnsupportedFeature {
        /// The function that was refused.
        function: &'static str,
        /// What it returned.
        code: Code,
    },
    /// The function failed in another way.
    #[non_exhaustive]
    Call {
        /// The function that failed.
        function: &'static str,
        /// What it returned.
        code: Code,
    },
    /// The function claimed success, but its answer cannot be right.
    #[non_exhaustive]
    InvalidReply {
        /// The function that answered.
        function: &'static str,
        /// What it gave.
        problem: &'static str,
    },
    /// roctracer cannot attach to the process's HIP or ROCTX.
    #[non_exhaustive]
    Untraceable {
        /// That library's file.
        library: String,
        /// Why, and what to do.
        problem: &'static str,
    },
    /// Another profiler or session has roctracer.
    #[non_exhaustive]
    Busy {
        /// False if this crate itself holds it.
        is_another_tool: bool,
    },
    /// Another profiler started during the session, and has had the devices' records since.
    TakenOver,
    /// The system would not start the session's thread.
    #[non_exhaustive]
    NoThread {
        /// Its reason.
        cause: io::ErrorKind,
    },
    /// A handler panicked, and was not called again.
    #[non_exhaustive]
    HandlerPanicked {
        /// What the panic said.
        message: String,
    },
    /// A handler used a session, which would have waited for that handler.
    InsideHandler,
    /// A device, roctracer or the handler did not finish in time.
    #[non_exhaustive]
    TimedOut {
        /// How long it was given.
        after: Duration,
    },
}

impl<Code: Copy> Error<Code> {
    /// Whether the library lacks the feature, as opposed to having failed.
    pub fn is_unsupported(&self) -> bool {
        matches!(self, Self::MissingSymbol { .. } | Self::UnsupportedFeature { .. })
    }

    /// The code that the C function returned, if it returned a failure.
    pub fn code(&self) -> Option<Code> {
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
            _ => None,
        }
    }
}

impl<Code: fmt::Display> fmt::Display for Error<Code> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LibraryNotFound(search) => search.fmt(f),
            Self::MissingSymbol { function } => {
                write!(f, "this version of the library has no {function}")
            }
            Self::UnsupportedFeature { function, code } => {
                write!(f, "{function} is not supported here ({code})")
            }
            Self::Call { function, code } => write!(f, "{function} returned {code}"),
            Self::InvalidReply { function, problem } => write!(f, "{function} gave {problem}"),
            Self::Untraceable { library, problem } => {
                write!(f, "{library} cannot be traced: {problem}")
            }
            Self::Busy { is_another_tool: false } => {
                f.write_str("this process already has a roctracer session; stop that first")
            }
            Self::Busy { is_another_tool: true } => f.write_str(
                "another profiler has roctracer; run without rocprof or the program's own profiler",
            ),
            Self::TakenOver => f.write_str(
                "another profiler, such as torch.profiler or rocprof, took over roctracer's \
                 records; use one profiler at a time",
            ),
            Self::NoThread { cause } => write!(f, "cannot start a thread: {cause}"),
            Self::HandlerPanicked { message } => write!(f, "the handler panicked: {message}"),
            Self::InsideHandler => f.write_str("a session cannot be used from inside a handler"),
            Self::TimedOut { after } => {
                write!(f, "roctracer's last records were not delivered within {after:?}")
            }
        }
    }
}

impl<Code: fmt::Debug + fmt::Display> std::error::Error for Error<Code> {}

impl<Code> From<NotFound> for Error<Code> {
    fn from(search: NotFound) -> Self {
        Self::LibraryNotFound(search)
    }
}
