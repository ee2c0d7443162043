//! The command on Intel's real driver, with no GPU.

use crate::{GPUSCOPE, each, json_of};
use gpu_tests::intel::{self, Loader, Machine};
use gpu_tests::stdout_of;
use serde_json::{Value, json};

fn listing(machine: Machine) -> Value {
    let mut json = json_of(machine.command(GPUSCOPE).args(["devices", "--json"]));
    let is_level_zero = |device: &Value| device["id"].as_str().unwrap().starts_with("level_zero");
    json["devices"].as_array_mut().unwrap().retain(is_level_zero);
    json
}

fn pvc(mode: &str) -> Machine {
    Machine::new("pvc").cards(2).tiles(2).hierarchy(mode)
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn cards_and_tiles_in_every_mode() {
    for (machine, tiles, composites) in [
        (pvc("FLAT"), vec![0; 4], 0),
        (pvc("FLAT").mask("1,2"), vec![0; 2], 0),
        (pvc("COMPOSITE"), vec![2, 2], 0),
        (pvc("COMPOSITE").mask("0,1.1"), vec![2, 0], 0),
        (pvc("COMBINED"), vec![0; 4], 2),
        (pvc("COMBINED").mask("0,1,2"), vec![0; 3], 1),
        // This loader has no zeDeviceGetRootDevice.
        (pvc("COMBINED").loader(Loader::V1_8), vec![0; 4], 0),
        (pvc("COMPOSITE").loader(Loader::V1_8), vec![2, 2], 0),
    ] {
        let json = listing(machine);
        let parts = each(&json["devices"], "sub_devices");
        assert_eq!(parts.iter().map(|it| it.as_array().unwrap().len()).collect::<Vec<_>>(), tiles);
        assert_eq!(json["composites"].as_array().unwrap().len(), composites);
        assert_eq!(json["devices"][0]["architecture"], "12.60.7");
        let errors = json["devices"][0]["errors"].as_object().unwrap();
        assert_eq!(Vec::from_iter(errors.keys()), ["pci"]);
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn dg2_has_no_doubles() {
    assert_eq!(listing(Machine::new("dg2"))["devices"][0]["fp"]["double"], json!([]));
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn the_device_list_works_on_xe2_and_with_no_address() {
    let list = |product| stdout_of(intel::command(product, GPUSCOPE).arg("--device-list"));
    assert_eq!(list("0xe20b"), "Device #0: [0:0:2.0] Intel(R) Arc(TM) B580 Graphics\n");
    assert_eq!(list("pvc"), "Device #0: [unknown] Intel(R) Graphics [0x0bd5]\n");
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn dg2_gets_v1_and_bmg_gets_v2_unless_the_variable_says_otherwise() {
    for (product, variable, adapter) in [
        ("dg2", "", "level_zero"),
        ("bmg", "", "level_zero_v2"),
        ("dg2", "1", "level_zero_v2"),
        ("bmg", "0", "level_zero"),
    ] {
        let json = listing(Machine::new(product).env("UR_ADAPTER_LEVEL_ZERO_V2", variable));
        assert_eq!(each(&json["devices"], "adapter"), [adapter]);
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn the_doctor_sees_the_card() {
    let text = stdout_of(intel::command("0xe20b", GPUSCOPE).arg("doctor"));
    assert!(text.contains("B580") && !text.contains("CRASHED"), "{text}");
    let sysman = text.split_once("\nlevel_zero_sysman\n").unwrap().1;
    assert!(sysman.contains("B580") && sysman.contains("power "), "{text}");
}
