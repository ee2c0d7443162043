//! Drives the mock PTI, and watches the heap. `gpuscope`'s tests use this file too.

#![allow(dead_code, reason = "each test program uses a part")]

#[path = "../../../tests/fork.rs"]
pub(crate) mod fork;

use gpu_load_support::Search;
use gpu_tests::{child, pti};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::{mem, ptr};
use xpupti::Library;

/// Runs `body` in a process of its own, in which Level Zero has this many GPUs.
#[track_caller]
pub(crate) fn with_gpus(count: u32, body: impl FnOnce()) {
    child::with_env([("ZE_LOADER_LIBRARY", pti::mock_loader(count))], body);
}

/// The same with two GPUs, and a mock PTI that is built with these definitions.
#[track_caller]
pub(crate) fn with_mock(definitions: &[&str], body: impl FnOnce(&Mock)) {
    with_gpus(2, || {
        let file = pti::mock_tracing(definitions);
        let search = Search::new("mock", "PTI_LIBRARY", c"mock_kernel").file(&file);
        // SAFETY: the mock behaves as PTI does.
        body(&unsafe {
            Mock { pti: Library::open(&file).unwrap(), symbols: search.open().unwrap() }
        });
    });
}

pub(crate) struct Mock {
    pub(crate) pti: Library,
    symbols: gpu_load_support::Library,
}

/// Calls a function of `tests/mocks/pti_tracing.c`.
macro_rules! control {
    ($mock:ident, $symbol:literal($($value:expr => $c:ty),*) -> $result:ty) => {{
        let address = $mock.symbols.symbol($symbol);
        // SAFETY: the types are the C function's, and each pointer is null or lasts long enough.
        unsafe {
            mem::transmute::<_, Option<unsafe extern "C" fn($($c),*) -> $result>>(address).unwrap()($($value),*)
        }
    }};
}

#[allow(clippy::missing_transmute_annotations)]
impl Mock {
    pub(crate) fn kernel(&self, name: Option<&'static CStr>, start: u64, end: u64) {
        let name = name.map_or(ptr::null(), CStr::as_ptr);
        control!(self, c"mock_kernel"(name => *const c_char, start => u64, end => u64) -> ());
    }

    pub(crate) fn launch(&self, count: usize) {
        (0..count).for_each(|_| self.kernel(Some(c"tick"), 10, 20));
    }

    pub(crate) fn straggle(&self) {
        control!(self, c"mock_straggle"() -> ());
    }

    pub(crate) fn stragglers(&self) -> c_int {
        control!(self, c"mock_stragglers"() -> c_int)
    }

    pub(crate) fn run_program(&self) {
        control!(self, c"mock_program"() -> ());
    }

    pub(crate) fn return_buffer(&self, bytes: &[u8]) {
        control!(self, c"mock_return"(bytes.as_ptr() => *const u8, bytes.len() => usize) -> ());
    }

    pub(crate) fn lends_a_smaller_stranger(&self) -> bool {
        control!(self, c"mock_lends_a_smaller_stranger"() -> bool)
    }

    pub(crate) fn take_over(&self) {
        control!(self, c"mock_take_over"() -> ());
    }

    pub(crate) fn produced(&self) -> u64 {
        control!(self, c"mock_produced"() -> u64)
    }

    pub(crate) fn enabled(&self) -> u64 {
        control!(self, c"mock_enabled"() -> u64)
    }
}

unsafe extern "C" {
    safe fn mallinfo2() -> HeapUsage;
}

#[repr(C)]
struct HeapUsage([usize; 10]);

/// The bytes in use on the C heap, which holds the buffers and Rust's allocations too.
pub(crate) fn heap_bytes() -> usize {
    let (mapped, in_arenas) = (4, 7);
    let usage = mallinfo2().0;
    usage[mapped] + usage[in_arenas]
}

thread_local! {
    /// How many allocations this thread has made.
    pub(crate) static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

#[global_allocator]
static PER_THREAD: PerThread = PerThread;

struct PerThread;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for PerThread {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
