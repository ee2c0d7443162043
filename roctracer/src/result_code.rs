use crate::sys;
use std::fmt;

/// What a C function returned. roctracer and HIP number their codes separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResultCode {
    /// From roctracer.
    Roctracer(RoctracerResult),
    /// From HIP.
    Hip(HipResult),
}

impl ResultCode {
    /// The C value. roctracer's failures are negative.
    pub const fn as_raw(self) -> i64 {
        match self {
            Self::Roctracer(code) => code.as_raw() as i64,
            Self::Hip(code) => code.as_raw() as i64,
        }
    }

    /// The name of the matching constant, if there is one.
    pub const fn name(self) -> Option<&'static str> {
        match self {
            Self::Roctracer(code) => code.name(),
            Self::Hip(code) => code.name(),
        }
    }
}

impl fmt::Display for ResultCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Roctracer(code) => code.fmt(f),
            Self::Hip(code) => code.fmt(f),
        }
    }
}

gpu_load_support::open_enum! {
    /// What a roctracer function returned.
    #[doc(alias = "roctracer_status_t")]
    pub struct RoctracerResult(i32) {
        /// The call worked.
        SUCCESS = sys::ROCTRACER_STATUS_SUCCESS,
        /// The library gave no reason.
        ERROR = sys::ROCTRACER_STATUS_ERROR,
        /// The domain does not exist.
        INVALID_DOMAIN_ID = sys::ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID,
        /// An argument is wrong.
        INVALID_ARGUMENT = sys::ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT,
        /// No pool is open.
        DEFAULT_POOL_UNDEFINED = sys::ROCTRACER_STATUS_ERROR_DEFAULT_POOL_UNDEFINED,
        /// A pool is open already, perhaps another tool's.
        DEFAULT_POOL_ALREADY_DEFINED = sys::ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED,
        /// The host has too little memory.
        MEMORY_ALLOCATION = sys::ROCTRACER_STATUS_ERROR_MEMORY_ALLOCATION,
        /// More external ids were popped than pushed.
        MISMATCHED_EXTERNAL_CORRELATION_ID =
            sys::ROCTRACER_STATUS_ERROR_MISMATCHED_EXTERNAL_CORRELATION_ID,
        /// The library lacks the feature.
        NOT_IMPLEMENTED = sys::ROCTRACER_STATUS_ERROR_NOT_IMPLEMENTED,
    }
}

gpu_load_support::open_enum! {
    /// What a HIP function returned. The codes that a query or a wait can give have names.
    #[doc(alias = "hipError_t")]
    pub struct HipResult(u32) {
        /// The call worked.
        SUCCESS = sys::hipSuccess,
        /// An argument is wrong.
        INVALID_VALUE = sys::hipErrorInvalidValue,
        /// There is too little memory.
        OUT_OF_MEMORY = sys::hipErrorOutOfMemory,
        /// The runtime could not start.
        NOT_INITIALIZED = sys::hipErrorNotInitialized,
        /// The runtime has shut down.
        DEINITIALIZED = sys::hipErrorDeinitialized,
        /// The kernel driver is missing or too old.
        INSUFFICIENT_DRIVER = sys::hipErrorInsufficientDriver,
        /// The runtime sees no device.
        NO_DEVICE = sys::hipErrorNoDevice,
        /// No device has that index.
        INVALID_DEVICE = sys::hipErrorInvalidDevice,
        /// The thread has no usable context.
        INVALID_CONTEXT = sys::hipErrorInvalidContext,
        /// The device's memory has a fault that it cannot correct.
        ECC_NOT_CORRECTABLE = sys::hipErrorECCNotCorrectable,
        /// A system call failed.
        OPERATING_SYSTEM = sys::hipErrorOperatingSystem,
        /// A kernel used a bad address.
        ILLEGAL_ADDRESS = sys::hipErrorIllegalAddress,
        /// A kernel failed while it ran.
        LAUNCH_FAILURE = sys::hipErrorLaunchFailure,
        /// The runtime or the device lacks the feature.
        NOT_SUPPORTED = sys::hipErrorNotSupported,
        /// The call is not allowed while a stream is being captured.
        STREAM_CAPTURE_UNSUPPORTED = sys::hipErrorStreamCaptureUnsupported,
        /// The runtime gave no reason.
        UNKNOWN = sys::hipErrorUnknown,
    }
}
