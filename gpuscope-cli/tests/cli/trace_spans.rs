//! A Rust program's spans, marks, counters and memory on each vendor: as the program records them
//! itself, and under `trace`. The program is this test.

use crate::GPUSCOPE;
use crate::trace::{Bench, events};
use gpu_tests::amd::{self, RUNTIMES, on_runtime};
use gpu_tests::pti::Release;
use gpu_tests::{child, fork::in_fork, intel, mock::Mock, nvidia};
use gpuscope::trace::{self, Annotation, Options, Recording, TracingLayer, Vendor};
use gpuscope::xpupti::{self, activity::WorkCounter};
use gpuscope::{cupti, ze};
use serde_json::{Value, json};
use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, thread};
use tracing_subscriber::layer::SubscriberExt;

/// Starts `traced` under `gpuscope trace` with these flags, in the bench's folder.
fn under_trace(bench: &Bench, flags: &[&str], traced: &Command) -> Command {
    let mut command = child::command(GPUSCOPE);
    command.arg("trace").args(flags).arg("--").arg(traced.get_program()).args(traced.get_args());
    command.envs(traced.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.current_dir(bench.folder()).env("XDG_CACHE_HOME", bench.folder().join("cache"));
    command
}

/// Runs `program` twice, in processes that `launch` starts, and checks both traces.
fn trace_both_ways(
    vendors: &[Vendor],
    launch: impl Fn(&Path) -> Command,
    program: impl Fn(),
    check: impl Fn(&Value),
) {
    let record_itself = || {
        let recording = Recording::builder().file("trace.json").build().unwrap();
        let tracers = trace::tracers().into_iter().filter(|it| vendors.contains(&it.vendor()));
        let start = |it: Box<dyn trace::Tracer>| it.start(&Options::default(), recording.sink());
        let sessions = Vec::from_iter(tracers.map(|it| start(it).unwrap()));
        program();
        drop(sessions);
        recording.finish();
    };
    for is_injected in [false, true] {
        let bench = Bench::new();
        let start = |test: &Path| {
            let mut command = launch(test);
            command.current_dir(bench.folder());
            if is_injected { under_trace(&bench, &[], &command) } else { command }
        };
        if child::run(start, || if is_injected { program() } else { record_itself() }).is_some() {
            let trace = bench.load("trace.json");
            println!("under the command: {is_injected}");
            assert_eq!(trace["gpuscope"]["incomplete"], json!([]));
            check(&trace);
        }
    }
}

/// Gives a device work of 1 to 5 units, inside and outside spans.
fn annotated(work: impl Fn(usize)) {
    assert!(trace::is_recording());
    work(1);
    let step = trace::span("step");
    for layer in 0..2 {
        let _span = trace::span(format_args!("layer {layer}"));
        work(2 + layer);
    }
    tracing::subscriber::with_default(
        tracing_subscriber::registry().with(TracingLayer::new()),
        || {
            let span = tracing::info_span!(target: "model", "head", width = 8, late = tracing::field::Empty);
            span.record("late", true).in_scope(|| work(4));
            tracing::warn!(target: "model", tokens = 3, "cache {}", "miss");
        },
    );
    drop(step);
    drop(Annotation::new("idle").with_domain("d").with_category("c").with_payload(-2).span());
    work(5);
    trace::mark("done");
    [0.5, f64::NAN].into_iter().for_each(|value| trace::counter("loss", value));
}

fn nanoseconds(event: &Value) -> [i64; 2] {
    let [start, length] =
        ["ts", "dur"].map(|key| (event[key].as_f64().unwrap() * 1e3).round() as i64);
    [start, start + length]
}

fn named<'a>(trace: &'a Value, category: &str, name: &str) -> Vec<&'a Value> {
    events(trace, category).into_iter().filter(|it| it["name"] == name).collect()
}

