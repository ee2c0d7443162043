//! Traces AMD's GPUs, through the first of AMD's tracers that serves the program's HIP.

pub(super) mod libraries;
pub(super) mod names;
pub(super) mod output;

use crate::Host;
use crate::trace::wire::Started;
use crate::trace::{Error, ErrorKind, Options, Session, Sink, Tracer, Vendor};
use roctracer::Topology;

/// AMD's tracers, in order of preference.
pub(super) const CHOICES: &[Choice] = &[
    #[cfg(feature = "rocprofiler")]
    super::rocprofiler::CHOICE,
    super::roctracer::CHOICE,
];

/// One row of the table.
pub(super) struct Choice {
    /// A trace gives the tracer's version under this name, followed by `_version`.
    pub(super) name: &'static str,
    /// Whether the tracer serves the program's HIP. An error says why it should, but cannot.
    pub(super) serves: fn(&HipTracer) -> Result<bool, String>,
    pub(super) start: fn(&HipTracer, Start<'_>) -> Started,
}

/// What a session starts from.
pub(super) struct Start<'a> {
    pub(super) options: &'a Options,
    pub(super) sink: Box<dyn Sink>,
    /// The kernel driver's. It is empty in WSL, where HIP has devices all the same.
    pub(super) topology: Topology,
    /// The name of each earlier tracer that should have served, and why it cannot.
    pub(super) passed_over: &'a [(&'static str, String)],
}

/// The tracer for HIP. It traces the runtime that the program has loaded, or else the system's.
///
/// It uses rocprofiler-sdk if that HIP registers with it, as AMD's builds do from ROCm 6.2 on, and
/// roctracer otherwise. The [source](crate::trace::Source) has the version of the one in use.
/// The SDK sees only a HIP that starts after it, so start the first session, or call
/// `prepared`, before the first call to HIP. A later one falls back on roctracer, with a warning.
///
/// It can start inside an HSA tool's `OnLoad`. A thread of its own starts HIP and describes the
/// devices, so [`Sink::begin`] comes with the first batch or flush after that.
///
/// It has run on the real HIP, roctracer and SDK 1.0 over a mock kernel driver, but never on a GPU.
///
/// ```
/// use gpuscope::trace::{HipTracer, Options, Recording, Tracer};
///
/// let recording = Recording::builder().build()?;
/// let session = HipTracer::new().start(&Options::default(), recording.sink());
/// let has_started = session.is_ok();
/// // Give the devices work here, and wait for it.
/// drop(session);
/// assert_eq!(recording.finish().sources, u64::from(has_started));
/// # Ok::<(), gpuscope::trace::RecordingError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HipTracer {
    host: Host,
    pub(super) defers_survey: bool,
    /// Whether stopping must not call HIP, as in an exit hook.
    pub(super) stops_without_hip: bool,
    /// The SDK that the agent has joined, or why there is none.
    #[cfg(feature = "rocprofiler")]
    pub(super) joined: Option<Result<rocprofiler::Library, String>>,
}

impl HipTracer {
    /// Uses the system's libraries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks at this machine to tell which device did what.
    pub fn with_host(mut self, host: Host) -> Self {
        self.host = host;
        self
    }

    /// Says whether HIP is asked about its devices at once, as it is by default. That starts HIP,
    /// so turn it off if the program may yet set `HIP_VISIBLE_DEVICES`. HIP is then asked when its
    /// first event arrives.
    pub fn start_hip(mut self, starts: bool) -> Self {
        self.defers_survey = !starts;
        self
    }

    /// Says whether stopping waits for every device, as it does by default, since HIP can hold
    /// events back until someone waits. Turn it off to stop in an exit hook, or while the program
    /// may be capturing a graph.
    pub fn wait_for_devices(mut self, waits: bool) -> Self {
        self.stops_without_hip = !waits;
        self
    }

    /// For the agent: neither loads a HIP of its own nor waits for the program's devices, since its
    /// session stops at exit, or at a moment that the program knows nothing of.
    #[doc(hidden)]
    pub fn start_injected(self, options: &Options, sink: Box<dyn Sink>) -> Started {
        if roctracer::Hip::in_process().is_none() {
            let why = "the program started HSA without HIP loaded, as OpenCL, OpenMP and MPI can";
            return Err(Error::new(ErrorKind::Unavailable, why));
        }
        self.wait_for_devices(false).start(options, sink)
    }
}

impl Tracer for HipTracer {
    fn vendor(&self) -> Vendor {
        Vendor::Amd
    }

    fn start(&self, options: &Options, sink: Box<dyn Sink>) -> Result<Box<dyn Session>, Error> {
        let topology = Topology::rooted_at(self.host.root()).ok();
        if topology.as_ref().is_some_and(|it| it.gpus().next().is_none()) {
            return Err(Error::new(ErrorKind::NoDevice, "the kernel driver offers no AMD GPU"));
        }
        let mut passed_over = Vec::new();
        let chosen = CHOICES.iter().find(|choice| {
            (choice.serves)(self).map_err(|why| passed_over.push((choice.name, why))) == Ok(true)
        });
        let topology = topology.unwrap_or_default();
        let start = Start { options, sink, topology, passed_over: &passed_over };
        let started = match chosen {
            Some(choice) => (choice.start)(self, start),
            None => Err(Error::new(ErrorKind::Unavailable, "no tracer serves this HIP")),
        };
        started.map_err(|error| {
            passed_over.iter().fold(error, |error, (name, why)| {
                error.followed_by(format_args!("; {name} was tried first: {why}"))
            })
        })
    }
}
