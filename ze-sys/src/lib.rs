//! Raw bindings to oneAPI Level Zero: every `ze`, `zes` and `zet` function, and the loader's own.
//! For a safe API, use the `ze` crate.
//!
//! ```
//! use ze_sys::pinned::*;
//!
//! // `Default` sets the structure's tag.
//! let properties = ze_device_properties_t::default();
//! assert_eq!(properties.stype, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
//!
//! // SAFETY: null is always a valid answer. A real resolver would call `dlsym`.
//! let functions = unsafe { Functions::load(|_name| core::ptr::null_mut()) };
//! assert!(functions.zeInit.is_none());
//! ```
//!
//! | Part | Comes from | Needs |
//! |---|---|---|
//! | The crate root | The installed headers, however old, through bindgen at build time | The `bindgen` feature |
//! | [`pinned`] | Checked-in bindings to recent headers, with a table of function pointers | Nothing |
//!
//! The two parts share their opaque handle types, so a handle passes between them with no cast.
//! Structures are distinct types in each part.
//!
//! # Features
//!
//! - `bindgen` (default) generates the root, and needs the headers and libclang. Without it the
//!   root holds only the handles. It implies `link`.
//! - `link` links `ze_loader`, and stops the build if the library is missing.
//!
//! `ZE_LOADER_LIB_DIR` and `ZE_LOADER_INCLUDE_DIR` (the folder that holds `level_zero/`) replace
//! the search.

#![no_std]
#![allow(missing_docs, non_camel_case_types, non_snake_case, non_upper_case_globals)]

include!("pinned/macros.rs");

pub mod pinned;

pub use pinned::handles::*;
#[cfg(gpu_sys_root = "pinned")]
pub use pinned::{functions::*, types::*};

#[cfg(gpu_sys_root = "generated")]
include!(concat!(env!("OUT_DIR"), "/bindings.rs"));

/// Makes the linker keep the loader as a dependency of the program, by referring to `zeInit`.
/// Linkers drop a library that is reached only through a resolver. Without `link` it does nothing.
#[inline]
pub fn keep_linked() {
    #[cfg(gpu_sys_linked)]
    {
        unsafe extern "C" {
            fn zeInit(flags: u32) -> u32;
        }
        core::hint::black_box(zeInit as *const ());
    }
}
