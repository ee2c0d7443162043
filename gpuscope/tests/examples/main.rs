//! The example programs, on the simulator, on mocks and on Intel's real driver.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod picker;
mod profile;
