//! Drives the mock CUPTI, and counts allocations. `gpuscope`'s tests use this file too.

#![allow(dead_code, reason = "each test program uses a part")]

#[path = "../../../tests/fork.rs"]
mod fork;

use cupti::{Driver, Library};
use gpu_load_support::Search;
use gpu_tests::{child, nvidia};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

/// Runs `body` in a process of its own, since a process has one session.
#[track_caller]
pub(crate) fn alone(body: impl FnOnce()) {
    child::run(|program| child::command(program), body);
}

pub(crate) struct Mock {
    pub(crate) cupti: Library,
    pub(crate) driver: Driver,
    symbols: gpu_load_support::Library,
}

impl Mock {
    pub(crate) fn new(definitions: &[&str]) -> Self {
        Self::open(&nvidia::mock_tracing_cupti(definitions))
    }

    pub(crate) fn open(file: &Path) -> Self {
        let search = Search::new("mock", "CUPTI_LIBRARY", c"mock_launch").file(file);
        // SAFETY: the mocks behave as CUPTI and the driver do.
        unsafe {
            let driver = Driver::open(nvidia::mock_driver(&["DEVICES=2"])).unwrap();
            Self { cupti: Library::open(file).unwrap(), driver, symbols: search.open().unwrap() }
        }
    }

    /// # Safety
    /// `F` is the function's pointer type.
    unsafe fn function<F>(&self, name: &CStr) -> F {
        let address = self.symbols.symbol(name);
        assert!(!address.is_null(), "the mock has no {name:?}");
        // SAFETY: the caller vouches for the type.
        unsafe { mem::transmute_copy(&address) }
    }
}

/// Wraps functions of `tests/mocks/cupti_program.c`.
macro_rules! controls {
    ($($name:ident = $symbol:literal($($argument:ident: $rust:ty => $($value:expr, $c:ty);+),*) -> $result:ty;)*) => {
        impl Mock {$(
            pub(crate) fn $name(&self, $($argument: $rust),*) -> $result {
                type Function = unsafe extern "C" fn($($($c,)+)*) -> $result;
                // SAFETY: the types are the C function's, and each pointer is null or valid.
                unsafe { self.function::<Function>($symbol)($($($value,)+)*) }
            }
        )*}
    };
}

controls! {
    launch = c"mock_launch"(name: &CStr => name.as_ptr(), *const c_char) -> ();
    kernel = c"mock_kernel"(name: Option<&CStr> => text(name), *const c_char,
        times: (u64, u64) => times.0, u64; times.1, u64) -> ();
    marker = c"mock_marker"(flags: u32 => flags, u32, id: u32 => id, u32,
        name: Option<&CStr> => text(name), *const c_char) -> ();
    return_buffer = c"mock_return"(
        bytes: Option<&[u8]> => bytes.map_or(ptr::null(), <[u8]>::as_ptr), *const u8;
            bytes.map_or(0, <[u8]>::len), usize,
        times: c_int => times, c_int) -> ();
    lends_a_smaller_stranger = c"mock_lends_a_smaller_stranger"() -> bool;
    launch_graph = c"mock_launch_graph"() -> ();
    run_program = c"mock_program"() -> ();
    take_over = c"mock_take_over"() -> ();
    take_over_with_clock = c"mock_take_over_with_clock"() -> ();
    other_tools_calls = c"mock_other_tools_calls"() -> u64;
    other_tools_kernels = c"mock_other_tools_kernels"() -> u64;
    produced = c"mock_produced"() -> u64;
    enabled = c"mock_enabled"() -> u64;
    subscribers = c"mock_subscribers"() -> u64;
    finalizations = c"mock_finalizations"() -> u64;
}

fn text(text: Option<&CStr>) -> *const c_char {
    text.map_or(ptr::null(), CStr::as_ptr)
}

pub(crate) fn thread_id() -> u32 {
    let link = std::fs::read_link("/proc/thread-self").unwrap();
    link.file_name().unwrap().to_str().unwrap().parse().unwrap()
}

/// Runs `body` in a forked child, which must agree within ten seconds.
pub(crate) fn in_fork(body: impl FnOnce() -> bool) {
    unsafe extern "C" {
        safe fn _exit(status: c_int) -> !;
    }
    assert_eq!(fork::status_of_fork(|| _exit(c_int::from(!body()))).code(), Some(0));
}

pub(crate) static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
pub(crate) static LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);

/// The bytes in use on the C heap, where the buffers are.
pub(crate) fn heap_bytes() -> usize {
    #[repr(C)]
    struct Usage([usize; 10]);
    unsafe extern "C" {
        safe fn mallinfo2() -> Usage;
    }
    let Usage([_, _, _, _, mapped, _, _, in_arenas, ..]) = mallinfo2();
    mapped + in_arenas
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes everything on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        LIVE_BYTES.fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(address, layout) }
    }
}
