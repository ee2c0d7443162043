//! Which of the two Level Zero adapters serves.

use super::INTEL;

/// One of the two Level Zero adapters. They list the same devices, and differ in how they submit
/// work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LevelZeroVersion {
    /// `level_zero`, the default up to Xe and Xe-HPC.
    V1,
    /// `level_zero_v2`, the default once any GPU is Xe2 or newer.
    V2,
}

impl LevelZeroVersion {
    /// The variables that choose an adapter.
    pub const VARIABLES: [&str; 3] =
        ["UR_ADAPTER_LEVEL_ZERO_V2", "UR_LOADER_USE_LEVEL_ZERO_V2", "SYCL_UR_USE_LEVEL_ZERO_V2"];

    /// The adapter's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::V1 => "level_zero",
            Self::V2 => "level_zero_v2",
        }
    }

    /// V2 if any value is true, V1 if any is set at all, and otherwise no choice.
    pub(super) fn from_values(values: impl Iterator<Item = String>) -> Option<Self> {
        let is_true =
            |value: String| matches!(&*value.to_lowercase(), "1" | "y" | "yes" | "t" | "true");
        values.map(is_true).reduce(|any, one| any || one).map(Self::v2_if)
    }

    pub(super) fn for_hardware(drivers: &[ze::Driver]) -> Self {
        const FIRST_XE2: ze::IpVersion = ze::IpVersion::new(20, 1, 0);
        let is_intel_gpu = |it: ze::DeviceProperties| {
            it.vendor_id == INTEL.pci_id && it.device_type == ze::DeviceType::GPU
        };
        let mut devices = drivers.iter().flat_map(|driver| driver.devices().unwrap_or_default());
        Self::v2_if(devices.any(|device| {
            device.properties().is_ok_and(is_intel_gpu)
                && device.ip_version().is_ok_and(|ip| ip >= FIRST_XE2)
        }))
    }

    fn v2_if(condition: bool) -> Self {
        if condition { Self::V2 } else { Self::V1 }
    }
}
