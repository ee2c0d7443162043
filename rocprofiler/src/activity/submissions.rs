//! Counts the kernels and copies that a call queues. No record says how many are still to come.

use super::layout::{Callback, Notice};
use std::cell::Cell;

thread_local!(static COUNT: Cell<u32> = const { Cell::new(0) });

/// Gives this thread's count, and starts it again.
#[inline]
pub(super) fn take_count() -> u32 {
    COUNT.replace(0)
}

/// The SDK starts each kernel's and copy's callback on the thread that queues it.
pub(super) struct Submissions;

impl Callback for Submissions {
    #[inline]
    unsafe fn handle(notice: Notice, _: &mut u64) {
        COUNT.set(COUNT.get().saturating_add(notice.is_start.into()));
    }
}
