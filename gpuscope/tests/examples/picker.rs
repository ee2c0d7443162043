#[allow(dead_code, reason = "its main")]
#[path = "../../examples/picker.rs"]
mod example;

use gpu_tests::intel::Machine;
use gpu_tests::{child, nvidia};

fn run(arguments: &str) -> Result<String, String> {
    let mut out = Vec::new();
    let arguments = arguments.split_whitespace().map(String::from);
    example::run(arguments, &mut out).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(out).unwrap())
}

/// What follows the list of devices.
fn choice(arguments: &str) -> String {
    run(arguments).unwrap().split_once("chose ").unwrap().1.trim_end().replace('\n', "; ")
}

#[test]
fn each_machine_gets_its_best_device_and_that_adapters_queue() {
    assert_eq!(
        choice("--simulate igpu-npu"),
        "level_zero:0: an integrated GPU goes before a CPU; \
         opened a queue as level_zero_v2 does: Immediate"
    );
    assert_eq!(
        choice("--simulate pvc --doubles"),
        "level_zero:0: it is as good as level_zero:1, and listed first; \
         opened a queue as level_zero does: Batched"
    );
    assert!(
        choice("--simulate igpu-npu --select *:npu").starts_with("level_zero:1: it is the only")
    );
    assert_eq!(choice("--select native_cpu:*"), "native_cpu:0: it is the only candidate");
}

#[test]
fn a_card_without_doubles_is_ruled_out_when_they_are_needed() {
    assert!(choice("--simulate dg2").starts_with("level_zero:0: a discrete GPU goes before a CPU"));
    assert!(run("--simulate dg2 --doubles").unwrap().contains("ruled out: no native doubles"));
    assert_eq!(choice("--simulate dg2 --doubles"), "native_cpu:0: it is the only candidate");
    let nothing = run("--simulate dg2 --doubles --select *:gpu").unwrap_err();
    assert_eq!(nothing, "no device meets the requirements");
}

#[test]
fn two_cards_of_another_vendor_need_no_queue() {
    child::with_env([("CUDA_DRIVER_LIBRARY", nvidia::mock_driver(&["DEVICES=2"]))], || {
        assert_eq!(choice("--select cuda:*"), "cuda:0: it is as good as cuda:1, and listed first");
    });
}

#[test]
fn bad_arguments_are_refused() {
    assert!(run("--select").unwrap_err().starts_with("usage:"));
    assert!(run("--fast").unwrap_err().starts_with("usage:"));
    assert!(run("--select kuda:0").unwrap_err().contains("kuda"));
    assert!(run("--simulate arc").unwrap_err().contains("igpu-npu"));
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_queue_opens_on_intels_real_driver() {
    Machine::new("pvc").cards(2).run(|| {
        let choice = choice("--doubles --select level_zero:*");
        assert!(choice.starts_with("level_zero:0") && choice.ends_with("Batched"), "{choice}");
    });
}