/// `work` is what `annotated` launched, in order.
fn check_annotated(trace: &Value, mut work: Vec<&Value>) {
    work.sort_by_key(|it| it["args"]["correlation"].as_u64());
    assert_eq!(work.len(), 5);
    for (name, pieces) in [("step", 1..4), ("layer 0", 1..2), ("layer 1", 2..3), ("head", 3..4)] {
        let [on_thread] = named(trace, "user_annotation", name)[..] else {
            panic!("{name}: {trace}")
        };
        let on_devices = named(trace, "gpu_user_annotation", name);
        let on_device = Vec::from_iter(on_devices.iter().filter(|it| it["pid"] == work[0]["pid"]));
        let [on_device] = on_device[..] else { panic!("{name}: {trace}") };
        let times = || work[pieces.clone()].iter().flat_map(|it| nanoseconds(it));
        assert_eq!(
            nanoseconds(on_device),
            [times().min().unwrap() - 1, times().max().unwrap() + 1]
        );
        assert_eq!(on_device["args"]["annotated stream"], work[pieces.start]["args"]["stream"]);
        assert_eq!(on_device["args"]["range id"].as_u64(), on_thread["args"]["range id"].as_u64());
    }
    let details = |category, name| {
        let found = named(trace, category, name).into_iter().map(|it| &it["args"]);
        Value::from_iter(found.map(|it| json!([it["domain"], it["category"], it["payload"]])))
    };
    assert_eq!(details("user_annotation", "head"), json!([["model", "INFO", "width=8 late=true"]]));
    assert_eq!(details("mark", "cache miss"), json!([["model", "WARN", "tokens=3"]]));
    assert_eq!(details("user_annotation", "idle"), json!([["d", "c", -2]]));
    assert_eq!(details("gpu_user_annotation", "idle"), json!([]));
    assert_eq!(details("mark", "done"), json!([[null, null, null]]));
    let [loss] = named(trace, "counter", "loss")[..] else { panic!("{trace}") };
    assert_eq!(loss["args"]["value"], 0.5);
}

/// The samples of one device's memory.
fn device_memory(trace: &Value, device: u64) -> Vec<u64> {
    let samples =
        named(trace, "counter", "device memory").into_iter().filter(|it| it["pid"] == device);
    samples.map(|it| it["args"]["value"].as_f64().unwrap() as u64).collect()
}

/// Calls a function that takes one text, in the mock or the program that a variable names.
fn call(variable: &str, function: &str, text: &str) {
    let text = CString::new(text).unwrap();
    // SAFETY: the file is from `tests/mocks`, is never closed, and its function has this type.
    unsafe {
        let library =
            Box::leak(Box::new(libloading::Library::new(env::var(variable).unwrap()).unwrap()));
        library.get::<unsafe extern "C" fn(*const c_char)>(function).unwrap()(text.as_ptr());
    }
}

fn on_mocks(test: &Path) -> Command {
    let mut command = child::command(test);
    command.envs(nvidia::mock_stack()).env("HIP_LIBRARY", amd::running_hip_mock(&[]));
    command.env("ROCTRACER_LIBRARY", amd::roctracer_mock(&[]));
    command
}

fn on_real_hip(runtime: &str, test: &Path) -> Command {
    let mut command = on_runtime(runtime, test);
    command.env("PROGRAM", Mock::new("real_hip_program.c").library("libprogram.so"));
    command
}

/// It signals its events itself. With no GPU, any other wait takes seconds.
fn level_zero_program() -> PathBuf {
    let source = Mock::new("level_zero_program.c").include(intel::newest_headers());
    source.define("DLOPEN").argument("-ldl").library("libprogram.so")
}

fn take_level_zero_step(program: &Path, step: &CStr) {
    // SAFETY: loading it runs nothing, and it is never closed.
    let library = Box::leak(Box::new(unsafe { libloading::Library::new(program) }.unwrap()));
    // SAFETY: that is the function's type, and these steps do not read the second argument.
    unsafe {
        let run = library.get::<unsafe extern "C" fn(*const c_char, usize)>("run_step");
        run.unwrap()(step.as_ptr(), 0);
    }
}

