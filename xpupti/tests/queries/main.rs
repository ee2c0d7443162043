//! Finding PTI and asking for its version, over a mock and over Intel's real libraries.

#![cfg(target_os = "linux")]

mod discovery;
mod real_libraries;
mod records;
mod versions;
