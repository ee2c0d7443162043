use crate::driver;
use cupti::{ComputeCapability, CudaResult, Error, ResultCode};

#[test]
fn properties_come_from_the_right_attributes() {
    let device = driver(&["DEVICES=2"]).devices().unwrap()[1];
    assert_eq!(device.pci_address().unwrap().to_string(), "0000:3b:00.0");
    let it = device.properties().unwrap();
    assert_eq!(it.name, "Mock GPU 1");
    assert_eq!(it.uuid.unwrap().to_bytes(), [0xa1; 16]);
    assert_eq!((it.total_memory_bytes, it.integrated), (80 << 30, false));
    assert_eq!(it.compute_capability, ComputeCapability::new(9, 0));

    let it = it.compute;
    assert_eq!((it.multiprocessors, it.warp_size), (132, 32));
    assert_eq!((it.max_threads_per_block, it.max_threads_per_multiprocessor), (1024, 2048));
    assert_eq!((it.registers_per_block, it.registers_per_multiprocessor), (32768, 65536));
    assert_eq!((it.shared_bytes_per_block, it.shared_bytes_per_block_opt_in), (49152, 232448));
    assert_eq!(it.shared_bytes_per_multiprocessor, 233472);
}

#[test]
fn half_precision_starts_at_compute_capability_5_3() {
    for (capability, half) in [(52, 0), (53, 0x7e), (120, 0x7e)] {
        let device = driver(&[&format!("CAPABILITY={capability}")]).devices().unwrap()[0];
        let fp = device.fp_config().unwrap();
        assert_eq!([fp.half, fp.single, fp.double].map(|flags| flags.bits()), [half, 0x7f, 0x7e]);
        assert_eq!(device.compute_capability().unwrap().architecture(), format!("sm_{capability}"));
    }
}

#[test]
fn a_missing_function_fails_alone_and_by_name() {
    let device = driver(&["NO_UUID"]).devices().unwrap()[0];
    let error = device.uuid().unwrap_err();
    assert!(matches!(error, Error::MissingSymbol { function: "cuDeviceGetUuid_v2", .. }));
    assert!(error.is_unsupported());
    assert_eq!(device.properties().unwrap().uuid, None);
}

#[test]
fn a_driver_that_does_not_start_keeps_its_code() {
    let error = |code: u32| driver(&[&format!("INIT_RESULT={code}")]).devices().unwrap_err();
    assert_eq!(error(100).code(), Some(ResultCode::Cuda(CudaResult::NO_DEVICE)));
    assert!(!error(100).is_unsupported());
    assert!(matches!(error(801), Error::UnsupportedFeature { function: "cuInit", .. }));
    assert_eq!(error(12345).to_string(), "cuInit returned code 12345");
}

#[test]
fn an_impossible_device_count_is_refused() {
    for count in ["DEVICES=-1", "DEVICES=2000000000"] {
        let error = driver(&[count]).devices().unwrap_err();
        assert!(matches!(error, Error::InvalidReply { function: "cuDeviceGetCount", .. }));
    }
}

#[test]
fn garbled_answers_are_bounded_or_refused() {
    let device = driver(&["GARBLED"]).devices().unwrap()[0];
    assert_eq!(device.name().unwrap(), "\u{fffd}".repeat(256));
    assert_eq!(device.uuid(), Ok(None));
    assert!(matches!(device.pci_address(), Err(Error::InvalidReply { .. })));
    assert!(matches!(device.properties(), Err(Error::InvalidReply { .. })));
}
