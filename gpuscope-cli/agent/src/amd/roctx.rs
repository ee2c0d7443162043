//! Under `--capture range:NAME`: hears the program's ROCTX ranges, from the start of HIP on.

use super::{SLOT, rocprofiler_sdk};
use crate::triggers::{self, RangeTrigger};
use gpu_trace_support::{hip::RangeCall, lock};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};

static NAME: OnceLock<String> = OnceLock::new();
/// With the ids of the open ranges that have the name.
static TRIGGER: Mutex<(RangeTrigger, BTreeSet<u64>)> =
    Mutex::new((RangeTrigger::new(), BTreeSet::new()));

thread_local! {
    /// How many ranges this thread has open, from its outermost one of the name inwards.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Gives what to tell the user, if ranges cannot be heard.
pub(super) fn watch(name: String) -> Option<String> {
    NAME.get_or_init(|| name);
    let sdk = rocprofiler_sdk::joined();
    let watched = match sdk {
        Ok(library) => {
            rocprofiler::activity::watch_ranges(library, hear).map_err(|it| it.to_string())
        }
        Err(_) => roctracer::Library::system()
            .and_then(|library| roctracer::activity::watch_ranges(library, hear))
            .map_err(|it| it.to_string()),
    };
    const NOT_LOADED: &str = "the program had not loaded libroctx64 when HIP started";
    let problem = match watched {
        Ok(true) => None,
        Ok(false) if sdk.is_ok() => {
            Some(format!("only rocprofiler-sdk's own ROCTX can open a window: {NOT_LOADED}"))
        }
        Ok(false) => Some(format!("a range of libroctx64 cannot open a window: {NOT_LOADED}")),
        Err(why) => Some(format!("a ROCTX range cannot open a window: {why}")),
    };
    let unheard = sdk.err().filter(|_| rocprofiler::hip_registers() == Some(true));
    let unheard =
        unheard.map(|why| format!("rocprofiler-sdk's own ROCTX cannot open a window: {why}"));
    unheard.into_iter().chain(problem).reduce(|first, second| format!("{first}; {second}"))
}

fn hear(call: RangeCall<'_>) {
    // A forked child must not wait for its parent's lock.
    let Some(name) = NAME.get().filter(|_| SLOT.is_active_here()) else { return };
    match (call, DEPTH.get()) {
        (RangeCall::Push(pushed), 0) if pushed.to_bytes() == name.as_bytes() => {
            DEPTH.set(1);
            lock(&TRIGGER).0.note_opened(name);
        }
        (RangeCall::Push(_), depth @ 1..) => DEPTH.set(depth + 1),
        (RangeCall::Pop, depth @ 1..) => {
            DEPTH.set(depth - 1);
            if depth == 1 {
                lock(&TRIGGER).0.note_closed(name);
            }
        }
        (RangeCall::Start(id, started), _) if started.to_bytes() == name.as_bytes() => {
            let (trigger, ids) = &mut *lock(&TRIGGER);
            ids.insert(id);
            trigger.note_opened(name);
        }
        (RangeCall::Stop(id), _) => {
            let (trigger, ids) = &mut *lock(&TRIGGER);
            if ids.remove(&id) {
                trigger.note_closed(name);
            }
        }
        _ => {}
    }
    triggers::follow_ranges();
}
