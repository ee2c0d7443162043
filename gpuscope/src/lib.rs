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
//!
//! | To | Use | Whole program |
//! |---|---|---|
//! | Choose a device | [`Registry`], [`Selector`], [`Inventory::distinct_devices`] | `examples/picker.rs` |
//! | Profile this process | [`trace`] | `examples/profile.rs` |
//! | Use a device | [`Device::native`], with `ze` or `cupti` | |

#![forbid(unsafe_code)]

mod adapter;
pub mod adapters;
mod device;
mod fp;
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
pub use gpu_load_support::{FpConfig, FpFlags, FpSupport, ParsePciAddressError, PciAddress, Uuid};
pub use host::Host;
pub use inventory::{AdapterReport, Composite, Inventory};
pub use registry::Registry;
pub use selector::{Selector, SelectorError};
pub use versions::{CpuOnly, Version, VersionSource, Versions};
pub use xpupti;
pub use ze;
