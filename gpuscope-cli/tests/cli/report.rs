//! `report` and `diff`, and what `trace` prints on a terminal.

use crate::{GPUSCOPE, each, gpuscope, json_of};
use gpu_tests::{stdout_of, vendor, workspace};
use serde_json::json;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn samples() -> PathBuf {
    workspace().join("gpuscope/tests/recording/samples")
}

/// The exit code, the output and the messages.
fn run(folder: &Path, arguments: &str) -> (i32, String, String) {
    let done = gpuscope(arguments).current_dir(folder).env_remove("COLUMNS").output().unwrap();
    let [output, messages] = [done.stdout, done.stderr].map(|it| String::from_utf8(it).unwrap());
    (done.status.code().unwrap(), output, messages)
}

#[test]
fn the_json_has_the_same_figures_for_every_format() {
    for name in ["t.json", "t.json.gz", "t.pftrace"] {
        let report = json_of(gpuscope("report --json").arg(samples().join(name)));
        let row = |table: &str, keys: &str| {
            json!(Vec::from_iter(keys.split(' ').map(|key| &report[table][0][key])))
        };
        assert_eq!(report["schema"], 1);
        assert_eq!(row("devices", "name busy_ns idle_ns"), json!(["card 1", 19_000, 81_000]));
        assert_eq!(
            row("kernels", "name calls total_ns median_ns"),
            json!(["scale", 3, 15_000, 5_000])
        );
        assert_eq!(
            row("ranges", "name calls host_ns device_ns"),
            json!(["step", 1, 100_000, 17_000])
        );
        assert_eq!(row("copies", "bytes bytes_per_second"), json!([4096, 2.048e9]));
        assert_eq!(each(&report["calls"], "name"), ["cudaLaunchKernel", "cudaMemcpyAsync", "wait"]);
        assert_eq!(row("gaps", "start_ns duration_ns"), json!([0, 30_000]));
    }
}

#[test]
fn every_table_has_a_csv_whose_columns_are_filled() {
    for table in ["kernels", "copies", "calls", "ranges", "operators", "devices", "memory", "ranks"]
    {
        let (_, csv, _) = run(&samples(), &format!("report --by-shape --csv={table} pytorch.json"));
        let first_row = csv.lines().nth(1).unwrap();
        // PyTorch's ranges have no domain.
        let first_row = &first_row[..first_row.len() - usize::from(table == "ranges")];
        assert!(!first_row.contains(",,") && !first_row.ends_with(','), "{csv}");
    }
    let (_, gaps, _) = run(&samples(), "report --csv=gaps --top 1 pytorch.json");
    let headings = "device,rank,start_ns,duration_ns,range_name,operator_name,call_name,next";
    assert_eq!(gaps, format!("{headings}\n0,3,0,500000,load,,,Memcpy HtoD (Pinned -> Device)\n"));
}

#[test]
fn bad_input_exits_2_and_says_what_is_wrong() {
    for (arguments, message) in [
        ("report absent.json", "cannot read absent.json: "),
        ("diff t.json ../main.rs", "cannot read ../main.rs: line 1, byte 0: not a trace"),
        ("report t.json --range stop", "no range or operator in t.json is named 'stop'"),
        ("report t.json --from 5", "nothing in t.json is between --from and --to"),
        ("report t.json --from 2 --to 1", "--to must be later than --from"),
        ("report --csv ranges t.json", "ranges is no file; for that table, write --csv=ranges"),
        ("report t.json --csv gaps", "write --csv=gaps"),
        ("report ranges", "cannot read ranges: "),
        ("diff t.json", "give two traces"),
        ("diff t.json t.json t.json t.json", "BEFORE... --after AFTER..."),
        ("diff t.json t.json --fail-above nan", "expected a percentage"),
    ] {
        let (code, output, messages) = run(&samples(), arguments);
        assert!(code == 2 && output.is_empty() && messages.contains(message), "{messages}");
    }
}

