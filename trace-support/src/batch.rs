/// Defines a wrapper's `Handler` and `Batch`.
///
/// In parentheses is the wrapper's iterator over the records of one buffer. It has a lifetime, and
/// a method `bytes_left` that gives how much of the buffer is still to be read.
///
/// `Batch(Records, split by Record::take)` defines that iterator too, as `Records(bytes)`. The
/// function takes the first record off a `&mut &[u8]`.
#[macro_export]
macro_rules! batch_types {
    (
        $(#[$handler:meta])* pub trait Handler of $record:ident, error = $error:ty;
        $(#[$batch:meta])* pub struct Batch($records:ident $(, split by $take:path)?);
    ) => {
        $(
            /// The records of one buffer.
            pub(super) struct $records<'a>(pub(super) &'a [u8]);

            impl<'a> Iterator for $records<'a> {
                type Item = $record<'a>;

                #[inline]
                fn next(&mut self) -> Option<$record<'a>> {
                    $take(&mut self.0)
                }
            }

            impl $records<'_> {
                fn bytes_left(&self) -> usize {
                    self.0.len()
                }
            }
        )?

        $(#[$handler])*
        pub trait Handler: Send + 'static {
            /// Takes the records of one buffer. Each flush ends with an empty batch.
            fn batch(&mut self, batch: &mut Batch<'_>);

            /// Learns the totals, and the reason if the session did not stop cleanly. It comes
            /// last, and only for a session that started.
            fn end(&mut self, _statistics: $crate::Statistics, _failure: Option<&$error>) {}
        }

        impl<F: FnMut($record<'_>) + Send + 'static> Handler for F {
            fn batch(&mut self, batch: &mut Batch<'_>) {
                batch.for_each(self);
            }
        }

        /// An iterator over the records of one buffer, which are not sorted by time. Records that
        /// the handler leaves in it count as dropped.
        $(#[$batch])*
        pub struct Batch<'a> {
            counters: &'a $crate::Counters,
            records: $records<'a>,
            taken: u64,
        }

        impl<'a> Batch<'a> {
            /// Gives the records to the handler, and adds them to the session's totals.
            pub(super) fn deliver<V>(shared: &'a $crate::Shared<V>, records: $records<'a>)
            where
                V: $crate::Vendor<Handler = dyn Handler>,
            {
                let mut batch = Self { counters: &shared.counters, records, taken: 0 };
                shared.handler.call(|handler| handler.batch(&mut batch));
                shared.counters.add_delivered(batch.taken);
                shared.counters.add_dropped(batch.count() as u64);
            }

            /// Whether the batch has no more records.
            pub fn is_empty(&self) -> bool {
                self.records.bytes_left() == 0
            }

            /// The number of records that the session has lost since this was last called.
            pub fn take_dropped(&mut self) -> u64 {
                self.counters.take_newly_dropped()
            }
        }

        impl<'a> Iterator for Batch<'a> {
            type Item = $record<'a>;

            #[inline]
            fn next(&mut self) -> Option<$record<'a>> {
                self.records.next().inspect(|_| self.taken += 1)
            }
        }

        impl ::core::fmt::Debug for Batch<'_> {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct("Batch").field("bytes", &self.records.bytes_left()).finish_non_exhaustive()
            }
        }
    };
}
