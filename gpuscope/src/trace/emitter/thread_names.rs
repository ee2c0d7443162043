//! Tells a sink what the threads are called, which no vendor's records say.

use crate::trace::{Event, Kind, Place, Sink, Source, TracedDevice};
use foldhash::{HashMap, HashMapExt, HashSet};
use std::fs::File;
use std::io::{Cursor, Read, Write};
use std::time::{Duration, Instant};

/// How long it can take to notice that a thread has a new name.
const REREAD_INTERVAL: Duration = Duration::from_secs(1);
const USUAL_THREADS: usize = 128;
const MOST_GIVEN_NAMES: usize = 8 << 10;

/// The kernel's 15 bytes and a newline, padded with zeros.
type Name = [u8; 16];

/// Passes every call on, and adds a [`Kind::ThreadName`] before a thread's first event and after
/// its name has changed. A thread that ends before its events arrive stays unnamed.
pub(super) struct WithThreadNames {
    sink: Box<dyn Sink>,
    names: HashMap<u64, Option<Name>>,
    /// The threads that the program has named for the trace. Those names stay.
    given: HashSet<u64>,
    /// A thread's events come in runs, so most need no lookup.
    last_thread: u64,
    last_reread: Instant,
}

impl WithThreadNames {
    pub(super) fn new(sink: Box<dyn Sink>) -> Self {
        let names = HashMap::with_capacity(USUAL_THREADS);
        Self { sink, names, given: HashSet::default(), last_thread: 0, last_reread: Instant::now() }
    }

    pub(super) fn give_name(&mut self, thread: u64, name: &str) {
        if name.is_empty() {
            return;
        }
        if self.given.len() >= MOST_GIVEN_NAMES {
            self.given.clear();
        }
        self.given.insert(thread);
        self.names.remove(&thread);
        self.sink.event(&Event::new(Kind::ThreadName, name, Place::Thread(thread), None));
    }

    /// Also forgets the threads that have ended, since their ids can be used again.
    fn reread(&mut self) {
        self.names.retain(|&thread, name| {
            *name = send_if_changed(&mut *self.sink, thread, *name);
            name.is_some()
        });
        (self.last_thread, self.last_reread) = (0, Instant::now());
    }
}

#[deny(clippy::missing_trait_methods)]
impl Sink for WithThreadNames {
    fn begin(&mut self, source: &Source) {
        self.sink.begin(source);
    }

    fn device(&mut self, device: &TracedDevice) {
        self.sink.device(device);
    }

    fn event(&mut self, event: &Event<'_>) {
        if let Place::Thread(thread @ 1..) = event.place
            && thread != self.last_thread
            && !self.given.contains(&thread)
        {
            self.last_thread = thread;
            let sink = &mut *self.sink;
            self.names.entry(thread).or_insert_with(|| send_if_changed(sink, thread, None));
        }
        self.sink.event(event);
    }

    fn dropped(&mut self, count: u64) {
        self.sink.dropped(count);
    }

    fn warning(&mut self, text: &str) {
        self.sink.warning(text);
    }

    fn flush(&mut self) {
        if self.last_reread.elapsed() >= REREAD_INTERVAL {
            self.reread();
        }
        self.sink.flush();
    }

    fn end(&mut self, incomplete: Option<&str>) {
        self.reread();
        self.sink.end(incomplete);
    }
}

/// Gives the thread's name, unless it has ended.
#[cold]
fn send_if_changed(sink: &mut dyn Sink, thread: u64, known: Option<Name>) -> Option<Name> {
    let name = read_name(thread)?;
    if known != Some(name) {
        let length = name.iter().rposition(|&byte| byte == b'\n').unwrap_or(name.len());
        let text = String::from_utf8_lossy(&name[..length]);
        sink.event(&Event::new(Kind::ThreadName, &text, Place::Thread(thread), None));
    }
    Some(name)
}

/// Allocates nothing, as the rest of a tracer's work on a batch does not.
fn read_name(thread: u64) -> Option<Name> {
    let mut path = Cursor::new([0; 48]);
    write!(path, "/proc/self/task/{thread}/comm").ok()?;
    let path = str::from_utf8(&path.get_ref()[..path.position() as usize]).ok()?;
    let mut name = Name::default();
    let length = File::open(path).ok()?.read(&mut name).ok()?;
    (length > 0).then_some(name)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::{fs, sync::mpsc, thread};

    struct Log(mpsc::Sender<String>);

    impl Sink for Log {
        fn event(&mut self, event: &Event<'_>) {
            self.0.send(format!("{:?} {}", event.kind, event.name)).unwrap();
        }
    }

    fn own_id() -> u64 {
        let link = fs::read_link("/proc/thread-self").unwrap();
        link.file_name().unwrap().to_str().unwrap().parse().unwrap()
    }

    #[test]
    fn a_thread_is_named_once_before_its_events_and_again_when_renamed() {
        let (log, logged) = mpsc::channel();
        let program = move || {
            let mut sink = WithThreadNames::new(Box::new(Log(log)));
            let rename = |name: &[u8]| fs::write("/proc/thread-self/comm", name).unwrap();
            rename(b"pt_autograd_0");
            // No thread has the second id, as if it had ended.
            for (name, thread) in [("a", own_id()), ("b", 1 << 30), ("c", own_id())] {
                sink.event(&Event::new(Kind::Range, name, Place::Thread(thread), None));
            }
            rename(b"fifteen bytes \xff");
            sink.last_reread -= REREAD_INTERVAL;
            sink.flush();
            sink.event(&Event::new(Kind::Range, "d", Place::Thread(own_id()), None));
            rename(b"last");
            sink.end(None);
        };
        thread::spawn(program).join().unwrap();
        let expected = [
            "ThreadName pt_autograd_0",
            "Range a",
            "Range b",
            "Range c",
            "ThreadName fifteen bytes \u{fffd}",
            "Range d",
            "ThreadName last",
        ];
        assert_eq!(Vec::from_iter(logged), expected);
    }
}
