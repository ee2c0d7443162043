//! Keeps threads out of vendors' libraries while the process exits.
//!
//! Those libraries free their state in exit hooks, under any thread that is still
//! calling them. Our own hook runs first: it turns new calls away, and waits for those under way.

use core::sync::atomic::{AtomicUsize, Ordering};

const EXITING: usize = 1 << (usize::BITS - 1);

/// The number of calls under way, and the `EXITING` bit.
static STATE: AtomicUsize = AtomicUsize::new(0);

/// Runs `call`, unless the process is exiting.
#[inline]
pub fn unless_exiting<T>(call: impl FnOnce() -> T) -> Option<T> {
    let is_open = STATE.fetch_add(1, Ordering::Acquire) & EXITING == 0;
    let result = is_open.then(call);
    STATE.fetch_sub(1, Ordering::Release);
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
    STATE.fetch_or(EXITING, Ordering::AcqRel);
    for _ in 0..1000 {
        if STATE.load(Ordering::Acquire) == EXITING {
            return;
        }
        #[cfg(feature = "std")]
        std::thread::sleep(core::time::Duration::from_millis(1));
        #[cfg(not(feature = "std"))]
        (0..50_000).for_each(|_| core::hint::spin_loop());
    }
}
