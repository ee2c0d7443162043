//! Traces HIP through rocprofiler-sdk.

mod shared_queues;
mod streams;
mod translate;

use super::adapter::{SDK_VERSION, sdk_version};
use super::tracer::libraries::{HipLibraries, start_survey};
use super::tracer::output::{Output, Progress};
use super::tracer::{Choice, HipTracer, Start, names};
use crate::Versions;
use crate::trace::annotations::displace_agent;
use crate::trace::emitter::functions::Functions;
use crate::trace::{Calls, Error, ErrorKind, Session, Vendor};
use crate::trace::{survey::Survey, wire::Started};
use gpu_trace_support::{lock, run_within, wait_until};
use rocprofiler::activity::{self, Kind};
use rocprofiler::{Library, hip_registers};
use roctracer::{AgentId, Hip};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use translate::Translator;

pub(super) const CHOICE: Choice = Choice { name: "rocprofiler-sdk", serves, start };

/// How long stopping waits for the devices.
const LONGEST_WORK: Duration = Duration::from_secs(30);

/// The survey of a session that started before HIP did, and must not be the one to start it.
static DEFERRED_SURVEY: Mutex<Weak<Survey<HipLibraries>>> = Mutex::new(Weak::new());

impl HipTracer {
    /// Joins rocprofiler-sdk now, so that sessions can use it after HIP has started. Call it before
    /// [listing devices](crate::Registry::discover) or any other use of HIP. It loads HIP, but does
    /// not start it. A failure shows when a session starts.
    ///
    /// From then on every call to HIP goes through the SDK, and a profiler that is loaded later may be
    /// refused. The SDK sets `ROCPROFILER_REGISTER_FORCE_LOAD`, so call this before starting threads.
    pub fn prepared(self) -> Self {
        let _ = serves(&self);
        self
    }

    /// For the agent, which joins the SDK in its own way: gives that SDK, or why there is none.
    #[doc(hidden)]
    pub fn with_joined_sdk(mut self, joined: Result<Library, String>) -> Self {
        self.joined = Some(joined);
        self
    }

    /// For the agent: the program is starting HIP, so a running session may ask about the devices.
    #[doc(hidden)]
    pub fn note_start_of_hip() {
        let survey = lock(&DEFERRED_SURVEY).upgrade();
        survey.iter().for_each(start_survey);
    }
}

/// Joins the SDK, if HIP registers with it.
fn serves(tracer: &HipTracer) -> Result<bool, String> {
    match load_hip().ok().and_then(|_| hip_registers()) {
        Some(true) => join(tracer).map(|_| true),
        _ => Ok(false),
    }
}

fn load_hip() -> Result<Hip, String> {
    Hip::in_process().map_or_else(Hip::system, Ok).map_err(|it| it.to_string())
}

/// A second call gives the same library.
fn join(tracer: &HipTracer) -> Result<Library, String> {
    let join = || Library::system().and_then(|it| it.join().map(|()| it));
    tracer.joined.clone().unwrap_or_else(|| join().map_err(|it| it.to_string()))
}

fn start(tracer: &HipTracer, Start { options, sink, .. }: Start<'_>) -> Started {
    let unavailable = |why: String| Error::new(ErrorKind::Unavailable, why);
    let (hip, library) = (load_hip().map_err(unavailable)?, join(tracer).map_err(unavailable)?);
    let agents = library.agents().map_err(convert)?;
    let gpus = agents.iter().filter_map(|it| Some((AgentId::from_raw(it.node), it.pci_address?)));
    let topology = roctracer::Topology::from_iter(gpus);
    if topology.gpus().next().is_none() {
        return Err(Error::new(ErrorKind::NoDevice, "rocprofiler-sdk finds no AMD GPU"));
    }
    displace_agent(Vendor::Amd);
    let version = library.version().map_err(convert)?;
    let paths = format!("rocprofiler-sdk {version} at {}, HIP at {}", library.path(), hip.path());
    let versions = Versions::of([(SDK_VERSION, sdk_version(library))]);
    let now = Box::new(move || library.timestamp().ok());
    let survey = Survey::new(HipLibraries { now, versions, hip, topology }, paths);
    let functions = library.named_functions().map(|(function, name)| (function.id, name));
    let output = Output::new(&survey, Functions::new(functions, names::role), options, sink);
    let progress = Arc::clone(&output.progress);

    // Only a call gives its work a stream, and a fill its size. So some are always recorded.
    let builder = activity::Session::builder(library)
        .memory_cap_bytes(options.memory_cap_bytes)
        .kinds(Kind::DEVICE_WORK)
        .kinds([Kind::ARGUMENTS, Kind::WORK_CALLS]);
    let builder = match options.calls {
        Calls::None => builder,
        Calls::Work => builder.kinds([Kind::MARKER, Kind::ALLOCATION]),
        Calls::All => builder.kinds([Kind::MARKER, Kind::ALLOCATION, Kind::RUNTIME]),
    };
    // Before ROCm 7, nothing tells that HIP has registered, until it starts HSA.
    let may_miss_calls = version.major == 0 && tracer.joined.is_none();
    let session = builder.start(Translator::new(output, &agents, may_miss_calls));
    let session = session.map_err(|it| survey.explain(convert(it)))?;
    match tracer.defers_survey {
        true => *lock(&DEFERRED_SURVEY) = Arc::downgrade(&survey),
        false => start_survey(&survey),
    }
    Ok(Box::new(SdkSession { session, survey, progress, may_call_hip: !tracer.stops_without_hip }))
}

struct SdkSession {
    session: activity::Session,
    survey: Arc<Survey<HipLibraries>>,
    progress: Arc<Progress>,
    /// Whether stopping may call HIP, which it may not in an exit hook.
    may_call_hip: bool,
}

impl SdkSession {
    /// Later calls are not recorded, and so owe no work. A failure shows again in the stop.
    fn end_calls(&mut self) {
        for kind in [Kind::RUNTIME, Kind::WORK_CALLS] {
            let _ = self.session.set_kind(kind, false);
        }
    }

    /// It is false in a forked child, where nothing is flushed.
    fn has_unfinished_work(&mut self) -> bool {
        self.progress.awaits_work.store(false, Relaxed);
        self.session.flush().is_ok() && self.progress.awaits_work.load(Relaxed)
    }
}

impl Session for SdkSession {
    fn flush(&mut self) -> Result<(), Error> {
        self.session.flush().map_err(convert)
    }

    fn stop(mut self: Box<Self>) -> Result<(), Error> {
        self.end_calls();
        if !self.may_call_hip {
            self.survey.cancel();
        } else if self.has_unfinished_work() {
            let hip = self.survey.libraries.hip;
            // Work that outlasts the wait is counted as untimed.
            run_within(LONGEST_WORK, move || roctracer::activity::wait_for_devices(hip));
        }
        let Self { session, progress, .. } = *self;
        session.stop_when(move || !progress.awaits_work.load(Relaxed)).map(drop).map_err(convert)
    }

    fn stop_after_work(mut self: Box<Self>, limit: Duration) -> Result<(), Error> {
        self.end_calls();
        wait_until(limit, || {
            !self.has_unfinished_work() || !self.progress.is_owed_work.load(Relaxed)
        });
        self.stop()
    }
}

fn convert(error: rocprofiler::Error) -> Error {
    let kind = match error {
        rocprofiler::Error::Busy => ErrorKind::Busy,
        rocprofiler::Error::Untraceable { .. } => ErrorKind::Unavailable,
        _ if error.is_unsupported() => ErrorKind::Unavailable,
        _ => ErrorKind::Failed,
    };
    Error::caused_by(kind, error)
}
