//! Takes a forked child past rocprofiler-sdk's exit hooks, which it would not have untraced.
//!
//! They wait for the parent's HSA signals, whose memory a child does not inherit. Then they take locks that
//! a thread of the parent may have held at the fork. The SDK calls HSA through a copy of HSA's table of
//! functions, so while it makes that copy, the table holds stand-ins. In a child, those leave the SDK's hook
//! and go on with the exit. The program's own calls go straight to HSA.

use super::{rocprofiler_sdk, sdk_thread};
use gpu_trace_support::run_within;
use rocprofiler::Version;
use std::ffi::{c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicPtr, Ordering::SeqCst};
use std::time::Duration;

/// The start of each of HSA's tables.
#[repr(C)]
struct Header {
    _major: u32,
    bytes: u32,
    _rest: [u32; 2],
}

/// The start of `HsaApiTable`. In the core table, functions follow the header.
#[repr(C)]
struct HsaTable {
    header: Header,
    core: *mut Header,
}

type Wait = unsafe extern "C" fn(u64, u32, i64, u64, u32) -> i64;
type Destroy = unsafe extern "C" fn(u64) -> u32;

/// The places of `hsa_signal_destroy`, `hsa_signal_wait_relaxed` and `hsa_signal_wait_scacquire` among the
/// core table's functions.
const PLACES: [usize; 3] = [38, 43, 44];
const STAND_INS: [*mut c_void; 3] =
    [destroy as Destroy as _, wait::<1> as Wait as _, wait::<2> as Wait as _];
static ORIGINALS: [AtomicPtr<c_void>; 3] = [const { AtomicPtr::new(ptr::null_mut()) }; 3];

/// Whether this process was forked after HSA had started.
static HAS_INHERITED_HSA: AtomicBool = AtomicBool::new(false);

/// What this process has passed to `exit`.
static EXIT_STATUS: AtomicI64 = AtomicI64::new(NOT_EXITING);
const NOT_EXITING: i64 = i64::MAX;

/// After this, a lock is taken to be held for good.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

