//! The parts of a session that are alike for every vendor.

/// Defines `Handler`, with more to say about it, and the two steps of stopping that concern it.
///
/// `Batch`, `Record`, `Error` and `Shared` must be in scope. `Shared` has a `handler` and
/// `counters`.
#[macro_export]
macro_rules! session_handler {
    ($(#[$doc:meta])*) => {
        /// Takes a session's records. Any `FnMut(Record<'_>)` is one.
        ///
        $(#[$doc])*
        ///
        /// After a panic only `end` is called, and the remaining records count as dropped.
        pub trait Handler: Send + 'static {
            /// Takes the records of one buffer. Each flush ends with an empty batch.
            fn batch(&mut self, batch: &mut Batch<'_>);

            /// Learns the totals, and the reason if the session did not stop cleanly. It comes
            /// last, and only for a session that started.
            fn end(&mut self, _statistics: $crate::tracing::Statistics, _failure: Option<&Error>) {}
        }

        impl<F: FnMut(Record<'_>) + Send + 'static> Handler for F {
            fn batch(&mut self, batch: &mut Batch<'_>) {
                batch.for_each(self);
            }
        }

        impl Shared {
            /// Tells the handler how stopping went, and drops it. Its panic is a failure too.
            pub(super) fn end_handler(&self, stopped: Result<(), Error>) -> Result<(), Error> {
                let outcome = || match (stopped.clone(), self.handler.panic_message()) {
                    (Ok(()), Some(text)) => Err(Error::HandlerPanicked { message: text.into() }),
                    (stopped, _) => stopped,
                };
                self.handler.close(|mut handler| {
                    handler.end(self.counters.statistics(), outcome().err().as_ref());
                });
                outcome()
            }

            /// Runs `stop` on a thread of its own, and waits for it unless that is a deadlock.
            pub(super) fn stop_within(
                &self,
                after: ::core::time::Duration,
                stop: impl FnOnce() -> Result<(), Error> + Send + 'static,
            ) -> Result<(), Error> {
                if $crate::tracing::is_inside_handler() {
                    let _ = ::std::thread::Builder::new().spawn(stop);
                    return Err(Error::InsideHandler);
                }
                $crate::tracing::run_within(after, stop).unwrap_or_else(|| {
                    let late = Error::TimedOut { after };
                    self.handler.close_if_idle(|mut handler| {
                        handler.end(self.counters.statistics(), Some(&late));
                    });
                    Err(late)
                })
            }
        }
    };
}

/// Defines `Builder`, with any further fields, and the parts of `Session` that every vendor has.
///
/// Each setter takes the vendor's own remarks. `Library`, `Kind`, `Function` and `Session` must be
/// in scope, and the session's `shared` has a `library` and `counters`.
#[macro_export]
macro_rules! session_builder {
    (
        pub struct Builder { $($field:ident: $type:ty = $default:expr),* }
        $(#[$kinds:meta])* kinds;
        $(#[$functions:meta])* functions;
        $(#[$buffer:meta])* buffer_bytes = $buffer_bytes:expr;
        $(#[$cap:meta])* memory_cap_bytes;
        $(#[$timeout:meta])* stop_timeout;
        $(#[$statistics:meta])* statistics;
    ) => {
        /// The settings of a [`Session`]. Nothing is recorded unless it is asked for.
        #[derive(Clone, Debug)]
        #[must_use]
        pub struct Builder {
            library: Library,
            kinds: Vec<Kind>,
            functions: Vec<Function>,
            buffer_bytes: usize,
            memory_cap_bytes: usize,
            stop_timeout: ::core::time::Duration,
            $($field: $type,)*
        }

        impl Builder {
            /// Records these kinds too.
            $(#[$kinds])*
            pub fn kinds(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
                self.kinds.extend(kinds);
                self
            }

            /// Records the calls to these functions too, which costs less than their whole kind.
            $(#[$functions])*
            pub fn functions(mut self, functions: impl IntoIterator<Item = Function>) -> Self {
                self.functions.extend(functions);
                self
            }

            /// Sets the size of each buffer, from 4 KiB to 1 GiB and at most the memory cap.
            $(#[$buffer])*
            pub fn buffer_bytes(mut self, bytes: usize) -> Self {
                self.buffer_bytes = bytes;
                self
            }

            /// Sets the most memory that records may wait in. The default is 64 MiB. Past it,
            /// records are dropped and counted.
            ///
            $(#[$cap])*
            pub fn memory_cap_bytes(mut self, bytes: usize) -> Self {
                self.memory_cap_bytes = bytes;
                self
            }

            /// Sets how long stopping waits for the tracer and the handler. The default is 30
            /// seconds.
            $(#[$timeout])*
            pub fn stop_timeout(mut self, timeout: ::core::time::Duration) -> Self {
                self.stop_timeout = timeout;
                self
            }
        }

        impl Session {
            /// Starts describing a session.
            pub fn builder(library: Library) -> Builder {
                Builder {
                    library,
                    kinds: Vec::new(),
                    functions: Vec::new(),
                    buffer_bytes: $buffer_bytes,
                    memory_cap_bytes: 64 << 20,
                    stop_timeout: ::core::time::Duration::from_secs(30),
                    $($field: $default,)*
                }
            }

            /// The totals so far.
            $(#[$statistics])*
            pub fn statistics(&self) -> $crate::tracing::Statistics {
                self.shared.counters.statistics()
            }
        }

        impl ::core::fmt::Debug for Session {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct("Session")
                    .field("library", &self.shared.library)
                    .field("statistics", &self.statistics())
                    .finish_non_exhaustive()
            }
        }
    };
}
