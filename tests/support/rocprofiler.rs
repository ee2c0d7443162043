//! Drives the mock rocprofiler-sdk, and the mock HIP that registers with it.

use crate::child;
use crate::controls::{Controls, call};
use crate::rocm::Rocm;
use std::env;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::{Path, PathBuf};

/// Runs `body` in a process of its own, which has this installation and these variables. HIP is
/// loaded there, and has not started.
#[track_caller]
pub fn on_rocm(rocm: Rocm, variables: &[(&str, &str)], body: impl FnOnce(&Mock)) {
    let launch = |program: &Path| {
        let mut command = rocm.command(program);
        command.envs(variables.iter().copied());
        command
    };
    child::run(launch, || body(&Mock::of_system()));
}

/// The loaded mock of HIP, which also stands in for a HIP program.
pub struct Mock {
    hip: Controls,
    folder: PathBuf,
}

impl Mock {
    /// Makes the mocks the system's ROCm, for the first line of a doc example. See
    /// [`child::restart_with_env`].
    pub fn for_example() -> Self {
        child::restart_with_env([("HIP_LIBRARY", Rocm::NEW.folder().join("libamdhip64.so.6"))]);
        Self::of_system()
    }

    /// Loads the HIP that `HIP_LIBRARY` names. Of a real one, only the devices can be counted.
    pub fn of_system() -> Self {
        let file = PathBuf::from(env::var_os("HIP_LIBRARY").unwrap());
        // SAFETY: the tests name only a HIP there.
        Self { hip: unsafe { Controls::open(&[&file]) }, folder: file.parent().unwrap().into() }
    }

    fn sdk(&self) -> Controls {
        // SAFETY: the file is a mock.
        unsafe { Controls::open(&[&self.folder.join("librocprofiler-sdk.so")]) }
    }

    /// Launches this many kernels, and gives the last launch's result.
    pub fn launch(&self, name: &CStr, count: usize) -> u32 {
        let launch = |_| call!(self.hip, c"hipLaunchKernel"(name.as_ptr() => *const c_char) -> u32);
        (0..count).map(launch).fold(0, |_, result| result)
    }

    /// `hipMemcpy`, to the device.
    pub fn upload(&self, bytes: usize) {
        call!(self.hip, c"hipMemcpy"(bytes => usize, true => bool) -> u32);
    }

    /// `hipMemset`. An odd size takes two kernels.
    pub fn fill(&self, bytes: usize) {
        call!(self.hip, c"hipMemset"(bytes => usize) -> u32);
    }

    /// `hipMemsetAsync`, credited with so many kernels. `meanwhile` runs inside the call.
    pub fn fill_on(&self, stream: u64, kernels: i32, meanwhile: impl FnOnce()) {
        call!(self.hip, c"mock_begin_fill"(stream => u64));
        meanwhile();
        call!(self.hip, c"mock_end_fill"(kernels => i32));
    }

    /// `hipGraphLaunch`, of three kernels.
    pub fn launch_graph(&self) {
        call!(self.hip, c"hipGraphLaunch"() -> u32);
    }

    /// Makes HIP register, without starting HSA.
    pub fn call_with_no_device(&self) {
        call!(self.hip, c"mock_call_with_no_device"());
    }

    /// `hipHostMalloc`, and then `hipFree`. Gives the address.
    pub fn pin_and_free(&self, bytes: usize) -> usize {
        let mut block = 0;
        call!(self.hip, c"hipHostMalloc"(&mut block => *mut usize, bytes => usize) -> u32);
        call!(self.hip, c"hipFree"(block => usize) -> u32);
        block
    }

    /// `hipGetDeviceCount`.
    pub fn count_devices(&self) -> c_int {
        let mut count = 0;
        call!(self.hip, c"hipGetDeviceCount"(&mut count => *mut c_int) -> u32);
        count
    }

    /// `hipSetDevice`.
    pub fn set_device(&self, device: c_int) -> u32 {
        call!(self.hip, c"hipSetDevice"(device => c_int) -> u32)
    }

    /// Does some work of every kind.
    pub fn run_program(&self) {
        call!(self.hip, c"mock_program"());
    }

    /// Tells the SDK's tools that the kernel with this id is gone. Ids count from 1.
    pub fn unload(&self, kernel: u64) {
        call!(self.sdk(), c"mock_change_symbol"(kernel => u64, 0 => usize, 2 => u32));
    }

    /// How many of the SDK's contexts are started.
    pub fn started_contexts(&self) -> u64 {
        call!(self.sdk(), c"mock_started_contexts"() -> u64)
    }

    /// Hands the first tool a list of records.
    ///
    /// # Safety
    /// Each is null or points to a header, whose record is null or starts with its true size.
    pub unsafe fn send(&self, headers: &[*const c_void]) {
        call!(self.sdk(), c"mock_send"(headers.as_ptr() => *const *const c_void, headers.len() => usize));
    }
}