/// A folder with a sample named `whole`, and changed copies of it.
fn variants() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let whole = fs::read_to_string(samples().join("t.json")).unwrap();
    let slow = whole.replace(r#""dur":5.000"#, r#""dur":7.500"#);
    let stalled = whole.replace(r#""dur":100.000"#, r#""dur":300.000"#);
    let lossy = |text: &str| {
        let text = text.replace(r#""complete": true"#, r#""complete": false"#);
        text.replace(r#""incomplete": []"#, r#""incomplete": ["a process crashed"]"#)
    };
    for (name, text) in [
        ("whole", &*whole),
        ("copy", &whole),
        ("slow", &slow),
        ("slow-copy", &slow),
        ("stalled", &stalled),
        ("lossy", &lossy(&whole)),
        ("slow-lossy", &lossy(&slow)),
        ("cut", &whole[..2500]),
        ("none", "[]"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn a_check_fails_on_a_slowdown_and_refuses_a_trace_that_cannot_show_one() {
    let folder = variants();
    let kernel = "scale       3  5.00 µs  7.50 µs  +50.0%  ±14.4%   slower";
    for (arguments, expected_code, in_output, in_messages) in [
        ("diff whole slow", 0, kernel, ""),
        ("diff whole slow --fail-above 45", 1, kernel, "above 45%: scale: 5.00 µs → 7.50 µs"),
        ("diff whole slow --fail-above 55% --csv", 0, "kernel,scale,,,slower,50.0,", ""),
        ("diff slow whole --fail-above 0 --json", 0, r#""verdict": "faster""#, "would hide up to"),
        ("diff whole stalled --fail-above 50", 0, "step", "would fail with --include-host: step"),
        (
            "diff whole stalled --fail-above 50 --include-host",
            1,
            "step",
            "above 50%: step, on host",
        ),
        ("diff whole cut --fail-above 5", 2, "gone", "cannot check --fail-above: cut is cut off"),
        ("diff whole copy --after slow slow-copy --fail-above 20", 1, "scale       6", "above 20%"),
        ("diff whole --after whole cut --fail-above 5", 2, "scale", "above: cut is cut off"),
        ("diff whole lossy --fail-above 5", 2, "the same", "above: lossy is incomplete; --allow"),
        ("diff lossy whole --fail-above 5", 2, "the same", "above: lossy is incomplete; --allow"),
        ("diff whole lossy --fail-above 5 --allow-incomplete", 0, "the same", "a process crashed"),
        ("diff whole slow-lossy --fail-above 45", 1, kernel, "above 45%"),
        ("diff whole none --fail-above 5", 2, "gone", "none has no device time"),
        ("report cut", 0, "scale", "cut is cut off"),
    ] {
        let (code, output, messages) = run(folder.path(), arguments);
        assert_eq!(
            (code, messages.is_empty()),
            (expected_code, in_messages.is_empty()),
            "{messages}"
        );
        assert!(output.contains(in_output) && messages.contains(in_messages), "{output}{messages}");
    }
}

#[test]
fn the_json_of_a_diff_says_what_its_exit_status_does() {
    let folder = variants();
    let unknown = |why: &str| json!([null, {"passed": why}]);
    for (arguments, expected_code, expected) in [
        ("slow --fail-above 55", 0, json!([true, {}])),
        ("slow --fail-above 45", 1, json!([false, {}])),
        ("stalled --fail-above 50", 0, json!([true, {}])),
        ("stalled --fail-above 50 --include-host", 1, json!([false, {}])),
        ("cut --fail-above 5", 2, unknown("cannot check --fail-above: cut is cut off")),
        ("slow", 0, unknown("--fail-above was not given")),
    ] {
        let (code, output, _) = run(folder.path(), &format!("diff --json whole {arguments}"));
        let diff: serde_json::Map<_, _> = serde_json::from_str(&output).unwrap();
        assert_eq!((code, json!([diff["passed"], diff["errors"]])), (expected_code, expected));
        assert!(diff["schema"] == 1 && diff["changes"].is_array() && diff["total"].is_object());
    }
}

#[test]
fn a_file_is_refused_if_one_run_has_it_twice_by_any_name() {
    let folder = variants();
    let names = ["whole", "./whole"].into_iter();
    #[cfg(unix)]
    let names = {
        let path = |name| folder.path().join(name);
        fs::hard_link(path("whole"), path("hard")).unwrap();
        std::os::unix::fs::symlink("whole", path("soft")).unwrap();
        names.chain(["hard", "soft"])
    };
    for name in names {
        for arguments in [
            format!("report whole slow {name}"),
            format!("diff whole {name} --after slow"),
            format!("diff slow --after whole {name}"),
        ] {
            let (code, output, messages) = run(folder.path(), &arguments);
            let message = format!("whole and {name} are the same file");
            assert!(code == 2 && output.is_empty() && messages.contains(&message), "{messages}");
        }
    }
    for arguments in ["report whole copy", "diff whole whole"] {
        assert_eq!(run(folder.path(), arguments).0, 0, "{arguments}");
    }
}

#[test]
fn shapes_go_under_their_rows_where_their_columns_do_not_fit() {
    let folder = variants();
    for name in ["whole", "slow"] {
        let path = folder.path().join(name);
        let text = fs::read_to_string(&path).unwrap();
        let text = text.replace("[1056,1,1]", "[65535,128,64]").replace("[256,1,1]", "[32,16,2]");
        fs::write(path, text.replace("scale", "scale_every_row_of_a_large_matrix")).unwrap();
    }
    for arguments in ["diff --by-shape whole slow", "report --by-shape whole"] {
        let [narrow, wide] = [80, 120].map(|width| {
            let mut command = gpuscope(arguments);
            let text = stdout_of(command.current_dir(&folder).env("COLUMNS", width.to_string()));
            assert!(text.lines().all(|line| line.chars().count() <= width), "{text}");
            text
        });
        let mut from_row = narrow.lines().skip_while(|line| !line.starts_with("scale_"));
        assert_eq!(from_row.nth(1), Some("  grid 65535x128x64, block 32x16x2"), "{narrow}");
        assert!(wide.contains("_matrix  65535x128x64  32x16x2  "), "{wide}");
    }
}

#[test]
fn a_csv_with_no_rows_has_its_headings_and_a_message() {
    let folder = variants();
    let whole = fs::read_to_string(folder.path().join("whole")).unwrap();
    fs::write(folder.path().join("ranges"), whole.replace("user_annotation", "unknown")).unwrap();
    for (arguments, rows, message) in [
        ("--csv=ranges ranges", 0, "--csv=ranges has no rows: there are no ranges in ranges"),
        ("--csv=energy ranges none", 0, "there are no ranges in the files"),
        ("--csv=ranges whole --from 0.00002", 0, "no ranges in the chosen part of whole"),
        ("--csv=ranges whole", 1, ""),
        // A file may have a table's name.
        ("--csv ranges", 1, ""),
    ] {
        let (code, output, messages) = run(folder.path(), &format!("report {arguments}"));
        assert_eq!((code, output.lines().count()), (0, 1 + rows), "{arguments}: {output}");
        assert!(messages.contains(message) && messages.is_empty() == (rows > 0), "{messages}");
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_plain_search_in_python_finds_the_same_figures() {
    let mut python = Command::new(vendor::path("readers/bin/python"));
    python.arg(workspace().join("tests/readers/report.py")).arg(GPUSCOPE);
    let said = stdout_of(python.args(["t.json.gz", "pytorch.json"]).current_dir(samples()));
    assert_eq!(said.matches("rows agree").count(), 2);
}

#[cfg(target_os = "linux")]
mod on_a_terminal {
    use crate::trace::Bench;
    use std::fs::File;
    use std::io::Read;
    use std::os::fd::FromRawFd;
    use std::ptr::null_mut;

    const PROGRAM: &str = "app init launch:3:_ZN5space4tickIfEEvPT_";

    /// What a shell line shows on a terminal of 80 columns.
    fn shown(line: &str) -> String {
        let (mut ours, mut theirs) = (0, 0);
        let size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the pointers are valid or null, and on success both descriptors are new.
        let [mut screen, terminal] = unsafe {
            assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), &size), 0);
            [File::from_raw_fd(ours), File::from_raw_fd(theirs)]
        };
        // Other tests' children must not keep the terminal open.
        rustix::io::fcntl_setfd(&terminal, rustix::io::FdFlags::CLOEXEC).unwrap();
        let bench = Bench::new();
        let mut command = bench.shell(line);
        command.env_remove("COLUMNS").stdout(terminal.try_clone().unwrap()).stderr(terminal);
        let mut child = command.spawn().unwrap();
        drop(command);
        let mut bytes = Vec::new();
        // A terminal's end is an error, which comes after all its bytes.
        let _ = screen.read_to_end(&mut bytes);
        assert!(child.wait().unwrap().success());
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn trace_ends_with_a_short_report() {
        let text = shown(&format!("trace -- {PROGRAM} > /dev/null"));
        assert!(text.contains("\nDEVICE ") && text.contains("\ntick<float>      3 "), "{text}");
        assert!(text.contains("for the whole report: gpuscope report "), "{text}");
    }

    #[test]
    fn the_timing_table_has_short_names_unless_it_is_piped() {
        let text = shown(&format!("trace -d -- {PROGRAM}"));
        assert!(text.contains("\ntick<float>,     3, "), "{text}");
        let piped = Bench::new().run(&format!("trace -d -- {PROGRAM}")).0.stdout;
        assert!(
            String::from_utf8(piped)
                .unwrap()
                .contains("void space::tick<float>(float*),            3,")
        );
    }
}
