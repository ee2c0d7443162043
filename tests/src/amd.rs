//! AMD's real headers and HIP runtimes, on a machine with no GPU, and the mocks that stand in for
//! devices and for roctracer.

use crate::mock::Mock;
use crate::{child, vendor};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Output};

/// The folder that holds `hip/` with HIP 5.2's headers.
pub fn oldest_headers() -> PathBuf {
    vendor::path("hip-5.2/usr/include")
}

/// The folder that holds `roctracer/` with roctracer 4.1's headers, and `hip/` with HIP 7.1's.
pub fn newest_headers() -> PathBuf {
    vendor::path("roctracer/include")
}

/// A real HIP runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hip {
    /// 5.2.3, which has only the old device properties and cannot be traced.
    V5_2,
    /// 6.3.3.
    V6_3,
}

impl Hip {
    /// Every runtime.
    pub const ALL: [Self; 2] = [Self::V5_2, Self::V6_3];

    /// The folder that holds the runtime and the libraries that it needs.
    pub fn folder(self) -> PathBuf {
        vendor::path(match self {
            Self::V5_2 => "hip-5.2/lib",
            Self::V6_3 => "hip-6.3/lib",
        })
    }

    /// A command whose system search finds this runtime.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = child::command(program);
        command.env("LD_LIBRARY_PATH", self.folder());
        command
    }

    /// Runs `body` in a child whose system search finds this runtime. See [`child::run`].
    #[track_caller]
    pub fn run(self, body: impl FnOnce()) -> Option<Output> {
        child::run(|program| self.command(program), body)
    }
}

/// Builds `mocks/hip.c` as this major version of HIP, with the macros that the file describes.
#[track_caller]
pub fn hip_mock(major: u32, definitions: &[&str]) -> PathBuf {
    let mock = definitions.iter().fold(Mock::new("hip.c"), |mock, it| mock.define(it));
    mock.define(&format!("MAJOR={major}")).library(&format!("libamdhip64.so.{major}"))
}

/// Builds `mocks/roctracer.c`, with the macros that the file describes.
#[track_caller]
pub fn roctracer_mock(definitions: &[&str]) -> PathBuf {
    let mock = definitions.iter().fold(Mock::new("roctracer.c"), |mock, it| mock.define(it));
    mock.argument("-ldl").library("libroctracer64.so.4")
}
