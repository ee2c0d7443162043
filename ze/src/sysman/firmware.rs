//! Firmware versions.

use super::reading::{component, known_text, read, tile};
use crate::Result;
use crate::sys::_zes_firmware_handle_t;
use alloc::string::String;

component! {
    /// One of a card's firmware images.
    #[doc(alias = "zes_firmware_handle_t")]
    pub struct Firmware(_zes_firmware_handle_t);

    /// The firmware images. Without privileges, the list may be empty.
    #[doc(alias = "zesDeviceEnumFirmwares")]
    pub fn firmware = zesDeviceEnumFirmwares;
}

/// What a [`Firmware`] is. Its texts may hold any character.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "zes_firmware_properties_t")]
pub struct FirmwareProperties {
    /// Its name.
    pub name: Option<String>,
    /// Its version.
    pub version: Option<String>,
    /// Its tile, or `None` for the whole card.
    pub tile: Option<u32>,
}

impl Firmware {
    /// Its name and version.
    ///
    /// # Errors
    ///
    /// Those of [any reading](crate::sysman#errors).
    #[doc(alias = "zesFirmwareGetProperties")]
    #[inline]
    pub fn properties(self) -> Result<FirmwareProperties> {
        let raw = read!(self, zesFirmwareGetProperties)?;
        Ok(FirmwareProperties {
            name: known_text(&raw.name),
            version: known_text(&raw.version),
            tile: tile(raw.onSubdevice, raw.subdeviceId),
        })
    }
}
