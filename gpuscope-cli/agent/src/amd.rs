//! The functions that AMD's runtimes reach, through the shims.

mod rocprofiler_sdk;
mod roctx;

use crate::supervisor::{self, Slot};
use crate::{callers, triggers};
use gpuscope::trace::{HipTracer, Vendor};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

pub(crate) static SLOT: Slot = Slot::new(Vendor::Amd, on_exit);
extern "C" fn on_exit() {
    SLOT.on_exit();
}

/// MPI starts HSA too, and a rank may choose its GPU between that and its first HIP call.
static IS_HSA_STARTED_BY_HIP: AtomicBool = AtomicBool::new(false);

/// Called for `HSA_TOOLS_LIB`, late in the first `hsa_init`, and only if that has found AMD's
/// kernel driver. HSA's clock works by now. HIP may be starting, so a call to it on this thread
/// would never return, but roctracer only leaves a callback there.
#[unsafe(no_mangle)]
extern "C" fn gpuscope_attach_hip() {
    let is_inside_hip = callers::files().any(|it| it.to_string_lossy().contains("libamdhip64"));
    IS_HSA_STARTED_BY_HIP.fetch_or(is_inside_hip, SeqCst);
    if !SLOT.is_active_here() {
        return attach();
    }
    // Again, so that the hook runs before HSA's.
    SLOT.stop_at_exit();
    if is_inside_hip {
        HipTracer::note_start_of_hip();
    }
}

/// Called once HIP has given its functions to rocprofiler-sdk, which is just before the first of them
/// runs. So that call is recorded too.
#[unsafe(no_mangle)]
extern "C" fn gpuscope_attach_rocprofiler() {
    if rocprofiler_sdk::joined().is_ok() {
        attach();
    }
}

fn attach() {
    supervisor::attach(&SLOT, || {
        if let Some(warning) = triggers::range_name().and_then(roctx::watch) {
            SLOT.warn_of_trigger(warning);
        }
        |options, sink| {
            let tracer = HipTracer::new().with_joined_sdk(rocprofiler_sdk::joined());
            tracer.start_hip(IS_HSA_STARTED_BY_HIP.load(SeqCst)).start_injected(options, sink)
        }
    });
}
