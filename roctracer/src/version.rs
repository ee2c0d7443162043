//! The two libraries' versions. They count different things, so each is its own type.

use std::fmt;

/// The version of roctracer's interface, such as 4.1. It is not the ROCm release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The major version.
    pub major: u32,
    /// The minor version.
    pub minor: u32,
}

impl Version {
    /// Makes a version to compare with.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A release of HIP, such as 6.3.42134.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HipVersion(u32);

impl HipVersion {
    /// Wraps a C value, such as 60342134.
    pub const fn from_raw(raw: u32) -> Self {
        Self(raw)
    }

    /// The C value.
    pub const fn as_raw(self) -> u32 {
        self.0
    }

    /// The major version.
    pub const fn major(self) -> u32 {
        self.0 / 10_000_000
    }

    /// The minor version.
    pub const fn minor(self) -> u32 {
        self.0 / 100_000 % 100
    }

    /// The build number. It is not the third number of the ROCm release.
    pub const fn patch(self) -> u32 {
        self.0 % 100_000
    }
}

impl fmt::Display for HipVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major(), self.minor(), self.patch())
    }
}

impl fmt::Debug for HipVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
