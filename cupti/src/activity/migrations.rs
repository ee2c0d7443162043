//! Switches the records of migrations, which CUPTI makes on a thread of its own.
//!
//! That thread sleeps until the program has managed memory. Before 13.5, switching them off waits
//! 2 s for a thread that sleeps, and no buffer is delivered meanwhile.

use super::Kind;
use super::buffers::Cupti;
use super::memory::{TO_DEVICE, TO_HOST, TO_PEER};
use super::switches::switch_kind;
use crate::call::call;
use crate::sys::*;
use crate::{CuptiResult, CuptiVersion, Library, Result, ResultCode};
use gpu_trace_support::lock;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const FIRST_TO_WAKE_ITS_THREAD: CuptiVersion = CuptiVersion::from_raw(130_500);

/// Whether a session has switched them on, and not off again.
static ARE_ON: AtomicBool = AtomicBool::new(false);

/// Keeps a session from switching them on while they are being switched off for another profiler.
static SWITCHING: Mutex<()> = Mutex::new(());

pub(super) fn are_on() -> bool {
    ARE_ON.load(Relaxed)
}

pub(super) fn switch_on(library: Library) -> Result<()> {
    let _switching = lock(&SWITCHING);
    // CUPTI refuses to configure them while they are on. It is asked even if they were left on,
    // since another tool may have finalised CUPTI, which forgets the configuration.
    let refusal = Some(ResultCode::Cupti(CuptiResult::INVALID_OPERATION));
    match configure(library) {
        Err(error) if error.code() == refusal && are_on() => {}
        configured => configured?,
    }
    switch_kind(library, Kind::UNIFIED_MEMORY, true).inspect(|()| ARE_ON.store(true, Relaxed))
}

/// Whether switching them off may take those 2 s.
pub(super) fn may_stall(cupti: &Cupti) -> bool {
    !cupti.has_seen_migration.load(Relaxed)
        && cupti.library.version().is_ok_and(|it| it < FIRST_TO_WAKE_ITS_THREAD)
}

/// A failure costs no record. It is not tried again, since by then they may be another tool's.
pub(super) fn switch_off(library: Library) {
    let _ = switch_kind(library, Kind::UNIFIED_MEMORY, false);
    ARE_ON.store(false, Relaxed);
}

/// For use between sessions. One that starts after `is_unused` has answered waits until they are off.
pub(super) fn switch_off_if(library: Library, is_unused: impl FnOnce() -> bool) {
    let _switching = lock(&SWITCHING);
    if are_on() && is_unused() {
        switch_off(library);
    }
}

/// Has the unified-memory kind report migrations. A machine that refuses those between
/// devices may still give the others.
fn configure(library: Library) -> Result<()> {
    let mut counters = [TO_DEVICE, TO_HOST, TO_PEER].map(|kind| {
        // CUPTI has ignored the scope and the device since 7.0, but they must be valid.
        let scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE;
        CUpti_ActivityUnifiedMemoryCounterConfig { scope, kind, deviceId: 0, enable: 1 }
    });
    let (functions, first) = (library.functions(), counters.as_mut_ptr());
    // SAFETY: the array has at least so many entries.
    let configure = |count| unsafe {
        call!(functions, cuptiActivityConfigureUnifiedMemoryCounter(first, count))
    };
    configure(3).or_else(|_| configure(2))
}
