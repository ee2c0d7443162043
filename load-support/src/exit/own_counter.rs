//! A counter that only one thread writes, and that any can read.

use core::cell::Cell;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// Each has a cache line to itself.
#[repr(align(64))]
struct Slot {
    is_taken: AtomicBool,
    calls: AtomicUsize,
}

static SLOTS: [Slot; 128] =
    [const { Slot { is_taken: AtomicBool::new(false), calls: AtomicUsize::new(0) } }; 128];

/// Gives the slot back when its thread ends.
struct Lease(Option<&'static Slot>);

impl Drop for Lease {
    fn drop(&mut self) {
        OWN.set(None);
        if let Some(slot) = self.0 {
            slot.is_taken.store(false, SeqCst);
        }
    }
}

std::thread_local! {
    /// A copy of the lease that is quicker to read, since it needs no set-up and no destructor.
    static OWN: Cell<Option<&'static Slot>> = const { Cell::new(None) };
    static LEASE: Lease = Lease(SLOTS.iter().find(|slot| !slot.is_taken.swap(true, SeqCst)));
}

/// `None` if all were taken when the thread first asked, or if the thread is ending.
#[inline]
pub(super) fn get() -> Option<&'static AtomicUsize> {
    OWN.get().or_else(lease).map(|slot| &slot.calls)
}

#[cold]
fn lease() -> Option<&'static Slot> {
    OWN.set(LEASE.try_with(|lease| lease.0).ok().flatten());
    OWN.get()
}

#[cfg(any(unix, windows))]
pub(super) fn in_use() -> impl Iterator<Item = &'static AtomicUsize> {
    SLOTS.iter().filter(|slot| slot.is_taken.load(SeqCst)).map(|slot| &slot.calls)
}
