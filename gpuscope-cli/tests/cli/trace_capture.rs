//! `trace --capture` and `--rotate`, with `start` and `stop`.

use crate::gpuscope;
use crate::trace::{Bench, events};
use gpu_tests::amd::{self, RUNTIMES, on_runtime};
use gpu_tests::intel::{self, Loader};
use gpu_tests::{mock::Mock, pti::Release};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Puts `capture_program.c` in place of `server`.
fn line(text: &str) -> String {
    static PROGRAM: LazyLock<String> = LazyLock::new(|| {
        Mock::new("capture_program.c").argument("-ldl").program().display().to_string()
    });
    format!("ulimit -c 0; {}", text.replace("server ", &format!("{} ", *PROGRAM)))
}

/// Runs a line that must succeed, and gives its messages.
fn run(text: &str) -> (Bench, String) {
    let bench = Bench::new();
    let (output, messages) = bench.run(&line(text));
    assert!(output.status.success(), "{}: {messages}", output.status);
    (bench, messages)
}

/// Such as `2a 1b` for a file's kernels, with a `?` after it if the file is incomplete.
fn summary(trace: &Value) -> String {
    let mut counts = BTreeMap::new();
    for kernel in events(trace, "kernel") {
        *counts.entry(kernel["name"].as_str().unwrap()).or_insert(0) += 1;
    }
    let counts = Vec::from_iter(counts.iter().map(|(name, count)| format!("{count}{name}")));
    counts.join(" ") + if trace["gpuscope"]["complete"] == true { "" } else { "?" }
}

fn window(bench: &Bench, number: usize) -> Value {
    bench.load(&format!("trace.window{number}.json"))
}

/// The summary of each window. There must be no other trace.
fn windows(bench: &Bench) -> Vec<String> {
    let files = fs::read_dir(bench.folder()).unwrap().map(|it| it.unwrap().path());
    let count = files.filter(|it| it.extension().is_some_and(|it| it == "json")).count();
    (1..=count).map(|number| summary(&window(bench, number))).collect()
}

fn tracing(bench: &Bench, trigger: &str, program: &Command) -> Command {
    let mut command = gpuscope(&format!("trace --capture {trigger} --"));
    command.arg(program.get_program()).args(program.get_args()).current_dir(bench.folder());
    command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("XDG_CACHE_HOME", bench.folder().join("cache"));
    command
}

/// A traced program that stops at each `pause` step.
struct Server {
    bench: Bench,
    gpuscope: Child,
    output: BufReader<ChildStdout>,
}

impl Server {
    fn new(text: &str) -> Self {
        let bench = Bench::new();
        let command = bench.shell(&line(text));
        Self::spawn(bench, command)
    }

    fn around(program: &Command) -> Self {
        let bench = Bench::new();
        let command = tracing(&bench, "manual", program);
        Self::spawn(bench, command)
    }

    /// Returns at the first pause.
    fn spawn(bench: Bench, mut command: Command) -> Self {
        command.stderr(File::create(bench.folder().join("messages")).unwrap());
        let mut gpuscope = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(gpuscope.stdout.take().unwrap());
        let mut server = Self { bench, gpuscope, output };
        server.await_pause();
        server
    }

    fn await_pause(&mut self) -> Pid {
        let mut said = String::new();
        self.output.read_line(&mut said).unwrap();
        let pid = said.trim().parse().ok().and_then(Pid::from_raw);
        pid.unwrap_or_else(|| panic!("{said:?}: {}", self.messages()))
    }

    /// Lets the program run to its next pause.
    fn step(&mut self) -> Pid {
        self.gpuscope.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        self.await_pause()
    }

    /// Gives the status, the output and the messages of `start` or `stop`.
    fn ask(&self, verb: &str) -> (i32, String, String) {
        let done = gpuscope(&format!("{verb} {}", self.gpuscope.id())).output().unwrap();
        let [output, messages] =
            [done.stdout, done.stderr].map(|it| String::from_utf8(it).unwrap());
        (done.status.code().unwrap(), output, messages)
    }

    /// Records one step, and gives the file, which must be finished and complete.
    fn record_step(&mut self) -> Value {
        let (status, _, messages) = self.ask("start");
        assert_eq!(status, 0, "{messages}");
        self.step();
        let (status, file, messages) = self.ask("stop");
        assert_eq!(status, 0, "{messages}");
        self.bench.load(file.trim_end())
    }

