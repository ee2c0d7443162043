//! `trace`, around a C program on mocks of HIP and roctracer, or on a real HIP with no device.

use crate::GPUSCOPE;
use crate::trace::{Bench, events};
use gpu_tests::amd::{self, roctracer_mock, roctx_mock, running_hip_mock};
use gpu_tests::{child, mock::Mock, nvidia, stdout_of, vendor, workspace};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

pub(crate) fn program() -> PathBuf {
    Mock::new("hip_program.c").argument("-ldl").program()
}

pub(crate) fn tracing(bench: &Bench, flags: &[&str], steps: &str) -> Command {
    let mut command = child::command(GPUSCOPE);
    command.arg("trace").args(flags).arg("--").arg(program()).args(steps.split(' '));
    command.current_dir(bench.folder()).env("XDG_CACHE_HOME", bench.folder().join("cache"));
    command.env_remove("HSA_TOOLS_LIB").env("MOCK_ROCTX", roctx_mock(&[]));
    command.env("HIP_LIBRARY", running_hip_mock(&[])).env("ROCTRACER_LIBRARY", roctracer_mock(&[]));
    command.env("CUDA_DRIVER_LIBRARY", nvidia::mock_driver(&[]));
    command.env("CUPTI_LIBRARY", nvidia::mock_tracing_cupti(&[]));
    command
}

/// Gives the messages and the trace.
pub(crate) fn finish(bench: &Bench, command: &mut Command, status: i32) -> (String, Value) {
    let output = command.output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{messages}");
    (messages, bench.load("trace.json"))
}

pub(crate) fn names(trace: &Value, category: &str) -> Value {
    events(trace, category).iter().map(|it| it["name"].clone()).collect()
}

#[test]
fn a_hip_program_is_traced_whole_and_keeps_its_status() {
    let bench = Bench::new();
    let steps = "push:early all push:step launch:1:q\"\\\n pop fork exit:7";
    let (messages, trace) = finish(&bench, &mut tracing(&bench, &[], steps), 7);
    let start = "gpuscope: recorded with roctracer 4.1\ngpuscope: 14 events, 0 dropped, in";
    assert!(messages.starts_with(start), "{messages}");
    assert_eq!(names(&trace, "kernel"), json!(["scale(float*)", "q\"\\\n"]));
    assert_eq!(names(&trace, "user_annotation"), json!(["step"]));
    assert_eq!(names(&trace, "gpu_user_annotation"), json!(["step"]));
    assert_eq!(events(&trace, "gpu_memcpy")[0]["args"]["bytes"], 4096);
    for event in ["kernel", "gpu_memcpy", "gpu_memset"].iter().flat_map(|it| events(&trace, it)) {
        let args = &event["args"];
        assert!(args["device"] == 0 && args["stream"].is_u64(), "{event}");
        assert!(args["correlation"].as_u64() > Some(0), "{event}");
    }
    assert_eq!(trace["deviceProperties"][0]["name"], "Mock Instinct");
    assert_eq!(trace["gpuscope"]["complete"], true);
    let versions = json!([trace["roctracer_version"], trace["hip_runtime_version"]]);
    assert_eq!(versions, json!(["4.1", 60_342_134]));
}

#[test]
fn a_program_that_exits_as_soon_as_hip_has_started_is_unharmed() {
    let bench = Bench::new();
    let mut command = tracing(&bench, &["--all-calls"], "count");
    for _ in 0..10 {
        let (messages, trace) = finish(&bench, &mut command, 0);
        assert_eq!(messages.lines().count(), 2, "{messages}");
        assert_eq!(names(&trace, "cuda_runtime"), json!(["hipGetDeviceCount"]));
        assert_eq!(trace["deviceProperties"][0]["numSms"], 304);
    }
}

#[test]
fn a_query_of_the_agents_that_stalls_does_not_cost_the_program_its_exit_hooks() {
    let bench = Bench::new();
    let mut command = tracing(&bench, &[], "hook count exit:7");
    let output = command.env("HIP_LIBRARY", running_hip_mock(&["STALLS"])).output().unwrap();
    assert_eq!(output.status.code(), Some(7));
    assert!(output.stdout.ends_with(b"the hook ran\n"), "{output:?}");
}

#[test]
fn cuda_and_hip_in_one_program_share_one_timeline_and_one_clock() {
    let (bench, before) = (Bench::new(), SystemTime::UNIX_EPOCH.elapsed().unwrap());
    let steps = "cuda:1 sleep launch:1:2 sleep cuda:3 sleep launch:1:4 sleep cuda:5";
    let (_, trace) = finish(&bench, &mut tracing(&bench, &[], steps), 0);
    let mut kernels = events(&trace, "kernel");
    kernels.sort_by(|one, other| one["ts"].as_f64().partial_cmp(&other["ts"].as_f64()).unwrap());
    let order: String = kernels.iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(order, "12345");
    assert_ne!(kernels[0]["args"]["device"], kernels[1]["args"]["device"]);
    let start = trace["baseTimeNanoseconds"].as_f64().unwrap() / 1e9
        + kernels[1]["ts"].as_f64().unwrap() / 1e6;
    let after = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    assert!((before.as_secs_f64()..after.as_secs_f64()).contains(&start));
    assert!(trace["cupti_version"].is_number() && trace["hip_driver_version"].is_number());
    assert_eq!(trace["gpuscope"]["complete"], true);
}

