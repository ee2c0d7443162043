use crate::{Attempt, os};
use alloc::{string::String, vec::Vec};
use core::ffi::{CStr, c_void};

/// How a search came to a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The caller or the variable named its file.
    Chosen,
    /// It was already in the process.
    InProcess,
    /// It was in one of the usual places.
    Found,
}

/// An open library. It is never unloaded: vendors' libraries leave threads and exit hooks behind.
#[derive(Debug)]
pub struct Library {
    pub(crate) handle: os::Handle,
    pub(crate) path: String,
    pub(crate) origin: Origin,
    pub(crate) skipped: Vec<Attempt>,
}

impl Library {
    /// The address of a symbol, or null. It stays valid for the life of the process.
    pub fn symbol(&self, name: &CStr) -> *mut c_void {
        self.handle.symbol(name)
    }

    /// The file that was loaded.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// How the search came to it.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// The places that the search tried before this one.
    pub fn skipped(&self) -> &[Attempt] {
        &self.skipped
    }
}
