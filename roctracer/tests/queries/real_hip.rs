//! AMD's own runtimes, on a machine with no AMD GPU.

use gpu_tests::amd::Hip as Release;
use roctracer::Hip;
use std::path::Path;

#[test]
#[ignore = "needs tests/run-vendor"]
fn real_hip_gives_its_true_version_and_no_devices() {
    for (release, expected) in [(Release::V5_2, "5.2.21153"), (Release::V6_3, "6.3.42134")] {
        release.run(|| {
            let hip = Hip::system().unwrap();
            assert!(Path::new(hip.path()).starts_with(release.folder()), "{hip:?}");
            assert_eq!(hip.runtime_version().unwrap().to_string(), expected);
            assert_eq!(hip.driver_version().unwrap().to_string(), expected);
            assert_eq!(hip.devices(), Ok(vec![]));
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn real_hip_exports_what_devices_need() {
    for release in Release::ALL {
        release.run(|| {
            let it = Hip::system().unwrap().functions();
            assert_eq!(it.hipGetDevicePropertiesR0600.is_some(), release != Release::V5_2);
            assert!(it.hipGetDeviceProperties.is_some());
            assert!(it.hipDeviceGetUuid.is_some() && it.hipDeviceGetPCIBusId.is_some());
            assert!(it.hipGetDevice.is_some() && it.hipSetDevice.is_some());
            assert!(it.hipDeviceSynchronize.is_some());
        });
    }
}
