//! The function that AMD's HSA runtime calls in an injected library.

use crate::callers;
use crate::supervisor::{self, Slot};
use gpuscope::trace::{Error, ErrorKind, HipTracer, Options, Session, Sink, Tracer, Vendor};
use std::ffi::{c_char, c_void};

/// Called for `HSA_TOOLS_LIB`, late in the first `hsa_init`, and only if that has found AMD's
/// kernel driver. HSA's clock works by now. HIP may be starting, so a call to it on this thread
/// would never return, but roctracer only leaves a callback there.
///
/// It always reports success, so that the program runs whether or not it can be traced.
#[unsafe(no_mangle)]
extern "C" fn OnLoad(_table: *mut c_void, _: u64, _: u64, _: *const *const c_char) -> bool {
    static SLOT: Slot = Slot::new();
    supervisor::attach(&SLOT, || {
        let is_inside_hip = callers::files().any(|it| it.to_string_lossy().contains("libamdhip64"));
        Box::new(Onlooker { is_inside_hip })
    });
    true
}

/// Neither loads a HIP of its own nor waits for the program's devices: a session stops at exit, or
/// at a moment that the program knows nothing of.
struct Onlooker {
    /// MPI starts HSA too, and a rank may choose its GPU between that and its first HIP call.
    is_inside_hip: bool,
}

impl Tracer for Onlooker {
    fn vendor(&self) -> Vendor {
        Vendor::Amd
    }

    fn start(&self, options: &Options, sink: Box<dyn Sink>) -> Result<Box<dyn Session>, Error> {
        if roctracer::Hip::in_process().is_none() {
            let why = "the program started HSA without HIP loaded, as OpenCL, OpenMP and MPI can";
            return Err(Error::new(ErrorKind::Unavailable, why));
        }
        HipTracer::new().start_hip(self.is_inside_hip).wait_for_devices(false).start(options, sink)
    }
}
