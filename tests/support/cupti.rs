//! Drives the mocks of CUPTI and the CUDA driver. `tests/mocks/cupti_program.c` has the details.

use crate::controls::{Controls, call, text_or_null};
use crate::{child, nvidia};
use cupti::{Driver, Library};
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::ptr;

const DRIVER: &[&str] = &["DEVICES=2"];

/// A loaded mock CUPTI, which also stands in for a CUDA program.
pub struct Mock {
    /// The mock CUPTI.
    pub cupti: Library,
    /// The mock CUDA driver, with two devices.
    pub driver: Driver,
    controls: Controls,
}

impl Mock {
    /// Loads the mock that is built with these definitions.
    pub fn new(definitions: &[&str]) -> Self {
        Self::open(&nvidia::mock_tracing_cupti(definitions))
    }

    /// Loads the mock that is built against a real release's headers.
    pub fn with_headers(release: nvidia::Cupti) -> Self {
        Self::open(&release.mock())
    }

    /// Makes the mocks the system's CUPTI and driver, for the first line of a doc example. See
    /// [`child::restart_with_env`].
    ///
    /// ```
    /// let mock = gpu_tests::cupti::Mock::for_example();
    /// assert_eq!(cupti::Library::system().unwrap().path(), mock.cupti.path());
    /// ```
    pub fn for_example() -> Self {
        let (cupti, driver) = (nvidia::mock_tracing_cupti(&[]), nvidia::mock_driver(DRIVER));
        child::restart_with_env([("CUPTI_LIBRARY", &cupti), ("CUDA_DRIVER_LIBRARY", &driver)]);
        Self::open(&cupti)
    }

    fn open(file: &Path) -> Self {
        // SAFETY: the mocks behave as CUPTI and the driver do.
        unsafe {
            let driver = Driver::open(nvidia::mock_driver(DRIVER)).unwrap();
            Self { cupti: Library::open(file).unwrap(), driver, controls: Controls::open(&[file]) }
        }
    }

    /// Launches a kernel through the runtime.
    pub fn launch(&self, name: &CStr) {
        call!(self.controls, c"mock_launch"(name.as_ptr() => *const c_char));
    }

    /// Calls a function of the runtime, which returns this and gives no work.
    pub fn call(&self, function: u32, result: u32) {
        call!(self.controls, c"mock_call"(function => u32, result => u32));
    }

    /// Allocates memory of a `CUpti_ActivityMemoryKind` on a device, or frees it.
    pub fn change_memory(&self, is_free: bool, kind: u32, device: u32, address: u64, bytes: u64) {
        call!(self.controls, c"mock_change_memory"(is_free => bool, kind => u32, device => u32, address => u64, bytes => u64));
    }

    /// Reports a migration under a `CUpti_ActivityUnifiedMemoryCounterKind`.
    pub fn migrate(&self, counter: u32, from: u32, to: u32) {
        call!(self.controls, c"mock_migrate"(counter => u32, from => u32, to => u32));
    }

    /// Waits until migrations have been switched on.
    pub fn await_migrations(&self) {
        call!(self.controls, c"mock_await_migrations"());
    }

    /// Uses up so many correlation ids.
    pub fn skip_ids(&self, count: u32) {
        call!(self.controls, c"mock_skip_ids"(count => u32));
    }

    /// Launches a kernel that faults.
    pub fn fault(&self) {
        call!(self.controls, c"mock_fault"());
    }

    /// Takes a buffer that the next forced flush will miss.
    pub fn start_lending(&self) {
        call!(self.controls, c"mock_start_lending"());
    }

    /// Starts launches that return while the session stops.
    pub fn start_launches(&self, count: c_int) {
        call!(self.controls, c"mock_start_launches"(count => c_int));
    }

    /// Reports a kernel with this start and end.
    pub fn kernel(&self, name: Option<&CStr>, (start, end): (u64, u64)) {
        call!(self.controls, c"mock_kernel"(text_or_null(name) => *const c_char, start => u64, end => u64));
    }

    /// Reports an NVTX marker.
    pub fn marker(&self, flags: u32, id: u32, name: Option<&CStr>) {
        call!(self.controls, c"mock_marker"(flags => u32, id => u32, text_or_null(name) => *const c_char));
    }

    /// Returns a foreign buffer, and tells whether the session then lends it at too large a size.
    pub fn lends_a_smaller_stranger(&self) -> bool {
        call!(self.controls, c"mock_lends_a_smaller_stranger"() -> bool)
    }

    /// Launches a graph.
    pub fn launch_graph(&self) {
        call!(self.controls, c"mock_launch_graph"());
    }

    /// Does some work of every kind.
    pub fn run_program(&self) {
        call!(self.controls, c"mock_program"());
    }

    /// Does what another profiler does at its start.
    pub fn take_over(&self) {
        call!(self.controls, c"mock_take_over"());
    }

    /// The same, for a profiler that brings its own clock.
    pub fn take_over_with_clock(&self) {
        call!(self.controls, c"mock_take_over_with_clock"());
    }

    /// How many calls the other profiler has seen.
    pub fn other_tools_calls(&self) -> u64 {
        call!(self.controls, c"mock_other_tools_calls"() -> u64)
    }

    /// How many kernels the other profiler has seen.
    pub fn other_tools_kernels(&self) -> u64 {
        call!(self.controls, c"mock_other_tools_kernels"() -> u64)
    }

    /// How many records the mock has made.
    pub fn produced(&self) -> u64 {
        call!(self.controls, c"mock_produced"() -> u64)
    }

    /// How often the real CUPTI would have taken 2 s to switch migrations off.
    pub fn stalls(&self) -> u64 {
        call!(self.controls, c"mock_stalls"() -> u64)
    }

    /// What is switched on, apart from idle migrations. It is zero for nothing.
    pub fn enabled(&self) -> u64 {
        call!(self.controls, c"mock_enabled"() -> u64)
    }

    /// How many subscribers there are.
    pub fn subscribers(&self) -> u64 {
        call!(self.controls, c"mock_subscribers"() -> u64)
    }

    /// How often CUPTI was finalized.
    pub fn finalizations(&self) -> u64 {
        call!(self.controls, c"mock_finalizations"() -> u64)
    }

    /// Hands the session a buffer of these bytes, or a null one, this many times.
    pub fn return_buffer(&self, bytes: Option<&[u8]>, times: c_int) {
        let (start, size) = bytes.map_or((ptr::null(), 0), |it| (it.as_ptr(), it.len()));
        call!(self.controls, c"mock_return"(start => *const u8, size => usize, times => c_int));
    }
}
