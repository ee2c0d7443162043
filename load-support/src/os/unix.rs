use super::{FileName, cause, display};
use crate::Outcome;
use alloc::{format, string::String};
use core::ffi::{CStr, c_char, c_int, c_void};
use core::{mem::ManuallyDrop, ptr};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

pub(crate) const CAN_LOAD: bool = !cfg!(target_feature = "crt-static");

const RTLD_NOLOAD: c_int = if cfg!(target_vendor = "apple") {
    0x10
} else if cfg!(any(target_os = "freebsd", target_os = "netbsd")) {
    0x2000
} else {
    0x4
};

#[derive(Debug)]
pub(crate) struct Handle(ManuallyDrop<Library>);

impl Handle {
    /// # Safety
    /// Runs the library's initialisers.
    pub(crate) unsafe fn open(name: &FileName) -> Result<Self, Outcome> {
        // SAFETY: the caller vouches for the library.
        let opened = unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_LOCAL) };
        opened.map(|library| Self(ManuallyDrop::new(library))).map_err(|error| {
            // The same words about another name mean that a dependency is missing.
            let cause = cause(&error);
            let about_it = cause.contains(&format!("{}: ", display(name)));
            if about_it && cause.contains("No such file") {
                Outcome::Absent
            } else {
                Outcome::Unloadable(cause)
            }
        })
    }

    pub(crate) fn already_loaded(name: &str) -> Option<Self> {
        // SAFETY: with `RTLD_NOLOAD` nothing is loaded, so no initialiser runs.
        let opened = unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_NOLOAD) };
        opened.ok().map(|library| Self(ManuallyDrop::new(library)))
    }

    pub(crate) fn symbol(&self, name: &CStr) -> *mut c_void {
        // SAFETY: the address is only passed on, as a raw pointer.
        let symbol = unsafe { self.0.get::<*mut c_void>(name) };
        symbol.map_or(ptr::null_mut(), |symbol| symbol.into_raw())
    }
}

/// The file that is mapped at an address.
pub(crate) fn file_at(address: *mut c_void) -> Option<String> {
    #[repr(C)]
    struct DlInfo {
        file: *const c_char,
        rest: [*const c_void; 3],
    }
    unsafe extern "C" {
        fn dladdr(address: *const c_void, info: *mut DlInfo) -> c_int;
    }
    let mut info = DlInfo { file: ptr::null(), rest: [ptr::null(); 3] };
    // SAFETY: `DlInfo` has the layout of `Dl_info`, and the address is not dereferenced.
    let found = unsafe { dladdr(address, &mut info) } != 0 && !info.file.is_null();
    // SAFETY: the name is a C string while the library is loaded, and ours always stay so.
    found.then(|| unsafe { CStr::from_ptr(info.file) }.to_string_lossy().into_owned())
}

/// Whether the process gained privileges at `exec`: setuid, setgid or file capabilities.
pub(super) fn is_privileged() -> bool {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    {
        const AT_SECURE: core::ffi::c_ulong = 23;
        unsafe extern "C" {
            safe fn getauxval(kind: core::ffi::c_ulong) -> core::ffi::c_ulong;
        }
        getauxval(AT_SECURE) != 0
    }
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    {
        unsafe extern "C" {
            safe fn issetugid() -> c_int;
        }
        issetugid() != 0
    }
}
