//! Times `gpuscope devices` beside a C program, on Intel's real driver. Needs `tests/fetch-vendor`.

use gpu_tests::intel::{self, Loader, Machine};
use gpu_tests::{mock::Mock, stdout_of};
use std::process::Command;
use std::{env, time::Instant};

const ROUNDS: usize = 201;

fn main() {
    let arguments: Vec<_> = env::args().collect();
    if let [_, baseline, libraries] = &arguments[..] {
        return measure(baseline, libraries);
    }
    let source = Mock::new(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/devices.c"));
    let source = source.argument("-O2").include(intel::newest_headers());
    let files = [source.argument(Loader::V1_33.library()).program(), Loader::Unstable.folder()];
    let machines = [
        ("pvc, two cards of two tiles", Machine::new("pvc").cards(2).tiles(2)),
        ("bmg", Machine::new("bmg")),
    ];
    for (name, machine) in machines {
        print!("{name}: {}", stdout_of(machine.command(&arguments[0]).args(&files)));
    }
}

/// Runs on the machine, so that the script that sets it up is not timed.
fn measure(baseline: &str, libraries: &str) {
    let gpuscope = [env!("CARGO_BIN_EXE_gpuscope"), "devices", "--select", "level_zero:*"];
    let mut millis = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (program, millis) in [&[baseline][..], &gpuscope].into_iter().zip(&mut millis) {
            let mut command = Command::new(format!("{libraries}/ld-linux-x86-64.so.2"));
            let start = Instant::now();
            let listing = stdout_of(command.args(["--library-path", libraries]).args(program));
            millis.push(start.elapsed().as_secs_f64() * 1e3);
            assert!(listing.contains("Intel(R) Graphics"), "{listing}");
        }
    }
    let [c, ours] = millis.map(|mut runs| {
        runs.sort_by(f64::total_cmp);
        runs[ROUNDS / 2]
    });
    println!("C {c:.2} ms, gpuscope {ours:.2} ms, ratio {:.3}", ours / c);
}
