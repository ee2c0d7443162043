//! Raw bindings to AMD's roctracer, and to the few HIP calls that describe a device or wait for
//! one. For a safe API, use the `roctracer` crate.
//!
//! ```
//! use roctracer_sys::pinned::*;
//!
//! assert!(ROCTRACER_STATUS_ERROR_NOT_IMPLEMENTED < 0);
//!
//! // SAFETY: null is always a valid answer. A real resolver would call `dlsym`.
//! let functions = unsafe { Functions::load(|_name| core::ptr::null_mut()) };
//! assert!(functions.roctracer_open_pool.is_none());
//! ```
//!
//! | Part | Comes from | Needs |
//! |---|---|---|
//! | The crate root | The installed headers, through bindgen at build time | The `bindgen` feature |
//! | [`pinned`] | Checked-in bindings to recent headers, with a table of function pointers for each library | Nothing |
//!
//! Structures are distinct types in each part.
//!
//! # Device properties
//!
//! HIP 6 changed their layout. `hipGetDevicePropertiesR0600` fills the new one, and HIP 5 lacks it.
//! Plain `hipGetDeviceProperties` fills the old one, [`pinned::hipDeviceProp_tR0000`].
//!
//! # Order of loading
//!
//! roctracer looks for HIP once, among the libraries already loaded, and aborts the process if that
//! HIP lacks `hipRegisterTracerCallback`. Load HIP before any call but the two for the version.
//!
//! # Memory
//!
//! `roctracer_error_string` returns a new copy each time, which the caller must `free`. Closing a
//! pool frees it under any thread that is just writing a record, even after activity is disabled.
//!
//! # Features
//!
//! - `bindgen` (default) generates the root, and needs roctracer's and HIP's headers, and libclang.
//!   Without it the root is empty. It implies `link`.
//! - `link` links `roctracer64`, and stops the build if the library is missing. A program that
//!   calls the root's HIP functions links `amdhip64` itself.
//!
//! `ROCTRACER_LIB_DIR` and `ROCTRACER_INCLUDE_DIR` (the folders that hold `roctracer/` and `hip/`)
//! replace the search, which otherwise includes `ROCM_PATH` and `/opt/rocm`.

#![no_std]
#![allow(missing_docs, non_camel_case_types, non_snake_case, non_upper_case_globals)]
// bindgen's bit-field accessors.
#![allow(clippy::manual_div_ceil, clippy::ptr_offset_with_cast, clippy::too_many_arguments)]
#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, clippy::useless_transmute)]

include!("pinned/macros.rs");

pub mod pinned;

#[cfg(gpu_sys_root = "pinned")]
pub use pinned::{functions::*, types::*};

#[cfg(gpu_sys_root = "generated")]
include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
