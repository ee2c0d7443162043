//! `trace`, around a C program whose HIP registers with the mock rocprofiler-sdk.

use crate::trace::{Bench, events, kernels_and_completeness};
use crate::trace_amd::{self, finish, names, program};
use crate::{GPUSCOPE, gpuscope, json_of};
use gpu_tests::amd::{RUNTIMES, on_runtime, roctracer_mock, roctx_mock};
use gpu_tests::rocm::Rocm;
use gpu_tests::{child, mock::Mock};
use serde_json::{Value, json};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

fn around(bench: &Bench, flags: &[&str], traced: &Command) -> Command {
    let mut command = child::command(GPUSCOPE);
    command.arg("trace").args(flags).arg("--").arg(traced.get_program()).args(traced.get_args());
    command.envs(traced.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.current_dir(bench.folder()).env("XDG_CACHE_HOME", bench.folder().join("cache"));
    command
}

fn tracing(bench: &Bench, rocm: Rocm, flags: &[&str], steps: &str) -> Command {
    around(bench, flags, rocm.command(program()).args(steps.split_whitespace()))
}

/// Gives the program's output, the messages and the trace.
fn run(bench: &Bench, command: &mut Command) -> (String, String, Value) {
    let done = command.output().unwrap();
    let [output, messages] = [done.stdout, done.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(done.status.success(), "{}: {messages}", done.status);
    (output, messages, bench.load("trace.json"))
}

/// What roctracer lacks, and then the numbers that are each tracer's own, or come from its clock.
const LEFT_OUT: [&str; 10] = [
    "grid",
    "block",
    "registers per thread",
    "shared memory",
    "blocks per SM",
    "warps per SM",
    "cid",
    "External id",
    "range id",
    "memory bandwidth (GB/s)",
];

/// Each event, with the call that its id leads to in place of the id, and without its times.
fn comparable(trace: &Value) -> Vec<String> {
    let calls = events(trace, "cuda_runtime");
    let all = trace["traceEvents"].as_array().unwrap().iter();
    let mut lines = Vec::from_iter(all.filter(|it| it["ph"] != "M").map(|it| {
        let mut args = it["args"].as_object().cloned().unwrap_or_default();
        let id = args.remove("correlation").or(it.get("id").cloned());
        let call = calls.iter().position(|call| Some(&call["args"]["correlation"]) == id.as_ref());
        args.retain(|key, _| !LEFT_OUT.contains(&key.as_str()));
        format!("{} {} {} of call {call:?}: {}", it["ph"], it["cat"], it["name"], json!(args))
    }));
    lines.sort();
    lines
}

#[test]
fn one_program_gives_the_same_events_and_report_through_both_tracers() {
    let steps = "all push:step launch:2:q\"\\ mark:m begin:open download:4096 upload:64 fill:8 pop \
                 capture launch:1:captured captured graph pin:512 end:1 sync";
    let bench = Bench::new();
    let summed = || {
        let report = json_of(gpuscope("report --json trace.json").current_dir(bench.folder()));
        let mut rows = Vec::new();
        for table in ["kernels", "copies", "calls", "ranges"] {
            let row = |it: &Value| format!("{table} {} {}", it["name"], it["calls"]);
            rows.extend(report[table].as_array().unwrap().iter().map(row));
        }
        rows.sort();
        rows
    };
    for flags in [&[][..], &["--kernels-only"]] {
        let mut command = trace_amd::tracing(&bench, flags, &format!("open:MOCK_ROCTX {steps}"));
        let (expected, expected_rows) = (finish(&bench, &mut command, 0).1, summed());
        assert_eq!(kernels_and_completeness(&expected), (6, true));
        for rocm in Rocm::BOTH {
            let (_, messages, trace) = run(&bench, &mut tracing(&bench, rocm, flags, steps));
            assert_eq!(comparable(&trace), comparable(&expected));
            assert_eq!(summed(), expected_rows);
            for key in ["deviceProperties", "gpuscope", "hip_runtime_version"] {
                assert_eq!(trace[key], expected[key]);
            }
            let version = format!("{}.{}", rocm.version.0, rocm.version.1);
            let first_line = format!("gpuscope: recorded with rocprofiler-sdk {version}\n");
            assert!(
                messages.starts_with(&first_line) && messages.lines().count() == 2,
                "{messages}"
            );
            assert_eq!(
                [&trace["rocprofiler-sdk_version"], &trace["roctracer_version"]],
                [&json!(version), &json!(null)]
            );
            let args = &events(&trace, "kernel")[0]["args"];
            let launch =
                ["grid", "block", "registers per thread", "shared memory"].map(|it| &args[it]);
            assert_eq!(json!(launch), json!([[4, 2, 1], [64, 1, 1], 32, 1024]));
        }
    }
}

#[test]
fn work_in_parts_adds_up_to_its_calls_size_on_hips_device() {
    let bench = Bench::new();
    let mut command = tracing(&bench, Rocm::NEW, &[], "upload:41943040 device:1 fill:1001");
    command.env("MOCK_GPUS", "4").env("HIP_VISIBLE_DEVICES", "3,1");
    let (_, messages, trace) = run(&bench, &mut command);
    let listed = |category| {
        let found = events(&trace, category).into_iter();
        Value::from_iter(found.map(|it| json!([it["args"]["device"], it["args"]["bytes"]])))
    };
    assert_eq!(listed("gpu_memcpy"), json!([[0, 32 << 20], [0, 8 << 20]]), "{messages}");
    assert_eq!(listed("gpu_memset"), json!([[1, 1001], [1, null]]));
    assert_eq!(kernels_and_completeness(&trace), (0, true));
}

#[test]
fn the_trace_is_complete_however_the_program_ends_and_the_status_is_its_own() {
    let bench = Bench::new();
    for (ending, status) in [
        ("exit:7", 7 << 8),
        ("_exit:7", 7 << 8),
        ("fork", 0),
        ("launch:1:invalid", 0),
        ("abort", 6),
    ] {
        let mut traced = Rocm::NEW.command("sh");
        traced
            .args(["-c", "ulimit -c 0; exec \"$@\"", "-"])
            .arg(program())
            .args(["launch:3:k", ending]);
        traced.env("MOCK_MISSED_FLUSHES", "1").env("MOCK_HIDES_QUEUES", "1");
        let done = around(&bench, &[], &traced).output().unwrap();
        assert_eq!(done.status.into_raw() & !0x80, status, "{done:?}");
        assert_eq!(kernels_and_completeness(&bench.load("trace.json")), (3, true), "{done:?}");
    }
}

#[test]
fn a_forked_child_keeps_its_status_and_skips_only_the_hooks_from_before_hsa_started() {
    let bench = Bench::new();
    // The parent runs the hook too.
    for (steps, hooks, kernels) in [
        ("hook register child", 1, 0),
        ("register hook launch:2:k child", 2, 2),
        ("hook load child launch:3:k", 2, 3),
    ] {
        let mut command = tracing(&bench, Rocm::NEW, &[], &format!("{steps} exit:7"));
        let done = command.env("MOCK_HIDES_QUEUES", "1").output().unwrap();
        let ran = String::from_utf8_lossy(&done.stdout).matches("the hook ran").count();
        assert_eq!((done.status.code(), ran), (Some(7), hooks), "{steps}: {done:?}");
        assert_eq!(kernels_and_completeness(&bench.load("trace.json")), (kernels, true));
    }
}

#[test]
fn a_copy_that_never_ends_makes_the_trace_incomplete_before_the_sdk_stalls() {
    let bench = Bench::new();
    let mut command = tracing(&bench, Rocm::NEW, &[], "launch:1:k upload:4096");
    let (_, trace) = finish(&bench, command.env("MOCK_COPY_IS_REFUSED", "1"), 30);
    assert_eq!(
        (kernels_and_completeness(&trace), &trace["gpuscope"]["untimed"]),
        ((1, false), &json!(1))
    );
}

#[test]
fn the_first_call_is_recorded_and_a_rank_can_choose_its_gpus_after_mpi_has_started_hsa() {
    let bench = Bench::new();
    let (_, messages, trace) =
        run(&bench, &mut tracing(&bench, Rocm::OLD, &["--all-calls"], "count"));
    assert_eq!(names(&trace, "cuda_runtime"), json!(["hipGetDeviceCount"]), "{messages}");
    assert_eq!(trace["deviceProperties"][0]["numSms"], 304, "{messages}");

    let mut command = tracing(&bench, Rocm::OLD, &[], "register hsa choose:3,5 count launch:1:k");
    let (output, messages, trace) = run(&bench, command.env("MOCK_GPUS", "8"));
    assert_eq!(
        (output.as_str(), names(&trace, "kernel")),
        ("status 0, 2 devices\n", json!(["k"])),
        "{messages}"
    );
}

#[test]
fn hip_is_traced_if_it_starts_while_another_threads_range_is_finding_the_sdk() {
    let bench = Bench::new();
    for rocm in Rocm::BOTH {
        let mut command = tracing(&bench, rocm, &[], "push:step launch:1:k pop");
        let (_, messages, trace) = run(&bench, command.env("MOCK_HIP_RACES", "1"));
        assert_eq!(kernels_and_completeness(&trace), (1, true), "{messages}");
        assert_eq!(names(&trace, "cuda_runtime"), json!(["hipLaunchKernel"]));
    }
}

#[test]
fn a_librarys_constructor_may_make_the_first_call_to_hip() {
    let library = Mock::new("hip_program.c").define("AS_LIBRARY").library("libstarting.so");
    let bench = Bench::new();
    let mut command = tracing(&bench, Rocm::NEW, &[], "open:STARTING launch:1:k");
    command.env("STARTING", library).env("MOCK_THREAD_IS_NEW", "1");
    let (_, messages, trace) = run(&bench, &mut command);
    assert_eq!(kernels_and_completeness(&trace), (2, true), "{messages}");
}

#[test]
fn a_runtime_that_finds_another_thread_registering_is_traced() {
    let bench = Bench::new();
    let mut command = tracing(&bench, Rocm::NEW, &[], "count push:step launch:1:k pop");
    let (_, messages, trace) = run(&bench, command.env("MOCK_REGISTER_IS_BUSY", "1"));
    assert_eq!(kernels_and_completeness(&trace), (1, true), "{messages}");
    assert_eq!(names(&trace, "user_annotation"), json!(["step"]));
}

fn runs_with_no_sdk(rocm: Rocm) {
    let (bench, rocm) = (Bench::new(), Rocm { has_sdk: false, ..rocm });
    let steps = "launch:1:k lacks:rocprofiler_configure lacks:rocprofiler_force_configure";
    let mut command = tracing(&bench, rocm, &[], steps);
    let (_, messages, trace) = run(&bench, &mut command);
    for words in
        ["AMD devices were not traced", "/no/roctracer.so", "rocprofiler-sdk library was not found"]
    {
        assert!(messages.contains(words), "{messages}");
    }
    assert_eq!(kernels_and_completeness(&trace), (0, false));

    let (_, messages, trace) = run(&bench, command.env("ROCTRACER_LIBRARY", roctracer_mock(&[])));
    assert!(messages.contains("roctracer 4.1 was used in place of rocprofiler-sdk"), "{messages}");
    assert_eq!(
        (kernels_and_completeness(&trace), &trace["roctracer_version"]),
        ((1, true), &json!("4.1"))
    );

    // This is what the shim avoids.
    let mut untraced = rocm.command(program());
    let done = untraced
        .arg("count")
        .current_dir(bench.folder())
        .env("ROCP_TOOL_LIBRARIES", "any.so")
        .output();
    assert_eq!(done.unwrap().status.signal(), Some(libc::SIGABRT));
}

#[test]
fn a_rocm_with_no_sdk_is_not_aborted_and_falls_back_on_roctracer() {
    runs_with_no_sdk(Rocm::NEW);
}

#[test]
fn roctracer_is_used_with_the_reason_where_the_sdk_would_not_serve() {
    let bench = Bench::new();
    for (flags, variable, why) in [
        (&["--no-preload"][..], ("MOCK_GPUS", "1"), "--no-preload"),
        (&[], ("ROCPROFILER_REGISTER_ENABLED", "0"), "ROCPROFILER_REGISTER_ENABLED"),
        (&[], ("MOCK_IN_WSL", "1"), "kernel driver"),
        (&[], ("MOCK_REFUSES", "10"), "NOT_IMPLEMENTED"),
    ] {
        let mut command = tracing(&bench, Rocm::NEW, flags, "launch:1:k");
        command.envs([variable]).env("ROCTRACER_LIBRARY", roctracer_mock(&[]));
        let (_, messages, trace) = run(&bench, &mut command);
        assert!(
            messages.contains("in place of rocprofiler-sdk") && messages.contains(why),
            "{messages}"
        );
        assert_eq!(kernels_and_completeness(&trace), (1, true));
    }
}

#[test]
fn ranges_that_only_the_sdk_could_hear_make_roctracers_trace_incomplete() {
    let bench = Bench::new();
    for (flags, is_complete) in [(&[][..], false), (&["--kernels-only"], true)] {
        let flags = [flags, &["--no-preload"]].concat();
        let mut command = tracing(&bench, Rocm::NEW, &flags, "launch:1:k push:step pop");
        let (_, messages, trace) =
            run(&bench, command.env("ROCTRACER_LIBRARY", roctracer_mock(&[])));
        assert!(messages.starts_with("gpuscope: recorded with roctracer 4.1\n"), "{messages}");
        assert_eq!(messages.contains("ROCTX ranges were not recorded"), !is_complete, "{messages}");
        assert_eq!(kernels_and_completeness(&trace), (1, is_complete));
    }
}

/// Each tool must print what it does untraced, and the environment must be the same.
fn works_beside_other_tools(rocm: Rocm) {
    let (bench, listed, forcing) = (Bench::new(), rocm.tool(&[]), rocm.tool(&["FORCES"]));
    let list = |ending| format!("{}{ending}", listed.display());
    // PyTorch loads libraries that have kernels before the one that has its tool.
    for (first_steps, tools) in
        [("load open:FORCING", String::new()), ("", list("")), ("", list(":/ignored.so"))]
    {
        let steps = format!(
            "{first_steps} launch:2:k printenv:ROCP_TOOL_LIBRARIES printenv:ROCPROFILER_REGISTER_FORCE_LOAD"
        );
        let mut program = rocm.command(program());
        program
            .args(steps.split_whitespace())
            .env("FORCING", &forcing)
            .env("ROCP_TOOL_LIBRARIES", tools);
        let expected = gpu_tests::stdout_of(&mut program);
        assert!(expected.ends_with("tool 0 saw 2 kernels\n"), "{expected}");
        let (output, messages, trace) = run(&bench, &mut around(&bench, &[], &program));
        assert_eq!((output, kernels_and_completeness(&trace)), (expected, (2, true)), "{messages}");
    }
}

#[test]
fn the_users_tools_and_one_like_pytorchs_see_what_they_do_untraced() {
    Rocm::BOTH.into_iter().for_each(works_beside_other_tools);
}

fn traces_what_another_tool_calls_as_it_starts(rocm: Rocm) {
    let (bench, listed, forcing) = (Bench::new(), rocm.tool(&[]), rocm.tool(&["FORCES"]));
    for (library, function) in [
        ("librocprofiler-sdk-roctx.so.1", "roctxMarkA"),
        ("libamdhip64.so.6", "mock_call_with_no_device"),
    ] {
        for (first_steps, variable, tool) in
            [("", "ROCP_TOOL_LIBRARIES", &listed), ("load open:FORCING", "FORCING", &forcing)]
        {
            let mut command =
                tracing(&bench, rocm, &[], &format!("{first_steps} launch:1:k mark:m"));
            command.env(variable, tool).env("MOCK_TOOL_CALLS", function);
            command.env("MOCK_TOOL_OPENS", rocm.folder().join(library));
            let (_, messages, trace) = run(&bench, &mut command);
            assert_eq!(
                json!([
                    kernels_and_completeness(&trace),
                    names(&trace, "cuda_runtime"),
                    names(&trace, "mark")
                ]),
                json!([[1, true], ["hipLaunchKernel"], ["m"]]),
                "{function}, {variable}: {messages}"
            );
        }
    }
}

#[test]
fn a_runtime_that_another_tool_calls_as_it_starts_is_traced() {
    traces_what_another_tool_calls_as_it_starts(Rocm::NEW);
}

#[test]
fn hsa_does_not_wait_for_its_own_thread_if_another_tool_starts_it() {
    let (bench, rocm) = (Bench::new(), Rocm::NEW);
    let mut command = tracing(&bench, rocm, &[], "launch:1:k");
    command.env("ROCP_TOOL_LIBRARIES", rocm.tool(&[])).env("MOCK_TOOL_CALLS", "mock_register_hsa");
    command.env("MOCK_TOOL_OPENS", rocm.folder().join("libamdhip64.so.6"));
    let (_, messages, trace) = run(&bench, &mut command);
    assert_eq!(kernels_and_completeness(&trace), (0, false), "{messages}");
}

#[test]
fn a_table_that_stays_refused_makes_the_trace_incomplete() {
    let bench = Bench::new();
    for (runtime, lost) in
        [("roctx", "ranges and marks"), ("hip", "calls"), ("hsa", "kernels and copies")]
    {
        let mut command = tracing(&bench, Rocm::NEW, &[], "launch:1:k mark:m");
        let (_, messages, trace) = run(&bench, command.env("MOCK_REGISTER_FAILS", runtime));
        assert!(
            messages.contains(&format!("lacks its {lost}: rocprofiler-register refused")),
            "{messages}"
        );
        assert!(!kernels_and_completeness(&trace).1);
    }
}

#[test]
fn the_older_roctx_that_pytorch_links_is_recorded() {
    let bench = Bench::new();
    let mut command = tracing(&bench, Rocm::NEW, &[], "push:early launch:1:k push:step pop");
    let (_, _, trace) = run(&bench, command.env("MOCK_ROCTX", roctx_mock(&[])));
    assert_eq!(names(&trace, "user_annotation"), json!(["step"]));
}

#[test]
fn a_program_with_no_gpu_or_no_rocm_sees_nothing_of_the_sdk() {
    let bench = Bench::new();
    let steps =
        "lacks:rocprofiler_register_library_api_table load lacks:rocprofiler_set_api_table count";
    for rocm in Rocm::BOTH {
        let (output, messages, _) =
            run(&bench, tracing(&bench, rocm, &[], steps).env("MOCK_GPUS", "0"));
        assert_eq!(output, "status 100, 0 devices\n");
        assert!(messages.starts_with("gpuscope: the command used no GPU\n"), "{messages}");
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn the_real_register_lets_the_agent_in_beside_other_tools_and_aborts_nothing() {
    let bench = Bench::new();
    let (_, messages, trace) =
        run(&bench, &mut tracing(&bench, Rocm::REAL_REGISTER, &[], "all push:r pop"));
    assert_eq!(
        (kernels_and_completeness(&trace), names(&trace, "user_annotation")),
        ((1, true), json!(["r"])),
        "{messages}"
    );
    works_beside_other_tools(Rocm::REAL_REGISTER);
    traces_what_another_tool_calls_as_it_starts(Rocm::REAL_REGISTER);
    runs_with_no_sdk(Rocm::REAL_REGISTER);
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_real_hip_that_does_not_register_is_traced_by_roctracer_and_leaves_the_sdk_unloaded() {
    for runtime in RUNTIMES {
        let (bench, program) =
            (Bench::new(), Mock::new("real_hip_program.c").argument("-ldl").program());
        let mut program = on_runtime(runtime, program);
        program
            .args(["launch:a", "sync"])
            .env("ROCPROFILER_LIBRARY", Rocm::NEW.sdk())
            .env("LD_DEBUG", "files");
        let (_, messages, trace) = run(&bench, &mut around(&bench, &[], &program));
        assert!(
            messages.contains("libamdhip64") && !messages.contains("rocprofiler-sdk"),
            "{runtime}"
        );
        assert_eq!(
            (kernels_and_completeness(&trace), &trace["roctracer_version"]),
            ((1, true), &json!("4.1"))
        );
    }
}
