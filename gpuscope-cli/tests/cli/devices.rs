use crate::{each, gpuscope, json_of};
use gpu_tests::stdout_of;
use serde_json::json;

#[test]
fn a_multi_tile_machine_is_an_aligned_tree() {
    for (hierarchy, starts) in [
        ("composite", ["level_zero:0 ", "├─ level_zero:0.0 ", "└─ level_zero:0.1 "]),
        ("combined", ["(composite) ", "├─ level_zero:0 ", "└─ level_zero:1 "]),
    ] {
        let text = stdout_of(&mut gpuscope(&format!("--simulate pvc --hierarchy {hierarchy}")));
        let lines: Vec<&str> = text.lines().take(7).collect();
        let name_column = lines[0].find("NAME").unwrap();
        for line in &lines[1..] {
            assert_eq!(line.split("Simulated").next().unwrap().chars().count(), name_column);
        }
        assert!(
            lines[1..].iter().zip(starts).all(|(line, start)| line.starts_with(start)),
            "{text}"
        );
    }
}

#[test]
fn json_has_the_documented_shape() {
    let json = json_of(&mut gpuscope("devices --json --simulate pvc --hierarchy combined"));
    assert_eq!(json["schema"], 1);
    assert_eq!(json["adapters"][0]["status"], "available");
    assert_eq!(each(&json["devices"], "type"), ["gpu"; 4]);
    assert_eq!(json["devices"][2]["pci"]["address"], "0000:9a:00.0");
    assert_eq!(json["composites"][1]["components"], json!(["level_zero:2", "level_zero:3"]));
    let dg2 = json_of(&mut gpuscope("--json --simulate dg2"));
    assert_eq!(dg2["devices"][0]["fp"]["double"], json!([]));
}

#[test]
fn verbose_says_why_a_query_failed() {
    let text = stdout_of(&mut gpuscope("--verbose --simulate old-driver"));
    let line = text.lines().find(|line| line.contains("errors.architecture")).unwrap();
    assert!(line.ends_with("(UNSUPPORTED_FEATURE)"), "{line}");
}

#[test]
fn the_device_list_has_unitraces_layout_and_only_gpus() {
    let text = stdout_of(&mut gpuscope("--device-list --simulate igpu-npu"));
    assert!(text.starts_with("Device #0: [0:0:2.0] Simulated Intel"), "{text}");
    assert_eq!(text.lines().count(), 1);
}

#[test]
fn a_missing_loader_is_explained_and_is_no_failure() {
    let text = stdout_of(gpuscope("").env("ZE_LOADER_LIBRARY", "/no/such\u{1b}[2J"));
    assert!(text.contains(r"/no/such\u{1b}[2J (from ZE_LOADER_LIBRARY)"), "{text}");
    let output = gpuscope("--device-list").env("ZE_LOADER_LIBRARY", "/no/such").output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty());
    assert!(output.stderr.starts_with(b"[ERROR] Failed to initialize Level Zero runtime\n[INFO]"));
}

#[test]
fn bad_usage_exits_with_2() {
    for arguments in ["--simulate h100", "--device-list --json", "--hierarchy flat", "nonsense"] {
        let output = gpuscope(arguments).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{arguments}");
    }
}
