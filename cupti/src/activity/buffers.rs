//! CUPTI's two buffer callbacks, and the state that they share with the session.

use super::batch::{Batch, Records};
use super::switches::Filter;
use crate::call::call;
use crate::sys::*;
use crate::{Library, Result};
use gpu_trace_support::{BufferPool, Slot, wait_until};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;
use std::{process, thread};

pub(super) type Shared = gpu_trace_support::Shared<Cupti>;

pub(super) static SESSION: Slot<Shared> = Slot::new();

/// Spare buffers for when the pool is empty, since an old CUPTI crashes if it gets no buffer. Their
/// records are counted as dropped. Each is separate, since CUPTI reads its records back while it
/// completes them.
static SCRATCH: BufferPool = BufferPool::new(64 << 10, 4 << 20);

/// How long a thread waits for a scratch buffer before it is given one past the cap.
const SCRATCH_WAIT: Duration = Duration::from_millis(250);

/// How long a stop waits for running work to finish, before it takes that work's records untimed.
pub(super) const WORK_WAIT: Duration = Duration::from_millis(100);

/// How long a thread may take to start using a buffer that it was lent. No flush returns the buffer
/// before then, and CUPTI first fills it with zeros.
pub(super) const LENDING_WAIT: Duration = Duration::from_millis(500);

/// The process that last gave CUPTI our callbacks. A forked child lacks CUPTI's threads.
static REGISTERED_BY: AtomicU32 = AtomicU32::new(0);

pub(super) fn has_registered_in_this_process() -> bool {
    REGISTERED_BY.load(Ordering::SeqCst) == process::id()
}

type NextRecord = unsafe extern "C" fn(*mut u8, usize, *mut *mut CUpti_Activity) -> CUptiResult;

pub(super) struct Cupti {
    pub(super) library: Library,
    pub(super) next_record: NextRecord,
    pub(super) may_decline: bool,
    pub(super) leaves_idle_migrations_on: bool,
    /// A migration shows that CUPTI's thread for them is awake.
    pub(super) has_seen_migration: AtomicBool,
    pub(super) pool: BufferPool,
    pub(super) filter: Filter,
    /// How often CUPTI has called our callbacks. It stops rising if another tool takes over.
    pub(super) callbacks: AtomicU64,
    /// Whether CUPTI is given the session's own buffers. This begins just before `is_open` does.
    pub(super) lends_own_buffers: AtomicBool,
    /// Whether records are the session's. A call that is under way at a stop leaves one afterwards.
    pub(super) is_open: AtomicBool,
}

impl Cupti {
    pub(super) fn register(&self) -> Result<()> {
        let functions = self.library.functions();
        // SAFETY: both callbacks may be called at any time, with or without a session.
        unsafe { call!(functions, cuptiActivityRegisterCallbacks(Some(lend), Some(complete))) }?;
        REGISTERED_BY.store(process::id(), Ordering::SeqCst);
        // First, or records that keep coming would take a new scratch buffer after each flush.
        self.lends_own_buffers.store(true, Ordering::SeqCst);
        discard_scratch(self.library, LENDING_WAIT)?;
        self.is_open.store(true, Ordering::SeqCst);
        Ok(())
    }

    pub(super) fn close(&self) {
        self.is_open.store(false, Ordering::SeqCst);
        self.lends_own_buffers.store(false, Ordering::SeqCst);
    }

    /// How many of our buffers CUPTI holds. While it holds any, it may not ask for another.
    pub(super) fn buffers_out(&self) -> usize {
        self.pool.out() + SCRATCH.out()
    }

    pub(super) fn flush_until(
        &self,
        flags: u32,
        limit: Duration,
        is_done: impl Fn() -> bool,
    ) -> Result<bool> {
        flush_until(self.library, flags, limit, is_done)
    }

    pub(super) fn flush(&self, flags: u32) -> Result<()> {
        flush(self.library, flags)
    }
}

