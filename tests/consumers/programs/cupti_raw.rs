//! Calls CUPTI through the bindings that `cupti-sys` generates from the installed headers.

use cupti_sys::*;
use std::ffi::CStr;

fn main() {
    // The two parts share their handles.
    let _: pinned::CUcontext = CUpti_CallbackData::default().context;
    assert_eq!(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, 211);
    assert_eq!(size_of::<CUpti_ActivityKernel8>(), 200);

    let mut name = std::ptr::null();
    // SAFETY: the pointer is to one writable pointer.
    assert_eq!(unsafe { cuptiGetResultString(CUPTI_SUCCESS, &mut name) }, CUPTI_SUCCESS);
    // SAFETY: CUPTI has given a static C string.
    println!("{CUPTI_API_VERSION} {}", unsafe { CStr::from_ptr(name) }.to_string_lossy());
}
