//! Presets, topologies and the life of a simulator, seen through `ze`.

use std::{collections::HashSet, thread, time::Duration};

use ze::{Device, DeviceFlags, DeviceType, Error};
use ze_sim::{AffinityMask, Builder, DeviceSpec, DriverSpec, Hierarchy, Preset, Sim};

fn devices(loader: ze::Loader) -> Vec<Device> {
    loader.drivers().unwrap().into_iter().flat_map(|driver| driver.devices().unwrap()).collect()
}

fn pvc(hierarchy: Hierarchy, mask: &str) -> Sim {
    Builder::from(Preset::Pvc).hierarchy(hierarchy).affinity_mask(mask.parse().unwrap()).build()
}

#[test]
fn names_round_trip_and_an_unknown_one_lists_the_choices() {
    for preset in Preset::ALL {
        assert_eq!(preset.to_string().parse(), Ok(*preset));
    }
    assert_eq!(
        "x\n".parse::<Preset>().unwrap_err().to_string(),
        r#""x\n" is not a preset; expected one of pvc, dg2, bmg, igpu-npu, old-driver"#
    );
    assert!("flat".parse::<Hierarchy>().is_err());
    for mask in ["x", "0,", "0.", "-1", "99999999999999999999999"] {
        assert!(mask.parse::<AffinityMask>().is_err(), "{mask}");
    }
}

#[test]
fn preset_devices_say_they_are_simulated_and_only_tiles_share_an_address() {
    let sims: Vec<_> = Preset::ALL.iter().copied().map(Sim::preset).collect();
    let all: Vec<_> = sims.iter().flat_map(|sim| devices(sim.loader())).collect();
    let uuids: HashSet<_> = all.iter().map(|d| d.properties().unwrap().uuid.unwrap()).collect();
    let addresses: HashSet<_> = all.iter().map(|d| d.pci_properties().unwrap().address).collect();
    assert_eq!((all.len(), uuids.len(), addresses.len()), (9, 9, 7));
    assert!(all.iter().all(|device| device.properties().unwrap().name.starts_with("Simulated ")));
}

#[test]
fn each_hierarchy_shows_tiles_its_own_way() {
    // Per listed device: its sub-device flag, whether it has a root, and its number of parts.
    for (hierarchy, expected) in [
        (Hierarchy::Flat, vec![(false, false, 0); 4]),
        (Hierarchy::Composite, vec![(false, false, 2); 2]),
        (Hierarchy::Combined, vec![(true, true, 0); 4]),
    ] {
        let sim = pvc(hierarchy, "");
        let seen = devices(sim.loader()).into_iter().map(|device| {
            let flagged = device.properties().unwrap().flags.contains(DeviceFlags::SUB_DEVICE);
            (flagged, device.root_device().unwrap().is_some(), device.sub_devices().unwrap().len())
        });
        assert_eq!(seen.collect::<Vec<_>>(), expected, "{hierarchy}");
    }
}

#[test]
fn a_tile_keeps_its_uuid_under_any_hierarchy_and_mask() {
    let last = |sim: Sim| devices(sim.loader()).pop().unwrap().properties().unwrap().uuid;
    let unmasked = last(pvc(Hierarchy::Flat, ""));
    assert_eq!(last(pvc(Hierarchy::Combined, "3,0")), unmasked);
    assert_eq!(last(pvc(Hierarchy::Composite, "1.1")), unmasked);
    assert_ne!(last(pvc(Hierarchy::Flat, "2")), unmasked);
}

#[test]
fn a_mask_that_keeps_no_gpu_stops_only_the_gpu_driver() {
    let sim = pvc(Hierarchy::Flat, "9");
    assert!(matches!(sim.loader().drivers(), Err(Error::NoDriver { .. })));

    let sim = Builder::from(Preset::IgpuNpu).affinity_mask("9".parse().unwrap()).build();
    let left = devices(sim.loader()).into_iter().map(|d| d.properties().unwrap().device_type);
    assert_eq!(left.collect::<Vec<_>>(), [DeviceType::NPU]);
}

#[test]
fn sub_devices_nest_and_divide_their_parents_memory() {
    let card = DeviceSpec::pvc().tiles(3).sub_devices_per_tile(2).memory(1000, 1);
    let builder = Sim::builder().driver(DriverSpec::gpu().device(card));
    let sim = builder.hierarchy(Hierarchy::Composite).build();
    let card = devices(sim.loader())[0];
    let tile = card.sub_devices().unwrap()[2];
    let part = tile.sub_devices().unwrap()[1];
    let bytes = [card, tile, part].map(|device| device.total_memory().unwrap().bytes.unwrap());
    assert_eq!(bytes, [3000, 1000, 500]);
    assert_eq!(part.root_device(), Ok(Some(tile)));
}

#[test]
#[should_panic(expected = "at most 4096 devices")]
fn an_oversized_machine_is_refused() {
    let _ =
        Builder::from(Preset::Pvc).map_devices(|d| d.tiles(255).sub_devices_per_tile(255)).build();
}

#[test]
fn the_device_clock_follows_the_hosts_and_wraps() {
    let sim = Builder::from(Preset::Dg2).map_devices(|d| d.timer(1_000_000, 16, 16)).build();
    let device = devices(sim.loader())[0];
    sim.advance_clock(Duration::from_micros(65_534));
    let readings = [(); 2].map(|()| device.timestamps().unwrap());
    let readings = readings.map(|reading| (reading.host_nanos, reading.device_ticks));
    assert_eq!(readings, [(65_535_000, 65_535), (65_536_000, 0)]);
}

#[test]
fn simulators_stay_apart_on_one_thread_and_on_many() {
    let build = |cards| {
        let driver = (0..cards).fold(DriverSpec::gpu(), |gpu, _| gpu.device(DeviceSpec::bmg()));
        (cards, Sim::builder().driver(driver).build())
    };
    let sims: Vec<_> = (1..=16).map(build).collect();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for (cards, sim) in &sims {
                    assert_eq!(devices(sim.loader()).len(), *cards);
                }
            });
        }
    });
    assert!(sims.iter().all(|(_, sim)| sim.call_count("zeDeviceGet") == 8));
}

#[test]
fn a_loader_outlives_its_simulator() {
    let loader = Sim::preset(Preset::Bmg).loader();
    assert!(devices(loader)[0].properties().unwrap().name.contains("B580"));
}
