//! The built-in adapters. Each loads its vendor's library only when it is asked for devices.

mod cuda;
mod hip;
mod level_zero;
mod native_cpu;
mod opencl;
mod pti;

pub use cuda::Cuda;
pub use hip::{Hip, HipDevice};
pub use level_zero::{LevelZero, LevelZeroVersion};
pub use native_cpu::NativeCpu;
pub use opencl::OpenCl;
pub use pti::Pti;
