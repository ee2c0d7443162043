//! The interface that every vendor's tracer has.

use super::{Options, Sink, Vendor};
use std::fmt;

/// Traces one vendor's devices in the calling process.
pub trait Tracer: Send + Sync {
    /// Whose devices it traces.
    fn vendor(&self) -> Vendor;

    /// Starts sending events to `sink`. A vendor allows one session at a time.
    ///
    /// # Errors
    ///
    /// An [`Error`] that says what to do. The sink has then been given nothing.
    fn start(&self, options: &Options, sink: Box<dyn Sink>) -> Result<Box<dyn Session>, Error>;
}

/// A running trace. Dropping it stops it. In a forked child it does nothing at all.
pub trait Session: Send {
    /// Delivers the events that have finished so far, if the vendor safely can. Intel's cannot.
    ///
    /// # Errors
    ///
    /// The vendor's failure.
    fn flush(&mut self) -> Result<(), Error>;

    /// Delivers the remaining events, and ends the sink. Work that is still running on a device
    /// cannot be timed, so wait for it first.
    ///
    /// # Errors
    ///
    /// The vendor's failure. The sink is ended all the same, as incomplete.
    fn stop(self: Box<Self>) -> Result<(), Error>;
}

/// The kind of reason that a tracer has for not working.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The vendor's tracing library is missing, or cannot serve this driver.
    Unavailable,
    /// The machine has none of this vendor's devices.
    NoDevice,
    /// Another profiler, or another session, is running.
    Busy,
    /// The process lacks the privilege.
    Denied,
    /// Anything else.
    Failed,
}

/// Why a tracer does not work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// Makes an error whose message names the cause, and the remedy if there is one.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// The kind of reason.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
