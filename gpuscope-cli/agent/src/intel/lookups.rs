//! Stands in for `dlsym`, for programs that open the loader at run time, as SYCL does.
//!
//! Every process comes through here, perhaps before its allocator or sanitizer has started. So
//! each lookup is passed on untouched, unless it asks one library for one of the hooked functions.

#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "PTI is for x86-64 alone"))]

use super::{Address, HOOKS_BY_NAME};
use crate::callers::{self, file_at, is_agent};
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr};

type Lookup = unsafe extern "C" fn(Address, *const c_char) -> Address;

/// It jumps and does not call, since the return address gives `RTLD_NEXT` its meaning.
///
/// # Safety
/// As for the C library's function of this name.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(library: Address, name: *const c_char) -> Address {
    std::arch::naked_asm!(
        "push rdi",
        "push rsi",
        "push rax", // Aligns the stack.
        "call {choose}",
        "pop rsi",
        "pop rsi",
        "pop rdi",
        "jmp rax",
        choose = sym choose,
    )
}

/// # Safety
/// The name is a C string.
unsafe extern "C" fn choose(library: Address, name: *const c_char) -> Lookup {
    let is_one_library = library != libc::RTLD_NEXT && library != libc::RTLD_DEFAULT;
    // SAFETY: the second byte is read only if the first is not the end.
    let is_level_zero =
        is_one_library && unsafe { *name == b'z' as c_char && *name.add(1) == b'e' as c_char };
    if is_level_zero { with_hook } else { next() }
}

/// # Safety
/// As for `dlsym`.
unsafe extern "C" fn with_hook(library: Address, name: *const c_char) -> Address {
    // SAFETY: the caller's promise is the same.
    let (found, name) = unsafe { (next()(library, name), CStr::from_ptr(name)) };
    let mut hooks = HOOKS_BY_NAME.iter();
    let hook = hooks.find(|hook| hook.name.as_bytes() == name.to_bytes() && !found.is_null());
    hook.map_or(found, |hook| hook.around(found))
}

/// The `dlsym` that the process would have without the agent.
pub(super) fn next() -> Lookup {
    static NEXT: AtomicPtr<libc::c_void> = AtomicPtr::new(ptr::null_mut());
    if cfg!(not(target_arch = "x86_64")) {
        return libc::dlsym;
    }
    let mut next = NEXT.load(Ordering::Relaxed);
    if next.is_null() {
        let (name, version) = (c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr());
        // SAFETY: glibc has this version on x86-64, and the agent's own function has none.
        next = unsafe {
            let mut glibc = libc::dlvsym(libc::RTLD_NEXT, name, version);
            if glibc.is_null() {
                glibc = libc::dlvsym(libc::RTLD_DEFAULT, name, version);
            }
            // The program may link a stand-in of its own.
            let nearest = mem::transmute::<Address, Lookup>(glibc)(libc::RTLD_NEXT, name);
            if nearest.is_null() { glibc } else { nearest }
        };
        NEXT.store(next, Ordering::Relaxed);
    }
    // SAFETY: that is the type of `dlsym`.
    unsafe { mem::transmute::<Address, Lookup>(next) }
}

/// Finds the function that the agent's one of this name hides. A library that was opened privately
/// is not next in the dynamic linker's order, so the callers and their dependencies come first.
pub(super) fn hidden_function(name: &str) -> Address {
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: the handle is open, or has its special meaning.
    let find = |library| unsafe { next()(library, name.as_ptr()) };
    // SAFETY: with `RTLD_NOLOAD` nothing is loaded. The handle is kept, as the address may be.
    let open =
        |file: CString| unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    let mut found = callers::files().map(open).filter(|library| !library.is_null()).map(find);
    let found = found.find(|&address| file_at(address).is_some_and(|file| !is_agent(&file)));
    let found = found.unwrap_or_else(|| find(libc::RTLD_NEXT));
    // The dynamic linker would have kept the library open for a program that bound to it.
    let _kept = file_at(found).map(open);
    found
}
