//! The functions that NVIDIA's libraries call in an injected one.

mod detach;
#[cfg(target_env = "gnu")]
mod library;
mod nvtx;
#[cfg(target_env = "gnu")]
mod objects;
#[cfg(target_env = "gnu")]
mod own_profiler;
mod profiler_api;
mod ranges;
mod sink;

use crate::forwarding::Forwarding;
use crate::run::Run;
use crate::supervisor::{self, Slot};
use cupti::Library;
use detach::Detaching;
use gpuscope::trace::wire::Trigger;
use gpuscope::trace::{CudaTracer, Tracer, Vendor};
use sink::ProgramWarnings;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static SLOT: Slot = Slot::new(Vendor::Nvidia, on_exit);
static HAS_CUDA: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread is inside the first `cuInit`. A window can start the tracer later.
    static IS_INSIDE_INIT: Cell<bool> = const { Cell::new(false) };
}

extern "C" fn on_exit() {
    SLOT.on_exit();
    detach::disarm();
}

/// Called inside the first `cuInit`, for `CUDA_INJECTION64_PATH`. It always reports success, so
/// that the program runs whether or not it can be traced.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    HAS_CUDA.store(true, SeqCst);
    IS_INSIDE_INIT.set(true);
    supervisor::attach(&SLOT, || {
        let capture = Run::capture_of_this_process();
        let detaches = capture.as_ref().is_some_and(|it| it.detaches);
        let is_subscribed = capture.is_some_and(|it| it.trigger == Trigger::ProfilerApi)
            && profiler_api::subscribe(open_cupti());
        move |options, sink| {
            let (cupti, is_inside_init) = (open_cupti(), IS_INSIDE_INIT.get());
            let tracer = CudaTracer::new().before_cuda_starts(is_inside_init);
            let tracer = tracer.with_found_cupti(cupti.clone()).before_finalizing(detaches);
            let sink = Box::new(Forwarding(ProgramWarnings(sink)));
            detach::cancel();
            let session = match is_subscribed {
                // The agent is the one subscriber, so there is no other profiler to look for.
                true => tracer.start(options, sink),
                false => tracer.start_injected(options, sink),
            }?;
            Ok(match cupti {
                Ok(cupti) if detaches => Box::new(Detaching { session, cupti }),
                _ => session,
            })
        }
    });
    IS_INSIDE_INIT.set(false);
    1
}

/// Only the first call searches. Under a capture, that is not before it is needed.
fn open_cupti() -> cupti::Result<Library> {
    #[cfg(target_env = "gnu")]
    return library::open().inspect(own_profiler::watch);
    #[cfg(not(target_env = "gnu"))]
    Library::system()
}

/// Called at each library's first NVTX call, for `NVTX_INJECTION64_PATH`. That can be long before
/// `cuInit`, so it loads nothing and starts nothing. It returns 0 on failure.
///
/// # Safety
/// `get_export_table` is what NVTX passes.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(get_export_table: nvtx::GetExportTable) -> c_int {
    // SAFETY: the caller's promise is the same.
    unsafe { nvtx::install(get_export_table) }.is_some().into()
}

/// The number that a stream has in records. Before a delayed session, CUPTI is not loaded for this.
///
/// # Safety
/// The handle is null, or is that of a live stream.
unsafe fn stream_number(stream: cupti::sys::CUstream) -> Option<u64> {
    #[cfg(target_env = "gnu")]
    if let Some(cupti) = library::opened()
        // SAFETY: the caller's promise is the same.
        && let Some(Ok(number)) = detach::unless_detaching(|| unsafe { cupti.stream_id(stream) })
    {
        return Some(number.into());
    }
    let driver = HAS_CUDA.load(SeqCst).then(cupti::Driver::system)?.ok()?;
    // SAFETY: as above.
    unsafe { driver.stream_id(stream) }.ok()
}
