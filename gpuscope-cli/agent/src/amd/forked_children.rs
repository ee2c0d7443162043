//! Lets a forked child get through rocprofiler-sdk's exit hook, which it would not have untraced.
//!
//! The hook waits for the parent's HSA signals and destroys them, and a child does not inherit their
//! memory. The SDK calls HSA through a copy of HSA's table of functions. So while it makes that copy, the
//! table holds stand-ins that do nothing in a child. The program's own calls go straight to HSA.

use super::rocprofiler_sdk;
use rocprofiler::Version;
use std::ffi::c_void;
use std::mem::transmute;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};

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

unsafe extern "C" fn destroy(signal: u64) -> u32 {
    if HAS_INHERITED_HSA.load(SeqCst) {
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
    // The SDK waits for a count of unfinished work to reach 0.
    if HAS_INHERITED_HSA.load(SeqCst) {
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
    extern "C" fn note_fork() {
        HAS_INHERITED_HSA.store(true, SeqCst);
    }
    // SAFETY: the caller's promise is the same.
    let Some(entries) = rocprofiler_sdk::offered().and_then(|_| unsafe { entries(table) }) else {
        return;
    };
    // SAFETY: the handler only stores a flag, and the agent is never unloaded.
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
    if entries.is_none() || library.version().map_or(true, waits_for_threads) {
        // SAFETY: the agent is never unloaded.
        #[cfg(target_env = "gnu")]
        unsafe {
            gpu_load_support::exit::end_forked_children_here()
        };
    }
}

/// Whether the hook also waits for threads that a child lacks, which no stand-in can prevent.
fn waits_for_threads(version: Version) -> bool {
    (version.major, version.minor) >= (1, 3)
}
