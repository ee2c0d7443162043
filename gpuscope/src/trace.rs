//! Tracing what devices do, with one event model for every vendor.
//!
//! A [`Tracer`] sends [`Event`]s to a [`Sink`]. A [`Recording`] makes sinks that write a trace file
//! and sum up the times. [`span`], [`mark`] and [`counter`] add the program's own view of its work.
//! [`reader`] reads such a file, and [`analysis`] reports on it.
//!
//! ```
//! use gpuscope::trace::{self, Options, Recording};
//!
//! # let folder = tempfile::tempdir()?;
//! let recording = Recording::builder().file(folder.path().join("trace.json")).build()?;
//! let mut sessions = Vec::new();
//! for tracer in trace::tracers() {
//!     match tracer.start(&Options::default(), recording.sink()) {
//!         Ok(session) => sessions.push(session),
//!         Err(e) => println!("{} is not traced: {e}", tracer.vendor()),
//!     }
//! }
//! let span = trace::span("step");
//! // Give the devices work here, and wait for it.
//! drop(span);
//! drop(sessions);
//!
//! let report = recording.finish();
//! print!("{}", report.summary.device_table());
//! report.problems().for_each(|problem| println!("{problem}"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod analysis;
pub(crate) mod annotations;
pub(crate) mod emitter;
mod event;
pub(crate) mod format;
mod injection;
mod options;
mod rank;
pub mod reader;
mod recording;
mod sink;
pub(crate) mod survey;
mod text;
mod tracer;
pub mod tracks;
#[doc(hidden)]
pub mod wire;

#[cfg(feature = "cuda")]
pub use crate::backend::cuda::tracer::CudaTracer;
#[cfg(feature = "hip")]
pub use crate::backend::hip::tracer::HipTracer;
#[cfg(feature = "level-zero")]
pub use crate::backend::level_zero::tracer::LevelZeroTracer;
#[cfg(feature = "tracing")]
pub use annotations::TracingLayer;
#[doc(hidden)]
pub use annotations::store as annotation_store;
pub use annotations::{Annotation, SpanGuard, counter, is_recording, mark, span};
pub use event::{Event, GraphNode, Kind, Launch, Payload, Peer, Place, Queue, Reading, Span};
pub use options::{Calls, Options};
pub use rank::Rank;
pub use recording::Windows;
#[cfg(feature = "counters")]
pub(crate) use recording::{DeviceTracks, UsedDevice};
pub use recording::{Recording, RecordingBuilder, RecordingError, Report, Summary, Timing};
pub use sink::{Sink, Source, TracedDevice, Vendor};
pub use tracer::{Error, ErrorKind, Session, Tracer};

/// Every built-in tracer, with its default settings. Nothing is loaded until one is started.
///
/// HIP may set variables as it starts, and its tracer starts it in the background.
/// So [list the devices](crate::Registry::discover) before starting these or any other threads.
/// Listing starts HIP, after which rocprofiler-sdk takes no tool. So to trace AMD's GPUs, call
/// `HipTracer::new().prepared()` even before that.
pub fn tracers() -> Vec<Box<dyn Tracer>> {
    crate::backend::BACKENDS.iter().filter_map(|backend| backend.tracer).map(|new| new()).collect()
}
