//! What HIP's functions do, by their names, and what its copies are called.

use crate::trace::emitter::functions::Role;
use gpu_trace_support::hip::{Memory, manages_memory};

pub(crate) const LAUNCH_GRAPH: &str = "hipGraphLaunch";
/// How the name of every function that fills memory starts.
pub(crate) const FILL: &str = "hipMemset";
pub(crate) const DESTROY_STREAM: &str = "hipStreamDestroy";
/// The functions that can destroy a queue, and so renumber the others.
pub(crate) const DESTROY_QUEUES: [&str; 3] =
    [DESTROY_STREAM, "hipGraphExecDestroy", "hipDeviceReset"];

pub(crate) fn role(name: &str) -> Role {
    if ["hipMemcpy", FILL, "hipDrvMemcpy"].iter().any(|it| name.starts_with(it)) {
        Role::Submits
    } else if name.starts_with("hipStreamBeginCapture") {
        Role::BeginsCapture
    } else if name.starts_with("hipStreamEndCapture") {
        Role::EndsCapture
    } else if name.contains("Launch") && !name.contains("HostFunc") {
        Role::Launches
    } else if name.contains("Synchronize") || name.contains("WaitEvent") {
        Role::Waits
    } else if manages_memory(name) {
        Role::Allocates
    } else {
        Role::Other
    }
}

/// Kineto's name for a copy from one side to the other.
#[inline]
pub(crate) fn of_copy(sides: Option<(Memory, Memory)>) -> &'static str {
    use Memory::{Device, Host};
    match sides {
        Some((Host, Host)) => "Memcpy HtoH (Host -> Host)",
        Some((Host, Device)) => "Memcpy HtoD (Host -> Device)",
        Some((Device, Host)) => "Memcpy DtoH (Device -> Host)",
        Some((Device, Device)) => "Memcpy DtoD (Device -> Device)",
        _ => "Memcpy Unknown (Unknown -> Unknown)",
    }
}
