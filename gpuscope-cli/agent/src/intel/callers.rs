//! Looks at the libraries that have frames on this thread's stack.

use super::{Address, lookups};
use std::ffi::{CStr, CString, c_int};
use std::mem::MaybeUninit;
use std::ptr;

/// Deep enough for the agent's own frames in a debug build, and a few of its callers'.
const DEPTH: usize = 24;

/// Their files, from the nearest caller's outwards.
pub(crate) fn files() -> impl Iterator<Item = CString> {
    let mut frames = [ptr::null_mut(); DEPTH];
    // SAFETY: the array has room for this many addresses.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), DEPTH as c_int) };
    frames.into_iter().take(count as usize).filter_map(file_at).filter(|file| !is_agent(file))
}

/// Finds the function that the agent's one of this name hides. A library that was opened privately
/// is not next in the dynamic linker's order, so the callers and their dependencies come first.
pub(super) fn hidden_function(name: &str) -> Address {
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: the handle is open, or has its special meaning.
    let find = |library| unsafe { lookups::next()(library, name.as_ptr()) };
    // SAFETY: with `RTLD_NOLOAD` nothing is loaded. The handle is kept, as the address may be.
    let open =
        |file: CString| unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    let mut found = files().map(open).filter(|library| !library.is_null()).map(find);
    let found = found.find(|&address| file_at(address).is_some_and(|file| !is_agent(&file)));
    found.unwrap_or_else(|| find(libc::RTLD_NEXT))
}

fn is_agent(file: &CStr) -> bool {
    file_at(is_agent as Address).is_some_and(|own| *own == *file)
}

fn file_at(address: Address) -> Option<CString> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: the address is not dereferenced, and zeros are a valid `Dl_info`.
    let file = unsafe {
        libc::dladdr(address, info.as_mut_ptr());
        info.assume_init().dli_fname
    };
    // SAFETY: the library has a frame on this stack, or an open handle, and so stays loaded.
    (!file.is_null()).then(|| unsafe { CStr::from_ptr(file) }.to_owned())
}
