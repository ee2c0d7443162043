//! Checked-in bindings that need no headers, and the tables for libraries that are opened at run
//! time: [`Functions`] for CUPTI, [`DriverFunctions`] for `libcuda` and [`RuntimeFunctions`] for
//! `libcudart`.

pub(crate) mod handles {
    include!("pinned/handles.rs");
}

pub(crate) mod types {
    use super::handles::*;
    include!("pinned/types.rs");
}

pub(crate) mod functions {
    use super::{handles::*, types::*};
    include!("pinned/functions.rs");
}

pub use self::functions::{DriverFunctions, Functions, RuntimeFunctions};
pub use self::{handles::*, types::*};
