//! The library that `gpuscope trace` injects into a program. It has no Rust API.
//!
//! It does nothing until the program starts a vendor's runtime. Then it starts that vendor's
//! tracer, and streams the events to the command, which does all the formatting and writing.

#![cfg(target_os = "linux")]

#[cfg(target_env = "gnu")]
mod amd;
#[cfg(target_env = "gnu")]
mod callers;
mod connection;
#[cfg(target_env = "gnu")]
mod intel;
mod nvidia;
mod supervisor;
