//! Injected failures, lies, and the call log.

use ze::{Device, Error, ResultCode};
use ze_sim::{Builder, Fault, Hierarchy, Preset, Sim, Target, ViolationKind, raw::*};

fn devices(sim: &Sim) -> Vec<Device> {
    let drivers = sim.loader().drivers().unwrap();
    drivers.into_iter().flat_map(|driver| driver.devices().unwrap()).collect()
}

fn lost() -> Fault {
    Fault::result("zeDeviceGetStatus", ZE_RESULT_ERROR_DEVICE_LOST)
}

fn healthy(devices: &[Device]) -> Vec<bool> {
    devices.iter().map(|device| device.status().is_ok()).collect()
}

#[test]
fn a_fault_lasts_until_the_simulator_is_healed() {
    let sim = Sim::preset(Preset::Pvc);
    let tiles = devices(&sim);
    sim.inject(lost());
    assert_eq!(tiles[0].status().unwrap_err().code(), Some(ResultCode::DEVICE_LOST));
    assert_eq!(healthy(&tiles), [false; 4]);
    sim.heal();
    assert_eq!(healthy(&tiles), [true; 4]);
}

#[test]
fn nth_counts_only_matching_calls() {
    let sim = Sim::preset(Preset::Pvc);
    sim.inject(lost().on(Target::device(0, [1, 0])).nth(2));
    let rounds = [(); 3].map(|()| healthy(&devices(&sim)));
    assert_eq!(rounds, [[true; 4], [true, true, false, true], [true; 4]]);
}

#[test]
fn a_driver_target_covers_its_devices_but_a_card_not_its_tiles() {
    let sim = Sim::preset(Preset::IgpuNpu);
    sim.inject(lost().on(Target::driver(1)));
    assert_eq!(healthy(&devices(&sim)), [true, false]);

    let sim = Builder::from(Preset::Pvc).hierarchy(Hierarchy::Composite).build();
    sim.inject(lost().on(Target::device(0, [0])));
    let card = devices(&sim)[0];
    assert_eq!(healthy(&[card, card.sub_devices().unwrap()[0]]), [false, true]);
}

#[test]
#[should_panic(expected = "no function named \"zeDeviceGetStatuss\"")]
fn a_misspelt_function_is_refused() {
    let _ = Fault::result("zeDeviceGetStatuss", ZE_RESULT_ERROR_UNKNOWN);
}

#[test]
#[should_panic(expected = "no handle leads to")]
fn a_fault_on_a_hidden_card_is_refused() {
    Sim::preset(Preset::Pvc).inject(lost().on(Target::device(0, [0])));
}

#[test]
fn lists_can_lie() {
    let sim = Sim::preset(Preset::Pvc);
    let driver = sim.loader().drivers().unwrap()[0];
    let tiles = driver.devices().unwrap();
    sim.inject(Fault::null_handle("zeDeviceGet", 1));
    assert_eq!(driver.devices().unwrap(), [tiles[0], tiles[2], tiles[3]]);
    sim.inject(Fault::count("zeDeviceGet", u32::MAX));
    assert!(matches!(driver.devices(), Err(Error::InvalidReply { .. })));
}

#[test]
fn a_patch_reaches_each_array_element_of_its_target_only() {
    let sim = Builder::from(Preset::Pvc).map_devices(|device| device.memory(30, 3)).build();
    let halve = |module: &mut ze_device_memory_properties_t| module.totalSize /= 2;
    sim.patch_on(Target::device(0, [0, 1]), halve);
    let totals = devices(&sim).into_iter().map(|tile| tile.total_memory().unwrap().bytes.unwrap());
    assert_eq!(totals.collect::<Vec<_>>(), [30, 15, 30, 30]);
}

#[test]
fn a_panicking_patch_becomes_an_error_and_a_violation() {
    let sim = Sim::preset(Preset::Bmg);
    sim.patch(|_: &mut ze_device_properties_t| panic!("deliberate"));
    assert_eq!(devices(&sim)[0].properties().unwrap_err().code(), Some(ResultCode::UNKNOWN));
    assert_eq!(sim.take_violations()[0].kind, ViolationKind::Panic);
}

#[test]
fn the_first_init_flags_hide_drivers_only_from_the_old_way_in() {
    let drivers_seen = |builder: Builder| {
        let sim = builder.build();
        sim.host_init(ZE_INIT_FLAG_VPU_ONLY);
        sim.loader().drivers().unwrap().len()
    };
    assert_eq!(drivers_seen(Preset::IgpuNpu.into()), 2);
    assert_eq!(drivers_seen(Builder::from(Preset::IgpuNpu).without_symbol("zeInitDrivers")), 1);
}

#[test]
fn a_function_that_the_driver_lacks_answers_as_a_real_loader_does() {
    for (preset, result) in [
        (Preset::Bmg, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE),
        (Preset::IgpuNpu, ZE_RESULT_ERROR_UNINITIALIZED),
    ] {
        let lacking =
            Builder::from(preset).map_drivers(|d| d.without_function("zeDeviceGetStatus"));
        let sim = lacking.build();
        let device = devices(&sim)[0];
        sim.clear_calls();
        assert!(device.status().is_err());
        let log: Vec<_> =
            sim.calls().into_iter().map(|c| (c.function, c.target, c.result)).collect();
        assert_eq!(log, [("zeDeviceGetStatus", Some(Target::device(0, [0])), result)]);
    }
}

#[test]
fn teardown_is_reported_and_ends_every_query() {
    let sim = Sim::preset(Preset::Bmg);
    let device = devices(&sim)[0];
    assert!(!sim.loader().is_torn_down());
    sim.begin_teardown();
    assert!(sim.loader().is_torn_down());
    assert_eq!(device.status().unwrap_err().code(), Some(ResultCode::UNINITIALIZED));
}
