//! Drives the mocks of HIP, roctracer and ROCTX. `tests/mocks/hip_running.c` and
//! `tests/mocks/roctracer.c` have the details.

use crate::amd::{on_runtime, roctracer_mock, running_hip_mock};
use crate::child;
use crate::controls::{Controls, call, text_or_null};
pub use crate::roctx::Roctx;
use roctracer::{Hip, Library};
use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;

/// Runs `body` in a process of its own, whose system's libraries are the mocks with these macros.
/// An item with `env:` in front sets a variable instead.
#[track_caller]
pub fn on_mocks(settings: &[&str], body: impl FnOnce(&Mock)) {
    let (variables, macros): (Vec<&str>, Vec<&str>) =
        settings.iter().partition(|it| it.starts_with("env:"));
    let launch = |program: &Path| {
        let mut command = child::command(program);
        let headers = macros.contains(&"TRACER_HEADERS").then_some("VENDOR_HEADERS");
        let for_roctracer = macros.iter().copied().filter(|&it| it != "NEWER").chain(headers);
        command.env("ROCTRACER_LIBRARY", roctracer_mock(&for_roctracer.collect::<Vec<_>>()));
        command.env("HIP_LIBRARY", running_hip_mock(&macros));
        command.envs(variables.iter().map(|it| it[4..].split_once('=').unwrap()));
        command
    };
    child::run(launch, || body(&Mock::of_system()));
}

/// Runs `body` in a process of its own, on the real libraries. See [`on_runtime`].
#[track_caller]
pub fn on_real_runtime(arguments: &str, body: impl FnOnce(&RealProgram)) {
    const VARIABLE: &str = "GPU_TESTS_HIP_PROGRAM";
    let launch = |program: &Path| {
        let library = crate::mock::Mock::new("real_hip_program.c").library("libprogram.so");
        let mut command = on_runtime(arguments, program);
        command.env(VARIABLE, library);
        command
    };
    child::run(launch, || {
        let library = std::env::var(VARIABLE).unwrap();
        // SAFETY: the file was built from `tests/mocks`.
        body(&RealProgram(unsafe { Controls::open(&[library.as_ref()]) }));
    });
}

/// `tests/mocks/real_hip_program.c`, loaded into this process.
pub struct RealProgram(Controls);

impl RealProgram {
    /// Takes some of its steps, which have spaces between them.
    pub fn run(&self, steps: &str) {
        let steps = CString::new(steps).unwrap();
        call!(self.0, c"take_steps"(steps.as_ptr() => *const c_char));
    }
}

/// The loaded mocks of roctracer and HIP, which also stand in for a HIP program.
pub struct Mock {
    /// The mock roctracer.
    pub library: Library,
    /// The mock HIP.
    pub hip: Hip,
    controls: Controls,
}

impl Mock {
    /// Makes the mocks the system's roctracer and HIP, for the first line of a doc example. See
    /// [`child::restart_with_env`].
    ///
    /// ```
    /// let mock = gpu_tests::roctracer::Mock::for_example();
    /// assert_eq!(roctracer::Library::system().unwrap().path(), mock.library.path());
    /// ```
    pub fn for_example() -> Self {
        let (roctracer, hip) = (roctracer_mock(&[]), running_hip_mock(&[]));
        child::restart_with_env([("ROCTRACER_LIBRARY", roctracer), ("HIP_LIBRARY", hip)]);
        Self::of_system()
    }

    fn of_system() -> Self {
        let (library, hip) = (Library::system().unwrap(), Hip::system().unwrap());
        // SAFETY: both callers have made the mocks the system's libraries.
        let controls = unsafe { Controls::open(&[hip.path().as_ref(), library.path().as_ref()]) };
        Self { library, hip, controls }
    }

    /// Launches this many kernels, each of which must succeed.
    pub fn launch(&self, name: &CStr, count: usize) {
        (0..count).for_each(|_| assert_eq!(self.launch_raw(Some(name)), 0));
    }

    /// Hands the session a buffer with these ends.
    ///
    /// # Safety
    /// The bytes between them are readable, unless `begin` is null or lies after `end`.
    pub unsafe fn send(&self, begin: *const u8, end: *const u8) {
        call!(self.controls, c"mock_send"(begin => *const u8, end => *const u8));
    }

    /// `hipLaunchKernel`.
    pub fn launch_raw(&self, name: Option<&CStr>) -> u32 {
        call!(self.controls, c"hipLaunchKernel"(text_or_null(name) => *const c_char) -> u32)
    }

    /// `hipGraphLaunch`.
    pub fn launch_graph(&self) -> u32 {
        call!(self.controls, c"hipGraphLaunch"() -> u32)
    }

    /// `hipStreamBeginCapture`.
    pub fn begin_capture(&self) -> u32 {
        call!(self.controls, c"hipStreamBeginCapture"() -> u32)
    }

    /// `hipStreamEndCapture`.
    pub fn end_capture(&self) -> u32 {
        call!(self.controls, c"hipStreamEndCapture"() -> u32)
    }

    /// `hipMemcpyHtoD`, from pinned memory.
    pub fn upload_pinned(&self, bytes: usize) {
        call!(self.controls, c"hipMemcpyHtoD"(bytes => usize) -> u32);
    }

    /// `hipMemset`.
    pub fn fill(&self, bytes: usize) {
        call!(self.controls, c"hipMemset"(bytes => usize) -> u32);
    }

    /// `hipSetDevice`.
    pub fn set_device(&self, device: c_int) -> u32 {
        call!(self.controls, c"hipSetDevice"(device => c_int) -> u32)
    }

    /// Reports a kernel with this start and end.
    pub fn kernel(&self, name: &CStr, start: u64, end: u64) {
        call!(self.controls, c"mock_kernel"(name.as_ptr() => *const c_char, start => u64, end => u64));
    }

    /// Does some work of every kind.
    pub fn run_program(&self) {
        call!(self.controls, c"mock_program"());
    }

    /// How many records the mock has made.
    pub fn produced(&self) -> u64 {
        call!(self.controls, c"mock_produced"() -> u64)
    }

    /// What is switched on, which is zero for nothing.
    pub fn enabled(&self) -> u64 {
        call!(self.controls, c"mock_enabled"() -> u64)
    }

    /// Does what another profiler does at its start.
    pub fn start_rival(&self) {
        call!(self.controls, c"mock_start_rival"());
    }
}