// The `libc` crate lacks it.
unsafe extern "C" {
    fn on_exit(hook: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

extern "C" fn note_exit(status: c_int, _: *mut c_void) {
    EXIT_STATUS.store(status.into(), SeqCst);
    // The SDK's hook starts by logging, which takes the C library's lock on the time zone. The SDK also logs
    // at each launch, so a thread of the parent may have held that lock. Ending here is better than hanging.
    if HAS_INHERITED_HSA.load(SeqCst) && run_within(LONGEST_WAIT, read_time_zone).is_none() {
        // SAFETY: null stands for every stream, and neither call has another precondition.
        unsafe {
            libc::fflush(ptr::null_mut());
            libc::_exit(status);
        }
    }
}

fn read_time_zone() {
    // SAFETY: one pointer is to a time, and the other to room for the result.
    unsafe { libc::localtime_r(&0, MaybeUninit::uninit().as_mut_ptr()) };
}

extern "C" fn note_fork() {
    HAS_INHERITED_HSA.store(true, SeqCst);
    EXIT_STATUS.store(NOT_EXITING, SeqCst);
}

/// Returns only if the caller is not one of the SDK's exit hooks.
fn leave_sdks_exit_hook() {
    let Ok(status) = c_int::try_from(EXIT_STATUS.load(SeqCst)) else { return };
    let Some(library) = rocprofiler_sdk::offered() else { return };
    let mut end_state = 0;
    // SAFETY: the pointer is to one writable integer.
    library.functions().rocprofiler_is_finalized.map(|it| unsafe { it(&mut end_state) });
    // It is negative from the start of the SDK's shutdown, which a child then never finishes.
    if end_state < 0 {
        // SAFETY: the SDK is still shutting down.
        unsafe { sdk_thread::wait_until_started(library) };
        // SAFETY: glibc lets a hook call `exit` again, and then goes on with the next hook.
        unsafe { libc::exit(status) };
    }
}

unsafe extern "C" fn destroy(signal: u64) -> u32 {
    if HAS_INHERITED_HSA.load(SeqCst) {
        leave_sdks_exit_hook();
        return 0;
    }
    // SAFETY: the original was stored before the stand-in was handed out, and has this type.
    unsafe { transmute::<*mut c_void, Destroy>(ORIGINALS[0].load(SeqCst))(signal) }
}

unsafe extern "C" fn wait<const INDEX: usize>(
    signal: u64,
    condition: u32,
    value: i64,
    timeout: u64,
    hint: u32,
) -> i64 {
    if HAS_INHERITED_HSA.load(SeqCst) {
        leave_sdks_exit_hook();
        // The SDK waits for a count of unfinished work to reach 0.
        return 0;
    }
    // SAFETY: the original was stored before the stand-in was handed out, and has this type.
    unsafe {
        transmute::<*mut c_void, Wait>(ORIGINALS[INDEX].load(SeqCst))(
            signal, condition, value, timeout, hint,
        )
    }
}

/// Gives `None` if a table is too short to have the functions.
///
/// # Safety
/// The pointer is to HSA's table, which outlives the result.
unsafe fn entries<'a>(table: *const HsaTable) -> Option<[&'a AtomicPtr<c_void>; 3]> {
    // SAFETY: each table starts with its size, and nothing past that size is used.
    unsafe {
        let core =
            ((*table).header.bytes as usize >= size_of::<HsaTable>()).then(|| (*table).core)?;
        let count =
            (core.as_ref()?.bytes as usize).checked_sub(size_of::<Header>())? / size_of::<Wait>();
        let functions = core.add(1).cast::<*mut c_void>();
        PLACES
            .iter()
            .all(|&it| it < count)
            .then(|| PLACES.map(|it| AtomicPtr::from_ptr(functions.add(it))))
    }
}

/// Called just before HSA's table goes to the SDK.
///
/// # Safety
/// The pointer is to that table.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpuscope_before_hsa_registers(table: *const HsaTable) {
    static WATCHING: Once = Once::new();
    // SAFETY: the caller's promise is the same.
    let Some(entries) = rocprofiler_sdk::offered().and_then(|_| unsafe { entries(table) }) else {
        return;
    };
    // SAFETY: the handler only stores two values, and the agent is never unloaded.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(note_fork)) });
    // A child can start HSA afresh, if its parent had shut it down.
    HAS_INHERITED_HSA.store(false, SeqCst);
    for ((entry, original), stand_in) in entries.into_iter().zip(&ORIGINALS).zip(STAND_INS) {
        // The first original is kept, since the SDK keeps its first copy.
        let _ = original.compare_exchange(ptr::null_mut(), entry.load(SeqCst), SeqCst, SeqCst);
        let _ = entry.compare_exchange(original.load(SeqCst), stand_in, SeqCst, SeqCst);
    }
}

/// Called once the SDK has had its chance to copy the table.
///
/// # Safety
/// The pointer is to that table.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpuscope_after_hsa_registers(table: *const HsaTable) {
    let Some(library) = rocprofiler_sdk::offered() else { return };
    // SAFETY: the caller's promise is the same.
    let entries = unsafe { entries(table) };
    for ((entry, original), stand_in) in
        entries.into_iter().flatten().zip(&ORIGINALS).zip(STAND_INS)
    {
        // The SDK may have put a function of its own there, for a tool that traces HSA.
        let _ = entry.compare_exchange(stand_in, original.load(SeqCst), SeqCst, SeqCst);
    }
    // Hooks run in reverse order, and the SDK has registered its own by now.
    if entries.is_none() || library.version().map_or(true, waits_for_threads) {
        // SAFETY: the agent is never unloaded.
        unsafe { gpu_load_support::exit::end_forked_children_here() };
    } else {
        // SAFETY: the hook only stores a number, and the agent is never unloaded.
        unsafe { on_exit(note_exit, ptr::null_mut()) };
    }
}

/// Whether a hook can wait for a thread that a child lacks before it calls any stand-in.
fn waits_for_threads(version: Version) -> bool {
    (version.major, version.minor) >= (1, 3)
}
