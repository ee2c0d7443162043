//! The HIP tracer, over mocks of HIP and roctracer, and over the real ones.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod through_roctracer;
mod through_sdk;

use gpu_tests::amd::{RUNTIMES, write_topology};
use gpu_tests::fork::in_fork;
use gpu_tests::heap::{allocations, heap_bytes};
use gpu_tests::rocm::Rocm;
use gpu_tests::rocprofiler::on_rocm;
use gpu_tests::roctracer::{Mock, Roctx, on_mocks, on_real_runtime};
use gpu_trace_support::wait_until;
use gpuscope::Host;
use gpuscope::trace::{Calls, ErrorKind, Event, HipTracer, Kind, Options, Place, Queue, Session};
use gpuscope::trace::{Sink, Source, TracedDevice, Tracer};
use roctracer::activity::{self, ExternalId, Record};
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, SystemTime};

#[global_allocator]
static ALLOCATOR: gpu_tests::heap::Counting = gpu_tests::heap::Counting;

#[derive(Default)]
struct Trace {
    keys: Vec<String>,
    devices: Vec<TracedDevice>,
    names: Vec<String>,
    /// Without their names.
    events: Vec<Event<'static>>,
    warnings: String,
    incomplete: Option<String>,
}

impl Trace {
    fn named(&self, name: &str) -> Event<'static> {
        self.events[self.names.iter().position(|it| it == name).unwrap()]
    }

    fn untimed(&self) -> usize {
        self.events.iter().filter(|it| it.span.is_none()).count()
    }

    fn queue_of(&self, name: &str) -> Queue {
        let Place::Queue(queue) = self.named(name).place else { panic!("{name} is on a thread") };
        queue
    }
}

/// Sends the trace at its end.
struct Keeper(Trace, Sender<Trace>);

impl Sink for Keeper {
    fn begin(&mut self, source: &Source) {
        self.0.keys.extend(source.versions.found.keys().map(ToString::to_string));
    }

    fn device(&mut self, device: &TracedDevice) {
        assert_eq!(device.index as usize, self.0.devices.len());
        self.0.devices.push(device.clone());
    }

    fn event(&mut self, it: &Event<'_>) {
        if it.kind == Kind::ThreadName {
            return;
        }
        assert!(!self.0.keys.is_empty());
        let mut copy = Event::new(it.kind, "", it.place, it.span);
        (copy.correlation, copy.external_id) = (it.correlation, it.external_id);
        (copy.submits, copy.bytes) = (it.submits, it.bytes);
        self.0.events.push(copy);
        self.0.names.push(it.name.into());
    }

    fn warning(&mut self, text: &str) {
        self.0.warnings += text;
    }

    fn end(&mut self, incomplete: Option<&str>) {
        self.0.incomplete = incomplete.map(String::from);
        self.1.send(std::mem::take(&mut self.0)).unwrap();
    }
}

static COUNTED: AtomicU64 = AtomicU64::new(0);

struct Counter;

impl Sink for Counter {
    fn event(&mut self, event: &Event<'_>) {
        COUNTED.fetch_add((event.kind != Kind::ThreadName).into(), Relaxed);
    }
}

/// A tracer that cannot see the topology of the machine that runs the tests.
fn tracer() -> HipTracer {
    HipTracer::new().with_host(Host::rooted_at("/no/such/root"))
}

fn counting() -> Box<dyn Session> {
    tracer().start(&Options::default(), Box::new(Counter)).unwrap()
}

fn trace_with(tracer: HipTracer, calls: Calls, program: impl FnOnce(&mut dyn Session)) -> Trace {
    let (sender, trace) = channel();
    let sink = Box::new(Keeper(Trace::default(), sender));
    let mut session = tracer.start(&Options::default().with_calls(calls), sink).unwrap();
    program(&mut *session);
    let failure = session.stop().err();
    let trace = trace.recv().unwrap();
    assert_eq!(failure, None);
    trace
}

fn trace(program: impl FnOnce()) -> Trace {
    trace_with(tracer(), Calls::Work, |_| program())
}

fn unix_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64
}
