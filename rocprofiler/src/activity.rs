//! Traces kernels, copies, HIP's calls, allocations and ROCTX ranges.
//!
//! ```ignore-windows,ignore-apple
//! # let mock = gpu_tests::rocprofiler::Mock::for_example();
//! # let run_kernel = || mock.launch(c"scale", 1);
//! use rocprofiler::activity::{Kind, Record, Session};
//!
//! let (sender, kernels) = std::sync::mpsc::channel();
//! let session = Session::builder(rocprofiler::Library::system()?)
//!     .kinds(Kind::DEVICE_WORK)
//!     .start(move |record: Record<'_>| {
//!         if let Record::Kernel(kernel) = record {
//!             sender.send((kernel.name_lossy().into_owned(), kernel.grid())).unwrap();
//!         }
//!     })?;
//!
//! run_kernel(); // Your GPU work.
//!
//! assert_eq!(session.stop()?.dropped, 0);
//! assert_eq!(Vec::from_iter(kernels), [("scale".to_owned(), [4, 2, 1])]);
//! # Ok::<(), rocprofiler::Error>(())
//! ```
//!
//! # Join first
//!
//! The SDK takes tools only as it starts, and sees only a HIP that starts later. So start the first
//! session, or call [`Library::join`](crate::Library::join), before the first call to HIP. After
//! that, sessions can start and stop at any time. One that comes too late fails with
//! [`TooLate`](crate::Error::TooLate).
//!
//! # What to ask for
//!
//! | For | [`Kind`] | [`Record`] |
//! |---|---|---|
//! | Dispatches, with mangled names and grids in blocks | `KERNEL` | [`Kernel`], whose agent is an id from [`Library::agents`](crate::Library::agents) |
//! | A copy engine's copies | `MEMCPY` | [`Memcpy`] |
//! | HIP's calls | `WORK_CALLS`, or `RUNTIME` for all | [`Call`], named by [`Library::function_name`](crate::Library::function_name) |
//! | Streams and sizes | `ARGUMENTS` | [`Arguments`] |
//! | ROCTX | `MARKER` | A [`Marker`] for each mark, and for each end of a range. Pair the ends by id. |
//! | Allocations and frees | `ALLOCATION` | [`Allocation`] |
//!
//! Records do not arrive in order of time: a kernel can come after the end of the range that launched
//! it. Join work to its call by correlation id, and the call to a range by thread and time.
//!
//! # Fills and small copies
//!
//! HIP makes fills, and many copies, with kernels of its own. [`Kernel::purpose`] tells those apart,
//! and their call's [`Arguments`] give the size. Only a copy engine gives [`Memcpy`] records, and
//! one call can give several.
//!
//! # Other profilers
//!
//! Tools that joined in time each get all the records, and do not disturb each other.

mod allocations;
mod arguments;
mod batch;
mod calls;
mod correlation;
mod host;
mod join;
mod kinds;
mod layout;
mod markers;
mod queue;
mod record;
mod running;
mod sdk_buffer;
mod session;
mod submissions;
mod symbols;
mod tool;
mod work;

pub use allocations::{Allocation, AllocationKind};
pub use arguments::{Arguments, Memory};
pub use batch::{Batch, Handler};
pub use correlation::ExternalId;
pub use gpu_trace_support::{Statistics, Times, hip::RangeCall};
pub use host::{Call, Marker};
pub use kinds::{CopyKind, Kind};
pub use markers::watch_ranges;
pub use record::{Raw, Record};
pub use session::{Builder, Session};
pub use work::{Kernel, Memcpy, Purpose};
