//! Traces NVIDIA's GPUs through CUPTI.

mod libraries;
mod memory;
mod names;
mod translate;

use crate::trace::wire::{OWN_PROFILER, Started};
use crate::trace::{Calls, Error, ErrorKind, Options, Session, Sink, Tracer, Vendor};
use crate::trace::{emitter::Emitter, survey::Survey};
use cupti::activity::{self, Kind};
use cupti::{CuptiResult, Driver, Library, ResultCode, callback::Subscriber};
use libraries::CudaLibraries;
use memory::SharedSession;
use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use translate::Translator;

/// The tracer for CUDA.
///
/// It can start inside `InitializeInjection` and stop inside an exit hook. A thread of its own
/// starts the driver and describes the devices, so [`Sink::begin`] comes with the first batch or
/// flush after that, and a lack of devices is a warning.
///
/// It leaves other profilers free to start. One that does takes CUPTI's records for itself, and
/// the sink is then ended as incomplete. To be sure of noticing, flush now and then, though never
/// from an exit hook.
///
/// So as to stop at once, it [leaves idle migrations on](activity::Builder::leave_idle_migrations_on).
/// Between its stop and another profiler's start, call [`activity::hand_over`].
///
/// ```
/// use gpuscope::trace::{CudaTracer, Options, Recording, Tracer};
///
/// let recording = Recording::builder().build()?;
/// let session = CudaTracer::new().start(&Options::default(), recording.sink());
/// let has_started = session.is_ok();
/// // Give the devices work here, and wait for it.
/// drop(session);
/// assert_eq!(recording.finish().sources, u64::from(has_started));
/// # Ok::<(), gpuscope::trace::RecordingError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CudaTracer {
    cupti: Option<cupti::Result<Library>>,
    driver: Option<Driver>,
    is_early: bool,
    will_be_finalized: bool,
}

impl CudaTracer {
    /// Uses the system's libraries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this CUPTI instead.
    pub fn with_cupti(self, cupti: Library) -> Self {
        self.with_found_cupti(Ok(cupti))
    }

    /// For the agent: uses the outcome of its own search.
    #[doc(hidden)]
    pub fn with_found_cupti(mut self, cupti: cupti::Result<Library>) -> Self {
        self.cupti = Some(cupti);
        self
    }

    /// Says whether sessions start before the program's first `cuInit` has returned. See
    /// [`activity::Builder::before_cuda_starts`].
    pub fn before_cuda_starts(mut self, is_early: bool) -> Self {
        self.is_early = is_early;
        self
    }

    /// For the agent: says whether it finalises CUPTI after a session, in one of the program's calls.
    /// If so, the stop switches idle migrations off, so that the program's call need not wait for that.
    #[doc(hidden)]
    pub fn before_finalizing(mut self, finalizes: bool) -> Self {
        self.will_be_finalized = finalizes;
        self
    }

    /// Uses this driver instead.
    pub fn with_driver(mut self, driver: Driver) -> Self {
        self.driver = Some(driver);
        self
    }

    /// For the agent: starts unless the program has started a profiler, whose records a session
    /// would silently take. Only one tool can subscribe, and profilers do, so that reveals one.
    #[doc(hidden)]
    pub fn start_injected(&self, options: &Options, sink: Box<dyn Sink>) -> Started {
        let subscriber = self.cupti().and_then(|it| Subscriber::new(it, |_| {}));
        if let Err(cupti::Error::Busy { .. }) = subscriber.map(drop) {
            return Err(Error::new(ErrorKind::Busy, OWN_PROFILER));
        }
        self.start(options, sink)
    }

    fn cupti(&self) -> cupti::Result<Library> {
        self.cupti.clone().unwrap_or_else(Library::system)
    }
}

impl Tracer for CudaTracer {
    fn vendor(&self) -> Vendor {
        Vendor::Nvidia
    }

