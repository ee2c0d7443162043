//! Forking, for tests that include this file by path. `gpu-tests` itself has no unsafe code.

use std::os::unix::process::ExitStatusExt;
use std::{ffi::c_int, process};

unsafe extern "C" {
    fn fork() -> c_int;
    fn wait(status: *mut c_int) -> c_int;
    safe fn alarm(seconds: u32) -> u32;
}

/// Forks a child that exits normally, hooks and all, with the code that `body` gives. Returns that.
pub(crate) fn exit_code_of_fork(body: impl FnOnce() -> i32) -> Option<i32> {
    let mut status = -1;
    // SAFETY: `body` takes no lock that another thread could hold, and `status` is writable.
    unsafe {
        if fork() == 0 {
            alarm(10);
            process::exit(body());
        }
        wait(&mut status);
    }
    process::ExitStatus::from_raw(status).code()
}
