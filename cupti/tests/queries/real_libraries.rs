//! NVIDIA's own libraries. With no driver, two of them refuse to give a version.

use cupti::activity::{ExternalId, ExternalKind};
use cupti::{Api, CudaResult, CuptiResult, Driver, Function, Library, ResultCode, Runtime};
use gpu_tests::child;
use gpu_tests::nvidia::Cupti;

#[test]
#[ignore = "needs tests/run-vendor"]
fn each_real_cupti_gives_its_version_or_a_typed_error() {
    for real in Cupti::ALL {
        child::with_env([("CUPTI_LIBRARY", real.library())], || {
            match Library::system().unwrap().version() {
                Err(error) if real == Cupti::V13_5 && Driver::system().is_err() => {
                    assert_eq!(error.code(), Some(ResultCode::Cupti(CuptiResult::UNKNOWN)));
                }
                version => {
                    let version = version.unwrap();
                    assert_eq!(version.as_raw(), real.api_version());
                    assert_eq!(version.release().unwrap().to_string(), real.release());
                }
            }
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn each_real_runtime_gives_its_version_or_a_typed_error() {
    for real in Cupti::ALL {
        child::with_env([("CUDA_RUNTIME_LIBRARY", real.runtime())], || {
            match Runtime::system().unwrap().version() {
                Err(error) if real == Cupti::V11_8 && Driver::system().is_err() => {
                    let code = ResultCode::Cuda(CudaResult::INSUFFICIENT_DRIVER);
                    assert_eq!(error.code(), Some(code));
                }
                version => assert_eq!(version.unwrap().to_string(), real.release()),
            }
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_function_that_an_old_cupti_lacks_is_absent_from_its_table() {
    for real in Cupti::ALL {
        child::with_env([("CUPTI_LIBRARY", real.library())], || {
            let functions = Library::system().unwrap().functions();
            assert!(functions.cuptiActivityRegisterCallbacks.is_some());
            assert_eq!(functions.cuptiActivityEnableRuntimeApi.is_some(), real > Cupti::V11_8);
        });
    }
}

/// The releases that check their arguments before they look for a driver.
#[test]
#[ignore = "needs tests/run-vendor"]
fn numbers_out_of_range_are_refused() {
    for real in [Cupti::V11_8, Cupti::V12_9, Cupti::V13_0] {
        child::with_env([("CUPTI_LIBRARY", real.library())], || {
            let cupti = Library::system().unwrap();
            for number in [100_000, 1 << 31, u32::MAX] {
                assert_eq!(cupti.function_name(Function::new(Api::Driver, number)), None);
                let error = ExternalId::push(cupti, ExternalKind::from_raw(number), 1).unwrap_err();
                assert_eq!(error.code(), Some(ResultCode::Cupti(CuptiResult::INVALID_PARAMETER)));
            }
        });
    }
}
