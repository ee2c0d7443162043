//! The HIP types that [`adapters::Hip`](crate::adapters::Hip) takes, and that
//! [`Device::native`](crate::Device::native) gives for its devices.

#[doc(inline)]
pub use roctracer::{
    Device, DeviceProperties, Hip as Runtime, HipError as Error, HipResult as ResultCode,
    HipVersion as Version,
};
