//! Ends a session without harming a tool that has taken CUPTI over.

use super::buffers::{Cupti, LENDING_WAIT, Shared, WORK_WAIT, deliver_empty_batch};
use super::switches::Switches;
use super::takeover::Detector;
use super::{Handler, Statistics, migrations};
use crate::call::call;
use crate::sys::CUPTI_ACTIVITY_FLAG_FLUSH_FORCED as FORCED;
use crate::{Error, Result};
use gpu_trace_support::{SessionError, Vendor, is_inside_handler};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

pub(super) struct Running {
    pub(super) switches: Switches,
    pub(super) detector: Detector,
}

impl Vendor for Cupti {
    type Handler = dyn Handler;
    type Running = Running;
    type Error = Error;

    const ERROR: fn(SessionError) -> Error = Error::of_session;
    const END_HANDLER: fn(&mut Self::Handler, Statistics, Option<&Error>) = Handler::end;

    fn stop(shared: &Shared, running: Running) -> Result<()> {
        stop_after_work(shared, running, WORK_WAIT)
    }

    /// This may run inside `cuInit`, so it flushes only if it must.
    const UNDO_START: Option<fn(&Shared, Running)> =
        Some(|Shared { vendor: cupti, .. }, running| {
            let _ = running.switches.undo(cupti.library);
            if cupti.pool.out() > 0 && !is_inside_handler() {
                let _ = cupti.flush(FORCED);
            }
        });
}

pub(super) fn stop_after_work(
    shared: &Shared,
    Running { switches, mut detector }: Running,
    work_wait: Duration,
) -> Result<()> {
    let cupti = &shared.vendor;
    detector.check_clock(cupti.library);
    detector.recall_buffers(cupti, work_wait);
    if detector.is_taken_over() {
        return Err(Error::TakenOver);
    }
    let mut may_stall = false;
    // Migrations that an earlier session left on are quick to switch off once a page has moved.
    let are_left_busy = migrations::are_on() && cupti.has_seen_migration.load(SeqCst);
    if switches.has_migrations || are_left_busy {
        // Some may still wait in the driver, for CUPTI to fetch them.
        let _ = cupti.flush(0);
        may_stall = migrations::may_stall(cupti);
        if !may_stall {
            migrations::switch_off(cupti.library);
        }
    }
    let switched_off = switches.undo(cupti.library);
    let is_all_back = || cupti.buffers_out() == 0;
    let _ = cupti.flush_until(0, work_wait, is_all_back);
    // Last, so that no other records pile up during a stall. A migration may have come meanwhile.
    if may_stall && !(cupti.leaves_idle_migrations_on && migrations::may_stall(cupti)) {
        migrations::switch_off(cupti.library);
    }
    let flushed = cupti.flush(FORCED);
    cupti.close();
    if cupti.flush_until(FORCED, LENDING_WAIT, is_all_back) != Ok(true) {
        (0..cupti.buffers_out()).for_each(|_| shared.counters.add_damaged_buffer());
    }
    deliver_empty_batch(shared);
    switched_off.and(flushed)
}

/// # Safety
/// The same as `Session::stop_and_finalize`.
pub(super) unsafe fn stop_and_finalize(shared: &Shared, running: Running) -> Result<()> {
    match Cupti::stop(shared, running) {
        Err(Error::TakenOver) => Err(Error::TakenOver),
        // SAFETY: the caller has made sure that nothing else uses CUDA or CUPTI.
        result => result.and(unsafe { call!(shared.vendor.library.functions(), cuptiFinalize()) }),
    }
}
