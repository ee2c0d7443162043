//! The functions that NVIDIA's libraries call in an injected one.

use crate::supervisor::{self, Slot};
use gpuscope::trace::{CudaTracer, Error, ErrorKind, Options, Session, Sink, Tracer, Vendor};
use std::ffi::{c_int, c_void};
use std::panic::catch_unwind;
use std::thread::{self, ThreadId};

/// Called inside the first `cuInit`, for `CUDA_INJECTION64_PATH`. It always reports success, so
/// that the program runs whether or not it can be traced.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    static SLOT: Slot = Slot::new();
    supervisor::attach(&SLOT, || Box::new(SecondInLine { injected_on: thread::current().id() }));
    1
}

/// Called at the first NVTX call, for `NVTX_INJECTION64_PATH`. Only now is it known which CUPTI
/// suits the program, so the call is passed on to it.
///
/// # Safety
/// `get_export_table` is what NVTX passes.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(get_export_table: *mut c_void) -> c_int {
    let find = || cupti::Library::system().ok()?.nvtx_initializer().ok();
    // SAFETY: CUPTI's function has the same contract as this one.
    catch_unwind(find)
        .ok()
        .flatten()
        .map_or(0, |initialize| unsafe { initialize(get_export_table) })
}

/// Gives way to a profiler that the program has already started, whose records a session would
/// silently take. Only one tool can subscribe, and profilers do, so that shows whether there is one.
struct SecondInLine {
    injected_on: ThreadId,
}

impl Tracer for SecondInLine {
    fn vendor(&self) -> Vendor {
        Vendor::Nvidia
    }

    fn start(&self, options: &Options, sink: Box<dyn Sink>) -> Result<Box<dyn Session>, Error> {
        let probe =
            cupti::Library::system().and_then(|it| cupti::callback::Subscriber::new(it, |_| {}));
        if let Err(cupti::Error::Busy { .. }) = probe.map(drop) {
            return Err(Error::new(ErrorKind::Busy, "the program has started its own profiler"));
        }
        // A delayed start comes on the agent's own thread.
        let is_inside_init = thread::current().id() == self.injected_on;
        CudaTracer::new().before_cuda_starts(is_inside_init).start(options, sink)
    }
}
