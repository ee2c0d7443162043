//! The `vector_add` example.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/vector_add/main.rs"]
mod vector_add;

use std::ffi::OsStr;

const ALL_RIGHT: &str = "\
Simulated Intel(R) Arc(TM) B580 Graphics
Batched: 16384 of 16384 sums are right
Immediate: 16384 of 16384 sums are right
";

fn run(arguments: &[&OsStr]) -> (String, Result<(), String>) {
    let mut out = Vec::new();
    let result = vector_add::run(arguments.iter().map(Into::into), &mut out);
    (String::from_utf8(out).unwrap(), result.map_err(|error| error.to_string()))
}

#[test]
fn it_adds_on_the_simulator() {
    assert_eq!(run(&["--simulate".as_ref()]), (ALL_RIGHT.into(), Ok(())));
    assert!(run(&["--simulat".as_ref()]).1.unwrap_err().starts_with("usage:"));
}

/// Intel's driver executes nothing without a GPU, and the example must notice.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs tests/run-vendor"]
fn a_fresh_build_of_its_source_runs_on_the_simulator_and_is_accepted_by_intels_driver() {
    use gpu_tests::intel::{self, Machine};

    let source = gpu_tests::workspace().join("ze/examples/vector_add/vector_add.cl");
    let fresh = intel::spirv_of(&source);
    assert_eq!(run(&["--simulate".as_ref(), fresh.as_ref()]), (ALL_RIGHT.into(), Ok(())));
    Machine::new("bmg").run(|| {
        for arguments in [&[fresh.as_ref()][..], &[]] {
            let (out, result) = run(arguments);
            assert_eq!(out.matches(": 0 of 16384 sums are right").count(), 2, "{out}{result:?}");
            assert_eq!(result, Err("the device gave wrong sums".into()));
        }
    });
}