fn launch_on_cuda(name: &str) {
    cupti::Driver::system().unwrap().devices().unwrap();
    call("CUPTI_LIBRARY", "mock_launch", name);
}

#[test]
fn work_on_two_vendors_is_tied_to_spans_that_are_shown_once() {
    let program = || {
        let _unfinished = std::mem::ManuallyDrop::new(trace::span("from before CUDA to the end"));
        annotated(|_| {
            launch_on_cuda("cuda");
            call("HIP_LIBRARY", "hipLaunchKernel", "hip");
        });
    };
    trace_both_ways(&[Vendor::Nvidia, Vendor::Amd], on_mocks, program, |trace| {
        ["cuda", "hip"]
            .into_iter()
            .for_each(|it| check_annotated(trace, named(trace, "kernel", it)));
        let count = |category| named(trace, category, "from before CUDA to the end").len();
        assert_eq!([count("user_annotation"), count("gpu_user_annotation")], [1, 2]);
    });
}

/// Under `trace`, the program starts a tracer of its own, after some work or before any.
fn start_own_tracer(vendor: Vendor, launch: impl Fn(&Path) -> Command, work: impl Fn()) {
    for earlier_work in [0, 1] {
        let program = || {
            (0..earlier_work).for_each(|_| work());
            let recording = Recording::builder().file("own.json").build().unwrap();
            let tracer = trace::tracers().into_iter().find(|it| it.vendor() == vendor).unwrap();
            let session = tracer.start(&Options::default(), recording.sink()).unwrap();
            (0..3).for_each(|_| work());
            session.stop().unwrap();
            recording.finish();
        };
        let bench = Bench::new();
        if child::run(|test| under_trace(&bench, &[], &launch(test)), program).is_some() {
            let [outer, own] = ["trace.json", "own.json"].map(|file| bench.load(file));
            let count = |trace| events(trace, "kernel").len() + events(trace, "gpu_memset").len();
            assert_eq!([count(&outer), count(&own)], [earlier_work, 3]);
            assert!(outer["gpuscope"]["incomplete"].to_string().contains("profiler"), "{outer}");
            assert_eq!(own["gpuscope"]["incomplete"], json!([]));
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_programs_own_tracer_takes_over_from_rocprofiler_sdk() {
    let launch = |test: &Path| {
        let mut command = gpu_tests::rocm::Rocm::NEW.command(test);
        command.env("ROCTRACER_LIBRARY", amd::roctracer_mock(&[]));
        command
    };
    start_own_tracer(Vendor::Amd, launch, || call("HIP_LIBRARY", "hipLaunchKernel", "a"));
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_programs_own_tracer_takes_over_on_the_real_hip() {
    let work = || call("PROGRAM", "take_steps", "launch:a sync");
    start_own_tracer(Vendor::Amd, |test| on_real_hip(RUNTIMES[0], test), work);
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_programs_own_tracer_takes_over_on_the_real_pti() {
    let file = level_zero_program();
    let launch = |test: &Path| Release::V1_2.machine("0xe20b").command(test);
    start_own_tracer(Vendor::Intel, launch, || take_level_zero_step(&file, c"fill"));
}

#[test]
fn a_span_has_only_its_own_threads_work_and_survives_a_fork() {
    let program = || {
        let mut span = Some(trace::span("waiting"));
        thread::scope(|scope| drop(scope.spawn(|| launch_on_cuda("other"))));
        in_fork(|| {
            drop((trace::span("in a child"), span.take()));
            true
        });
    };
    trace_both_ways(&[Vendor::Nvidia], on_mocks, program, |trace| {
        let counts =
            ["kernel", "user_annotation", "gpu_user_annotation"].map(|it| events(trace, it).len());
        assert_eq!(counts, [1, 1, 0]);
    });
}

#[test]
fn a_span_opens_a_window_that_has_nothing_from_outside_it() {
    let program = || {
        let _outer = trace::span("outer");
        for name in ["first", "second"] {
            launch_on_cuda("outside");
            trace::mark("outside");
            let _span = trace::span("step");
            launch_on_cuda(name);
            trace::mark(name);
        }
    };
    let bench = Bench::new();
    let start = |test: &Path| under_trace(&bench, &["--capture=range:step"], &on_mocks(test));
    if child::run(start, program).is_some() {
        for (number, name) in [(1, "first"), (2, "second")] {
            let trace = bench.load(&format!("trace.window{number}.json"));
            let names =
                ["kernel", "mark", "user_annotation", "gpu_user_annotation"].map(|category| {
                    Vec::from_iter(events(&trace, category).iter().map(|it| &it["name"]))
                });
            let ranges = ["step", "outer"];
            assert_eq!(json!(names), json!([[name], [name], ranges, ranges]));
            assert_eq!(trace["gpuscope"]["incomplete"], json!([]));
        }
    }
}

#[test]
fn a_window_lasts_until_the_last_of_a_span_and_a_roctx_range_ends() {
    let program = || {
        // SAFETY: the file is the mock ROCTX, and loading it runs nothing.
        let roctx = unsafe { libloading::Library::new(env::var("MOCK_ROCTX").unwrap()) }.unwrap();
        // SAFETY: that is the function's type.
        let pop = *unsafe { roctx.get::<extern "C" fn() -> i32>("roctxRangePop") }.unwrap();
        let push = || call("MOCK_ROCTX", "roctxRangePushA", "step");
        let launch = |name| call("HIP_LIBRARY", "hipLaunchKernel", name);

        launch("outside");
        let span = trace::span("step");
        push();
        drop(span);
        launch("in the range");
        pop();

        launch("outside");
        push();
        let span = trace::span("step");
        pop();
        launch("in the span");
        drop(span);
        launch("outside");
    };
    let bench = Bench::new();
    let start = |test: &Path| {
        let mut command = under_trace(&bench, &["--capture=range:step"], &on_mocks(test));
        command.env("MOCK_ROCTX", amd::roctx_mock(&[]));
        command
    };
    if child::run(start, program).is_some() {
        for (number, name) in [(1, "in the range"), (2, "in the span")] {
            let trace = bench.load(&format!("trace.window{number}.json"));
            let kernels = Vec::from_iter(events(&trace, "kernel").iter().map(|it| &it["name"]));
            assert_eq!(kernels, [name]);
        }
    }
}

#[test]
fn a_window_that_is_missed_since_too_many_spans_are_open_is_reported() {
    let program = || {
        launch_on_cuda("outside");
        std::mem::forget(trace::span("x".repeat(9 << 20)));
        let _span = trace::span("step");
    };
    let bench = Bench::new();
    let start = |test: &Path| under_trace(&bench, &["--capture=range:step"], &on_mocks(test));
    if let Some(output) = child::run(start, program) {
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(messages.contains("since too many ranges were open"), "{messages}");
    }
}

#[test]
fn a_report_of_each_format_has_the_spans_once_and_the_peak_of_memory() {
    const DEVICE_MEMORY: u32 = 3;
    let change_memory = |is_free: bool, address: u64, bytes: u64| {
        // SAFETY: the file is the mock CUPTI, which stays loaded, and its function has this type.
        unsafe {
            let cupti = libloading::Library::new(env::var("CUPTI_LIBRARY").unwrap()).unwrap();
            let change =
                cupti.get::<unsafe extern "C" fn(bool, u32, u32, u64, u64)>("mock_change_memory");
            change.unwrap()(is_free, DEVICE_MEMORY, 0, address, bytes);
        }
    };
    let program = || {
        annotated(|units| {
            (0..units).for_each(|_| launch_on_cuda("kernel"));
            change_memory(false, 4096 * units as u64, 1000);
        });
        change_memory(true, 4096, 1000);
    };
    for file in ["t.json", "t.json.gz", "t.pftrace"] {
        let bench = Bench::new();
        if child::run(|test| under_trace(&bench, &["-o", file], &on_mocks(test)), program).is_none()
        {
            continue;
        }
        let (output, messages) = bench.run(&format!("{GPUSCOPE} report --json {file}"));
        let report: Value = serde_json::from_slice(&output.stdout).expect(&messages);
        let rows = |table: &str, keys: &[&str]| {
            let rows = report[table].as_array().unwrap().iter();
            let mut rows = Vec::from_iter(
                rows.map(|it| Value::from_iter(keys.iter().map(|key| it[key].clone()))),
            );
            rows.sort_by_key(Value::to_string);
            Value::from(rows)
        };
        // Each kernel of the mock takes 1,000 ns.
        let ranges = json!([
            ["head", "model", 1, 4000],
            ["idle", "d", 1, 0],
            ["layer 0", null, 1, 2000],
            ["layer 1", null, 1, 3000],
            ["step", null, 1, 9000]
        ]);
        assert_eq!(rows("ranges", &["name", "domain", "calls", "device_ns"]), ranges, "{file}");
        assert_eq!(rows("devices", &["kernel_ns", "copy_ns"]), json!([[15_000, 0]]), "{file}");
        let memory = rows("memory", &["device", "source", "peak_bytes"]);
        assert_eq!(memory, json!([[0, "counter", 5000]]), "{file}");
        let calls = json!([["cudaFree", 1], ["cudaLaunchKernel", 15], ["cudaMalloc", 5]]);
        assert_eq!(rows("calls", &["name", "calls"]), calls, "{file}");
    }
}

#[test]
fn with_nothing_recording_no_name_is_even_formatted() {
    struct Unformattable;
    impl fmt::Display for Unformattable {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            panic!("the name was formatted")
        }
    }
    let program = || {
        assert!(!trace::is_recording());
        let _span = trace::span(Unformattable);
        trace::mark(Unformattable);
        trace::counter(Unformattable, 1.0);
    };
    child::with_env([("GPUSCOPE_ANNOTATIONS", "/no/such/shim.so")], program);
    child::run(on_mocks, || {
        let recording = Recording::builder().build().unwrap();
        let tracer: &dyn trace::Tracer = &trace::CudaTracer::new();
        tracer.start(&Options::default(), recording.sink()).unwrap().stop().unwrap();
        program();
        let only_work = Options::default().with_calls(trace::Calls::None);
        let _session = tracer.start(&only_work, recording.sink()).unwrap();
        program();
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn work_that_rocprofiler_sdk_records_is_tied_to_spans() {
    let launch = |test: &Path| gpu_tests::rocm::Rocm::NEW.command(test);
    let program = || annotated(|_| call("HIP_LIBRARY", "hipLaunchKernel", "a"));
    trace_both_ways(&[Vendor::Amd], launch, program, |trace| {
        check_annotated(trace, events(trace, "kernel"));
        assert_eq!(trace["rocprofiler-sdk_version"], "1.0");
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn work_and_memory_on_the_real_hip() {
    for runtime in RUNTIMES {
        let launch = |test: &Path| on_real_hip(runtime, test);
        let take_steps = |steps: &str| call("PROGRAM", "take_steps", steps);
        let program = || {
            take_steps(
                "allocate:d:4096 allocate:p:512 device:1 allocate:d:3000000 free:0 free:1 device:0",
            );
            annotated(|_| take_steps("launch:a"));
            take_steps("sync");
        };
        trace_both_ways(&[Vendor::Amd], launch, program, |trace| {
            check_annotated(trace, events(trace, "kernel"));
            let listed = |category| {
                let found = events(trace, category).into_iter();
                Value::from_iter(
                    found.map(|it| json!([it["name"], it["args"]["device"], it["args"]["bytes"]])),
                )
            };
            assert_eq!(
                listed("allocation"),
                json!([["Device", 0, 4096], ["Pinned", null, 512], ["Device", 1, 3_000_000]])
            );
            assert_eq!(listed("free"), json!([["Device", 0, 4096], ["Pinned", null, 512]]));
            assert_eq!([0, 1].map(|it| device_memory(trace, it)), [vec![4096, 0], vec![3_000_000]]);
            assert_eq!(
                ["hipMalloc", "hipFree"].map(|it| named(trace, "cuda_runtime", it).len()),
                [2, 2]
            );
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn work_and_memory_on_the_real_pti() {
    let file = level_zero_program();
    let program = || {
        let take_step = |step| take_level_zero_step(&file, step);
        // Its first step allocates 4,096 bytes on the device, and as many on the host.
        take_step(c"sleep:0");
        let gpu = ze::drivers().unwrap()[0].devices().unwrap()[0];
        let context = ze::Context::new(gpu.driver()).unwrap();
        annotated(|units| {
            let _buffer = context.device_buffer::<u32>(gpu, 256 * units).unwrap();
            take_step(c"fill");
        });
    };
    for release in [Release::V0_17, Release::V1_2] {
        let launch = |test: &Path| release.machine("0xe20b").command(test);
        trace_both_ways(&[Vendor::Intel], launch, program, |trace| {
            check_annotated(trace, events(trace, "gpu_memset"));
            let expected =
                [4096].into_iter().chain((1..=5).flat_map(|it| [4096 + 1024 * it, 4096]));
            assert_eq!(device_memory(trace, 0), Vec::from_iter(expected));
            assert_eq!(named(trace, "xpu_driver", "zeMemAllocDevice").len(), 6);
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_window_on_the_real_pti_has_no_allocation_from_between_windows() {
    let program = || {
        let gpu = ze::drivers().unwrap()[0].devices().unwrap()[0];
        let context = ze::Context::new(gpu.driver()).unwrap();
        for _ in 0..2 {
            drop(context.device_buffer::<u8>(gpu, 1024).unwrap());
            let _span = trace::span("step");
            drop(context.device_buffer::<u8>(gpu, 2048).unwrap());
        }
    };
    let bench = Bench::new();
    let launch = |test: &Path| Release::V1_2.machine("0xe20b").command(test);
    let start = |test: &Path| under_trace(&bench, &["--capture=range:step"], &launch(test));
    if child::run(start, program).is_some() {
        for file in ["trace.window1.json", "trace.window2.json"] {
            assert_eq!(device_memory(&bench.load(file), 0), [2048, 0], "{file}");
        }
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn allocations_that_cannot_be_watched_on_the_real_pti_make_the_trace_incomplete() {
    let program = || {
        let gpu = ze::drivers().unwrap()[0].devices().unwrap()[0];
        let context = ze::Context::new(gpu.driver()).unwrap();
        let _programs_own = WorkCounter::start(xpupti::Library::system().unwrap()).unwrap();
        for allocations in [0, 1] {
            let recording = Recording::builder().build().unwrap();
            let tracer: &dyn trace::Tracer = &trace::LevelZeroTracer::new();
            let session = tracer.start(&Options::default(), recording.sink()).unwrap();
            (0..allocations).for_each(|_| drop(context.device_buffer::<u8>(gpu, 1024).unwrap()));
            session.stop().unwrap();
            let reasons = recording.finish().incomplete;
            assert_eq!(reasons.len(), allocations, "{reasons:?}");
            assert!(reasons.iter().all(|it| it.contains("allocations were not recorded")));
        }
    };
    child::run(|test| Release::V1_2.machine("0xe20b").command(test), program);
}
