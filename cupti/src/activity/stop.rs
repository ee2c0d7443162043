//! Ends a session without harming a tool that has taken CUPTI over.

use super::buffers::Shared;
use super::switches::Switches;
use super::takeover::Watch;
use crate::call::call;
use crate::sys::*;
use crate::{Error, Result};
use gpu_load_support::tracing::Claim;

/// What only a running session has.
pub(super) struct Running {
    pub(super) claim: Claim<Shared>,
    pub(super) switches: Switches,
    pub(super) watch: Watch,
}

impl Running {
    /// Delivers what is left, and ends the handler.
    ///
    /// # Safety
    /// If `finalize` is set, the caller upholds `Session::stop_and_finalize`'s conditions.
    pub(super) unsafe fn stop(mut self, shared: &Shared, finalize: bool) -> Result<()> {
        self.watch.check_clock(shared.library);
        self.watch.recall_buffers(shared);
        let mut result = Err(Error::TakenOver);
        if !self.watch.is_taken_over() {
            let undone = self.switches.undo(shared.library);
            result = undone.and(shared.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
            shared.deliver_empty_batch();
            (0..shared.buffers_out()).for_each(|_| shared.counters.add_damaged_buffer());
            if finalize {
                // SAFETY: the caller has made sure that nothing else uses CUDA or CUPTI.
                result = result.and(unsafe { call!(shared.library.functions(), cuptiFinalize()) });
            }
        }
        let outcome = shared.end_handler(result);
        drop(self.claim);
        outcome
    }
}
