use crate::mock_hip;
use gpu_tests::amd::{newest_headers, oldest_headers};
use gpu_tests::mock::Mock;
use roctracer::{ComputeCapability, Device, Error, FpSupport, Hip, HipResult, ResultCode};

fn card(major: u32, definitions: &[&str]) -> Device {
    mock_hip(major, definitions).devices().unwrap()[0]
}

#[track_caller]
fn assert_describes_the_mock(hip: Hip) {
    let [card, integrated] = hip.devices().unwrap()[..] else { panic!("not two devices") };
    let it = card.properties().unwrap();
    assert_eq!(it.name, "Mock Instinct");
    assert_eq!(&it.uuid.unwrap().to_bytes(), b"0123456789abcdef");
    assert_eq!(it.total_memory_bytes, Some(192 << 30));
    assert_eq!(it.target.as_deref(), Some("gfx942:sramecc+:xnack-"));
    assert_eq!(
        (it.architecture(), it.compute_capability),
        (Some("gfx942"), Some(ComputeCapability::new(9, 4)))
    );
    assert_eq!((it.integrated, it.has_doubles), (false, true));
    assert_eq!(
        [it.clock_khz, it.compute.multiprocessors, it.compute.warp_size],
        [2_100_000, 304, 64].map(Some)
    );
    assert_eq!(
        [
            it.compute.max_threads_per_block,
            it.compute.max_threads_per_multiprocessor,
            it.compute.registers_per_block
        ],
        [1024, 2048, 131_072].map(Some)
    );
    assert_eq!(
        [it.compute.shared_bytes_per_block, it.compute.shared_bytes_per_multiprocessor],
        [32_768, 65_536].map(Some)
    );
    assert_eq!(card.pci_address().unwrap().to_string(), "0001:c1:00.0");

    let it = integrated.properties().unwrap();
    assert_eq!(
        (it.architecture(), it.compute_capability),
        (Some("gfx1103"), Some(ComputeCapability::new(11, 0)))
    );
    assert_eq!((it.integrated, it.has_doubles, it.uuid), (true, false, None));
    assert_eq!((integrated.ordinal(), integrated.pci_address().unwrap().bus), (1, 0xc2));
}

#[test]
fn one_binary_reads_the_properties_of_hip_5_6_and_7() {
    for major in [5, 6, 7] {
        assert_describes_the_mock(mock_hip(major, &[]));
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn properties_are_the_same_when_the_mock_takes_its_layouts_from_real_headers() {
    for (major, headers) in [("MAJOR=5", oldest_headers()), ("MAJOR=7", newest_headers())] {
        let mock = Mock::new("hip.c").define("VENDOR_HEADERS").define(major).include(headers);
        // SAFETY: the mock behaves as HIP does.
        assert_describes_the_mock(unsafe { Hip::open(mock.library("libhip-mock.so")) }.unwrap());
    }
}

#[test]
fn a_later_hip_is_never_given_the_old_structure() {
    let error = card(8, &["NO_R0600"]).properties().unwrap_err();
    assert!(matches!(error, Error::MissingSymbol { .. }), "{error}");
    assert_eq!(error.function(), Some("hipGetDevicePropertiesR0600"));
}

#[test]
fn only_doubles_depend_on_the_device() {
    let devices = mock_hip(6, &[]).devices().unwrap();
    let [card, integrated] = [0, 1].map(|index| devices[index].fp_config().unwrap());
    assert_eq!([card.half, card.single, card.double].map(|it| it.bits()), [0x7e, 0x7f, 0x7e]);
    assert_eq!((integrated.half, integrated.single), (card.half, card.single));
    assert_eq!(integrated.double.support(), FpSupport::Unsupported);
}

#[test]
fn a_runtime_without_uuids_still_describes_its_devices() {
    for definitions in [&["NO_UUID"][..], &["FAILING=hipDeviceGetUuid", "CODE=801"]] {
        let properties = card(5, definitions).properties().unwrap();
        assert_eq!((properties.name.as_str(), properties.uuid), ("Mock Instinct", None));
    }
}

#[test]
fn no_device_is_an_empty_list_and_any_other_code_is_kept() {
    assert_eq!(mock_hip(6, &["DEVICES=0"]).devices(), Ok(vec![]));

    let error = mock_hip(6, &["FAILING=hipGetDeviceCount", "CODE=4660"]).devices().unwrap_err();
    assert_eq!(error.code(), Some(ResultCode::Hip(HipResult::from_raw(0x1234))));
    assert_eq!(error.to_string(), "hipGetDeviceCount returned unknown (0x1234)");
    assert!(!error.is_unsupported());
}

#[test]
fn an_unsupported_query_fails_alone() {
    let device = card(6, &["FAILING=hipDeviceGetPCIBusId", "CODE=801"]);
    let error = device.pci_address().unwrap_err();
    assert!(matches!(error, Error::UnsupportedFeature { .. }) && error.is_unsupported());
    assert_eq!(device.properties().unwrap().name, "Mock Instinct");
}

#[test]
fn impossible_answers_are_refused() {
    for error in [
        mock_hip(6, &["DEVICES=-1"]).devices().unwrap_err(),
        mock_hip(6, &["DEVICES=2000000000"]).devices().unwrap_err(),
        mock_hip(6, &["VERSION=0"]).runtime_version().unwrap_err(),
        mock_hip(6, &["VERSION=-5"]).driver_version().unwrap_err(),
        card(6, &["PCI_FORMAT=\"%099d\""]).pci_address().unwrap_err(),
    ] {
        assert!(matches!(error, Error::InvalidReply { .. }), "{error}");
    }
}

#[test]
fn unterminated_text_stops_at_its_field_and_negative_numbers_are_unknown() {
    for major in [5, 6] {
        let it = card(major, &["GARBAGE"]).properties().unwrap();
        assert_eq!(it.name, "\u{fffd}".repeat(256));
        assert_eq!((it.compute.warp_size, it.compute_capability), (None, None));
    }
}
