//! Intel's real loaders and driver, with no GPU.

use crate::all_devices;
use gpu_tests::child;
use gpu_tests::intel::{Loader, Machine};
use ze::{DeviceFlags, Error, FpSupport};

fn devices() -> Vec<ze::Device> {
    all_devices(ze::Loader::system().unwrap())
}

/// For each listed device: its sub-device count, its flag, and whether it has a root.
fn shape() -> Vec<(usize, bool, bool)> {
    let describe = |device: ze::Device| {
        let flagged = device.properties().unwrap().flags.contains(DeviceFlags::SUB_DEVICE);
        (device.sub_devices().unwrap().len(), flagged, device.root_device().unwrap().is_some())
    };
    devices().into_iter().map(describe).collect()
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn two_cards_of_two_tiles_in_every_mode() {
    let (plain, card, tile) = ((0, false, false), (2, false, false), (0, true, true));
    for (mode, mask, expected, composites) in [
        ("FLAT", None, vec![plain; 4], 0),
        ("FLAT", Some("3,0"), vec![plain; 2], 0),
        ("COMPOSITE", None, vec![card; 2], 0),
        ("COMPOSITE", Some("0.1,1"), vec![plain, card], 0),
        ("COMBINED", None, vec![tile; 4], 2),
        ("COMBINED", Some("0,1,2"), vec![tile; 3], 1),
    ] {
        let machine = Machine::new("pvc").cards(2).tiles(2).hierarchy(mode);
        mask.into_iter().fold(machine, Machine::mask).run(|| {
            assert_eq!(shape(), expected);
            assert_eq!(devices()[0].driver().composite_devices().unwrap().len(), composites);
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn dg2_has_no_doubles_unless_they_are_emulated() {
    for (emulation, support) in [("0", FpSupport::Unsupported), ("1", FpSupport::Emulated)] {
        Machine::new("dg2").env("NEO_FP64_EMULATION", emulation).run(|| {
            let config = devices()[0].fp_config().unwrap();
            assert_eq!((config.half.bits(), config.double.support()), (0x3f, support));
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn every_query_answers_under_every_loader() {
    for loader in Loader::ALL {
        Machine::new("pvc").tiles(2).hierarchy("COMPOSITE").loader(loader).run(|| {
            let card = devices()[0];
            let (driver, tiles) = (card.driver(), card.sub_devices().unwrap());
            let text = driver.intel_version().unwrap();
            assert_eq!(text.api(), driver.api_version().ok());
            assert_eq!(text.build(), driver.version().unwrap().unpack().map(|parts| parts.2));
            assert!(driver.has_extension("ZE_extension_pci_properties").unwrap());
            assert!(driver.uuid().unwrap().is_some());
            assert_eq!(card.ip_version().unwrap().to_string(), "12.60.7");
            assert!(card.properties().unwrap().timer.unwrap().ticks_per_second() > 1_000_000);
            assert_eq!(card.compute_properties().unwrap().sub_group_sizes, [16, 32]);
            assert!(card.total_memory().unwrap().bytes.is_some());
            assert!(!card.cache_properties().unwrap().is_empty());
            assert!(!card.queue_groups().unwrap().is_empty());
            assert!(!card.memory_access_properties().unwrap().device.is_empty());
            card.image_properties().unwrap();
            assert!(tiles[0].can_access_peer(tiles[1]).unwrap());
            assert!(!tiles[0].peer_properties(tiles[1]).unwrap().is_empty());
            assert!(card.pci_properties().unwrap_err().is_unsupported());
            match tiles[1].root_device() {
                Err(Error::MissingSymbol { .. }) if loader == Loader::V1_8 => {}
                root => assert_eq!(root, Ok(Some(card))),
            }
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn the_hardware_path_has_an_address_and_a_clock() {
    Machine::new("0xe20b").run(|| {
        let device = devices()[0];
        let pci = device.pci_properties().unwrap();
        assert_eq!(pci.address.to_string(), "0000:00:02.0");
        assert_eq!((pci.max_link.as_raw(), pci.max_link.width()), ((-1, -1, -1), None));
        assert!(device.timestamps().unwrap().device_ticks > 0);
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_loader_with_no_driver_says_so() {
    for (loader, version) in Loader::STANDALONE.into_iter().zip([None, Some(21), Some(33)]) {
        child::with_env([("ZE_LOADER_LIBRARY", loader.library())], || {
            assert!(matches!(ze::drivers(), Err(Error::NoDriver { .. })));
            assert_eq!(ze::Loader::system().unwrap().version().ok().map(|it| it.minor), version);
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn an_earlier_failed_start_by_other_code_does_not_crash_loader_1_21() {
    child::with_env([("ZE_LOADER_LIBRARY", Loader::V1_2x.library())], || {
        // SAFETY: the file is a loader.
        let hosts = unsafe { ze::Loader::open(Loader::V1_2x.library()) }.unwrap();
        assert_eq!(Ok(hosts), ze::Loader::system());
        let mut all_types = ze::sys::ze_init_driver_type_desc_t { flags: !0, ..Default::default() };
        let init = hosts.functions().zeInitDrivers.unwrap();
        // SAFETY: the descriptor is tagged, and no list is asked for.
        assert_ne!(unsafe { init(&mut 0, std::ptr::null_mut(), &mut all_types) }, 0);
        assert!(matches!(ze::drivers(), Err(Error::NoDriver { .. })));
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_process_can_exit_under_threads_that_are_still_querying() {
    for _ in 0..20 {
        Machine::new("pvc").tiles(2).run(|| {
            let device = devices()[0];
            let (started, running) = std::sync::mpsc::channel();
            for started in [started.clone(), started] {
                std::thread::spawn(move || {
                    started.send(()).unwrap();
                    loop {
                        drop((device.driver().devices(), device.properties()));
                    }
                });
            }
            assert_eq!(running.iter().take(2).count(), 2);
        });
    }
}
