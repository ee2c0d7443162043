//! OpenCL's queries, as bounded bytes and text.
//!
//! `cl3` allocates whatever size a driver names, and its typed answers panic on a wrong one. So each
//! query asks for the size first, and takes raw bytes.

use cl3::OpenClRuntime;
use cl3::error_codes::{DLOPEN_FUNCTION_NOT_AVAILABLE, error_text};
use cl3::ext::{CL_DEVICE_NOT_FOUND, CL_DEVICE_TYPE_ALL, CL_SUCCESS, cl_device_id, cl_platform_id};
use std::fmt;
use std::ptr::null_mut;

const MOST_ITEMS: usize = 4096;
const MOST_BYTES: usize = 1 << 20;

pub(super) type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Failure {
    Call { function: &'static str, code: i32 },
    TooLarge { function: &'static str, limit: usize },
    WrongSize { expected: usize, given: usize },
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Call { function, code: DLOPEN_FUNCTION_NOT_AVAILABLE } => {
                write!(f, "the OpenCL loader has no {function}")
            }
            Self::Call { function, code } => {
                write!(f, "{function} returned {} ({code})", error_text(code))
            }
            Self::TooLarge { function, limit } => write!(f, "{function} gave a size above {limit}"),
            Self::WrongSize { expected, given } => {
                write!(f, "clGetDeviceInfo gave {given} bytes instead of {expected}")
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Platform {
    library: &'static OpenClRuntime,
    id: cl_platform_id,
}

impl Platform {
    pub(super) fn all(library: &'static OpenClRuntime) -> Result<Vec<Self>> {
        let count = |count: &mut u32| library.clGetPlatformIDs(0, null_mut(), count);
        let ids = bounded("clGetPlatformIDs", MOST_ITEMS, count, cl3::platform::get_platform_ids)?;
        Ok(ids.into_iter().filter(|id| !id.is_null()).map(|id| Self { library, id }).collect())
    }

    pub(super) fn devices(self) -> Result<Vec<Handle>> {
        let Self { library, id } = self;
        let count =
            |count: &mut u32| library.clGetDeviceIDs(id, CL_DEVICE_TYPE_ALL, 0, null_mut(), count);
        let fetch = || cl3::device::get_device_ids(id, CL_DEVICE_TYPE_ALL);
        let ids = match bounded("clGetDeviceIDs", MOST_ITEMS, count, fetch) {
            Err(Failure::Call { code: CL_DEVICE_NOT_FOUND, .. }) => Vec::new(),
            ids => ids?,
        };
        Ok(ids.into_iter().filter(|id| !id.is_null()).map(|id| Handle { library, id }).collect())
    }

    pub(super) fn text(self, key: u32) -> Result<String> {
        let size =
            |size: &mut usize| self.library.clGetPlatformInfo(self.id, key, 0, null_mut(), size);
        let fetch = || cl3::platform::get_platform_data(self.id, key);
        bounded("clGetPlatformInfo", MOST_BYTES, size, fetch).map(text)
    }
}

/// A device.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    library: &'static OpenClRuntime,
    id: cl_device_id,
}

impl Handle {
    pub(super) fn text(self, key: u32) -> Result<String> {
        self.bytes(key).map(text)
    }

    pub(super) fn u32(self, key: u32) -> Result<u32> {
        self.array(key).map(u32::from_ne_bytes)
    }

    pub(super) fn u64(self, key: u32) -> Result<u64> {
        self.array(key).map(u64::from_ne_bytes)
    }

    pub(super) fn array<const N: usize>(self, key: u32) -> Result<[u8; N]> {
        let array = self.bytes(key)?.try_into();
        array.map_err(|bytes: Vec<u8>| Failure::WrongSize { expected: N, given: bytes.len() })
    }

    fn bytes(self, key: u32) -> Result<Vec<u8>> {
        let size =
            |size: &mut usize| self.library.clGetDeviceInfo(self.id, key, 0, null_mut(), size);
        bounded("clGetDeviceInfo", MOST_BYTES, size, || cl3::device::get_device_data(self.id, key))
    }
}

fn bounded<Size: Default + TryInto<usize>, T>(
    function: &'static str,
    limit: usize,
    ask_size: impl FnOnce(&mut Size) -> Option<i32>,
    fetch: impl FnOnce() -> std::result::Result<T, i32>,
) -> Result<T> {
    let failure = |code| Failure::Call { function, code };
    let mut size = Size::default();
    match ask_size(&mut size).unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
        CL_SUCCESS if size.try_into().is_ok_and(|size| size <= limit) => fetch().map_err(failure),
        CL_SUCCESS => Err(Failure::TooLarge { function, limit }),
        code => Err(failure(code)),
    }
}

/// Some drivers pad their names with spaces.
fn text(bytes: Vec<u8>) -> String {
    let before_nul = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(before_nul).trim_matches(' ').to_owned()
}
