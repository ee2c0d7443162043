//! Keeps threads out of vendors' libraries while the process exits.
//!
//! Those libraries free their state in exit hooks, under any thread that is still
//! calling them. Our own hook runs first: it turns new calls away, and waits for those under way.
//! If one outlasts the wait, on Linux with glibc, the process ends without its remaining hooks.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod cut_short;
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

use core::marker::PhantomData;
use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicUsize, compiler_fence};

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static IS_GUEST: AtomicBool = AtomicBool::new(false);
/// The calls under way on threads that have no counter of their own, and each [`Stay`].
static SHARED_COUNTER: AtomicUsize = AtomicUsize::new(0);

/// Runs `call`, unless the process is exiting.
#[inline]
pub fn unless_exiting<T>(call: impl FnOnce() -> T) -> Option<T> {
    let pass = Pass::begin()?;
    let result = call();
    pass.end();
    Some(result)
}

/// Counts a call as under way. It is not generic and has no destructor, since either would slow
/// the build of a wrapper's hundreds of calls.
#[derive(Debug)]
#[must_use]
pub struct Pass {
    counter: Option<&'static AtomicUsize>,
    same_thread: PhantomData<*const ()>,
}

impl Pass {
    /// Goes before the call. `None` if the process is already exiting.
    #[inline]
    pub fn begin() -> Option<Self> {
        // A thread that retries a refused call must not look like one that is inside a library.
        if IS_EXITING.load(Relaxed) {
            return None;
        }
        let counter = own_counter::get();
        match counter {
            // An atomic addition here would cost a twentieth of a kernel launch.
            Some(calls) => calls.store(calls.load(Relaxed) + 1, Relaxed),
            None => _ = SHARED_COUNTER.fetch_add(1, SeqCst),
        }
        compiler_fence(SeqCst);
        let pass = Self { counter, same_thread: PhantomData };
        if IS_EXITING.load(SeqCst) {
            pass.end();
            return None;
        }
        Some(pass)
    }

    /// Goes after the call.
    #[inline]
    pub fn end(self) {
        match self.counter {
            Some(calls) => calls.store(calls.load(Relaxed) - 1, Release),
            None => _ = SHARED_COUNTER.fetch_sub(1, Release),
        }
    }
}

/// Holds the exit back, as a call does, while the host uses memory that a library owns. Unlike a
/// [`Pass`], it may end on another thread.
#[derive(Debug)]
pub struct Stay(());

impl Stay {
    /// `None` if the process is already exiting.
    #[inline]
    pub fn begin() -> Option<Self> {
        if IS_EXITING.load(Relaxed) {
            return None;
        }
        SHARED_COUNTER.fetch_add(1, SeqCst);
        Some(Self(())).filter(|_| !IS_EXITING.load(SeqCst))
    }
}

impl Drop for Stay {
    #[inline]
    fn drop(&mut self) {
        SHARED_COUNTER.fetch_sub(1, Release);
    }
}

/// Registers the hook. Call it after a library has registered its own, since they run in reverse
/// order. Calling it again is harmless.
pub fn install_hook() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    cut_short::allow_in_this_process();
    #[cfg(any(unix, windows))]
    {
        unsafe extern "C" {
            safe fn atexit(hook: extern "C" fn()) -> core::ffi::c_int;
        }
        atexit(close);
    }
}

/// Lets the process run all its exit hooks whatever is still in use. It is for a library that was
/// injected into someone else's program.
///
/// # Safety
///
/// A vendor's library is then torn down under whatever outlasts the wait. The caller must keep no
/// [`Stay`], and answers for any call that lasts so long.
pub unsafe fn never_cut_short() {
    IS_GUEST.store(true, Relaxed);
}

/// The wait is bounded, at about a second, for a hung driver and for a forked child.
#[cfg(any(unix, windows))]
extern "C" fn close() {
    if IS_EXITING.swap(true, SeqCst) {
        return;
    }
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
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    cut_short::schedule();
}

#[cfg(any(unix, windows))]
fn pause() {
    #[cfg(feature = "std")]
    std::thread::sleep(core::time::Duration::from_millis(1));
    #[cfg(all(not(feature = "std"), unix))]
    {
        unsafe extern "C" {
            safe fn usleep(microseconds: u32) -> core::ffi::c_int;
        }
        usleep(1000);
    }
    #[cfg(all(not(feature = "std"), windows))]
    (0..50_000).for_each(|_| core::hint::spin_loop());
}
