//! Waits for the thread that rocprofiler-sdk starts in every forked child.
//!
//! If the SDK's static objects are destroyed while that thread is still starting, the child crashes. The
//! SDK's exit hook would join it. A flush waits for it too, but a buffer that the parent was flushing at the
//! fork stays locked in the child. So the agent keeps an empty buffer for this alone.

use rocprofiler::{Library, sys};
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// The buffer's id, or 0.
static BUFFER: AtomicU64 = AtomicU64::new(0);

unsafe extern "C" fn ignore_records(
    _: sys::rocprofiler_context_id_t,
    _: sys::rocprofiler_buffer_id_t,
    _: *mut *mut sys::rocprofiler_record_header_t,
    _: usize,
    _: *mut c_void,
    _: u64,
) {
}

/// It works only inside the SDK's call to a tool's `initialize`.
pub(super) fn prepare(library: Library) {
    const BYTES: usize = 4096;
    let (Some(create_context), Some(create_buffer)) = (
        library.written_functions().rocprofiler_create_context,
        library.functions().rocprofiler_create_buffer,
    ) else {
        return;
    };
    let (mut context, mut buffer) = Default::default();
    let policy = sys::ROCPROFILER_BUFFER_POLICY_LOSSLESS;
    // SAFETY: each id is writable and starts as 0, and the callback may be called at any time.
    let is_made = unsafe {
        create_context(&mut context) == sys::ROCPROFILER_STATUS_SUCCESS
            && create_buffer(
                context,
                BYTES,
                BYTES,
                policy,
                Some(ignore_records),
                ptr::null_mut(),
                &mut buffer,
            ) == sys::ROCPROFILER_STATUS_SUCCESS
    };
    if is_made {
        BUFFER.store(buffer.handle, SeqCst);
    }
}

/// Only the first call does anything, since the SDK may have freed the buffer by the next.
///
/// # Safety
/// At the first call, the SDK has not finished shutting down.
pub(super) unsafe fn wait_until_started(library: Library) {
    let buffer = sys::rocprofiler_buffer_id_t { handle: BUFFER.swap(0, SeqCst) };
    if let Some(flush) = library.functions().rocprofiler_flush_buffer.filter(|_| buffer.handle != 0)
    {
        // SAFETY: the caller vouches that the buffer still exists.
        unsafe { flush(buffer) };
    }
}
