//! Ends an exit before the vendors' hooks, which would free what a thread still uses.

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};
use core::{mem::transmute, ptr::null_mut};

type Hook = unsafe extern "C" fn(c_int, *mut c_void);

unsafe extern "C" {
    fn on_exit(hook: Hook, argument: *mut c_void) -> c_int;
    safe fn getpid() -> c_int;
    fn fcloseall() -> c_int;
    fn _exit(status: c_int) -> !;
}

/// The last process to start a library.
static OWNER: AtomicI32 = AtomicI32::new(0);

pub(super) fn allow_in_this_process() {
    OWNER.store(getpid(), Relaxed);
}

/// Makes the next steps of the exit its last: flush C's streams, and end with the same status.
pub(super) fn schedule() {
    // A forked child has its parent's counts, but not the threads that they stand for.
    if OWNER.load(Relaxed) != getpid() || super::IS_GUEST.load(Relaxed) {
        return;
    }
    // The hooks are glibc's own functions, since `dlclose` also comes here and then unmaps ours.
    for step in [_exit as *const (), fcloseall as *const ()] {
        // SAFETY: glibc calls the hook, and its ABIs let a function ignore trailing arguments.
        // `fcloseall` does what the exit itself would do last.
        unsafe { on_exit(transmute::<*const (), Hook>(step), null_mut()) };
    }
}
