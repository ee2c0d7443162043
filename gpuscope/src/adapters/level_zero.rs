//! Intel's GPUs and NPUs.

mod describe;

use crate::host::Vendor;
use crate::{Adapter, Discovery, Host, Status};
use describe::DriverFacts;
use gpu_load_support::Environment;

const INTEL: Vendor = Vendor {
    name: "Intel",
    pci_id: 0x8086,
    nodes: &[("dri", "renderD"), ("accel", "accel")],
    driver: "Intel's GPU driver (libze-intel-gpu1 on Debian and Ubuntu)",
};

/// The adapter for Level Zero.
#[derive(Clone, Debug)]
#[must_use]
pub struct LevelZero {
    loader: Option<ze::Loader>,
    host: Host,
    fp64_overridden: bool,
}

impl Default for LevelZero {
    fn default() -> Self {
        Self::new()
    }
}

impl LevelZero {
    /// Uses the system's loader.
    pub fn new() -> Self {
        let fp64_override = Environment::default().variable("OverrideDefaultFP64Settings");
        Self {
            loader: None,
            host: Host::default(),
            fp64_overridden: fp64_override.is_some_and(|value| value.as_os_str() == "1"),
        }
    }

    /// Uses this loader instead, such as a simulator's.
    pub fn with_loader(mut self, loader: ze::Loader) -> Self {
        self.loader = Some(loader);
        self
    }

    /// Looks at this machine to explain a lack of devices.
    pub fn with_host(mut self, host: Host) -> Self {
        self.host = host;
        self
    }

    /// Says whether the driver was told to report doubles on every device, in place of reading
    /// `OverrideDefaultFP64Settings`.
    pub fn with_fp64_override(mut self, overridden: bool) -> Self {
        self.fp64_overridden = overridden;
        self
    }

    fn loader(&self) -> ze::Result<ze::Loader> {
        self.loader.map_or_else(ze::Loader::system, Ok)
    }

    fn discover_drivers(&self, drivers: &[ze::Driver]) -> Discovery {
        let (mut handles, mut devices, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for (index, &driver) in drivers.iter().enumerate() {
            match driver.devices() {
                Ok(listed) => {
                    let facts = DriverFacts::new(driver, self.fp64_overridden);
                    devices.extend(listed.iter().map(|&device| facts.describe(device)));
                    handles.extend(listed);
                }
                Err(error) => failures.push(format!("driver {index}: {error}")),
            }
        }
        if devices.is_empty() && failures.is_empty() {
            let said = format!("{} Level Zero drivers started", drivers.len());
            return self.host.explain_no_device(&INTEL, said);
        } else if devices.is_empty() {
            return Discovery::unavailable(Status::Failed, failures.join("; "));
        }

        let mut found = failures.iter().fold(Discovery::found(devices), Discovery::with_warning);
        for driver in drivers.iter().filter(|&&it| handles.iter().any(|d| d.driver() == it)) {
            match composites(*driver, &handles) {
                Ok(cards) => found.composites.extend(cards),
                Err(error) => found = found.with_warning(format!("composite devices: {error}")),
            }
        }
        found
    }
}

impl Adapter for LevelZero {
    fn name(&self) -> &str {
        "level_zero"
    }

    fn discover(&self) -> Discovery {
        let loader = match self.loader() {
            Ok(loader) => loader,
            Err(ze::Error::LibraryNotFound(search)) => {
                return Discovery::no_library(&search, "the loader (libze1 on Debian and Ubuntu)");
            }
            Err(error) => return Discovery::unavailable(Status::Failed, error),
        };
        let mut found = match loader.drivers() {
            Ok(drivers) => self.discover_drivers(&drivers),
            Err(ze::Error::NoDriver { function, code, .. }) => {
                let said = format!("{function} returned {code}, {:#x}", code.as_raw());
                self.host.explain_no_device(&INTEL, said)
            }
            Err(error) => Discovery::unavailable(Status::Failed, error),
        };
        found.library = loader.path().map(str::to_owned);
        found.with_attempts(loader.skipped())
    }
}

fn composites(
    driver: ze::Driver,
    listed: &[ze::Device],
) -> ze::Result<Vec<(Option<String>, Vec<usize>)>> {
    let cards = driver.composite_devices()?.into_iter().map(|card| {
        let tiles = card.component_devices()?;
        let indices = (0..listed.len()).filter(|&index| tiles.contains(&listed[index]));
        Ok((card.properties().ok().map(|properties| properties.name), indices.collect()))
    });
    cards.collect()
}
