//! The library that `gpuscope trace` injects into a program. It has no Rust API.
//!
//! A small shim loads it when the program starts a vendor's runtime. It then starts that vendor's
//! tracer, and streams the events to the command, which does all the formatting and writing.

#![cfg(target_os = "linux")]

#[cfg(target_env = "gnu")]
mod amd;
mod annotations;
#[cfg(target_env = "gnu")]
mod callers;
mod connection;
mod ending;
mod forwarding;
#[cfg(target_env = "gnu")]
mod intel;
mod nvidia;
mod run;
mod socket;
mod supervisor;
mod triggers;
mod window;
