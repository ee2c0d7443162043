//! Joins rocprofiler-sdk as it starts. The shim's `rocprofiler.c` chooses the moment.

use crate::run::Run;
use rocprofiler::{Library, hip_registers, sys};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::panic::catch_unwind;
use std::ptr;
use std::sync::OnceLock;

static OFFERED: OnceLock<Result<Library, String>> = OnceLock::new();

thread_local! {
    /// A library that loads with the SDK can come here again, before the SDK may be called.
    static HAS_LOOKED: Cell<bool> = const { Cell::new(false) };
}

/// Tells whether there is an SDK for the runtimes to find, so that a tool can be shown to them.
/// Threads that ask at once all get the first answer.
#[unsafe(no_mangle)]
extern "C" fn gpuscope_find_rocprofiler(only_for_hip: bool) -> bool {
    let offer = || {
        if only_for_hip && hip_registers().is_none() {
            return Err("HSA started before HIP was loaded".to_owned());
        }
        let library = Library::system().and_then(|it| it.offer_to_runtimes().map(|()| it));
        library.map_err(|it| it.to_string())
    };
    !HAS_LOOKED.replace(true)
        && Run::of_this_process().is_some()
        && catch_unwind(offer).is_ok_and(|offered| OFFERED.get_or_init(|| offered).is_ok())
}

/// # Safety
/// The SDK is calling the shim's `rocprofiler_configure` on this thread, with this `client`.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpuscope_configure_rocprofiler(
    client: *mut sys::rocprofiler_client_id_t,
) -> *mut sys::rocprofiler_tool_configure_result_t {
    let Some(Ok(library)) = OFFERED.get() else { return ptr::null_mut() };
    // SAFETY: the caller's promise is the same.
    unsafe { library.configure(client) }
}

/// Called once the SDK has HSA's table. From then on its exit hook waits for memory, locks and threads
/// that a forked child lacks. Untraced, there is no such hook.
///
/// Skipping only that hook is not enough. A second one destroys the SDK's objects, and the hook that
/// hipcc adds to every program then uses them. The argument is unused: the shim always passes one.
#[unsafe(no_mangle)]
extern "C" fn gpuscope_guard_forked_children(_: *const c_void) {
    // SAFETY: the shim never unloads the agent.
    #[cfg(target_env = "gnu")]
    unsafe {
        gpu_load_support::exit::end_forked_children_here()
    };
}

/// Makes the trace incomplete, if it needs the table of this runtime, which will never reach the SDK.
///
/// # Safety
/// The name is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpuscope_note_refused_table(runtime: *const c_char) {
    // SAFETY: the caller's promise is the same.
    let (records, runtime) = match unsafe { CStr::from_ptr(runtime) }.to_bytes() {
        b"hip" => ("calls", "HIP"),
        b"roctx" => ("ranges and marks", "ROCTX"),
        // Until the agent has joined, HSA goes on to start it with roctracer.
        b"hsa" if joined().is_ok() => ("kernels and copies", "HSA"),
        _ => return,
    };
    if let Some(run) = Run::of_this_process() {
        run.leave_note(&format!(
            "lacks its {records}: rocprofiler-register refused to pass {runtime} on to rocprofiler-sdk, \
             as it does while another runtime is registering"
        ));
    }
}

/// The SDK that has taken the agent as a tool, or why none has.
pub(super) fn joined() -> Result<Library, String> {
    const NOT_PRELOADED: &str = "the agent joins it only through the preloaded shim, which \
        --no-preload leaves out";
    let library = OFFERED.get().cloned().unwrap_or_else(|| Err(NOT_PRELOADED.into()))?;
    match library.has_joined() {
        Ok(true) => Ok(library),
        Ok(false) => Err("it did not take the agent as a tool".into()),
        Err(error) => Err(error.to_string()),
    }
}
