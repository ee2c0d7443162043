//! Drives the mocks of HIP, roctracer and ROCTX. `gpuscope`'s tests use this file too.

#![allow(dead_code, reason = "each test program uses a part")]

use gpu_load_support::{Library as Symbols, Search};
use gpu_tests::amd::{roctracer_mock, roctx_mock, running_hip_mock};
use gpu_tests::child;
use roctracer::{Hip, Library};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;

/// Runs `body` in a process of its own, whose system's libraries are the mocks with these macros.
/// An item with `env:` in front sets a variable instead.
#[track_caller]
pub(crate) fn on_mocks(settings: &[&str], body: impl FnOnce(&Mock)) {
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
    child::run(launch, || {
        let (library, hip) = (Library::system().unwrap(), Hip::system().unwrap());
        let files = [open(hip.path(), c"mock_program"), open(library.path(), c"mock_send")];
        body(&Mock { library, hip, files });
    });
}

pub(crate) struct Mock {
    pub(crate) library: Library,
    pub(crate) hip: Hip,
    files: [Symbols; 2],
}

pub(crate) struct Roctx {
    files: [Symbols; 1],
}

impl Roctx {
    pub(crate) fn load(definitions: &[&str]) -> Self {
        Self { files: [open(roctx_mock(definitions), c"roctxMarkA")] }
    }
}

fn open(file: impl AsRef<Path>, symbol: &'static CStr) -> Symbols {
    // SAFETY: the file is one of the mocks.
    unsafe { Search::new("mock", "", symbol).file(file.as_ref()).open() }.unwrap()
}

macro_rules! c_functions {
    ($owner:ident: $($name:ident = $symbol:literal($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        impl $owner {$(
            pub(crate) fn $name(&self, $($argument: $type),*) $(-> $result)? {
                let mut addresses = self.files.iter().map(|it| it.symbol($symbol));
                let address = addresses.find(|it| !it.is_null()).unwrap();
                type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
                // SAFETY: the types are the C function's, and the tests pass valid pointers.
                unsafe { std::mem::transmute::<*mut c_void, Function>(address)($($argument),*) }
            }
        )*}
    };
}

c_functions! { Mock:
    launch_raw = c"hipLaunchKernel"(name: *const c_char) -> u32;
    launch_graph = c"hipGraphLaunch"() -> u32;
    begin_capture = c"hipStreamBeginCapture"() -> u32;
    end_capture = c"hipStreamEndCapture"() -> u32;
    set_device = c"hipSetDevice"(device: c_int) -> u32;
    kernel = c"mock_kernel"(name: *const c_char, start: u64, end: u64);
    run_program = c"mock_program"();
    produced = c"mock_produced"() -> u64;
    enabled = c"mock_enabled"() -> u64;
    send = c"mock_send"(begin: *const u8, end: *const u8);
    start_rival = c"mock_start_rival"();
}

c_functions! { Roctx:
    mark = c"roctxMarkA"(text: *const c_char);
    push = c"roctxRangePushA"(text: *const c_char) -> c_int;
    pop = c"roctxRangePop"() -> c_int;
    start = c"roctxRangeStartA"(text: *const c_char) -> u64;
    stop = c"roctxRangeStop"(id: u64);
}

impl Mock {
    pub(crate) fn launch(&self, name: &CStr, count: usize) {
        (0..count).for_each(|_| assert_eq!(self.launch_raw(name.as_ptr()), 0));
    }
}
