//! Keeps threads out of vendors' libraries while the process exits.
//!
//! Those libraries free their state in exit hooks, under any thread that is still
//! calling them. Our own hook runs first: it turns new calls away, and waits for those under way.

#[cfg(feature = "std")]
mod own_counter;
#[cfg(not(feature = "std"))]
mod own_counter {
    #[inline]
    pub(super) fn get() -> Option<&'static super::AtomicUsize> {
        None
    }

    #[cfg(any(unix, windows))]
    pub(super) fn in_use() -> impl Iterator<Item = &'static super::AtomicUsize> {
        core::iter::empty()
    }
}

use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicUsize, compiler_fence};

static IS_EXITING: AtomicBool = AtomicBool::new(false);
/// The calls under way on threads that have no counter of their own.
static SHARED_COUNTER: AtomicUsize = AtomicUsize::new(0);

/// Runs `call`, unless the process is exiting.
#[inline]
pub fn unless_exiting<T>(call: impl FnOnce() -> T) -> Option<T> {
    let own = own_counter::get().map(|counter| (counter, counter.load(Relaxed)));
    match own {
        // An atomic addition here would cost a twentieth of a kernel launch.
        Some((counter, calls)) => counter.store(calls + 1, Relaxed),
        None => _ = SHARED_COUNTER.fetch_add(1, SeqCst),
    }
    compiler_fence(SeqCst);
    let result = (!IS_EXITING.load(SeqCst)).then(call);
    match own {
        Some((counter, calls)) => counter.store(calls, Release),
        None => _ = SHARED_COUNTER.fetch_sub(1, Release),
    }
    result
}

/// Registers the hook. Call it after a library has registered its own, since they run in reverse
/// order. Calling it again is harmless.
pub fn install_hook() {
    #[cfg(any(unix, windows))]
    {
        unsafe extern "C" {
            safe fn atexit(hook: extern "C" fn()) -> core::ffi::c_int;
        }
        atexit(close);
    }
}

/// The wait is bounded, at about a second, for a hung driver and for a forked child.
#[cfg(any(unix, windows))]
extern "C" fn close() {
    IS_EXITING.store(true, SeqCst);
    // Threads count with no fence, so give a count that was just written time to leave its core.
    if own_counter::in_use().next().is_some() {
        pause();
    }
    for _ in 0..1000 {
        if own_counter::in_use().chain([&SHARED_COUNTER]).all(|calls| calls.load(SeqCst) == 0) {
            return;
        }
        pause();
    }
}

#[cfg(any(unix, windows))]
fn pause() {
    #[cfg(feature = "std")]
    std::thread::sleep(core::time::Duration::from_millis(1));
    #[cfg(not(feature = "std"))]
    (0..50_000).for_each(|_| core::hint::spin_loop());
}
