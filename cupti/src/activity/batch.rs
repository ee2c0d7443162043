//! Passes the records of one buffer to the handler.

use super::Record;
use super::buffers::Shared;
use crate::sys::*;
use std::ptr;
use std::sync::atomic::Ordering;

gpu_trace_support::batch_types! {
    /// Takes a session's records. Any `FnMut(Record<'_>)` is one.
    ///
    /// The handler's methods run one at a time, mostly on CUPTI's threads, and should not call CUDA.
    /// While one blocks, records wait under the memory cap.
    ///
    /// After a panic only `end` is called, and the remaining records count as dropped.
    ///
    /// ```ignore-windows,ignore-apple
    /// # let mock = gpu_tests::cupti::Mock::for_example();
    /// # let library = cupti::Library::system()?;
    /// # let run_kernel = || mock.launch(c"scale");
    /// use cupti::activity::{Batch, Handler, Kind, Session, Statistics};
    /// use std::sync::mpsc::{Sender, channel};
    ///
    /// struct Counter {
    ///     records: usize,
    ///     result: Sender<usize>,
    /// }
    ///
    /// impl Handler for Counter {
    ///     fn batch(&mut self, batch: &mut Batch<'_>) {
    ///         self.records += batch.count();
    ///     }
    ///
    ///     fn end(&mut self, _: Statistics, _: Option<&cupti::Error>) {
    ///         self.result.send(self.records).unwrap();
    ///     }
    /// }
    ///
    /// let (result, total) = channel();
    /// let counter = Counter { records: 0, result };
    /// let session = Session::builder(library).kinds([Kind::KERNEL]).start(counter)?;
    /// run_kernel();
    /// run_kernel();
    /// session.stop()?;
    /// assert_eq!(total.recv(), Ok(2));
    /// # Ok::<(), cupti::Error>(())
    /// ```
    pub trait Handler of Record, error = crate::Error;

    #[doc(alias = "cuptiActivityGetNextRecord")]
    pub struct Batch(Records);
}

/// The records of one buffer.
pub(super) struct Records<'a> {
    shared: &'a Shared,
    bytes: &'a [u8],
    /// Where the next record starts. CUPTI is asked one record ahead, which gives each its length.
    next: Option<usize>,
}

impl<'a> Records<'a> {
    /// # Safety
    /// The bytes are empty, or are a buffer from the session's CUPTI, during its callback.
    pub(super) unsafe fn new(shared: &'a Shared, bytes: &'a [u8]) -> Self {
        let mut records = Self { shared, bytes, next: None };
        if !bytes.is_empty() {
            records.next = records.record_after(None);
        }
        records
    }

    fn bytes_left(&self) -> usize {
        self.next.map_or(0, |at| self.bytes.len() - at)
    }

    #[inline]
    fn record_after(&self, previous: Option<usize>) -> Option<usize> {
        let start = self.bytes.as_ptr().cast_mut();
        let mut record = previous.map_or(ptr::null_mut(), |at| start.wrapping_add(at).cast());
        // SAFETY: the buffer is CUPTI's own work, which it only reads, and `record` is null or
        // its last answer.
        let result =
            unsafe { (self.shared.vendor.next_record)(start, self.bytes.len(), &mut record) };
        let at = record.addr().wrapping_sub(start.addr());
        let is_sane = at < self.bytes.len() && at.is_multiple_of(8) && Some(at) > previous;
        match result {
            CUPTI_SUCCESS if is_sane => return Some(at),
            CUPTI_ERROR_MAX_LIMIT_REACHED => {}
            _ => self.shared.counters.add_damaged_buffer(),
        }
        None
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline]
    fn next(&mut self) -> Option<Record<'a>> {
        loop {
            let start = self.next?;
            self.next = self.record_after(Some(start));
            let bytes = &self.bytes[start..self.next.unwrap_or(self.bytes.len())];
            // SAFETY: `new` was promised that CUPTI wrote these bytes.
            let record = unsafe { Record::decode(bytes) };
            if let Some(Record::Migration(_)) = record {
                self.shared.vendor.has_seen_migration.store(true, Ordering::Relaxed);
            }
            match record {
                Some(record) if self.shared.vendor.filter.hides(record) => {}
                Some(record) => return Some(record),
                None => self.shared.counters.add_dropped(1),
            }
        }
    }
}
