use core::cell::Cell;
use std::{fs, process};

/// The system's id for the calling thread, on Linux. Only a thread's first call is slow.
pub fn thread_id() -> Option<u32> {
    std::thread_local! {
        /// With the process that it was read in, since a fork changes it.
        static KNOWN: Cell<(u32, Option<u32>)> = const { Cell::new((0, None)) };
    }
    let read = || fs::read_link("/proc/thread-self").ok()?.file_name()?.to_str()?.parse().ok();
    let process = process::id();
    if KNOWN.get().0 != process {
        KNOWN.set((process, read()));
    }
    KNOWN.get().1
}