#[test]
fn an_unusable_tracer_is_reported_and_the_other_vendor_goes_on() {
    let bench = Bench::new();
    for (variable, file, steps, cause) in [
        ("ROCTRACER_LIBRARY", "/no/such".into(), "all cuda:k", "/no/such"),
        ("HIP_LIBRARY", running_hip_mock(&["NEWER"]), "all cuda:k", "newer than roctracer"),
        ("HIP_LIBRARY", running_hip_mock(&[]), "hsa cuda:k", "HSA without HIP"),
    ] {
        let (messages, trace) = finish(&bench, tracing(&bench, &[], steps).env(variable, file), 0);
        assert!(messages.contains("AMD devices were not traced"), "{messages}");
        assert!(messages.contains(cause), "{messages}");
        assert_eq!(names(&trace, "kernel"), json!(["k"]));
    }
}

#[test]
fn work_that_hip_reports_just_after_the_last_wait_is_in_the_trace() {
    let bench = Bench::new();
    let mut command = tracing(&bench, &[], "all");
    command.env("HIP_LIBRARY", running_hip_mock(&["HOLDS_BACK", "LAGS"]));
    let (messages, trace) = finish(&bench, &mut command, 0);
    assert_eq!(names(&trace, "kernel"), json!(["scale(float*)"]), "{messages}");
    assert_eq!(events(&trace, "gpu_memcpy").len(), 2);
    assert_eq!(trace["gpuscope"]["complete"], true);
}

#[test]
fn a_profiler_that_the_program_starts_makes_the_trace_incomplete() {
    let bench = Bench::new();
    let mut command = tracing(&bench, &[], "launch:1:ours rival launch:1:theirs");
    let (messages, trace) = finish(&bench, &mut command, 0);
    assert!(messages.contains("took over"), "{messages}");
    assert_eq!(names(&trace, "kernel"), json!(["ours"]));
    assert_eq!(trace["gpuscope"]["complete"], false);
}

#[test]
fn a_rank_can_choose_its_gpus_after_mpi_has_started_hsa() {
    let bench = Bench::new();
    let mut command = tracing(&bench, &[], "load hsa choose:3,5 count launch:1:k");
    assert_eq!(stdout_of(command.env("MOCK_GPUS", "8")), "status 0, 2 devices\n");
    assert_eq!(names(&bench.load("trace.json"), "kernel"), json!(["k"]));
}

#[test]
fn a_program_that_has_a_tool_of_amds_newer_kind_is_traced() {
    let bench = Bench::new();
    let mut command = tracing(&bench, &["--no-preload"], "launch:1:k");
    command.env("MOCK_SDK_TOOL", "1").env_remove("HSA_TOOLS_ROCPROFILER_V1_TOOLS");
    assert_eq!(names(&finish(&bench, &mut command, 0).1, "kernel"), json!(["k"]));
    command.env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "0");
    assert_eq!(names(&finish(&bench, &mut command, 0).1, "kernel"), json!([]));
}

#[test]
fn another_librarys_on_load_is_not_replaced() {
    let (bench, plugin) = (Bench::new(), Mock::new("plugin.c").library("libplugin.so"));
    finish(&bench, tracing(&bench, &[], "plugin").env("MOCK_PLUGIN", plugin), 42);
}

#[test]
fn a_cache_folder_whose_name_would_be_misread_is_passed_over() {
    let bench = Bench::new();
    for name in ["a b", "a:b", "a\"b", "a\\b", "$LIB"] {
        let (folder, mut command) = (bench.folder().join(name), tracing(&bench, &[], "launch:1:k"));
        command.env("XDG_CACHE_HOME", &folder).env("HOME", bench.folder());
        assert_eq!(names(&finish(&bench, &mut command, 0).1, "kernel"), json!(["k"]));
        assert_eq!(folder.join("gpuscope").read_dir().unwrap().count(), 0, "{name}");
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_real_hip_with_no_device_runs_as_it_does_untraced() {
    for (release, file) in amd::Hip::ALL.into_iter().zip(["libamdhip64.so.5", "libamdhip64.so.6"]) {
        let bench = Bench::new();
        let expected = stdout_of(release.command(program()).arg("count").env("HIP_LIBRARY", file));
        assert_eq!(expected, "status 100, 0 devices\n");
        let mut command = tracing(&bench, &[], "count exit:3");
        command.env("LD_LIBRARY_PATH", release.folder()).env("HIP_LIBRARY", file);
        let output = command.output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), expected.as_bytes()));
        assert!(output.stderr.starts_with(b"gpuscope: the command used no GPU\n"));
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn holistic_trace_analysis_reads_a_hip_programs_trace() {
    let bench = Bench::new();
    let mut command = tracing(&bench, &[], "all launch:20:gemm");
    command.env("HIP_LIBRARY", running_hip_mock(&["TRACER_HEADERS"]));
    finish(&bench, command.env("ROCTRACER_LIBRARY", roctracer_mock(&["VENDOR_HEADERS"])), 0);
    let mut python = Command::new(vendor::path("readers/bin/python"));
    python.arg(workspace().join("tests/readers/hta.py")).arg(bench.folder());
    let breakdowns: Value = serde_json::from_str(&stdout_of(&mut python)).unwrap();
    let kernels = breakdowns["kernels"].as_array().unwrap();
    // It rounds each kernel of 5 µs inwards, to whole microseconds.
    let gemm = kernels.iter().find(|row| row["name"] == "gemm").unwrap();
    assert!((60.0..=100.0).contains(&gemm["sum (us)"].as_f64().unwrap()), "{gemm}");
    assert!(kernels.iter().any(|row| row["kernel_type"] == "MEMORY"), "{breakdowns}");
    assert!(breakdowns["temporal"][0]["compute_time(us)"].as_f64() > Some(0.0));
}
