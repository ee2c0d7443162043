//! Tracing what devices do, with one event model for every vendor.

mod clock;
mod cuda;
mod event;
mod hip;
mod intel;
mod options;
mod ranges;
mod recent;
mod recording;
mod sink;
mod tracer;
#[doc(hidden)]
pub mod wire;

pub use cuda::CudaTracer;
pub use event::{Event, GraphNode, Kind, Launch, Peer, Place, Queue, Span};
pub use hip::HipTracer;
pub use intel::IntelTracer;
pub use options::{Calls, Options};
pub use recording::{Recording, RecordingBuilder, RecordingError, Report, Summary, Timing};
pub use sink::{Rank, Sink, Source, TracedDevice, Vendor};
pub use tracer::{Error, ErrorKind, Session, Tracer};
