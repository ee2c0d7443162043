//! Keeps only the events of the time that `--delay` and `--duration` ask for.
//!
//! A tracer takes a while to start, and cannot time work that is running when it stops. So it runs
//! for longer than the window, and the events outside are left out here.

mod ranges_since;

pub(crate) use ranges_since::RangesSince;

use crate::forwarding::Adapter;
use gpuscope::trace::wire::Window;
use gpuscope::trace::{Event, Kind, Place, Queue, Sink, Span};
use rustix::time::{ClockId, clock_gettime};
use std::collections::HashSet;
use std::time::{Duration, SystemTime};

/// How long before the window the tracer starts.
pub(crate) const HEAD_START: Duration = Duration::from_secs(2);
/// How long after the window it stops.
pub(crate) const OVERRUN: Duration = Duration::from_millis(500);

const MOST_UNTIMED: usize = 64 << 10;

/// The time on the window's clock. rustix asks the kernel, and not the C library.
pub(crate) fn now() -> Duration {
    clock_gettime(ClockId::Realtime).try_into().unwrap_or_default()
}

/// Passes on the events that overlap the window.
pub(crate) struct Clip<S> {
    sink: S,
    /// In nanoseconds, on the clock of the events.
    start: u64,
    end: u64,
    /// Whether these were in the window is known only at the end. Each has its name beside it.
    untimed: Vec<(String, Event<'static>)>,
    /// Correlation ids rise with time. This is the highest of the work that ended before the window.
    last_work_before: u64,
    /// The lowest of the calls that began after the window.
    first_call_after: u64,
    /// Queues run in order, so whatever these have not finished had not begun in the window.
    queues_past_the_end: HashSet<Queue>,
}

impl<S: Sink> Clip<S> {
    pub(crate) fn new(sink: S, window: Window) -> Self {
        // Events are on the program's clock, which a library may have moved.
        let programs = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i128;
        let shift = programs - now().as_nanos() as i128;
        let shift = if shift.abs() < 500_000_000 { 0 } else { shift };
        let shifted = |time: Duration| (time.as_nanos() as i128 + shift).max(0) as u64;
        Self {
            sink,
            start: window.start.map_or(0, shifted),
            end: window.end.map_or(u64::MAX, shifted),
            untimed: Vec::new(),
            last_work_before: 0,
            first_call_after: u64::MAX,
            queues_past_the_end: HashSet::new(),
        }
    }

    fn overlaps(&mut self, event: &Event<'_>, span: Span) -> bool {
        let is_work = matches!(event.kind, Kind::Kernel | Kind::Copy | Kind::Fill);
        match event.place {
            Place::Queue(_) if is_work && span.end() < self.start => {
                self.last_work_before = self.last_work_before.max(event.correlation);
            }
            Place::Queue(queue) if is_work && span.end() >= self.end => {
                self.queues_past_the_end.insert(queue);
            }
            Place::Thread(_) if event.correlation != 0 && span.start() >= self.end => {
                self.first_call_after = self.first_call_after.min(event.correlation);
            }
            _ => {}
        }
        span.end() >= self.start && span.start() < self.end
    }

    fn may_overlap(&self, untimed: &Event<'_>) -> bool {
        let id = untimed.correlation;
        let is_past =
            matches!(untimed.place, Place::Queue(it) if self.queues_past_the_end.contains(&it));
        !is_past && (id == 0 || (self.last_work_before..self.first_call_after).contains(&id))
    }
}

impl<S: Sink> Adapter for Clip<S> {
    fn sink(&mut self) -> &mut (impl Sink + ?Sized) {
        &mut self.sink
    }

    fn event(&mut self, event: &Event<'_>) {
        match event.span {
            Some(span) if !self.overlaps(event, span) => {}
            None if event.kind != Kind::ThreadName && self.untimed.len() < MOST_UNTIMED => {
                let mut kept = Event::new(event.kind, "", event.place, None);
                kept.correlation = event.correlation;
                self.untimed.push((event.name.to_owned(), kept));
            }
            _ => self.sink.event(event),
        }
    }

    fn before_end(&mut self) {
        // A stop before the window has nothing in it to lose.
        let has_opened =
            SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|it| it.as_nanos() >= self.start.into());
        for (name, event) in std::mem::take(&mut self.untimed) {
            if has_opened && self.may_overlap(&event) {
                let mut named: Event<'_> = event;
                named.name = &name;
                self.sink.event(&named);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Ids(Vec<u64>);

    impl Sink for Ids {
        fn event(&mut self, event: &Event<'_>) {
            self.0.push(event.correlation);
        }
    }

    /// Each event is a stream, or 0 for a call, its id, and its times in a window from 100 to 200.
    fn kept(events: &[(u64, u64, u64, u64)]) -> Vec<u64> {
        let [start, end] = [100, 200].map(|time| Some(Duration::from_nanos(time)));
        let mut clip = Clip::new(Ids(Vec::new()), Window { start, end });
        for &(stream, id, start, end) in events {
            let (kind, place) = match stream {
                0 => (Kind::RuntimeCall, Place::Thread(1)),
                _ => (Kind::Kernel, Place::Queue(Queue::new(0, stream))),
            };
            let mut event = Event::new(kind, "k", place, Span::new(start, end));
            event.correlation = id;
            clip.event(&event);
        }
        clip.before_end();
        clip.sink.0
    }

    #[test]
    fn whatever_overlaps_the_window_is_kept() {
        let events = [(1, 1, 50, 99), (1, 2, 90, 110), (1, 3, 199, 300), (1, 4, 200, 210)];
        assert_eq!(kept(&events), [2, 3]);
    }

    #[test]
    fn untimed_work_is_kept_unless_it_is_known_to_be_outside() {
        let timed = [(1, 5, 50, 60), (0, 20, 210, 211), (2, 10, 220, 230)];
        let untimed = [(1, 4, 0, 0), (1, 11, 0, 0), (2, 12, 0, 0), (1, 20, 0, 0)];
        assert_eq!(kept(&[&untimed[..], &timed].concat()), [11]);
    }
}
