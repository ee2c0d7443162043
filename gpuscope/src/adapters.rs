//! The built-in adapters. Each loads its vendor's library only when it is asked for devices.

mod level_zero;
mod native_cpu;

pub use level_zero::{LevelZero, LevelZeroVersion};
pub use native_cpu::NativeCpu;