/// Flushes until `is_done` agrees, and gives `false` if that takes longer than `limit`.
fn flush_until(
    library: Library,
    flags: u32,
    limit: Duration,
    is_done: impl Fn() -> bool,
) -> Result<bool> {
    let mut flushed = Ok(());
    let has_ended = wait_until(limit, || {
        flushed = flush(library, flags);
        flushed.is_err() || is_done()
    });
    flushed.map(|()| has_ended)
}

fn flush(library: Library, flags: u32) -> Result<()> {
    // SAFETY: it takes no pointer, and callers make sure that they are not in a callback.
    unsafe { call!(library.functions(), cuptiActivityFlushAll(flags)) }
}

/// Takes back the scratch buffers that CUPTI got between sessions, which would swallow new records.
pub(super) fn discard_scratch(library: Library, limit: Duration) -> Result<()> {
    let is_all_back = || SCRATCH.out() == 0;
    if !is_all_back()
        && !flush_until(library, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, limit, is_all_back)?
    {
        // The rest went to another tool, which frees buffers.
        SCRATCH.write_off();
    }
    Ok(())
}

/// Gives the handler an empty batch, so that it learns of records dropped since the last buffer.
pub(super) fn deliver_empty_batch(shared: &Shared) {
    count_dropped(shared);
    // SAFETY: the bytes are empty.
    Batch::deliver(shared, unsafe { Records::new(shared, &[]) });
}

fn count_dropped(shared: &Shared) {
    let (functions, global, mut count) =
        (shared.vendor.library.functions(), CUcontext::default(), 0);
    // SAFETY: the pointer is to one writable integer, and the context may be null.
    match unsafe { call!(functions, cuptiActivityGetNumDroppedRecords(global, 0, &mut count)) } {
        Ok(()) => shared.counters.add_dropped(count as u64),
        Err(_) => shared.counters.add_damaged_buffer(),
    }
}

unsafe extern "C" fn lend(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    let (start, bytes) = choose_buffer().map_or((ptr::null_mut(), 0), |it| (it.0.as_ptr(), it.1));
    // SAFETY: CUPTI passes three writable places.
    unsafe { (*buffer, *size, *most_records) = (start, bytes, 0) };
}

fn choose_buffer() -> Option<(NonNull<u8>, usize)> {
    if let Some(shared) = SESSION.current() {
        shared.vendor.callbacks.fetch_add(1, Ordering::Relaxed);
        if shared.vendor.lends_own_buffers.load(Ordering::SeqCst) {
            match shared.vendor.pool.lend() {
                Some(buffer) => return Some((buffer, shared.vendor.pool.buffer_bytes())),
                None if shared.vendor.may_decline => return None,
                None => {}
            }
        }
    }
    let scratch = SCRATCH.lend().or_else(|| {
        thread::sleep(SCRATCH_WAIT);
        SCRATCH.lend_past_cap()
    });
    Some((scratch?, SCRATCH.buffer_bytes()))
}

unsafe extern "C" fn complete(_: CUcontext, _: u32, buffer: *mut u8, size: usize, valid: usize) {
    // SAFETY: CUPTI has finished with the buffer that it passes here.
    let scratch = unsafe { SCRATCH.take_back_sized(buffer, size) };
    let Some(shared) = SESSION.current() else { return };
    shared.vendor.callbacks.fetch_add(1, Ordering::Relaxed);
    count_dropped(&shared);
    let is_wanted = scratch.is_none();
    // SAFETY: as above.
    let Some(returned) = scratch.or_else(|| unsafe { shared.vendor.pool.take_back(buffer) }) else {
        if !buffer.is_null() && valid > 0 {
            shared.counters.add_damaged_buffer();
        }
        return;
    };
    // SAFETY: CUPTI wrote the valid bytes, and this is its callback.
    let records = unsafe { Records::new(&shared, returned.bytes(valid)) };
    if is_wanted {
        Batch::deliver(&shared, records);
    } else if shared.vendor.is_open.load(Ordering::SeqCst) {
        shared.counters.add_dropped(records.count() as u64);
    }
}
