//! Turns rocprofiler-sdk's records into events.

use super::shared_queues::{MISCREDITED, Mismatches};
use super::streams::{Identity, Streams};
use crate::backend::hip::tracer::names;
use crate::backend::hip::tracer::output::{MemoryCall, Output};
use crate::trace::emitter::functions::Role;
use crate::trace::emitter::{REMEMBERED_CALLS, recent::Recent};
use crate::trace::{Event, Kind, Launch, Peer, Place, Queue};
use foldhash::HashMap;
use rocprofiler::activity::{Arguments, Batch, Call, Handler, Kernel, Memcpy, Record};
use rocprofiler::activity::{Memory, Purpose, Statistics, Times};
use rocprofiler::{Agent, AgentKind};
use roctracer::AgentId as Node;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether any session has had a call from HIP. A later one may see only the work of earlier calls.
static HAS_HEARD_HIP: AtomicBool = AtomicBool::new(false);

/// What a call asked for.
#[derive(Clone, Copy, Default)]
struct Request {
    stream: Option<Identity>,
    /// The part of a copy or a fill that no event has yet.
    bytes_left: Option<u64>,
    /// A copy's source and destination.
    sides: Option<(Memory, Memory)>,
    /// How many kernels and copies the call queued. It is known once the call has returned.
    submitted: Option<u32>,
    reported: u32,
}

impl Request {
    fn is_answered(self) -> bool {
        self.submitted.is_some_and(|submitted| self.reported >= submitted.max(1))
    }
}

/// What every piece of work has.
struct Work {
    device: u32,
    queue: Option<u64>,
    times: Times,
    correlation: u64,
}

pub(super) struct Translator {
    output: Output,
    gpus: HashMap<rocprofiler::AgentId, Node>,
    /// By correlation id.
    requests: Recent<Request>,
    streams: Streams,
    mismatches: Mismatches,
    has_work: bool,
    /// Whether HIP may have kept its calls from the SDK, which still sees their work.
    may_miss_calls: bool,
}

impl Translator {
    pub(super) fn new(output: Output, agents: &[Agent], may_miss_calls: bool) -> Self {
        let gpus = agents.iter().filter(|it| it.kind == AgentKind::GPU);
        let gpus = gpus.map(|it| (it.id, Node::from_raw(it.node))).collect();
        let (requests, streams) = (Recent::new(REMEMBERED_CALLS), Streams::default());
        let mismatches = Mismatches::default();
        Self { output, gpus, requests, streams, mismatches, has_work: false, may_miss_calls }
    }

    #[inline]
    fn translate(&mut self, record: Record<'_>) {
        match record {
            Record::Kernel(it) => self.kernel(it),
            Record::Memcpy(it) => self.copy(it),
            Record::Arguments(it) => self.note_arguments(it),
            Record::Call(it) => self.call(it),
            Record::Marker(it) => {
                let ends = [it.is_start(), it.is_end()];
                self.output.marker(ends, it.id(), it.timestamp(), it.thread_id(), it.name());
            }
            Record::Allocation(it) => self.output.allocation(MemoryCall {
                kind: it.allocation_kind(),
                address: it.address(),
                bytes: it.bytes(),
                agent: it.node().map(Node::from_raw),
                time: it.timestamp(),
                thread: it.thread_id(),
                correlation: it.correlation_id(),
            }),
            _ => {}
        }
    }

    /// Work on no known GPU, such as a copy engine's from host to host, has a device of its own.
    #[inline]
    fn device(&mut self, gpu: Option<Node>) -> u32 {
        self.output.device(gpu.unwrap_or(Node::from_raw(u32::MAX)))
    }

    #[inline]
    fn kernel(&mut self, it: Kernel<'_>) {
        let (correlation, device) =
            (it.correlation_id(), self.device(self.gpus.get(&it.agent()).copied()));
        let work = Work { device, queue: Some(it.queue()), times: it.times(), correlation };
        let request = self.requests.get(correlation).unwrap_or_default();
        let (kind, name) = match it.purpose() {
            Purpose::Copy => (Kind::Copy, names::of_copy(request.sides)),
            Purpose::Fill => (Kind::Fill, "Memset (Device)"),
            _ => {
                let name = it.name_lossy();
                let launch = Launch {
                    registers: it.registers_per_thread(),
                    shared_bytes: Some(it.shared_bytes().into()),
                    ..Launch::new(it.grid(), it.block())
                };
                let event = self.event(Kind::Kernel, &name, &work, request);
                return self.output.emitter.sink.event(&Event { launch: Some(launch), ..event });
            }
        };
        // Such a kernel has no size, so a call's first takes it all. HIP also fills for its own ends.
        let is_asked_for = request.sides.is_some() == (kind == Kind::Copy);
        let bytes = request.bytes_left.filter(|_| is_asked_for);
        self.count_bytes(correlation, bytes);
        let event = self.event(kind, name, &work, request);
        self.output.emitter.sink.event(&Event { bytes, ..event });
    }

