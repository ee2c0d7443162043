//! Ends a session without harming a tool that has taken CUPTI over.

use super::Kind;
use super::buffers::Shared;
use super::switches::{Switches, switch_kind};
use crate::call::call;
use crate::sys::*;
use crate::{CuptiResult, Driver, Error, Result, ResultCode};
use gpu_load_support::tracing::Claim;
use std::sync::atomic::Ordering::Relaxed;

/// What only a running session has.
pub(super) struct Running {
    pub(super) claim: Claim<Shared>,
    pub(super) switches: Switches,
    pub(super) driver: Option<Driver>,
}

impl Running {
    /// Delivers what is left, and ends the handler.
    ///
    /// # Safety
    /// If `finalize` is set, the caller upholds `Session::stop_and_finalize`'s conditions.
    pub(super) unsafe fn stop(self, shared: &Shared, finalize: bool) -> Result<()> {
        let mut result = Err(Error::TakenOver);
        if !is_taken_over(shared, self.driver) {
            let undone = self.switches.undo(shared.library);
            result = undone.and(shared.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
            shared.deliver_empty_batch();
            (0..shared.pool.out()).for_each(|_| shared.counters.add_damaged_buffer());
            if finalize {
                // SAFETY: the caller has made sure that nothing else uses CUDA or CUPTI.
                result = result.and(unsafe { call!(shared.library.functions(), cuptiFinalize()) });
            }
        }
        let or_panic = |result: Result<()>| match shared.handler.panic_message() {
            Some(message) => result.and(Err(Error::HandlerPanicked { message: message.into() })),
            None => result,
        };
        shared.handler.close(|mut handler| {
            handler.end(shared.counters.statistics(), or_panic(result.clone()).err().as_ref());
        });
        drop(self.claim);
        or_panic(result)
    }
}

/// CUPTI does not say whose callbacks it has, so this makes it call them.
fn is_taken_over(shared: &Shared, driver: Option<Driver>) -> bool {
    let before = shared.callbacks.load(Relaxed);
    let was_called = || shared.callbacks.load(Relaxed) != before;
    if shared.pool.out() > 0 {
        return match shared.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED).map_err(|it| it.code()) {
            Ok(()) => !was_called() && shared.pool.out() > 0,
            // The other tool has finalised CUPTI.
            Err(code) => code == Some(ResultCode::Cupti(CuptiResult::INVALID_OPERATION)),
        };
    }
    // With no buffer to return, it is made to ask for one, by listing the devices.
    shared.filter.devices.store(true, Relaxed);
    let functions = shared.library.functions();
    // SAFETY: it takes no pointer.
    let listed = unsafe { call!(functions, cuptiActivityEnableAndDump(Kind::DEVICE.as_raw())) };
    if listed.is_err() {
        return false;
    }
    // A scratch buffer that is out would take the records with no request.
    let is_taken = !was_called() && shared.flush(0).is_ok() && !was_called() && has_devices(driver);
    if !is_taken {
        let _ = switch_kind(shared.library, Kind::DEVICE, false);
    }
    is_taken
}

/// This does not start the driver. One that has not started has no devices for CUPTI to list.
fn has_devices(driver: Option<Driver>) -> bool {
    let mut count = 0;
    driver.map_or_else(Driver::system, Ok).is_ok_and(|driver| {
        // SAFETY: the pointer is to one writable integer.
        unsafe { call!(driver.functions(), cuDeviceGetCount(&mut count)) }.is_ok() && count > 0
    })
}