    fn start(&self, options: &Options, sink: Box<dyn Sink>) -> Result<Box<dyn Session>, Error> {
        let driver = self.driver.map_or_else(Driver::system, Ok).map_err(convert)?;
        let cupti = self.cupti().map_err(convert)?;
        let description = format!(
            "CUPTI {} at {}, driver for CUDA {}",
            cupti.version().map_or("?".into(), |it| it.to_string()),
            cupti.path(),
            driver.version().map_or("?".into(), |it| it.to_string()),
        );
        let survey = Survey::new(CudaLibraries { cupti, driver }, description);
        if cupti.version().is_ok_and(|version| version.is_newer_than_known()) {
            survey.warn(format!(
                "this CUPTI is newer than any that gpuscope knows, so only the fields that have \
                 never moved are read ({})",
                survey.description
            ));
        }
        let functions = names::functions(cupti);

        let builder = activity::Session::builder(cupti)
            .before_cuda_starts(self.is_early)
            .times_in_host_memory(true)
            .leave_idle_migrations_on(!self.will_be_finalized)
            .memory_cap_bytes(options.memory_cap_bytes)
            .kinds(Kind::DEVICE_WORK);
        let annotations = [Kind::MARKER, Kind::EXTERNAL_CORRELATION];
        let everything = [Kind::RUNTIME, Kind::DRIVER, Kind::SYNCHRONIZATION, Kind::OVERHEAD];
        let builder = match options.calls {
            Calls::None => builder,
            Calls::Work => builder.kinds(annotations).functions(functions.work()),
            Calls::All => builder.kinds(annotations).kinds(everything),
        };
        let translator = Translator::new(functions, Emitter::new(&survey, options, sink));
        let memory_outcome = Arc::clone(&translator.memory.outcome);
        let time = Arc::clone(&translator.stop_time);
        let stop_time = StopTime { cupti, time, owner: process::id() };
        let session = builder.start(translator).map_err(|error| survey.explain(convert(error)))?;
        let session = SharedSession::new(session);
        survey.start();
        if options.calls != Calls::None {
            session.record_memory(&survey, memory_outcome, self.is_early);
        }
        Ok(Box::new(CudaSession { stop_time, session, survey }))
    }
}

/// Tells the translator when the stop began, as it is dropped.
struct StopTime {
    cupti: Library,
    time: Arc<AtomicU64>,
    /// A forked child must not call CUPTI.
    owner: u32,
}

impl Drop for StopTime {
    fn drop(&mut self) {
        if self.owner == process::id() {
            self.time.store(self.cupti.timestamp().unwrap_or(u64::MAX), Ordering::Relaxed);
        }
    }
}

struct CudaSession {
    /// It is dropped before the session is.
    stop_time: StopTime,
    session: SharedSession,
    survey: Arc<Survey<CudaLibraries>>,
}

impl Session for CudaSession {
    fn flush(&mut self) -> Result<(), Error> {
        let flush = |session: &mut activity::Session| {
            session.flush()?;
            let device = self.survey.findings().and_then(|it| it.extra);
            device.map_or(Ok(()), |device| session.check_takeover(device))
        };
        self.session.with(|it| it.as_mut().map(flush))?.unwrap_or(Ok(())).map_err(convert)
    }

    fn stop(self: Box<Self>) -> Result<(), Error> {
        drop(self.stop_time);
        self.session.with(Option::take)?.map_or(Ok(()), |it| it.stop().map(drop)).map_err(convert)
    }

    fn stop_after_work(self: Box<Self>, limit: Duration) -> Result<(), Error> {
        drop(self.stop_time);
        let session = self.session.with(Option::take)?;
        session.map_or(Ok(()), |it| it.stop_after_work(limit).map(drop)).map_err(convert)
    }
}

fn convert(error: cupti::Error) -> Error {
    use cupti::Error::*;
    // These are how CUPTI says that it cannot attach to this driver.
    let is_mismatched = matches!(
        error.code(),
        Some(ResultCode::Cupti(CuptiResult::NOT_INITIALIZED | CuptiResult::UNKNOWN))
    );
    let kind = match error {
        Busy { .. } | TakenOver => ErrorKind::Busy,
        Denied { .. } => ErrorKind::Denied,
        LibraryNotFound(_) | TooOld { .. } => ErrorKind::Unavailable,
        _ if is_mismatched => {
            let advice = "; set CUPTI_LIBRARY to a CUPTI that suits the driver";
            return Error::caused_by(ErrorKind::Unavailable, error).followed_by(advice);
        }
        _ if error.is_unsupported() => ErrorKind::Unavailable,
        _ => ErrorKind::Failed,
    };
    Error::caused_by(kind, error)
}
