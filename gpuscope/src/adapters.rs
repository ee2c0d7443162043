//! The built-in adapters. Each loads its vendor's library only when it is asked for devices.

mod level_zero;

pub use level_zero::LevelZero;
