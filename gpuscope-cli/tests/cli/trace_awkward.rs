//! Programs that start CUDA, or end, at an awkward moment.

use crate::trace::{Bench, kernels_and_completeness};
use gpu_tests::mock::Mock;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// The status, the kernels and completeness, and the messages. A hang ends in a kill.
fn outcome(line: &str) -> (ExitStatus, (usize, bool), String) {
    let (bench, source) = (Bench::new(), Mock::new("awkward_program.c").argument("-pthread"));
    let next = source.clone().define("LIBRARY").library("libnext.so");
    let program = source.argument(&next).argument("-ldl").program();
    let folder = next.parent().unwrap().display();
    let start = format!("timeout -s KILL 25 env LD_LIBRARY_PATH={folder} {}", program.display());
    let (output, messages) =
        bench.run(&format!("ulimit -c 0; {}", line.replace("AWKWARD", &start)));
    (output.status, kernels_and_completeness(&bench.load("trace.json")), messages)
}

#[test]
fn a_librarys_constructor_may_start_cuda_and_may_exit() {
    let library = Mock::new("awkward_program.c").define("AT_LOAD").library("libload.so");
    for before in ["", "export EXIT_AT_LOAD=1;"] {
        let (status, found, messages) =
            outcome(&format!("{before} trace -- AWKWARD open {}", library.display()));
        assert_eq!((status.code(), found), (Some(0), (1, true)), "{before} {messages}");
    }
}

#[test]
fn an_exit_does_not_overtake_another_threads_abort() {
    for end in ["exit", "_exit"] {
        let (status, found, messages) = outcome(&format!("trace -- AWKWARD beside {end}"));
        assert_eq!((status.signal(), found), (Some(libc::SIGABRT), (1, true)), "{end}: {messages}");
    }
}

#[test]
fn a_signal_to_a_group_that_does_not_exist_does_not_end_the_trace() {
    let (status, found, messages) = outcome("trace -- AWKWARD no-group");
    assert_eq!((status.code(), found), (Some(0), (2, true)), "{messages}");
}

#[test]
fn a_process_that_survives_a_fatal_signal_is_reported() {
    let (_, found, messages) = outcome("trace -- AWKWARD breakpoint");
    assert!(found == (1, false) && messages.contains("went on untraced"), "{messages}");
    // The signal comes before the window.
    let (status, found, messages) =
        outcome("trace --delay 2.5 -- app init block:15 raise_here:15 sleep:3000 launch:3:k");
    assert_eq!((status.code(), found), (Some(0), (0, false)), "{messages}");
}

#[test]
#[ignore = "needs tests/run-vendor, and ThreadSanitizer"]
fn thread_sanitizer_finds_no_race_in_the_agent() {
    let program = Mock::new("cuda_program.c").argument("-fsanitize=thread").program();
    let steps = "wait init launch:3000:k wait sleep:300 descriptors fork _exit:0";
    let (status, found, messages) = outcome(&format!("trace -- {} {steps}", program.display()));
    assert_eq!((status.code(), found), (Some(0), (3000, true)), "{messages}");
}