    fn messages(&self) -> String {
        fs::read_to_string(self.bench.folder().join("messages")).unwrap()
    }

    fn await_message(&self, text: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !self.messages().contains(text) {
            assert!(Instant::now() < deadline, "no {text:?} in {}", self.messages());
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Lets the program run to its end, which must be a success.
    fn finish(mut self) -> (Vec<String>, String) {
        let status = self.gpuscope.wait().unwrap();
        assert!(status.success(), "{status}: {}", self.messages());
        (windows(&self.bench), self.messages())
    }
}

#[test]
fn the_profiler_api_gives_exactly_the_work_between_its_calls() {
    let steps = "init stop launch:1:x start launch:2:a start launch:1:a stop launch:1:x \
                 expect:enabled:0 cu-start launch:4:b cu-stop launch:1:x start launch:5:c";
    let (bench, messages) = run(&format!("trace --capture profiler-api -- server {steps}"));
    assert_eq!(windows(&bench), ["3a", "4b", "5c"], "{messages}");
    let second = window(&bench, 2);
    assert_eq!(
        (events(&second, "cuda_runtime").len(), &second["gpuscope"]["window"]),
        (4, &2.into())
    );
    assert!(second["deviceProperties"][0]["name"].is_string());
}

#[test]
fn a_range_gives_exactly_the_work_inside_it() {
    let steps = "push:outer push:step init launch:1:a push:step launch:1:a pop launch:1:a pop \
                 push:steps launch:1:x pop expect:enabled:0 begin:step launch:2:b end launch:1:x";
    let (bench, messages) = run(&format!("trace --capture range:step -- server {steps}"));
    assert_eq!(windows(&bench), ["3a", "2b"], "{messages}");
    // A range that is older than the window starts with it.
    let second = window(&bench, 2);
    let ranges = events(&second, "user_annotation").into_iter();
    let starts = BTreeMap::from_iter(ranges.map(|it| (it["name"].as_str().unwrap(), &it["ts"])));
    assert_eq!((starts.len(), starts["outer"]), (2, starts["step"]));

    let flags = "--capture range:step --kernels-only --windows 1";
    let (bench, _) = run(&format!("trace {flags} -- server {steps}"));
    assert_eq!(windows(&bench), ["3a"]);
    assert!(events(&window(&bench, 1), "user_annotation").is_empty());
}

#[test]
fn a_range_that_ends_before_the_gpu_is_used_is_not_one_of_the_windows() {
    let steps = "push:r pop init push:r launch:1:a pop push:r launch:1:x pop";
    let (bench, messages) = run(&format!("trace --capture range:r --windows 1 -- server {steps}"));
    assert_eq!(windows(&bench), ["1a"], "{messages}");
}

#[test]
fn work_that_is_still_running_as_the_window_closes_is_waited_for() {
    let (bench, messages) = run("trace --capture range:r -- server init push:r slow:1000 pop");
    assert_eq!(windows(&bench), ["1slow"], "{messages}");
}

#[test]
fn a_window_is_finished_and_reported_while_the_program_runs() {
    let server = Server::new("trace --capture range:r -- server init push:r launch:2:a pop pause");
    server.await_message("6 events, 0 dropped, in");
    assert_eq!(windows(&server.bench), ["2a"]);
    server.finish();
}

#[test]
fn a_crash_spoils_only_the_window_that_it_is_in() {
    for (end, expected) in [("crash", &["1a"][..]), ("start crash", &["1a", "?"])] {
        let bench = Bench::new();
        bench.run(&line(&format!(
            "trace --capture profiler-api -- server init start launch:1:a stop {end}"
        )));
        assert_eq!(windows(&bench), expected);
    }
}

#[test]
fn processes_whose_windows_overlap_share_a_file() {
    let first = "server init start launch:1:a pause stop start launch:1:c stop";
    let job = format!(
        "sh -c 'exec 3<&0; {first} <&3 | (read id; server init start launch:2:b stop; echo $id)'"
    );
    let (found, messages) = Server::new(&format!("trace --capture profiler-api -- {job}")).finish();
    assert_eq!(found, ["1a 2b", "1c"], "{messages}");
}

#[test]
fn a_server_is_traced_in_three_windows_and_not_between_them() {
    let idle = "launch:1:x expect:enabled:0 expect:subscribers:0 pause";
    let steps = ["2:a", "3:b", "4:c"].map(|it| format!("launch:{it} pause {idle}")).join(" ");
    let mut server = Server::new(&format!("trace --capture manual -- server init {idle} {steps}"));
    for expected in ["2a", "3b", "4c"] {
        assert_eq!(summary(&server.record_step()), expected);
        server.step();
    }
    assert_eq!(server.finish().0, ["2a", "3b", "4c"]);
}

#[test]
fn a_server_that_never_rests_gives_complete_windows() {
    let mut server =
        Server::new("trace --capture manual -- server init busy pause pause pause pause");
    for _ in 0..3 {
        let trace = server.record_step();
        let kernels = events(&trace, "kernel").len();
        assert!(events(&trace, "cuda_runtime").len() <= kernels + 1);
    }
    server.finish();
}

#[test]
fn a_process_that_starts_during_a_window_joins_it() {
    let job =
        "sh -c 'server pause; server init launch:1:a; server init launch:2:b pause launch:4:c'";
    let mut server = Server::new(&format!("trace --capture manual -- {job}"));
    assert_eq!(summary(&server.record_step()), "1a 2b");
    // This one is open until the command ends.
    assert!(server.ask("start").2.contains("window 2 is open, and 1 process is recording"));
    assert_eq!(server.finish().0, ["1a 2b", "4c"]);
}

#[test]
fn a_process_that_is_killed_spoils_that_window_alone() {
    let job = "sh -c 'server init pause pause; server init pause launch:1:a pause'";
    let mut server = Server::new(&format!("trace --capture manual -- {job}"));
    server.ask("start");
    kill_process(server.step(), Signal::KILL).unwrap();
    server.await_pause();
    let (status, _, messages) = server.ask("stop");
    assert!(status == 1 && messages.contains("without handing over"), "{messages}");
    server.record_step();
    assert_eq!(server.finish().0, ["?", "1a"]);
}

#[test]
fn each_window_says_that_the_programs_own_profiler_has_the_records() {
    let mut server =
        Server::new("trace --capture manual -- server init pause launch:1:a profile pause");
    server.ask("start");
    server.step();
    for verb in ["stop", "start", "stop"] {
        let (status, _, messages) = server.ask(verb);
        assert!(status == 1 && messages.contains("its own profiler"), "{verb}: {messages}");
    }
    assert_eq!(server.finish().0, ["1a?", "?"]);
}

#[test]
fn the_program_can_take_the_agents_subscription() {
    let steps = "init start launch:1:a subscribe launch:1:x";
    let (bench, messages) = run(&format!("trace --capture profiler-api -- server {steps}"));
    assert_eq!(windows(&bench), ["1a?"]);
    assert!(messages.contains("cannot have its calls of cudaProfilerStart followed"), "{messages}");

    let steps = "init push:r launch:1:a pop subscribe expect:finalizations:0";
    assert_eq!(
        windows(&run(&format!("trace --capture range:r --detach -- server {steps}")).0),
        ["1a"]
    );
}

#[test]
fn cupti_is_finalized_only_on_request_and_only_between_windows() {
    for (flag, count) in [("", 0), ("--detach", 1)] {
        let stalls = 2 * count;
        // No call comes between the first two windows.
        let steps = format!(
            "init push:r launch:1:a pop push:r launch:2:b pop expect:finalizations:0 launch:2:x \
             expect:finalizations:{count} expect:stalls:{stalls} expect:subscribers:0 push:r launch:3:c pop"
        );
        let (bench, _) = run(&format!("trace --capture range:r {flag} -- server {steps}"));
        assert_eq!(windows(&bench), ["1a", "2b", "3c"]);
    }
}

#[test]
fn naming_a_stream_does_not_call_a_cupti_that_is_leaving_or_has_left() {
    let steps = "init push:r name-stream expect:stream_queries:1 pop name-stream launch:1:x \
                 expect:finalizations:1 name-stream expect:stream_queries:1";
    run(&format!("trace --capture range:r --detach -- server {steps}"));
}

#[test]
fn a_request_that_makes_no_sense_is_refused_and_changes_nothing() {
    let mut server = Server::new("trace --capture manual -- server init pause pause");
    let refused = |(status, output, messages): (i32, String, String), why: &str| {
        assert!(status == 2 && output.is_empty() && messages.contains(why), "{messages}");
    };
    refused(server.ask("stop"), "no window is open");
    server.ask("start");
    refused(server.ask("start"), "window 1 is already open");
    let of_program = gpuscope(&format!("stop {}", server.step().as_raw_pid())).output().unwrap();
    assert!(String::from_utf8_lossy(&of_program.stderr).contains("not that of the program"));
    assert_eq!(server.finish().0, [""]);
}

#[test]
fn bad_flags_fail_before_the_program_starts() {
    for (flags, why) in [
        ("--capture range:", "range:NAME"),
        ("--capture manual --delay 1", "--delay"),
        ("--capture manual --windows 2", "--windows"),
        ("--capture profiler-api --detach", "--detach"),
        ("--capture manual -o no/such.json", "no/such"),
        ("--rotate 500", "500MB"),
    ] {
        let (output, messages) = Bench::new().run(&format!("trace {flags} -- echo ran"));
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{messages}");
        assert!(messages.contains(why), "{messages}");
    }
}

#[test]
fn a_run_with_no_window_says_why_and_leaves_no_file() {
    let (bench, messages) =
        run("trace --capture range:stpe -- server init push:step launch:1:a pop");
    assert!(
        windows(&bench).is_empty() && messages.contains("named exactly \"stpe\""),
        "{messages}"
    );
}

#[test]
fn a_window_is_rotated_into_parts() {
    let steps = "init start launch:400:a stop";
    let (bench, messages) =
        run(&format!("trace --capture profiler-api --rotate 100KB -- server {steps}"));
    let mut kernels = 0;
    for number in 1.. {
        let part = bench.load(&format!("trace.window1.part{number}.json"));
        kernels += events(&part, "kernel").len();
        assert_eq!(part["gpuscope"]["complete"], true);
        if part["gpuscope"]["continued"] == false {
            assert!(
                messages.contains(&format!("part1.json and {} more", number - 1)),
                "{messages}"
            );
            break;
        }
    }
    assert_eq!(kernels, 400);
}

fn on_mock_hip(steps: &str) -> Command {
    let mut program = Command::new(Mock::new("hip_program.c").argument("-ldl").program());
    program.args(steps.split(' ')).env("HIP_LIBRARY", amd::running_hip_mock(&[]));
    program
        .env("ROCTRACER_LIBRARY", amd::roctracer_mock(&[]))
        .env("MOCK_ROCTX", amd::roctx_mock(&[]));
    program
}

#[test]
fn hips_tracer_starts_again() {
    let steps = "launch:1:x pause launch:1:a pause launch:1:x pause launch:2:b pause";
    let mut server = Server::around(&on_mock_hip(steps));
    server.record_step();
    server.step();
    server.record_step();
    assert_eq!(server.finish().0, ["1a", "2b"]);
}

#[cfg(target_arch = "x86_64")]
fn on_mock_sdk(steps: &str) -> Command {
    let mut program = gpu_tests::rocm::Rocm::NEW.command(crate::trace_amd::program());
    program.args(steps.split(' '));
    program
}

#[test]
#[cfg(target_arch = "x86_64")]
fn rocprofiler_sdk_starts_again_and_names_kernels_that_were_loaded_between_windows() {
    let steps = "launch:1:a pause launch:1:a pause launch:1:b pause launch:2:b pause";
    let mut server = Server::around(&on_mock_sdk(steps));
    assert_eq!(server.record_step()["deviceProperties"][0]["name"], "Mock Instinct");
    server.step();
    assert_eq!(server.record_step()["rocprofiler-sdk_version"], "1.0");
    assert_eq!(server.finish().0, ["1a", "2b"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn rocprofiler_sdk_follows_a_range_of_either_roctx() {
    let steps = "push:early launch:1:x push:r launch:1:a push:inner pop launch:1:a pop launch:1:x \
                 pop begin:other begin:r launch:1:b end:1 launch:2:b end:2 launch:1:x";
    let mut program = on_mock_sdk(steps);
    for _ in 0..2 {
        let (bench, messages) = run_around("range:r", &program);
        assert_eq!(windows(&bench), ["2a", "3b"], "{messages}");
        assert_eq!(events(&window(&bench, 1), "user_annotation").len(), 2);
        assert_eq!(events(&window(&bench, 2), "user_annotation")[0]["name"], "r");
        program.env("MOCK_ROCTX", amd::roctx_mock(&[]));
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_range_that_only_the_sdk_could_hear_is_reported_with_why_the_sdk_is_not_used() {
    let mut program = on_mock_sdk("launch:1:x push:r launch:1:a pop");
    program.env("ROCTRACER_LIBRARY", amd::roctracer_mock(&[])).env("MOCK_IN_WSL", "1");
    let (bench, messages) = run_around("range:r", &program);
    let reported = messages.lines().find(|it| it.contains("own ROCTX cannot open a window"));
    assert!(reported.is_some_and(|it| it.contains("kernel driver")), "{messages}");
    assert!(windows(&bench).is_empty());
}

/// Runs a program that must succeed, and gives the messages.
fn run_around(trigger: &str, program: &Command) -> (Bench, String) {
    let bench = Bench::new();
    let output = tracing(&bench, trigger, program).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{}: {messages}", output.status);
    (bench, messages)
}

#[test]
fn a_trigger_that_cannot_be_heard_on_amd_is_reported() {
    for (trigger, why) in [
        ("profiler-api", "only AMD devices opens no window; use --capture manual"),
        ("range:r", "had not loaded libroctx64 when HIP started"),
    ] {
        let (bench, messages) = run_around(trigger, &on_mock_hip("launch:1:x"));
        assert!(windows(&bench).is_empty() && messages.contains(why), "{messages}");
    }
}

#[test]
fn a_roctx_range_gives_exactly_the_work_inside_it() {
    let steps = "push:early launch:1:x push:r launch:1:a push:inner pop launch:1:a pop launch:1:x \
                 pop begin:other begin:r launch:1:b end:1 launch:2:b end:2 launch:1:x";
    let (bench, messages) = run_around("range:r", &on_mock_hip(steps));
    assert_eq!(windows(&bench), ["2a", "3b"], "{messages}");
    assert_eq!(events(&window(&bench, 1), "user_annotation").len(), 2);
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn real_roctracer_follows_a_range_of_the_mock_roctx() {
    let steps = "push:early launch:f sync push:r launch:a sync pop launch:f sync \
                 push:r launch:b launch:b sync pop launch:f sync";
    for runtime in RUNTIMES {
        let program = Mock::new("real_hip_program.c").argument("-ldl").program();
        let mut program = on_runtime(runtime, program);
        program.args(steps.split(' ')).env("MOCK_ROCTX", amd::roctx_mock(&[]));
        let (bench, messages) = run_around("range:r", &program);
        assert_eq!(windows(&bench), ["1a", "2b"], "{runtime}: {messages}");
        assert_eq!(events(&window(&bench, 2), "user_annotation")[0]["name"], "r");
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn real_hip_is_traced_in_three_windows() {
    let between = "sync pause launch:f sync pause";
    let steps = format!(
        "launch:f sync pause launch:a {between} launch:b launch:b {between} launch:c {between}"
    );
    for runtime in RUNTIMES {
        let mut program =
            on_runtime(runtime, Mock::new("real_hip_program.c").argument("-ldl").program());
        let mut server = Server::around(program.args(steps.split(' ')));
        for _ in 0..3 {
            assert_eq!(server.record_step()["deviceProperties"][0]["name"], "Mock AMD GPU");
            server.step();
        }
        assert_eq!(server.finish().0, ["1a", "2b", "1c"], "{runtime}");
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn real_pti_is_traced_in_three_windows_even_for_a_list_that_is_older_than_all() {
    let program = Mock::new("level_zero_program.c").include(intel::newest_headers());
    let program = program.argument(Loader::V1_8.library()).program();
    for release in Release::WHEELS {
        // Before 0.17, PTI has no record of a list's later runs.
        let (replay, fills) = if release == Release::V0_10_2 { ("fill", 1) } else { ("replay", 3) };
        let steps = format!("copy {replay} pause copy fill unwaited pause ").repeat(3);
        let mut program = release.machine("0xe20b").command(&program);
        let mut server = Server::around(
            program.args(["-", "record", "copy", "pause"]).args(steps.split_whitespace()),
        );
        for number in 1..=3 {
            let trace = server.record_step();
            let found = ["gpu_memcpy", "gpu_memset"].map(|it| events(&trace, it).len());
            assert_eq!(found, [1, fills], "{release:?}, window {number}");
            server.step();
        }
        server.finish();
    }
}
