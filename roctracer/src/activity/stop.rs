//! Ends a session: waits for the devices, switches everything off, and delivers the rest.

use super::pool::forks;
use super::queue::Shared;
use super::switches::Switches;
use crate::call::hip_call;
use crate::{Error, Hip, Result};
use gpu_load_support::tracing::{Claim, run_within, wait_until};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// HIP reports work from a thread of its own, a little after a wait for that work has returned.
const USUAL_LAG: Duration = Duration::from_millis(2);
const LONGEST_LAG: Duration = Duration::from_millis(250);

/// What only a running session has.
pub(super) struct Running {
    pub(super) claim: Claim<Shared>,
    pub(super) switches: Switches,
    pub(super) server: JoinHandle<()>,
}

impl Running {
    /// Gives the devices `patience` to finish, delivers what is left, and ends the handler.
    pub(super) fn stop(
        mut self,
        shared: &Shared,
        patience: Option<Duration>,
        mut has_all: impl FnMut() -> bool,
    ) -> Result<()> {
        // First, so that our own waits leave no records.
        let mut result = self.switches.undo_calls();
        if let Some(after) = patience {
            let hip = self.switches.hip;
            let waited = run_within(after, move || wait_for_devices(hip));
            result = result.and(waited.ok_or(Error::TimedOut { after }));
        }
        if self.switches.watches_devices() {
            wait_until(LONGEST_LAG, || {
                let flushed = self.switches.pool.flush();
                shared.deliver_all();
                flushed.is_err() || has_all()
            });
            thread::sleep(USUAL_LAG);
        }
        result = result.and(self.switches.undo()).and(self.switches.pool.flush());
        forks::stop_with(None);
        shared.set_open(false);
        let _ = self.server.join();
        shared.deliver_all();

        let outcome = shared.end_handler(result);
        drop(self.claim);
        outcome
    }
}

/// HIP reports work in batches, and can hold a batch back until someone waits for it. Failures are
/// the program's own, or mean that HIP has no device or has shut down.
fn wait_for_devices(hip: Hip) {
    for device in hip.devices().unwrap_or_default() {
        // SAFETY: they take no pointer, and the current device is this thread's alone.
        let _ = unsafe {
            hip_call!(hip, hipSetDevice(device.ordinal().cast_signed()))
                .and_then(|()| hip_call!(hip, hipDeviceSynchronize()))
        };
    }
}
