//! Passes the records of one buffer to the handler.

use super::Record;

gpu_trace_support::batch_types! {
    /// Takes a session's records. Any `FnMut(Record<'_>)` is one.
    ///
    /// The handler's methods run one at a time, on the session's thread or the one that flushes. While
    /// one blocks, the program runs on and records wait under the memory cap.
    ///
    /// After a panic only `end` is called, and the remaining records count as dropped.
    pub trait Handler of Record, error = crate::Error;

    pub struct Batch(Records, split by Record::take);
}

impl<'a> Batch<'a> {
    /// Shows the remaining records without taking them.
    pub fn preview(&self) -> impl Iterator<Item = Record<'a>> + use<'a> {
        Records(self.records.0)
    }
}
