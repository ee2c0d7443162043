//! The command on AMD's real HIP, HSA and roctracer, over a mock of the kernel driver.

use crate::trace::{Bench, events};
use crate::{GPUSCOPE, each, json_of};
use gpu_tests::amd::{RUNTIMES, on_runtime};
use gpu_tests::{child, mock::Mock};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// Traces the steps of `real_hip_program.c`, which must all succeed. Gives the messages too.
fn try_trace(runtime: &str, variables: &[(&str, &str)], steps: &str) -> (Value, String) {
    let (bench, mut command) = (Bench::new(), child::command(GPUSCOPE));
    let program = on_runtime(runtime, Mock::new("real_hip_program.c").argument("-ldl").program());
    command.args(["trace", "--"]).arg(program.get_program()).args(program.get_args());
    command.args(steps.split(' ')).arg("exit:7").envs(variables.iter().copied());
    command.current_dir(bench.folder()).env("XDG_CACHE_HOME", bench.folder().join("cache"));
    let output = command.output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(7), "{runtime}: {messages}");
    (bench.load("trace.json"), messages)
}

fn trace(runtime: &str, variables: &[(&str, &str)], steps: &str) -> Value {
    let (trace, messages) = try_trace(runtime, variables, steps);
    assert_eq!(trace["gpuscope"]["complete"], true, "{runtime}: {messages}");
    trace
}

