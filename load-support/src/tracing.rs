//! What every vendor's tracing session needs.
//!
//! A vendor's tracer calls plain C functions, from any thread, to borrow a buffer and to return it
//! full. They find the session in a [`Slot`], take buffers from its [`BufferPool`], pass records to
//! a [`Guarded`] handler, and keep [`Counters`]. [`run_within`] gives stopping a deadline.
//!
//! The crate's macros define the errors, records, builders and handlers that every wrapper has, so
//! that each owns its types and all have one shape.

mod counters;
mod deadline;
mod errors;
mod guarded;
mod pool;
mod records;
mod sessions;
mod slot;
mod thread;

pub use counters::{Counters, Statistics};
pub use deadline::{run_within, wait_until};
pub use guarded::{FirstPanic, Guarded, is_inside_handler};
pub use pool::{BufferPool, Returned};
pub use records::Times;
pub use slot::{Claim, Slot};
pub use thread::thread_id;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex whose contents stay valid through a panic.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
