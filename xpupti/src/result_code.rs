use crate::sys::*;
use crate::sys_later::{PTI_ERROR_BAD_API_ID, PTI_ERROR_NO_GPU_VIEWS_ENABLED};
use crate::{Error, Result};

gpu_load_support::open_enum! {
    /// What a PTI function returned.
    #[doc(alias = "pti_result")]
    pub struct ResultCode(u32) {
        /// The call worked.
        SUCCESS = PTI_SUCCESS,
        /// The buffer has no more records.
        END_OF_BUFFER = PTI_STATUS_END_OF_BUFFER,
        /// PTI lacks the feature, or its core library did not load.
        NOT_IMPLEMENTED = PTI_ERROR_NOT_IMPLEMENTED,
        /// An argument is wrong.
        BAD_ARGUMENT = PTI_ERROR_BAD_ARGUMENT,
        /// The buffer callbacks must be set first.
        NO_CALLBACKS_SET = PTI_ERROR_NO_CALLBACKS_SET,
        /// There is no external id to pop.
        EXTERNAL_ID_QUEUE_EMPTY = PTI_ERROR_EXTERNAL_ID_QUEUE_EMPTY,
        /// A time could not be converted.
        BAD_TIMESTAMP = PTI_ERROR_BAD_TIMESTAMP,
        /// No API function has that id.
        BAD_API_ID = PTI_ERROR_BAD_API_ID,
        /// A device view must be enabled first.
        NO_GPU_VIEWS_ENABLED = PTI_ERROR_NO_GPU_VIEWS_ENABLED,
        /// Level Zero failed.
        DRIVER = PTI_ERROR_DRIVER,
        /// The process must be started with `ZE_ENABLE_TRACING_LAYER=1`.
        TRACING_NOT_INITIALIZED = PTI_ERROR_TRACING_NOT_INITIALIZED,
        /// The driver cannot start tracing part of the way through a program.
        L0_LOCAL_PROFILING_NOT_SUPPORTED = PTI_ERROR_L0_LOCAL_PROFILING_NOT_SUPPORTED,
        /// PTI gave no reason.
        INTERNAL = PTI_ERROR_INTERNAL,
    }
}

impl ResultCode {
    pub(crate) fn check(self, function: &'static str) -> Result<()> {
        match self {
            Self::SUCCESS => Ok(()),
            Self::NOT_IMPLEMENTED | Self::L0_LOCAL_PROFILING_NOT_SUPPORTED => {
                Err(Error::UnsupportedFeature { function, code: self })
            }
            code => Err(Error::Call { function, code }),
        }
    }
}

#[test]
fn a_code_becomes_an_error_that_names_the_function() {
    let check = |raw| ResultCode::from_raw(raw).check("ptiViewEnable");
    assert_eq!(check(0), Ok(()));
    assert!(check(2).unwrap_err().is_unsupported());
    assert_eq!(check(255).unwrap_err().to_string(), "ptiViewEnable returned unknown (0xff)");
}