/// The name and these arguments of each event of a category, in the order of their calls.
fn listed(trace: &Value, category: &str, keys: &[&str]) -> Value {
    let mut events = events(trace, category);
    events.sort_by_key(|it| it["args"]["correlation"].as_u64());
    let row = |it: &&Value| -> Value {
        [&it["name"]].into_iter().chain(keys.iter().map(|key| &it["args"][key])).cloned().collect()
    };
    events.iter().map(row).collect()
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn every_fill_that_has_bytes_is_reported_even_if_the_host_makes_it() {
    for runtime in RUNTIMES {
        let trace = trace(runtime, &[], "fill:d:0 fill:d:1001 fill:p:512 fill:r:64 sync");
        let sizes = [1001, 512, 64].map(|bytes| json!(["Memset (Device)", bytes]));
        assert_eq!(listed(&trace, "gpu_memset", &["bytes"]), json!(sizes), "{runtime}");
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn both_gpus_are_listed_unless_one_is_hidden() {
    for runtime in RUNTIMES {
        let mut command = on_runtime(runtime, GPUSCOPE);
        command.args(["--json", "--select", "hip:*"]);
        let devices = json_of(&mut command)["devices"].take();
        assert_eq!(each(&devices, "id"), ["hip:0", "hip:1"]);
        assert_eq!(each(&devices, "name"), ["Mock AMD GPU"; 2]);
        assert_eq!(each(&devices, "architecture"), ["gfx90a"; 2]);
        assert_eq!(each(&devices, "errors"), [json!({}), json!({})]);
        assert_eq!(devices[0]["memory"]["total_bytes"], 8u64 << 30);
        assert_eq!(devices[0]["pci"]["address"], "0000:03:00.0");
        assert_ne!(devices[0]["uuid"], devices[1]["uuid"]);

        let shown = json_of(command.env("HIP_VISIBLE_DEVICES", "1"))["devices"].take();
        assert_eq!(each(&shown, "id"), ["hip:0"]);
        assert_eq!(shown[0]["pci"]["address"], "0000:04:00.0");
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn work_is_on_its_own_device_and_follows_its_call() {
    for runtime in RUNTIMES {
        let steps = "copy:hd:4096:1 launch:a sync device:1 fill:512 launch:b copy:dh:2048:2 sync";
        let trace = trace(runtime, &[], steps);
        let keys = ["device", "bytes"];
        assert_eq!(listed(&trace, "kernel", &["device"]), json!([["a", 0], ["b", 1]]));
        assert_eq!(listed(&trace, "gpu_memset", &keys), json!([["Memset (Device)", 1, 512]]));
        assert_eq!(
            listed(&trace, "gpu_memcpy", &keys),
            json!([
                ["Memcpy HtoD (Host -> Device)", 0, 4096],
                ["Memcpy DtoH (Device -> Host)", 1, 2048]
            ])
        );
        assert_eq!(each(&trace["deviceProperties"], "numSms"), [8, 8]);

        let (calls, time) = (events(&trace, "cuda_runtime"), |it: &Value| it["ts"].as_f64());
        for kernel in events(&trace, "kernel") {
            let id = &kernel["args"]["correlation"];
            let call = calls.iter().find(|it| it["args"]["correlation"] == *id).unwrap();
            assert_eq!(call["name"], "hipModuleLaunchKernel");
            // The mock's kernels sleep for 20 µs.
            assert!(time(call) < time(kernel) && kernel["dur"].as_f64() > Some(19.0), "{kernel}");
        }
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn every_copy_has_its_true_direction_and_size() {
    const LARGE: u64 = 40 << 20;
    let copies = [
        // HIP 6.3 gives the second of these the first one's direction.
        ("copy:hd", LARGE, 1, "HtoD"),
        ("copy:dd", LARGE, 3, "DtoD"),
        ("copy:pd", 64, 1, "HtoD"),
        ("copy:dp", 64, 2, "DtoH"),
        ("copy:pd", 2 << 20, 1, "HtoD"),
        ("copy:dp", 2 << 20, 2, "DtoH"),
        ("rows:pd", 4096, 1, "HtoD"),
        ("rows:dp", 4096, 2, "DtoH"),
        // With no direction stated, and with a wrong one.
        ("copy:hd", 64, 4, "HtoD"),
        ("copy:dp", 2 << 20, 4, "DtoH"),
        ("copy:rd", 2 << 20, 4, "HtoD"),
        ("copy:dd", 64, 1, "DtoD"),
    ];
    let steps = copies.map(|(step, bytes, kind, _)| format!("{step}:{bytes}:{kind}")).join(" ");
    let expected = copies.map(|(_, bytes, _, direction)| (direction, bytes));
    for runtime in RUNTIMES {
        let (trace, _) = try_trace(runtime, &[], &format!("{steps} create:1 on:1 {steps} sync"));
        let (found, state) = (events(&trace, "gpu_memcpy"), &trace["gpuscope"]);
        let mut calls = events(&trace, "cuda_runtime");
        calls.retain(|it| it["name"].as_str().unwrap().starts_with("hipMemcpy"));
        for copy in &found {
            let (name, arguments) = (copy["name"].as_str().unwrap(), &copy["args"]);
            let call = calls
                .iter()
                .position(|it| it["args"]["correlation"] == arguments["correlation"])
                .unwrap();
            let described = (&name[7..11], arguments["bytes"].as_u64().unwrap_or(0));
            assert_eq!(described, expected[call % expected.len()], "{runtime}: {copy}");
        }
        // HIP 7.2 can report a copy that it made in parts as ending before it starts.
        let untimed = state["untimed"].as_u64().unwrap() as usize;
        assert_eq!((found.len() + untimed, &state["complete"]), (24, &json!(untimed == 0)));
        assert!(untimed <= if runtime == "6.3" { 0 } else { 12 }, "{runtime}: {untimed}");
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_graph_is_complete_and_its_pinned_copy_has_no_false_direction() {
    for runtime in RUNTIMES {
        let steps = "create:1 on:1 launch:a capture launch:b launch:c replay sync \
                     capture copy:pd:64:1 replay sync";
        let trace = trace(runtime, &[], steps);
        // HIP 7.2 demangles the names of a graph's kernels, and takes these two for types.
        let kernels = listed(&trace, "kernel", &["stream"]).to_string();
        let kernels = kernels.replace("bool", "b").replace("char", "c");
        assert!(kernels.starts_with(r#"[["a",1],["b",1],["c",1]"#), "{kernels}");
        for copy in events(&trace, "gpu_memcpy") {
            assert_eq!(copy["name"], "Memcpy Unknown (Unknown -> Unknown)");
        }
        // A release may run the copy as a kernel of its own.
        assert_eq!(events(&trace, "kernel").len() + events(&trace, "gpu_memcpy").len(), 4);
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn streams_keep_their_numbers_when_hip_renumbers_its_queues() {
    // The default stream comes last, so that it moves too. Stream 4 is never used.
    let steps = "create:4 create:1 create:2 on:1 launch:a on:2 launch:b on:0 launch:c sync \
                 destroy:1 create:1 on:1 launch:d on:2 launch:b on:0 launch:c sync \
                 destroy:4 on:0 launch:c on:1 launch:d on:2 launch:b sync";
    let expected = "abcdbccdb".chars().map(|it| json!([it, it as u8 - b'a' + 1]));
    for runtime in RUNTIMES {
        let trace = trace(runtime, &[], &steps.replace(" on:", " sync on:"));
        assert_eq!(listed(&trace, "kernel", &["stream"]), Value::from_iter(expected.clone()));
        assert!(events(&trace, "cuda_runtime").iter().all(|it| it["name"] != "hipStreamDestroy"));
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn each_threads_kernels_are_all_on_its_own_stream() {
    for runtime in RUNTIMES {
        let (trace, mut counts) = (trace(runtime, &[], "threads"), BTreeMap::new());
        for it in events(&trace, "kernel") {
            let number = |key| it["args"][key].as_u64().unwrap();
            let key = (it["name"].as_str().unwrap(), number("device"), number("stream"));
            *counts.entry(key).or_insert(0) += 1;
        }
        let found = Vec::from_iter(counts.iter().map(|(key, &count)| (key.0, key.1, count)));
        assert_eq!(found, [("c", 0, 50), ("d", 1, 50), ("e", 0, 50), ("f", 1, 50)]);
        assert_eq!(BTreeSet::from_iter(counts.keys().map(|it| it.2)), [1, 2, 3, 4].into());
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_child_that_is_forked_before_hip_starts_is_traced_and_a_later_one_does_no_harm() {
    for runtime in RUNTIMES {
        let steps = "fork launch:a sync join launch:b sync fork join launch:c sync";
        let trace = trace(runtime, &[], steps);
        let mut names =
            Vec::from_iter(events(&trace, "kernel").iter().map(|it| it["name"].as_str()));
        names.sort();
        assert_eq!(names, ["a", "b", "c"].map(Some));
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn hidden_and_reordered_gpus_keep_hips_numbers() {
    for runtime in RUNTIMES {
        for variable in ["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"] {
            let both = trace(runtime, &[(variable, "1,0")], "launch:a sync device:1 launch:b sync");
            assert_eq!(listed(&both, "kernel", &["device"]), json!([["a", 0], ["b", 1]]));
            let one = trace(runtime, &[(variable, "1")], "launch:a sync");
            assert_eq!(listed(&one, "kernel", &["device"]), json!([["a", 0]]));
            assert_eq!(each(&one["deviceProperties"], "id"), [0]);
        }
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_roctracer_that_hip_would_crash_is_refused_and_the_program_runs() {
    let (trace, messages) = try_trace("--old-roctracer newest", &[], "fill:512 launch:a sync");
    assert!(messages.contains("AMD devices were not traced"), "{messages}");
    assert!(messages.contains("crashes a roctracer") && messages.contains("ROCTRACER_LIBRARY"));
    assert!(events(&trace, "kernel").is_empty());
}
