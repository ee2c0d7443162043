use crate::all_devices;
use ze::{Error, ResultCode, sys};
use ze_sim::{Builder, DeviceSpec, DriverSpec, Fault, Hierarchy, Preset, Sim};

fn pvc(hierarchy: Hierarchy) -> Builder {
    Builder::from(Preset::Pvc).hierarchy(hierarchy)
}

#[test]
fn combined_gives_one_composite_for_each_two_tiles() {
    let sim = pvc(Hierarchy::Combined).build();
    let tiles = all_devices(sim.loader());
    let cards = tiles[0].driver().composite_devices().unwrap();
    assert_eq!(cards.len(), 2);
    for (card, pair) in cards.iter().zip(tiles.chunks(2)) {
        assert_eq!(card.component_devices().unwrap(), pair);
        assert_eq!(card.composite_device(), Ok(None));
        assert_eq!(pair[1].composite_device(), Ok(Some(*card)));
        assert_eq!(pair[1].component_devices().unwrap(), []);
    }
}

#[test]
fn a_sub_device_has_a_root_but_is_no_component() {
    let sim = pvc(Hierarchy::Composite).build();
    let card = all_devices(sim.loader())[1];
    let tile = card.sub_devices().unwrap()[1];
    assert_eq!((tile.root_device(), tile.composite_device()), (Ok(Some(card)), Ok(None)));
    assert_eq!(tile.properties().unwrap().sub_device_id, Some(1));
    assert_eq!(card.component_devices().unwrap(), []);
    assert_eq!(card.driver().composite_devices().unwrap(), []);
}

#[test]
fn flat_tiles_have_no_root() {
    let sim = pvc(Hierarchy::Flat).build();
    let tile = all_devices(sim.loader())[3];
    assert_eq!((tile.root_device(), tile.composite_device()), (Ok(None), Ok(None)));
    assert_eq!(tile.properties().unwrap().sub_device_id, None);
}

#[test]
fn a_card_with_one_tile_left_is_no_composite() {
    let sim = pvc(Hierarchy::Combined).affinity_mask("0,1,2".parse().unwrap()).build();
    let tiles = all_devices(sim.loader());
    assert!(tiles[2].root_device().unwrap().is_some());
    assert_eq!(tiles[2].composite_device(), Ok(None));
    assert_eq!(tiles[0].driver().composite_devices().unwrap().len(), 1);
}

#[test]
fn a_plain_gpu_beside_composites_stays_listed() {
    let driver = DriverSpec::gpu().device(DeviceSpec::pvc()).device(DeviceSpec::dg2());
    let sim = Sim::builder().driver(driver).hierarchy(Hierarchy::Combined).build();
    assert_eq!(all_devices(sim.loader())[2].composite_device(), Ok(None));
}

#[test]
fn an_unsupported_root_query_is_an_error_and_means_no_composite() {
    // The second code is the loader's, when two drivers are installed.
    for code in [ResultCode::UNSUPPORTED_FEATURE, ResultCode::UNINITIALIZED] {
        let sim = pvc(Hierarchy::Combined).build();
        sim.inject(Fault::result("zeDeviceGetRootDevice", code.as_raw()));
        let tile = all_devices(sim.loader())[0];
        let error = tile.root_device().unwrap_err();
        assert!(matches!(error, Error::UnsupportedFeature { .. }) && error.is_unsupported());
        assert_eq!((error.function(), error.code()), (Some("zeDeviceGetRootDevice"), Some(code)));
        assert_eq!(tile.composite_device(), Ok(None));
        assert_eq!(tile.driver().composite_devices().unwrap(), []);
    }
}

#[test]
fn any_other_failure_of_the_root_query_is_passed_on() {
    let sim = pvc(Hierarchy::Combined).build();
    sim.inject(Fault::result("zeDeviceGetRootDevice", sys::ZE_RESULT_ERROR_DEVICE_LOST));
    let error = all_devices(sim.loader())[0].composite_device().unwrap_err();
    assert_eq!(error.to_string(), "zeDeviceGetRootDevice returned DEVICE_LOST");
}
