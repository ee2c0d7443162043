//! `trace`, around programs that use NVTX or a CUPTI of their own.

use crate::gpuscope;
use crate::trace::{Bench, events};
use gpu_tests::{mock::Mock, nvidia, vendor};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

struct Traced {
    file: Value,
    output: String,
    messages: String,
}

impl Traced {
    /// The start and the end of each event of a category, by name.
    fn spans(&self, category: &str) -> BTreeMap<&str, (f64, f64)> {
        let events = self.file["traceEvents"].as_array().unwrap().iter();
        let spans = events.filter(|it| it["cat"] == category).map(|it| {
            let start = it["ts"].as_f64().unwrap();
            (it["name"].as_str().unwrap(), (start, start + it["dur"].as_f64().unwrap_or(0.0)))
        });
        spans.collect()
    }

    fn is_complete(&self) -> bool {
        self.file["gpuscope"]["complete"].as_bool().unwrap()
    }
}

/// Traces a program that must succeed.
fn trace(program: &Path, steps: &[&str], adjust: impl FnOnce(&mut Command)) -> Traced {
    trace_with("", program, steps, adjust)
}

fn trace_with(
    flags: &str,
    program: &Path,
    steps: &[&str],
    adjust: impl FnOnce(&mut Command),
) -> Traced {
    let folder = tempfile::tempdir().unwrap();
    let mut command = gpuscope(&format!("trace {flags} --"));
    command.arg(program).args(steps).current_dir(&folder).envs(nvidia::mock_stack());
    adjust(command.env("XDG_CACHE_HOME", folder.path().join("cache")));
    let done = command.output().unwrap();
    let [output, messages] = [done.stdout, done.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(done.status.success(), "{}: {messages}", done.status);
    let file = serde_json::from_slice(&fs::read(folder.path().join("trace.json")).unwrap());
    Traced { file: file.unwrap(), output, messages }
}

fn trace_nvtx(step: &str) -> Traced {
    let program = Mock::new("nvtx_program.c")
        .argument("-ldl")
        .argument("-pthread")
        .argument("-rdynamic")
        .program();
    trace(&program, &[step], |_| {})
}

#[test]
fn ranges_of_every_form_are_kept_from_before_cuda_starts_until_the_exit() {
    let traced = trace_nvtx("forms");
    let (ranges, launch) = (traced.spans("user_annotation"), traced.spans("cuda_runtime"));
    let marks = traced.spans("mark");
    assert_eq!(Vec::from_iter(marks.keys().copied()), ["", "between", "mark"]);
    let names =
        "across|before é😀|ended elsewhere|in a domain|never ended|open throughout|registered";
    assert_eq!(Vec::from_iter(ranges.keys().copied()).join("|"), names);
    let encloses =
        |outer: &str, inner: (f64, f64)| ranges[outer].0 < inner.0 && inner.1 < ranges[outer].1;
    assert!(encloses("across", launch["cudaLaunchKernel"]));
    // Each domain has its own stack.
    assert!(encloses("registered", marks["between"]) && !encloses("across", marks["between"]));
    assert!(encloses("open throughout", ranges["ended elsewhere"]));
    assert!(ranges["registered"].1 <= ranges["in a domain"].0 && traced.is_complete());
}

fn details_program() -> Mock {
    Mock::new("nvtx_details.c").argument("-ldl").argument("-pthread")
}

fn check_details(traced: &Traced) {
    let listed = |category, keys: &[&str]| {
        let rows = events(&traced.file, category).into_iter().map(|it| {
            let details = keys.iter().map(|key| &it["args"][key]);
            Value::from_iter([&it["name"]].into_iter().chain(details).cloned())
        });
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(Value::to_string);
        Value::from(rows)
    };
    let details = ["domain", "category", "payload"];
    let ranges = json!([["inner", "solver", "math", -7], ["outer", null, null, null]]);
    assert_eq!(listed("user_annotation", &details), ranges);
    let on_streams = json!([["inner", 20, -7], ["outer", 20, null], ["outer", 21, null]]);
    assert_eq!(listed("gpu_user_annotation", &["annotated stream", "payload"]), on_streams);
    let marks = json!([
        ["f32", null, 1.5],
        ["f64", "4", 0.25],
        ["i32", null, -1],
        ["nan", null, "NaN"],
        ["u32", null, u32::MAX],
        ["u64", "setup", u64::MAX]
    ]);
    assert_eq!(listed("mark", &details[1..]), marks);
    let text = traced.file.to_string();
    for row in ["a name too long for the kernel", "by its pthread", "as a resource"] {
        assert!(text.contains(&format!(" ({row})")), "{row}");
    }
    for row in ["stream 20 (compute)", "stream 21 (copies)", "stream 22 (workers)"] {
        assert!(text.contains(row), "{row}");
    }
    assert!(traced.is_complete(), "{}", traced.messages);
}

#[test]
fn ranges_and_marks_keep_their_details_and_threads_and_streams_their_names() {
    check_details(&trace(&details_program().program(), &[], |_| {}));
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn the_same_holds_through_nvtxs_own_headers() {
    let source = details_program().define("REAL_HEADERS").include(vendor::path("nvtx/include"));
    check_details(&trace(&source.include(nvidia::Cupti::V13_0.headers()).program(), &[], |_| {}));
}

#[test]
fn names_and_open_ranges_from_before_a_delayed_start_are_kept() {
    check_details(&trace_with("--delay 2.5", &details_program().program(), &["late"], |_| {}));
}

#[test]
fn nvtx_without_cuda_loads_no_cupti_takes_bounded_memory_and_survives_forks() {
    for step in ["no-cuda", "fork"] {
        let traced = trace_nvtx(step);
        assert!(traced.is_complete() && traced.spans("user_annotation").is_empty());
    }
}

#[test]
fn an_nvtx_call_keeps_errno_and_a_signal_handler_may_exit_in_its_midst() {
    assert!(trace_nvtx("errno").is_complete());
    let traced = trace_nvtx("signal");
    let found = (traced.spans("kernel").len(), traced.is_complete());
    assert_eq!(found, (1, false), "{}", traced.messages);
}

fn profiling_program() -> PathBuf {
    Mock::new("cupti_profiler.c").define("PROGRAM").argument("-ldl").program()
}

/// A profiler that finds its CUPTI in this folder, before any on `LD_LIBRARY_PATH`.
fn profiler(folder: &Path) -> String {
    let rpath = format!("-Wl,--disable-new-dtags,-z,lazy,-rpath,{}", folder.display());
    let linked = Mock::new("cupti_profiler.c").argument("-Wl,--no-as-needed").argument(rpath);
    let library = linked.argument(nvidia::mock_tracing_cupti(&[])).library("libprofiler.so");
    library.display().to_string()
}

#[test]
fn the_programs_own_profiler_loses_nothing_and_the_trace_keeps_what_came_before() {
    let profiler = profiler(nvidia::mock_tracing_cupti(&[]).parent().unwrap());
    let [load, load_lazily] = ["load", "load-lazily"].map(|step| format!("{step}:{profiler}"));
    for [first, second] in [[&*load, "init"], [&load_lazily, "init"], ["init", &load]] {
        let traced = trace(&profiling_program(), &[first, second, "launch", "profile"], |_| {});
        assert_eq!(traced.output, "5\n");
        assert_eq!(Vec::from_iter(traced.spans("kernel").into_keys()), ["traced"]);
        assert!(!traced.is_complete() && traced.messages.contains("profiler"));

        let unused = trace(&profiling_program(), &[first, second, "launch"], |_| {});
        assert!(
            unused.is_complete() && unused.messages.lines().count() == 1,
            "{}",
            unused.messages
        );
    }
}

#[test]
fn the_programs_own_profiler_finds_nothing_left_from_a_window() {
    let load = format!("load:{}", profiler(nvidia::mock_tracing_cupti(&[]).parent().unwrap()));
    for (steps, output) in [("configure profile", "0\n5\n"), ("migrate profile", "5\n")] {
        let program = profiling_program();
        let line = format!(
            "trace --capture profiler-api -- {} {load} init window {steps}",
            program.display()
        );
        let (done, messages) = Bench::new().run(&line);
        assert_eq!(String::from_utf8_lossy(&done.stdout), output, "{messages}");
    }
}

#[test]
fn a_cupti_that_the_program_loads_later_is_the_one_that_it_would_get_untraced() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python-with-cupti");
    let packaged = root.join("lib/python3.12/site-packages/nvidia/cu13/lib");
    let python = root.join("bin/python3");
    let _ = fs::remove_dir_all(&root);
    [&packaged, &root.join("bin")].into_iter().for_each(|it| fs::create_dir_all(it).unwrap());
    fs::hard_link(nvidia::mock_tracing_cupti(&[]), packaged.join("libcupti.so.13")).unwrap();
    fs::hard_link(profiling_program(), &python).unwrap();
    // The profiler needs a function that this one lacks.
    let older = nvidia::mock_tracing_cupti(&["VERSION=18"]);
    let with_older = |command: &mut Command| {
        command.env_remove("CUPTI_LIBRARY").env("LD_LIBRARY_PATH", older.parent().unwrap());
    };
    let steps = ["init", &format!("load:{}", profiler(&packaged)), "launch"];

    let unforeseen = trace(&profiling_program(), &steps, with_older);
    assert_eq!(unforeseen.file["cupti_version"], 18);
    let advice = format!("set CUPTI_LIBRARY={}", packaged.display());
    assert!(unforeseen.messages.contains(&advice), "{}", unforeseen.messages);

    let shared = trace(&python, &steps, with_older);
    assert_eq!(shared.file["cupti_version"], 130_001);
    assert!(shared.spans("kernel").contains_key("traced") && !shared.messages.contains(&advice));

    // As PyTorch does where its libraries' own search path leads nowhere.
    let by_path = format!("load:{}", packaged.join("libcupti.so.13").display());
    let by_name = format!("load:{}", profiler(&root));
    assert!(trace(&python, &["init", &by_path, &by_name, "launch"], with_older).is_complete());
}
