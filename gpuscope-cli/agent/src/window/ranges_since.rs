//! Fits the program's ranges into a window of a capture. The agent keeps ranges even with no session.

use crate::forwarding::Adapter;
use gpuscope::trace::{Event, Kind, Place, Sink, Span};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

/// When recording began, on the clock of the events.
#[derive(Clone, Default)]
pub(crate) struct Start(Arc<AtomicU64>);

impl Start {
    pub(crate) fn set_to_now(&self) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.0.store(now.as_nanos() as u64, Relaxed);
    }
}

/// Cuts off what ranges had before the start. So the range that opened the window does not include
/// the tracer's start, and one that has been open for days does not stretch the timeline.
pub(crate) struct RangesSince<S> {
    sink: S,
    start: Start,
}

impl<S: Sink> RangesSince<S> {
    /// The start is now, until it is set again.
    pub(crate) fn new(sink: S) -> (Self, Start) {
        let start = Start::default();
        start.set_to_now();
        (Self { sink, start: start.clone() }, start)
    }
}

impl<S: Sink> Adapter for RangesSince<S> {
    fn sink(&mut self) -> &mut (impl Sink + ?Sized) {
        &mut self.sink
    }

    fn event(&mut self, event: &Event<'_>) {
        match (event.kind, event.place, event.span) {
            (Kind::Range, Place::Thread(_), Some(span)) => {
                let mut inside = *event;
                inside.span = Span::new(span.start().max(self.start.0.load(Relaxed)), span.end());
                if inside.span.is_some() {
                    self.sink.event(&inside);
                }
            }
            _ => self.sink.event(event),
        }
    }
}
