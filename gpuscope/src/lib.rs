//! One place to ask what this machine has, whoever made it.
//!
//! ```
//! let inventory = gpuscope::Registry::system().discover();
//! for device in &inventory.devices {
//!     println!("{} {:?}", device.id, device.name);
//! }
//! for adapter in &inventory.adapters {
//!     println!("{}: {}", adapter.name, adapter.reason.as_deref().unwrap_or("available"));
//! }
//! ```

#![forbid(unsafe_code)]

mod adapter;
pub mod adapters;
mod device;
mod fp;
pub mod hip;
mod host;
mod inventory;
mod registry;
mod same_hardware;
mod selection;
mod selector;
pub mod trace;
mod versions;

pub use adapter::{Adapter, Discovery, Status};
pub use cupti;
pub use device::{Device, DeviceId, DeviceType, Memory, Pci};
pub use gpu_load_support::{FpConfig, FpFlags, FpSupport, PciAddress, Uuid};
pub use host::Host;
pub use inventory::{AdapterReport, Composite, Inventory};
pub use registry::Registry;
pub use selector::{Selector, SelectorError};
pub use versions::{CpuOnly, Version, VersionSource, Versions};
pub use xpupti;
pub use ze;
