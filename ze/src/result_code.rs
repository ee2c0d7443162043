use crate::sys::*;

gpu_load_support::open_enum! {
    /// What a Level Zero function returned.
    #[doc(alias = "ze_result_t")]
    pub struct ResultCode(u32) {
        /// The call worked.
        SUCCESS = ZE_RESULT_SUCCESS,
        /// The work has not finished yet.
        NOT_READY = ZE_RESULT_NOT_READY,
        /// The device hung, was reset or was removed. Its contexts are dead.
        DEVICE_LOST = ZE_RESULT_ERROR_DEVICE_LOST,
        /// The host has too little memory.
        OUT_OF_HOST_MEMORY = ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY,
        /// The device has too little memory.
        OUT_OF_DEVICE_MEMORY = ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
        /// A module did not compile.
        MODULE_BUILD_FAILURE = ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
        /// Modules did not link.
        MODULE_LINK_FAILURE = ZE_RESULT_ERROR_MODULE_LINK_FAILURE,
        /// The device is unusable until it is reset.
        DEVICE_REQUIRES_RESET = ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET,
        /// The device is asleep.
        DEVICE_IN_LOW_POWER_STATE = ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE,
        /// The process lacks the privilege.
        INSUFFICIENT_PERMISSIONS = ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS,
        /// Something else holds the resource, or it is gone.
        NOT_AVAILABLE = ZE_RESULT_ERROR_NOT_AVAILABLE,
        /// The driver needs another library, such as its compiler.
        DEPENDENCY_UNAVAILABLE = ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE,
        /// Some data was lost.
        DROPPED_DATA = ZE_RESULT_WARNING_DROPPED_DATA,
        /// No driver has started.
        UNINITIALIZED = ZE_RESULT_ERROR_UNINITIALIZED,
        /// The driver cannot serve this API version.
        UNSUPPORTED_VERSION = ZE_RESULT_ERROR_UNSUPPORTED_VERSION,
        /// The driver lacks the function or the feature.
        UNSUPPORTED_FEATURE = ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
        /// An argument is wrong.
        INVALID_ARGUMENT = ZE_RESULT_ERROR_INVALID_ARGUMENT,
        /// A handle is null or dead.
        INVALID_NULL_HANDLE = ZE_RESULT_ERROR_INVALID_NULL_HANDLE,
        /// The device is still using the object.
        HANDLE_OBJECT_IN_USE = ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
        /// A required pointer is null.
        INVALID_NULL_POINTER = ZE_RESULT_ERROR_INVALID_NULL_POINTER,
        /// A size makes no sense.
        INVALID_SIZE = ZE_RESULT_ERROR_INVALID_SIZE,
        /// A size is beyond the device.
        UNSUPPORTED_SIZE = ZE_RESULT_ERROR_UNSUPPORTED_SIZE,
        /// An alignment is beyond the device.
        UNSUPPORTED_ALIGNMENT = ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT,
        /// An event or fence is in the wrong state.
        INVALID_SYNCHRONIZATION_OBJECT = ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
        /// An enum value or a flag does not exist.
        INVALID_ENUMERATION = ZE_RESULT_ERROR_INVALID_ENUMERATION,
        /// An enum value or a flag is beyond the device.
        UNSUPPORTED_ENUMERATION = ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
        /// An image format is beyond the device.
        UNSUPPORTED_IMAGE_FORMAT = ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
        /// A native binary is not for this device.
        INVALID_NATIVE_BINARY = ZE_RESULT_ERROR_INVALID_NATIVE_BINARY,
        /// The module has no such variable.
        INVALID_GLOBAL_NAME = ZE_RESULT_ERROR_INVALID_GLOBAL_NAME,
        /// The module has no such kernel.
        INVALID_KERNEL_NAME = ZE_RESULT_ERROR_INVALID_KERNEL_NAME,
        /// The module has no such function.
        INVALID_FUNCTION_NAME = ZE_RESULT_ERROR_INVALID_FUNCTION_NAME,
        /// The kernel cannot run with this group size.
        INVALID_GROUP_SIZE_DIMENSION = ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
        /// The kernel cannot run with this global size.
        INVALID_GLOBAL_WIDTH_DIMENSION = ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION,
        /// The kernel has no such argument.
        INVALID_KERNEL_ARGUMENT_INDEX = ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
        /// A kernel argument has another size.
        INVALID_KERNEL_ARGUMENT_SIZE = ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        /// A kernel attribute has a wrong value.
        INVALID_KERNEL_ATTRIBUTE_VALUE = ZE_RESULT_ERROR_INVALID_KERNEL_ATTRIBUTE_VALUE,
        /// The module has unresolved imports.
        INVALID_MODULE_UNLINKED = ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED,
        /// The command list does not suit the queue.
        INVALID_COMMAND_LIST_TYPE = ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE,
        /// A copy's source and destination overlap.
        OVERLAPPING_REGIONS = ZE_RESULT_ERROR_OVERLAPPING_REGIONS,
        /// The change takes effect only after a further step.
        ACTION_REQUIRED = ZE_RESULT_WARNING_ACTION_REQUIRED,
        /// The kernel does not suit the operation.
        INVALID_KERNEL_HANDLE = ZE_RESULT_ERROR_INVALID_KERNEL_HANDLE,
        /// The device is in recovery mode and needs new firmware.
        SURVIVABILITY_MODE_DETECTED = ZE_RESULT_ERROR_SURVIVABILITY_MODE_DETECTED,
        /// The driver gave no reason.
        UNKNOWN = ZE_RESULT_ERROR_UNKNOWN,
    }
}
