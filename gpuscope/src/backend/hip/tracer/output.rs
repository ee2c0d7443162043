//! Makes the events that are the same whichever of AMD's tracers gave the records.

use super::libraries::{HipLibraries, start_survey};
use crate::trace::emitter::Emitter;
use crate::trace::emitter::functions::{Functions, Role};
use crate::trace::emitter::memory::{Block, Change};
use crate::trace::survey::Survey;
use crate::trace::{Annotation, Calls, Kind, Options, Place, Sink, TracedDevice};
use gpu_load_support::first_loaded;
use gpu_trace_support::hip::AllocationKind;
use gpu_trace_support::{Statistics, Times, lock};
use roctracer::AgentId;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

const OLDER_ROCTX: &str = "libroctx64.so";

/// What a session shares with its handler.
#[derive(Default)]
pub(crate) struct Progress {
    /// Whether some call's work had not come after the last batch.
    pub(crate) awaits_work: AtomicBool,
    /// Whether some work that must come had not.
    pub(crate) is_owed_work: AtomicBool,
    losses: Mutex<BTreeSet<String>>,
}

impl Progress {
    /// Notes why a kind of record is missing. The session goes on, and ends as incomplete.
    pub(crate) fn note_loss(&self, why: impl Into<String>) {
        lock(&self.losses).insert(why.into());
    }
}

/// An allocation or a free.
pub(crate) struct MemoryCall {
    pub(crate) kind: AllocationKind,
    pub(crate) address: u64,
    pub(crate) bytes: Option<u64>,
    pub(crate) agent: Option<AgentId>,
    pub(crate) time: u64,
    pub(crate) thread: u32,
    pub(crate) correlation: u64,
}

pub(crate) struct Output {
    pub(crate) emitter: Emitter<HipLibraries>,
    /// By the tracer's number.
    pub(crate) functions: Functions<u32>,
    pub(crate) progress: Arc<Progress>,
    pub(crate) shown_calls: Calls,
    index_of_agent: BTreeMap<AgentId, u32>,
    /// Whether [`OLDER_ROCTX`] was loaded at the start. A later one is heard only from the next flush.
    had_roctx: bool,
}

impl Output {
    pub(crate) fn new(
        survey: &Arc<Survey<HipLibraries>>,
        functions: Functions<u32>,
        options: &Options,
        sink: Box<dyn Sink>,
    ) -> Self {
        let (emitter, (progress, index_of_agent)) =
            (Emitter::new(survey, options, sink), Default::default());
        let (shown_calls, had_roctx) = (options.calls, first_loaded(OLDER_ROCTX).is_some());
        Self { emitter, functions, progress, shown_calls, index_of_agent, had_roctx }
    }

    #[inline]
    pub(crate) fn device(&mut self, agent: AgentId) -> u32 {
        self.index_of_agent.get(&agent).copied().unwrap_or_else(|| self.add_agent(agent))
    }

    /// An agent that is none of HIP's devices becomes a device of its own, rather than a guess.
    #[cold]
    fn add_agent(&mut self, agent: AgentId) -> u32 {
        // Once an agent has taken an index of its own, HIP's ordinals would collide with it.
        if self.emitter.described.is_empty() {
            self.emitter.survey.wait();
            self.emitter.describe_surveyed_devices();
        }
        let findings = self.emitter.survey.findings().filter(|_| self.emitter.has_surveyed_devices);
        let ordinal = findings.and_then(|it| match it.devices.as_deref() {
            Ok([only]) => Some(only.index),
            _ => it.extra.get(&agent).copied(),
        });
        let index = ordinal.unwrap_or_else(|| {
            let index = self.emitter.described.len() as u32;
            let properties = json!({"name": format!("AMD {agent}")});
            self.emitter.describe(&TracedDevice::from_json(index, None, properties));
            self.emitter.sink.warning(&format!(
                "HSA's {agent} could not be matched to a HIP device, so its work has its own row"
            ));
            index
        });
        self.index_of_agent.insert(agent, index);
        index
    }

    /// Gives the call an event, if the options ask for one.
    #[inline]
    pub(crate) fn call(&mut self, function: u32, thread: u32, times: Times, correlation: u64) {
        let (name, role) = self.functions.get(function);
        let is_shown = match self.shown_calls {
            Calls::None => false,
            Calls::Work => role != Role::Other,
            Calls::All => true,
        };
        if is_shown && !self.emitter.survey.made_call(thread, times.start) {
            let place = Place::Thread(thread.into());
            let mut event = self.emitter.event(Kind::RuntimeCall, name, place, times, correlation);
            (event.function_id, event.submits) = (Some(function), role.submits_work());
            self.emitter.sink.event(&event);
        }
    }

    /// `ends` says whether the marker starts a range, and whether it ends one.
    pub(crate) fn marker(
        &mut self,
        ends: [bool; 2],
        id: u64,
        time: u64,
        thread: Option<u32>,
        name: Option<&CStr>,
    ) {
        let (thread, name) =
            (thread.map_or(0, u64::from), name.unwrap_or_default().to_string_lossy());
        match ends {
            [true, _] => self.emitter.start_range(id, time, thread, &Annotation::new(&name)),
            [false, true] => self.emitter.end_range(id, time),
            [false, false] => self.emitter.mark(time, thread, &Annotation::new(&name)),
        }
    }

    pub(crate) fn allocation(&mut self, call: MemoryCall) {
        let name = match call.kind {
            AllocationKind::Device => "Device",
            AllocationKind::Pinned => "Pinned",
            AllocationKind::Managed => "Managed",
            _ => "Unknown",
        };
        let device = call.agent.map(|agent| self.device(agent));
        self.emitter.change_memory(Change {
            is_free: call.kind == AllocationKind::Free,
            time: self.emitter.unix_time(call.time),
            address: call.address,
            thread: call.thread.into(),
            correlation: call.correlation,
            block: call.bytes.map(|bytes| Block { name, bytes, device, is_resident: true }),
        });
    }

    /// Any record but a marker shows that the program has started HIP. Gives `false` for a batch
    /// that is to be passed over.
    pub(crate) fn start_batch(&mut self, is_empty: bool, shows_hip: bool) -> bool {
        if shows_hip {
            start_survey(&self.emitter.survey);
        }
        self.emitter.start_batch(is_empty)
    }

    pub(crate) fn finish_batch(&mut self, dropped: u64) {
        self.progress.awaits_work.store(self.emitter.balance.awaits_work(), Relaxed);
        self.progress.is_owed_work.store(self.emitter.balance.awaits_kernels(), Relaxed);
        self.emitter.finish_batch(dropped);
    }

    pub(crate) fn end(&mut self, statistics: Statistics, failure: Option<String>) {
        self.emitter.finish(statistics.dropped);
        if self.shown_calls != Calls::None && !self.had_roctx && first_loaded(OLDER_ROCTX).is_some()
        {
            self.progress.note_loss(format!(
                "ROCTX ranges were not recorded from the start: {OLDER_ROCTX} was loaded after \
                 tracing began; load it earlier, as LD_PRELOAD does"
            ));
        }
        let damaged = statistics.damaged_buffers;
        let damage = (damaged > 0).then(|| format!("{damaged} buffers were unreadable"));
        let losses = std::mem::take(&mut *lock(&self.progress.losses));
        let reasons = Vec::from_iter(failure.into_iter().chain(damage).chain(losses));
        let reason = (!reasons.is_empty())
            .then(|| format!("{} ({})", reasons.join("; "), self.emitter.survey.description));
        self.emitter.sink.end(reason.as_deref());
    }
}
