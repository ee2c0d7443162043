//! Tracing what devices do, with one event model for every vendor.

mod event;
mod options;
mod sink;
mod tracer;

pub use event::{Event, GraphNode, Kind, Launch, Peer, Place, Queue, Span};
pub use options::{Calls, Options};
pub use sink::{Rank, Sink, Source, TracedDevice, Vendor};
pub use tracer::{Error, ErrorKind, Session, Tracer};
