//! Turns roctracer's records into events.

use super::copies::Asked;
use super::streams::{Named, Streams};
use crate::backend::hip::tracer::names;
use crate::backend::hip::tracer::output::{MemoryCall, Output};
use crate::trace::emitter::functions::Role;
use crate::trace::emitter::{REMEMBERED_CALLS, recent::Recent};
use crate::trace::{Calls, Event, Kind, Place, Queue};
use gpu_load_support::first_loaded;
use roctracer::activity::{Arguments, Batch, Call, Handler, Record, Statistics, Times, Work};

/// What a call asked for.
#[derive(Clone, Copy)]
struct Request {
    stream: Named,
    copy: Asked,
    /// Whether some work must come, which need not be a kernel. The balance takes such a call as a
    /// launch, and any of its work as the kernel.
    owes_work: bool,
}

pub(super) struct Translator {
    output: Output,
    /// By correlation id.
    requests: Recent<Request>,
    streams: Streams,
}

impl Translator {
    pub(super) fn new(output: Output) -> Self {
        Self { output, requests: Recent::new(REMEMBERED_CALLS), streams: Streams::default() }
    }

    #[inline]
    fn translate(&mut self, record: Record<'_>) {
        match record {
            Record::Kernel(it) => {
                self.on_device(Kind::Kernel, &it.name_lossy(), it.work(), it.times(), None);
            }
            Record::Memcpy(it) => {
                let asked = self.requests.get(it.work().correlation_id).map(|it| it.copy);
                let (name, bytes) = asked.unwrap_or_default().describe(it.copy_kind(), it.bytes());
                self.on_device(Kind::Copy, name, it.work(), it.times(), bytes);
            }
            Record::Memset(it) => {
                self.on_device(Kind::Fill, "Memset (Device)", it.work(), it.times(), it.bytes());
            }
            Record::Barrier(it) => {
                self.on_device(Kind::Sync, "Barrier", it.work(), it.times(), None)
            }
            Record::Arguments(it) => self.note_arguments(it),
            Record::Call(call) => self.call(call),
            Record::Marker(it) => {
                let ends = [it.is_start(), it.is_end()];
                self.output.marker(ends, it.id(), it.timestamp(), it.thread_id(), it.name());
            }
            Record::Allocation(it) => self.output.allocation(MemoryCall {
                kind: it.allocation_kind(),
                address: it.address(),
                bytes: it.bytes(),
                agent: it.agent(),
                time: it.timestamp(),
                thread: it.thread_id().unwrap_or(0),
                correlation: it.correlation_id(),
            }),
            _ => {}
        }
    }

    #[inline]
    fn on_device(&mut self, kind: Kind, name: &str, work: Work, times: Times, bytes: Option<u64>) {
        let device = self.output.device(work.agent);
        // A call also puts barriers in the streams that its own has to wait for.
        let request = self.requests.get(work.correlation_id).filter(|_| kind != Kind::Sync);
        let named = request.map(|it| it.stream);
        let queue = Queue::new(device, self.streams.number(device, work.stream, named));
        let answer = if request.is_some_and(|it| it.owes_work) { Kind::Kernel } else { kind };
        self.output.emitter.balance.note_work(answer, work.correlation_id);
        let event =
            self.output.emitter.event(kind, name, Place::Queue(queue), times, work.correlation_id);
        self.output.emitter.sink.event(&Event { bytes, ..event });
    }

    #[inline]
    fn note_arguments(&mut self, call: Arguments<'_>) {
        let (name, thread) =
            (self.output.functions.get(call.function().id).0, call.thread_id().unwrap_or(0));
        let (is_graph, copy) = (name == names::LAUNCH_GRAPH, Asked::of(call));
        let stream = self.streams.name(call.stream(), thread, is_graph);
        let is_fill = call.bytes().is_some() && name.starts_with(names::FILL);
        let owes_work = is_graph || is_fill || copy.needs_device();
        self.requests.insert(call.correlation_id(), Request { stream, copy, owes_work });
        if name == names::DESTROY_STREAM {
            self.streams.release_handle(call.stream());
        }
    }

    #[inline]
    fn call(&mut self, call: Call<'_>) {
        let (function, thread, times) = (call.function(), call.thread_id(), call.times());
        let (name, role) = self.output.functions.get(function.id);
        let request = self.requests.get(call.correlation_id());
        let owed = if request.is_some_and(|it| it.owes_work) { Role::Launches } else { role };
        self.output.emitter.balance.note_call(owed, call.correlation_id());
        if role == Role::Other && names::DESTROY_QUEUES.contains(&name) {
            self.streams.note_destroyed(request.map(|it| it.stream));
        }
        self.output.call(function.id, thread, times, call.correlation_id());
    }
}

impl Handler for Translator {
    fn batch(&mut self, batch: &mut Batch<'_>) {
        let shows_hip = batch.preview().any(|record| !matches!(record, Record::Marker(_)));
        if !self.output.start_batch(batch.is_empty(), shows_hip) {
            return;
        }
        // Work that its own call waits for, such as a plain copy, comes before that call's id.
        for record in batch.preview() {
            if let Record::ExternalCorrelation(it) = record {
                self.output.emitter.external_ids.insert(it.correlation_id(), it.external_id());
            }
        }
        batch.by_ref().for_each(|record| self.translate(record));
        self.output.finish_batch(batch.take_dropped());
    }

    fn end(&mut self, statistics: Statistics, failure: Option<&roctracer::Error>) {
        const SDK_ROCTX: &str = "librocprofiler-sdk-roctx.so";
        if self.output.shown_calls != Calls::None && first_loaded(SDK_ROCTX).is_some() {
            let why = format!("roctracer cannot hear {SDK_ROCTX}, which the program has loaded");
            self.output.progress.note_loss(super::no_ranges(why));
        }
        self.output.end(statistics, failure.map(ToString::to_string));
    }
}
