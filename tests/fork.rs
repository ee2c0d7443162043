//! Forking, for tests that include this file by path. `gpu-tests` itself has no unsafe code.

use std::os::unix::process::ExitStatusExt;
use std::{ffi::c_int, process};

unsafe extern "C" {
    fn fork() -> c_int;
    fn waitpid(child: c_int, status: *mut c_int, options: c_int) -> c_int;
    safe fn alarm(seconds: u32) -> u32;
}

/// Forks a child that exits normally, hooks and all, with the code that `body` gives. It has ten
/// seconds.
pub(crate) fn status_of_fork(body: impl FnOnce() -> i32) -> process::ExitStatus {
    // SAFETY: `body` takes no lock that another thread could hold.
    let child = unsafe { fork() };
    if child == 0 {
        alarm(10);
        process::exit(body());
    }
    let mut status = -1;
    // SAFETY: `status` is writable.
    assert_eq!(unsafe { waitpid(child, &mut status, 0) }, child);
    process::ExitStatus::from_raw(status)
}
