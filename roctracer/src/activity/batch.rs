//! Walks through one buffer for the handler.

use super::Record;
use super::queue::Shared;
use crate::Error;
use gpu_load_support::tracing::Counters;
use std::{fmt, iter};

gpu_load_support::session_handler! {
    /// Its methods run one at a time, on the session's thread or the one that flushes. While one
    /// blocks, the program runs on and records wait under the memory cap.
}

/// The records of one buffer, not in order of time. Those that are not taken count as dropped.
#[doc(alias = "roctracer_next_record")]
pub struct Batch<'a> {
    counters: &'a Counters,
    bytes: &'a [u8],
    taken: u64,
}

impl<'a> Batch<'a> {
    pub(super) fn new(counters: &'a Counters, bytes: &'a [u8]) -> Self {
        Self { counters, bytes, taken: 0 }
    }

    /// Whether it has no more records.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Shows the remaining records without taking them.
    pub fn preview(&self) -> impl Iterator<Item = Record<'a>> + use<'a> {
        let mut bytes = self.bytes;
        iter::from_fn(move || Record::take(&mut bytes))
    }

    /// The number of records that the session has lost since this was last called.
    pub fn take_dropped(&mut self) -> u64 {
        self.counters.take_newly_dropped()
    }

    /// Adds this buffer to the session's totals.
    pub(super) fn finish(self) {
        self.counters.add_delivered(self.taken);
        self.counters.add_dropped(self.preview().count() as u64);
    }
}

impl<'a> Iterator for Batch<'a> {
    type Item = Record<'a>;

    #[inline]
    fn next(&mut self) -> Option<Record<'a>> {
        Record::take(&mut self.bytes).inspect(|_| self.taken += 1)
    }
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("bytes", &self.bytes.len()).finish_non_exhaustive()
    }
}
