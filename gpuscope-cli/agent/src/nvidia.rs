//! The functions that NVIDIA's libraries call in an injected one.

use crate::supervisor::{self, Slot};
use gpuscope::trace::CudaTracer;
use std::ffi::{c_int, c_void};
use std::panic::catch_unwind;

/// Called inside the first `cuInit`, for `CUDA_INJECTION64_PATH`. It always reports success, so
/// that the program runs whether or not it can be traced.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    static SLOT: Slot = Slot::new();
    supervisor::attach(&SLOT, || Box::new(CudaTracer::new()));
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
