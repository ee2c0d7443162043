//! Ends an exit before a vendor's hook that would crash or hang.

use super::hook::process_id;
use crate::guards::guards_are_on;
use core::ffi::{c_int, c_void};
use core::{mem::transmute, ptr};

type Hook = unsafe extern "C" fn(c_int, *mut c_void);

// The `libc` crate lacks these two of glibc's functions.
unsafe extern "C" {
    /// Unlike `atexit`, it tells the hook the exit status.
    fn on_exit(hook: Hook, argument: *mut c_void) -> c_int;
    fn fcloseall() -> c_int;
}

/// Makes the next steps of the exit its last: flush C's streams, and end with the same status.
pub(super) fn skip_remaining_hooks() {
    // The hooks are glibc's own functions, since `dlclose` also comes here and then unmaps ours.
    for step in [libc::_exit as *const (), fcloseall as *const ()] {
        // SAFETY: glibc calls the hook, and its ABIs let a function ignore trailing arguments.
        // `fcloseall` does what the exit itself would do last.
        unsafe { on_exit(transmute::<*const (), Hook>(step), ptr::null_mut()) };
    }
}

/// Makes a forked child skip the exit hooks that exist now, unless the
/// [guards are off](crate::disable_process_guards). It is for a library whose hook needs a
/// thread or a mapping that a child does not have.
///
/// # Safety
///
/// The calling code must stay loaded until the process ends.
pub unsafe fn end_forked_children_here() {
    extern "C" fn hook(_: c_int, parent: *mut c_void) {
        if guards_are_on() && parent.addr() != process_id() as usize {
            skip_remaining_hooks();
        }
    }
    if guards_are_on() {
        // SAFETY: the hook only compares its argument, and the caller keeps it loaded.
        unsafe { on_exit(hook, ptr::without_provenance_mut(process_id() as usize)) };
    }
}
