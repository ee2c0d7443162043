//! Checked-in bindings that need no headers, and the [`Functions`] and [`HipFunctions`] tables for
//! libraries that are opened at run time.

// These headers have no opaque handles, so `pinned/handles.rs` declares nothing.

pub(crate) mod types {
    include!("pinned/types.rs");
}

pub(crate) mod functions {
    use super::types::*;
    include!("pinned/functions.rs");
}

pub use self::functions::{Functions, HipFunctions};
pub use self::types::*;
