//! Which files `trace` writes, and what it says about them.

use crate::GPUSCOPE;
use crate::trace::{Bench, events};
use gpu_tests::{child, mock::Mock, nvidia};
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// A shell line in which `$G` is the command under test and `$APP` a CUDA program.
fn shell(bench: &Bench, line: &str) -> Command {
    let mut command = child::command("sh");
    command.args(["-c", line]).current_dir(bench.folder());
    command.env("G", GPUSCOPE).env("APP", Mock::new("cuda_program.c").argument("-ldl").program());
    command.env("XDG_CACHE_HOME", bench.folder().join("cache"));
    command.env("CUDA_DRIVER_LIBRARY", nvidia::mock_driver(&[]));
    command.env("CUPTI_LIBRARY", nvidia::mock_tracing_cupti(&[]));
    command
}

/// Gives the exit code and the messages.
fn run(bench: &Bench, line: &str) -> (i32, String) {
    let output = shell(bench, line).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// Returns once the program has printed a line. It goes on when its input is closed.
fn start(bench: &Bench, line: &str) -> Child {
    let mut command = shell(bench, line);
    let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = pipes.spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    child
}

fn wait_for_text(bench: &Bench, file: &str, text: &str) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !fs::read_to_string(bench.folder().join(file)).is_ok_and(|it| it.contains(text)) {
        assert!(Instant::now() < deadline, "{file} never held {text}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn kernels(bench: &Bench, file: &str) -> usize {
    events(&bench.load(file), "kernel").len()
}

#[test]
fn each_rank_gets_a_file_even_if_they_never_overlap() {
    let bench = Bench::new();
    for (variables, file, count) in [
        ("SLURM_PROCID=0 SLURM_NTASKS=2", "trace.rank0.json", 1),
        ("SLURM_PROCID=1 SLURM_NTASKS=2", "trace.rank1.json", 2),
        ("PALS_RANKID=3", "trace.rank3.json", 3),
        ("SLURM_PROCID=0 SLURM_NTASKS=1", "trace.json", 4),
        ("SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_JOB_ID=9", "trace.json", 5),
    ] {
        let (_, messages) =
            run(&bench, &format!("{variables} $G trace $APP init launch:{count}:k"));
        assert_eq!(kernels(&bench, file), count);
        assert_eq!(messages.contains("cannot share a file"), file != "trace.json", "{messages}");
    }
    assert_eq!(bench.load("trace.rank3.json")["distributedInfo"]["rank"], 3);
}

#[test]
fn numbers_in_the_name_never_give_two_ranks_one_file() {
    for (variables, name) in [
        ("SLURM_NTASKS=4 SLURM_PROCID", "llama-3.1.json"),
        ("SLURM_NTASKS=4 SLURM_PROCID", "2026-01-02.json"),
        ("PALS_RANKID", "gpt2.json"),
        ("PALS_RANKID", "v1.0.json"),
    ] {
        let bench = Bench::new();
        let each = format!("{variables}=$rank $G trace -o out/{name} true");
        run(&bench, &format!("mkdir out; for rank in 0 1 2 3; do {each}; done"));
        assert_eq!(bench.folder().join("out").read_dir().unwrap().count(), 4, "{name}");
    }
}

#[test]
fn an_output_with_no_room_is_refused_before_the_program_starts() {
    for name in ["t.json", "%r.json"] {
        let bench = Bench::new();
        let line = format!("mkdir out; ulimit -f 0; $G trace -o out/{name} touch out/ran");
        let (code, messages) = run(&bench, &line);
        assert!(code == 2 && messages.contains(&format!("write \"out/{name}\"")), "{messages}");
        assert_eq!(bench.folder().join("out").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_link_to_a_file_that_is_still_to_be_made_is_followed() {
    let bench = Bench::new();
    let job = "$G trace $APP init launch:2:k";
    run(&bench, &format!("mkdir scratch; ln -s scratch/t.json trace.json; {job}"));
    assert_eq!(kernels(&bench, "scratch/t.json"), 2);
}

#[test]
fn any_other_clash_is_refused_before_the_program_starts() {
    for (variables, output, file) in [
        ("", "t.json", "t.json"),
        ("RANK=1", "t.json", "t.rank1.json"),
        ("RANK=1", "%r.json", "1.json"),
    ] {
        let bench = Bench::new();
        let trace = format!("{variables} $G trace -o {output}");
        let mut first = start(&bench, &format!("{trace} $APP init launch:2:k say wait"));
        wait_for_text(&bench, file, "\"kernel\"");
        let (code, messages) = run(&bench, &format!("{trace} touch ran"));
        assert!(code == 2 && messages.contains(file), "{messages}");
        assert!(first.wait().unwrap().success() && !bench.folder().join("ran").exists());
        assert_eq!(kernels(&bench, file), 2);
    }
    let (code, messages) = run(&Bench::new(), "$G trace $G trace true");
    assert!(code == 2 && messages.contains("another recording is writing"), "{messages}");
}

#[test]
fn a_killed_command_leaves_neither_an_earlier_trace_nor_a_lock() {
    let bench = Bench::new();
    run(&bench, "$G trace $APP init launch:2:k");
    let mut gpuscope = start(&bench, "exec $G trace $APP say wait");
    wait_for_text(&bench, "trace.json", "not finished");
    let _keeps_the_program_alive = gpuscope.stdin.take();
    gpuscope.kill().unwrap();
    gpuscope.wait().unwrap();
    assert_eq!(kernels(&bench, "trace.json"), 0);
    assert_eq!(run(&bench, "$G trace true").0, 0);
}

#[test]
fn a_window_is_finished_on_disk_while_the_job_goes_on() {
    // The job must start within the window. Under qemu that takes seconds.
    let seconds = if cfg!(target_arch = "x86_64") { 3 } else { 15 };
    for (before, verdict) in [("", "\"complete\": true"), ("$G trace -d $APP init >&2;", "nested")]
    {
        let bench = Bench::new();
        let job = format!("sh -c '{before} $APP init launch:2:k say wait'");
        let mut gpuscope = start(&bench, &format!("exec $G trace --duration {seconds} {job}"));
        wait_for_text(&bench, "trace.json", verdict);
        let _keeps_the_program_alive = gpuscope.stdin.take();
        gpuscope.kill().unwrap();
        gpuscope.wait().unwrap();
        assert_eq!(kernels(&bench, "trace.json"), 2);
    }
}

#[test]
fn a_rank_removes_its_own_earlier_file_only_if_its_program_starts() {
    let bench = Bench::new();
    run(&bench, "RANK=1 $G trace -o %r.json $APP init launch:1:k");
    run(&bench, "RANK=1 $G trace -o %r.json ./missing; $G trace -o new.json ./missing");
    assert!(kernels(&bench, "1.json") == 1 && !bench.folder().join("new.json").exists());
    run(&bench, "RANK=1 $G trace -o %r.json true");
    assert!(!bench.folder().join("1.json").exists());
}

#[test]
fn a_file_system_without_locks_works() {
    let bench = Bench::new();
    let no_locks = Mock::new("without_locks.c").program();
    let (code, messages) =
        run(&bench, &format!("{} $G trace $APP init launch:2:k", no_locks.display()));
    assert_eq!((code, kernels(&bench, "trace.json")), (0, 2), "{messages}");
}

#[test]
fn the_last_line_describes_the_file_that_is_on_disk() {
    let bench = Bench::new();
    let last_line = |job: &str| {
        let line = format!("mkdir -p out; $G trace --kernels-only -o out/t.json sh -c '{job}'");
        run(&bench, &line).1.lines().last().unwrap().to_owned()
    };
    let work = "$APP init launch:10:k";
    let line = last_line(&format!("{work}; rm -r out; mkdir out; {work}"));
    assert!(line.contains(" 20 events, 0 dropped, in ") && line.contains("t.json; open"), "{line}");
    assert_eq!(kernels(&bench, "out/t.json"), 20);

    let line = last_line(&format!("{work}; rm -r out"));
    assert_eq!(line, "gpuscope: 0 events, 0 dropped, 10 not written, no file (incomplete)");

    let line = last_line("prlimit --pid $PPID --fsize=1500000; $APP init launch:9000:k");
    let written = kernels(&bench, "out/t.json");
    let counts = format!(" {written} events, 0 dropped, {} not written, in ", 9000 - written);
    assert!(line.contains(&counts) && line.contains("t.json (incomplete);"), "{line}");
}

#[test]
fn filters_keep_commas_in_names_and_say_what_they_did() {
    let bench = Bench::new();
    let job = "$APP init 'launch:1:foo<float, 4>' 'launch:2:bar<int, 4>' launch:4:bb";
    let (_, messages) =
        run(&bench, &format!("$G trace --exclude-kernels 'foo<float, 4>, bb' {job}"));
    assert_eq!((kernels(&bench, "trace.json"), messages.lines().count()), (2, 1), "{messages}");
    let (_, messages) = run(&bench, &format!("$G trace --kernels-only --include-kernels zz {job}"));
    assert!(messages.contains("\"zz\" matched no kernel") && messages.contains("kernel, 7 in all"));
    assert!(!messages.contains("any work"), "{messages}");
}
