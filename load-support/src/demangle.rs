//! C++ symbols as the system's C++ library prints them, which is how other profilers show them.

use crate::os::{CAN_LOAD, Handle};
use alloc::{borrow::Cow, ffi::CString, string::String};
use core::ffi::{CStr, c_char, c_int, c_void};
use core::{mem, ptr};
use std::sync::LazyLock;

/// The demangler's stack grows with the symbol. PyTorch's profiler has the same limit.
const LONGEST_SYMBOL: usize = 1024;

type CxaDemangle =
    unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;

unsafe extern "C" {
    fn free(memory: *mut c_void);
}

static CXA_DEMANGLE: LazyLock<Option<CxaDemangle>> = LazyLock::new(|| {
    // These are the systems whose loader does not look in the working folder.
    if !(CAN_LOAD && cfg!(all(unix, not(target_vendor = "apple")))) {
        return None;
    }
    // SAFETY: the system's C++ library is safe to load.
    let library = unsafe { Handle::open(&"libstdc++.so.6".into()) }.ok()?;
    let address = library.symbol(c"__cxa_demangle");
    // SAFETY: the C++ ABI fixes this signature, null becomes `None`, and the library stays loaded.
    unsafe { mem::transmute::<*mut c_void, Option<CxaDemangle>>(address) }
});

/// Turns a C++ symbol such as `_Z4fillPf` into `fill(float*)`.
///
/// A name comes back as it is if it is not a C++ symbol, if it is longer than 1,024 bytes, or if
/// the system has no `libstdc++`.
#[doc(alias = "__cxa_demangle")]
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    demangled(symbol).map_or(Cow::Borrowed(symbol), Cow::Owned)
}

fn demangled(symbol: &str) -> Option<String> {
    // Without the prefix, a C function named `f` would be read as the type `float`.
    if !symbol.starts_with("_Z") || symbol.len() > LONGEST_SYMBOL {
        return None;
    }
    let (function, symbol) = ((*CXA_DEMANGLE)?, CString::new(symbol).ok()?);
    // SAFETY: the symbol ends in NUL, and the buffer, length and status are all optional.
    let text =
        unsafe { function(symbol.as_ptr(), ptr::null_mut(), ptr::null_mut(), ptr::null_mut()) };
    if text.is_null() {
        return None;
    }
    // SAFETY: a non-null result is a C string.
    let name = unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned();
    // SAFETY: it came from `malloc`, and is ours to free.
    unsafe { free(text.cast()) };
    Some(name)
}
