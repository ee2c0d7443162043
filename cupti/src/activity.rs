//! Traces kernels, copies and API calls, through CUPTI's activity API.
//!
//! ```ignore-windows,ignore-apple
//! # let mock = gpu_tests::cupti::Mock::for_example();
//! # let run_kernel = || mock.launch(c"scale");
//! use cupti::activity::{Kind, Record, Session};
//!
//! let (sender, names) = std::sync::mpsc::channel();
//! let session = Session::builder(cupti::Library::system()?)
//!     .kinds(Kind::DEVICE_WORK)
//!     .start(move |record: Record<'_>| {
//!         if let Record::Kernel(kernel) = record {
//!             sender.send(kernel.name_lossy().into_owned()).unwrap();
//!         }
//!     })?;
//!
//! run_kernel(); // Your GPU work. It must wait for the device before it returns.
//!
//! assert_eq!(session.stop()?.dropped, 0);
//! assert_eq!(Vec::from_iter(names), ["scale"]);
//! # Ok::<(), cupti::Error>(())
//! ```
//!
//! # Versions
//!
//! New releases of CUPTI add fields at the end of a record. The loaded library says where each one
//! ends, and the typed records read only the part that every release since 11.8 shares.
//! [`Record::as_bytes`] has the rest.
//!
//! # Other profilers
//!
//! CUPTI has one pair of buffer callbacks, and gives them to whoever registered last, with no
//! error. So a profiler that starts during a session takes the records, and may lose its own first
//! records to one of the session's buffers.
//!
//! [`Session::stop`] then reports [`Error::TakenOver`](crate::Error::TakenOver) in any of three
//! cases: that profiler changed CUPTI's clock, as PyTorch's does; it received one of the session's
//! buffers; or [`Session::check_takeover`] found it.
//!
//! If you start that profiler yourself, first stop the session and call [`hand_over`].
//!
//! A session does not subscribe, which would lock other tools out. To get an error if another tool
//! is already attached, create a [`Subscriber`](crate::callback::Subscriber) first.

mod batch;
mod buffers;
mod correlation;
mod handover;
mod host;
mod kinds;
mod memory;
mod migrations;
mod record;
mod session;
mod stop;
mod switches;
mod takeover;
mod work;

pub use batch::{Batch, Handler};
pub use correlation::ExternalId;
pub use gpu_trace_support::{Statistics, Times};
pub use handover::hand_over;
pub use host::{Call, ExternalCorrelation, Marker, Overhead, Synchronization};
pub use kinds::{CopyKind, ExternalKind, Kind, MemoryKind, OverheadKind, SynchronizationKind};
pub use memory::{Allocation, Migration};
pub use record::{Raw, Record};
pub use session::{Builder, Session};
pub use work::{GraphNode, Kernel, Memcpy, Memset, PeerMemcpy, Work};
