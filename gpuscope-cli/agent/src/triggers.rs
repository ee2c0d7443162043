//! The program's own ways to open and close a window: the profiler API, and a named range.
//!
//! A window concerns every vendor's devices in the process, and no other process.

use crate::run::Run;
use crate::supervisor::Slot;
use gpu_trace_support::{PerProcess, lock};
use gpuscope::trace::wire::{Phase, Trigger};
use std::cell::Cell;
use std::panic::catch_unwind;
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// A process's id in the high half and its phase in the low, so that a forked child starts afresh.
static PHASE: AtomicU64 = AtomicU64::new(0);

/// It has room for a slot of each vendor. Reading it takes no lock, which a fork may have copied.
static FOLLOWERS: [OnceLock<&Slot>; 4] = [const { OnceLock::new() }; 4];

/// The sum of every [`RangeTrigger`]'s count. The window lasts while it is above 0. The phase turns
/// under this lock, so that one thread's close cannot overtake another's open.
static OPEN_RANGES: PerProcess<usize> = PerProcess::new();

thread_local! {
    /// Whether this thread's present call has opened or closed the range.
    static MUST_FOLLOW: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn phase() -> Phase {
    phase_in(PHASE.load(SeqCst))
}

fn phase_in(word: u64) -> Phase {
    Phase(if word >> 32 == u64::from(process::id()) { word as u32 } else { 0 })
}

fn turn(open: bool) {
    // A window that closes before the process uses a GPU is none of those that `--windows` counts.
    let counts = open || followers().next().is_some();
    let next = |word| if counts { phase_in(word).turned(open) } else { Phase::default() };
    let turned = |word| u64::from(process::id()) << 32 | u64::from(next(word).0);
    let _ = PHASE.fetch_update(SeqCst, SeqCst, |word| Some(turned(word)));
}

/// The slot must follow once by itself afterwards, in case a window is open.
pub(crate) fn add_follower(slot: &'static Slot) {
    FOLLOWERS.iter().find(|place| place.set(slot).is_ok());
}

fn followers() -> impl Iterator<Item = &'static Slot> {
    FOLLOWERS.iter().filter_map(OnceLock::get).copied().filter(|slot| slot.is_active_here())
}

fn follow() {
    for slot in followers() {
        if catch_unwind(|| slot.follow()).is_err() {
            let text = "may be missing from a window: its agent failed";
            Run::of_this_process().inspect(|run| run.leave_note(text));
        }
    }
}

/// Opens or closes the window, unless it is so already. Returns once every tracer has followed.
pub(crate) fn switch(open: bool) {
    turn(open);
    follow();
}

/// The name from `--capture range:NAME`. It reads a file.
pub(crate) fn range_name() -> Option<String> {
    match Run::capture_of_this_process()?.trigger {
        Trigger::Range(name) => Some(name),
        _ => None,
    }
}

/// Counts the open ranges that have that name, for one source of ranges. It lives under a lock.
#[derive(Default)]
pub(crate) struct RangeTrigger {
    /// It is read at the first range.
    name: Option<Option<String>>,
    open: usize,
}

impl RangeTrigger {
    #[cfg(target_env = "gnu")]
    pub(crate) const fn new() -> Self {
        Self { name: None, open: 0 }
    }

    #[inline]
    pub(crate) fn note_opened(&mut self, name: &str) {
        if self.is_named(name) {
            self.open += 1;
            let mut all = lock(OPEN_RANGES.get());
            *all += 1;
            turn(true);
            // Even if the window is open, since another thread may still be starting the tracers.
            MUST_FOLLOW.set(true);
        }
    }

    /// For a range that could not be kept. Its end will not be heard, so it opens no window.
    pub(crate) fn note_refused(&mut self, name: &str) {
        if self.is_named(name) {
            let text = "could not open a window, since too many ranges were open";
            Run::of_this_process().inspect(|run| run.leave_note(text));
        }
    }

    #[inline]
    pub(crate) fn note_closed(&mut self, name: &str) {
        if self.open > 0 && self.is_named(name) {
            self.open -= 1;
            let mut all = lock(OPEN_RANGES.get());
            *all = all.saturating_sub(1);
            if *all == 0 {
                turn(false);
                MUST_FOLLOW.set(true);
            }
        }
    }

    #[inline]
    fn is_named(&mut self, name: &str) -> bool {
        self.name.get_or_insert_with(range_name).as_deref() == Some(name)
    }
}

/// Acts on what this thread has told the [`RangeTrigger`]. Call it once that is unlocked.
#[inline]
pub(crate) fn follow_ranges() {
    if MUST_FOLLOW.replace(false) {
        follow();
    }
}
