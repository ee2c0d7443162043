//! Passes the records of one buffer to the handler.

use super::Record;

gpu_trace_support::batch_types! {
    /// Takes a session's records. Any `FnMut(Record<'_>)` is one.
    ///
    /// The handler's methods run one at a time, on the session's thread or the one that flushes. While
    /// one blocks, the program runs on and records wait under the memory cap.
    ///
    /// After a panic only `end` is called, and the remaining records count as dropped.
    ///
    /// ```ignore-windows,ignore-apple
    /// # let mock = gpu_tests::roctracer::Mock::for_example();
    /// # let library = roctracer::Library::system()?;
    /// # let run_kernel = || mock.launch(c"scale", 1);
    /// use roctracer::activity::{Batch, Handler, Kind, Session, Statistics};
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
    ///     fn end(&mut self, _: Statistics, _: Option<&roctracer::Error>) {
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
    /// # Ok::<(), roctracer::Error>(())
    /// ```
    pub trait Handler of Record, error = crate::Error;

    #[doc(alias = "roctracer_next_record")]
    pub struct Batch(Records, split by Record::take);
}

impl<'a> Batch<'a> {
    /// Shows the remaining records without taking them.
    pub fn preview(&self) -> impl Iterator<Item = Record<'a>> + use<'a> {
        Records(self.records.0)
    }
}
