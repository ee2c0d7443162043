use crate::{driver, library};
use cupti::{CudaResult, CudaVersion, CuptiResult, CuptiVersion, Driver, Error, ResultCode};
use std::fs;

#[test]
fn both_of_cuptis_numberings_are_decoded() {
    for (raw, text) in [
        (18, "11.8"),
        (25, "API 25"),
        (26, "12.8"),
        (27, "12.9"),
        (130_000, "13.0"),
        (130_501, "13.5 update 1"),
        (141_200, "14.12"),
        (u32::MAX, "429496.72 update 95"),
    ] {
        assert_eq!(CuptiVersion::from_raw(raw).to_string(), text);
    }
}

/// The mock aborts if anything subscribes or switches tracing on.
#[test]
fn asking_cuptis_version_starts_no_tracer() {
    let version = library(&["VERSION=130201"]).version().unwrap();
    assert_eq!((version.release(), version.update()), (Some(CudaVersion::new(13, 2)), Some(1)));
}

#[test]
fn a_cupti_that_gives_no_version_is_a_typed_error() {
    let error = library(&["VERSION_RESULT=999"]).version().unwrap_err();
    assert_eq!(error.code(), Some(ResultCode::Cupti(CuptiResult::UNKNOWN)));
    assert!(matches!(library(&["VERSION=0"]).version(), Err(Error::InvalidReply { .. })));
}

#[test]
fn asking_the_drivers_version_does_not_start_it() {
    let driver = driver(&["VERSION=12080"]);
    assert_eq!(driver.version().unwrap().to_string(), "12.8");
    // SAFETY: the pointer is to one writable integer.
    let result = unsafe { driver.functions().cuDeviceGetCount.unwrap()(&mut 0) };
    assert_eq!(CudaResult::from_raw(result), CudaResult::NOT_INITIALIZED);
}

#[test]
#[cfg(unix)]
fn the_drivers_release_comes_from_the_file_behind_its_link() {
    for (file, release) in [("libcuda.so.580.65.06", Some("580.65.06")), ("libcuda.so.1.1", None)] {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("libcuda.so.1");
        fs::copy(gpu_tests::nvidia::mock_driver(&[]), folder.path().join(file)).unwrap();
        std::os::unix::fs::symlink(file, &link).unwrap();
        // SAFETY: the mock behaves as the driver does.
        assert_eq!(unsafe { Driver::open(link) }.unwrap().release().as_deref(), release);
    }
}
