//! The CUDA tracer, over mocks of CUPTI and the driver.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod events;
mod failures;
mod limits;
mod memory;
mod ranges;
mod sessions;

use cupti::activity::{ExternalId, ExternalKind};
use cupti::sys;
use gpu_tests::heap::{allocations, live_bytes};
use gpu_tests::{child::alone, cupti::Mock, fork::in_fork, nvidia, thread_id};
use gpuscope::trace::{self, Queue, Sink, Source, TracedDevice, Tracer};
use gpuscope::trace::{Calls, CudaTracer, ErrorKind, Event, Kind, Options, Peer, Place, Session};
use std::ffi::CString;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

#[global_allocator]
static ALLOCATOR: gpu_tests::heap::Counting = gpu_tests::heap::Counting;

#[derive(Default)]
struct Seen {
    source: Option<Source>,
    devices: Vec<TracedDevice>,
    /// Each is kept apart from its name.
    events: Vec<(String, Event<'static>)>,
    only_counts: bool,
    count: u64,
    dropped: u64,
    warnings: Vec<String>,
    end: Option<Option<String>>,
}

impl Seen {
    fn names(&self) -> Vec<&str> {
        self.events.iter().map(|(name, _)| name.as_str()).collect()
    }

    fn untimed(&self) -> Vec<(&str, Kind, u64)> {
        let untimed = self.events.iter().filter(|it| it.1.span.is_none());
        untimed.map(|(name, event)| (name.as_str(), event.kind, event.correlation)).collect()
    }

    fn named(&self, name: &str) -> Event<'static> {
        self.events.iter().find(|it| it.0 == name).unwrap().1
    }
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Seen>>);

impl Log {
    fn counting() -> Self {
        Self(Arc::new(Mutex::new(Seen { only_counts: true, ..Seen::default() })))
    }

    fn take(&self) -> Seen {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Sink for Log {
    fn begin(&mut self, source: &Source) {
        assert!(self.0.lock().unwrap().source.replace(source.clone()).is_none());
    }

    fn device(&mut self, device: &TracedDevice) {
        self.0.lock().unwrap().devices.push(device.clone());
    }

    fn event(&mut self, event: &Event<'_>) {
        if event.kind == Kind::ThreadName {
            return;
        }
        let mut seen = self.0.lock().unwrap();
        assert!(seen.source.is_some() && seen.end.is_none());
        if let Place::Queue(queue) = event.place {
            assert!(seen.devices.iter().any(|device| device.index == queue.device));
        }
        seen.count += 1;
        if !seen.only_counts {
            let mut kept = Event::new(event.kind, "", event.place, event.span);
            (kept.correlation, kept.submits) = (event.correlation, event.submits);
            (kept.external_id, kept.bytes) = (event.external_id, event.bytes);
            (kept.launch, kept.graph, kept.peer) = (event.launch, event.graph, event.peer);
            (kept.value, kept.address, kept.range_id) =
                (event.value, event.address, event.range_id);
            seen.events.push((event.name.into(), kept));
        }
    }

    fn dropped(&mut self, count: u64) {
        self.0.lock().unwrap().dropped += count;
    }

    fn warning(&mut self, text: &str) {
        self.0.lock().unwrap().warnings.push(text.into());
    }

    fn end(&mut self, incomplete: Option<&str>) {
        assert!(self.0.lock().unwrap().end.replace(incomplete.map(String::from)).is_none());
    }
}

fn tracer(mock: &Mock) -> CudaTracer {
    CudaTracer::new().with_cupti(mock.cupti).with_driver(mock.driver)
}

fn start(mock: &Mock, log: &Log) -> Box<dyn Session> {
    tracer(mock).start(&Options::default(), Box::new(log.clone())).unwrap()
}

fn trace_with(mock: &Mock, options: &Options, program: impl FnOnce(&Mock)) -> Seen {
    let log = Log::default();
    let session = tracer(mock).start(options, Box::new(log.clone())).unwrap();
    program(mock);
    session.stop().unwrap();
    let seen = log.take();
    assert_eq!(seen.end, Some(None));
    seen
}

fn trace(definitions: &[&str], program: impl FnOnce(&Mock)) -> Seen {
    trace_with(&Mock::new(definitions), &Options::default(), program)
}