    #[inline]
    fn copy(&mut self, it: Memcpy<'_>) {
        let [from, to] =
            [it.source(), it.destination()].map(|agent| self.gpus.get(&agent).copied());
        let (correlation, device) = (it.correlation_id(), self.device(from.or(to)));
        let request = self.requests.get(correlation).unwrap_or_default();
        let side = |gpu: Option<Node>| if gpu.is_some() { Memory::Device } else { Memory::Host };
        // HIP can name a GPU for pinned memory, so the call's word comes first.
        let sides = request.sides.unwrap_or((side(from), side(to)));
        let is_peer = from != to && sides == (Memory::Device, Memory::Device);
        let peer =
            from.and(to).filter(|_| is_peer).map(|_| Peer { from: device, to: self.device(to) });
        self.count_bytes(correlation, it.bytes());
        let work = Work { device, queue: None, times: it.times(), correlation };
        let event = self.event(Kind::Copy, names::of_copy(Some(sides)), &work, request);
        self.output.emitter.sink.event(&Event { bytes: it.bytes(), peer, ..event });
    }

    #[inline]
    fn count_bytes(&mut self, correlation: u64, bytes: Option<u64>) {
        if let Some((request, bytes)) = self.requests.get_mut(correlation).zip(bytes) {
            let left = request.bytes_left.and_then(|left| left.checked_sub(bytes));
            request.bytes_left = left.filter(|&it| it > 0);
        }
    }

    #[inline]
    fn event<'a>(&mut self, kind: Kind, name: &'a str, work: &Work, request: Request) -> Event<'a> {
        let stream = self.streams.number(work.device, work.queue, request.stream);
        self.has_work = true;
        self.update_request(work.correlation, |it| it.reported = it.reported.saturating_add(1));
        let place = Place::Queue(Queue::new(work.device, stream));
        self.output.emitter.event(kind, name, place, work.times, work.correlation)
    }

    /// The balance takes a call that owes work as a launch, and the last of that work as its kernel.
    #[inline]
    fn update_request(&mut self, correlation: u64, change: impl FnOnce(&mut Request)) {
        let request = self.requests.get_mut(correlation).map(|it| {
            change(it);
            *it
        });
        // A call that is forgotten cannot be checked.
        if request.is_none_or(Request::is_answered) {
            self.output.emitter.balance.note_work(Kind::Kernel, correlation);
        }
    }

    #[inline]
    fn note_arguments(&mut self, call: Arguments<'_>) {
        let (name, id) = (self.output.functions.get(call.function().id).0, call.correlation_id());
        self.note_external_id(id, call.external_id());
        if name == names::DESTROY_STREAM {
            return call.stream().into_iter().for_each(|handle| self.streams.destroy(handle));
        }
        let request = Request {
            stream: call.stream().map(|handle| self.streams.name(handle, call.thread_id())),
            bytes_left: call.bytes(),
            sides: call.source().zip(call.destination()),
            ..Request::default()
        };
        HAS_HEARD_HIP.store(true, Relaxed);
        self.requests.insert(id, request);
    }

    #[inline]
    fn note_external_id(&mut self, correlation: u64, id: Option<u64>) {
        if let Some(id) = id {
            self.output.emitter.external_ids.insert(correlation, id);
        }
    }

    #[inline]
    fn call(&mut self, call: Call<'_>) {
        let (function, id) = (call.function().id, call.correlation_id());
        self.note_external_id(id, call.external_id());
        let role = self.output.functions.get(function).1;
        let (request, submitted) = (self.requests.get(id), call.submissions());
        // A capture ends even if its last call fails.
        if call.result().is_none_or(|it| it == 0) || role == Role::EndsCapture {
            self.mismatches.note(role, call.times(), submitted);
            // The host makes some copies and fills itself, as it does those of managed memory.
            let owes_work = request.is_some() && submitted > 0;
            let is_capture = matches!(role, Role::BeginsCapture | Role::EndsCapture);
            let role = if owes_work && !is_capture { Role::Launches } else { role };
            self.output.emitter.balance.note_call(role, id);
        }
        if request.is_some() || submitted > 0 {
            self.update_request(id, |it| it.submitted = Some(submitted));
        }
        self.output.call(function, call.thread_id(), call.times(), id);
    }
}

impl Handler for Translator {
    fn batch(&mut self, batch: &mut Batch<'_>) {
        // A call's arguments come before HIP has started for it.
        let shows_hip =
            batch.preview().any(|it| !matches!(it, Record::Marker(_) | Record::Arguments(_)));
        if self.output.start_batch(batch.is_empty(), shows_hip) {
            batch.by_ref().for_each(|record| self.translate(record));
            self.output.finish_batch(batch.take_dropped());
        }
    }

    fn end(&mut self, statistics: Statistics, failure: Option<&rocprofiler::Error>) {
        if self.may_miss_calls && self.has_work && !HAS_HEARD_HIP.load(Relaxed) {
            self.output.progress.note_loss(
                "HIP's calls were not recorded: one of them came before the tracer had joined",
            );
        }
        if self.mismatches.have_overlapped && self.streams.share_a_queue {
            self.output.progress.note_loss(MISCREDITED);
        }
        self.output.end(statistics, failure.map(ToString::to_string));
    }
}
