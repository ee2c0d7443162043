//! Ends the trace just before the program's own profiler starts to use CUPTI.
//!
//! CUPTI would give that profiler a buffer of the agent's, with the profiler's first records in it.
//! PyTorch discards a buffer that it does not know, and so a short profile would be empty.

use super::objects::{self, Change};
use super::{SLOT, detach, profiler_api};
use cupti::Library;
use cupti::sys::*;
use std::ffi::c_void;
use std::panic::catch_unwind;
use std::path::Path;
use std::sync::OnceLock;

/// Its table was filled before anything was replaced, so the agent's own calls go straight there.
static CUPTI: OnceLock<Library> = OnceLock::new();

/// Gives the name, the address and the replacement of each of these functions that CUPTI has.
macro_rules! replacements {
    ($library:expr, $before:path, $($name:ident($($argument:ident: $type:ty),*);)*) => {
        [$({
            unsafe extern "C" fn replacement($($argument: $type),*) -> CUptiResult {
                let _ = catch_unwind($before);
                match CUPTI.get().and_then(|it| it.functions().$name) {
                    // SAFETY: the program meant to call this function with these arguments.
                    Some(function) => unsafe { function($($argument),*) },
                    None => CUPTI_ERROR_NOT_INITIALIZED,
                }
            }
            let replacement = replacement as *const () as usize;
            $library.functions().$name.map(|it| (stringify!($name), it as usize, replacement))
        }),*]
    };
}

fn give_way() {
    SLOT.give_way();
    give_up_subscription();
    // If CUPTI fails here, the program's own call fails next, and tells it why.
    let _ = CUPTI.get().map(|it| cupti::activity::hand_over(*it));
}

/// A process has room for one subscriber, and a capture can have made the agent that one.
fn give_up_subscription() {
    detach::cancel();
    profiler_api::unsubscribe();
}

/// Sends the program's calls that would change what CUPTI records through the agent. A call that
/// this misses is still noticed by the tracer, afterwards.
pub(super) fn watch(library: &Library) {
    if CUPTI.set(*library).is_err() {
        return;
    }
    let replacements = replacements! {
        library,
        give_way,
        cuptiActivityRegisterCallbacks(
            request: CUpti_BuffersCallbackRequestFunc,
            complete: CUpti_BuffersCallbackCompleteFunc
        );
        cuptiActivityRegisterTimestampCallback(clock: CUpti_TimestampCallbackFunc);
        cuptiActivitySetAttribute(
            attribute: CUpti_ActivityAttribute,
            size: *mut usize,
            value: *mut c_void
        );
        cuptiActivityConfigureUnifiedMemoryCounter(
            counters: *mut CUpti_ActivityUnifiedMemoryCounterConfig,
            count: u32
        );
        cuptiActivityEnable(kind: CUpti_ActivityKind);
        cuptiActivityEnableAndDump(kind: CUpti_ActivityKind);
        cuptiActivityEnableContext(context: CUcontext, kind: CUpti_ActivityKind);
        cuptiActivityEnableDriverApi(function: CUpti_CallbackId, on: u8);
        cuptiActivityEnableRuntimeApi(function: CUpti_CallbackId, on: u8);
        cuptiActivityDisable(kind: CUpti_ActivityKind);
        cuptiFinalize();
    };
    let subscriptions = replacements! {
        library,
        give_up_subscription,
        cuptiSubscribe(
            handle: *mut CUpti_SubscriberHandle,
            callback: CUpti_CallbackFunc,
            data: *mut c_void
        );
        cuptiSubscribe_v2(
            handle: *mut CUpti_SubscriberHandle,
            callback: CUpti_CallbackFunc,
            data: *mut c_void,
            parameters: *mut CUpti_SubscriberParams
        );
    };
    let replacements = Vec::from_iter(replacements.into_iter().chain(subscriptions).flatten());
    for &(name, function, replacement) in &replacements {
        // SAFETY: CUPTI is never unloaded, and the replacement has the function's type.
        Change::of_symbol(name, function, replacement).map(|change| unsafe { change.apply() });
    }
    objects::for_each(|object| {
        if object.path == Path::new(library.path()) {
            return;
        }
        for (address, bound) in object.bindings() {
            if let Some(&(.., value)) = replacements.iter().find(|it| it.1 == bound) {
                // SAFETY: the object is being visited, and the replacement has the same type.
                let _ = unsafe { Change { address, value }.apply() };
            }
        }
    });
}
