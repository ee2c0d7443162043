//! Raw bindings to the view API and the version calls of Intel's Profiling Tools Interface (PTI).
//! For a safe API, use the `xpupti` crate.
//!
//! ```
//! use xpupti_sys::{later, pinned};
//!
//! // SAFETY: null is always a valid answer. A real resolver would call `dlsym`.
//! let functions = unsafe { pinned::Functions::load(|_name| core::ptr::null_mut()) };
//! assert!(functions.ptiVersion.is_none());
//!
//! // A record of PTI 1.x starts with the older one.
//! let record = later::pti_view_record_kernel_v2::default();
//! let _: pinned::pti_view_record_kernel = record.v1;
//! ```
//!
//! | Part | Comes from | Needs |
//! |---|---|---|
//! | The crate root | The installed headers, through bindgen at build time | The `bindgen` feature |
//! | [`pinned`] | Checked-in bindings to PTI 0.10.1, with a table of function pointers | Nothing |
//! | [`later`] | Written declarations of what PTI 0.11 to 1.2 add | Nothing |
//!
//! Structures are distinct types in the root and in `pinned`. The Level Zero handles in records
//! need a cast to become those of `ze-sys`.
//!
//! On a machine with no Intel GPU, `ptiViewEnable` aborts the process. Check first that Level Zero
//! has a device.
//!
//! # Features
//!
//! - `bindgen` (default) generates the root, and needs the headers and libclang. Without it the
//!   root holds only the handles. It implies `link`.
//! - `link` links `pti_view`, and stops the build if the library is missing.
//!
//! `PTI_LIB_DIR` and `PTI_INCLUDE_DIR` (the folder that holds `pti/`) replace the search. The
//! headers of PTI 0.10 include Level Zero's, so the second may list both folders, as `PATH` would.

#![no_std]
#![allow(missing_docs, non_camel_case_types, non_snake_case, non_upper_case_globals)]

include!("pinned/macros.rs");

pub mod later;
pub mod pinned;

pub use pinned::handles::*;
#[cfg(gpu_sys_root = "pinned")]
pub use pinned::{functions::*, types::*};

#[cfg(gpu_sys_root = "generated")]
include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
