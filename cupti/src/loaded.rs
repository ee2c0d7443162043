//! What CUPTI, the driver and the runtime share: an open library and its table of functions.

use crate::call::Table;
use crate::{Attempt, Result};
use gpu_load_support::{Library, Search};
use std::ffi::{CStr, c_void};
use std::{fmt, hash, ptr};

pub(crate) use gpu_load_support::once;

pub(crate) struct Loaded<T: Table>(&'static (Library, T));

impl<T: Table> Loaded<T> {
    /// Opens the first library that `probe` accepts, for the life of the process.
    ///
    /// # Safety
    /// Whatever the search can find is the library that `T` describes.
    pub(crate) unsafe fn find(
        search: &Search,
        mut probe: impl FnMut(&Library, &T) -> Result<(), String>,
    ) -> Result<Self> {
        let load = |library: &Library| {
            // SAFETY: the caller vouches for the symbols, and a library is never unloaded.
            let table = unsafe { T::load(|name| library.symbol(name)) };
            probe(library, &table).map(|()| table)
        };
        // SAFETY: the caller vouches for every library that can match.
        let found = unsafe { search.open_if(load) }?;
        Ok(Self(Box::leak(Box::new(found))))
    }

    /// # Safety
    /// The library is the one that `T` describes.
    pub(crate) unsafe fn new(library: Library) -> Self {
        // SAFETY: the caller vouches for the symbols, and a library is never unloaded.
        let table = unsafe { T::load(|name| library.symbol(name)) };
        Self(Box::leak(Box::new((library, table))))
    }

    pub(crate) fn symbol(self, name: &CStr) -> *mut c_void {
        self.0.0.symbol(name)
    }

    #[inline]
    pub(crate) fn functions(self) -> &'static T {
        &self.0.1
    }

    pub(crate) fn path(self) -> &'static str {
        self.0.0.path()
    }

    pub(crate) fn skipped(self) -> &'static [Attempt] {
        self.0.0.skipped()
    }
}

impl<T: Table> Clone for Loaded<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Table> Copy for Loaded<T> {}

impl<T: Table> PartialEq for Loaded<T> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl<T: Table> Eq for Loaded<T> {}

impl<T: Table> hash::Hash for Loaded<T> {
    fn hash<S: hash::Hasher>(&self, state: &mut S) {
        ptr::hash(self.0, state);
    }
}

impl<T: Table> fmt::Debug for Loaded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().fmt(f)
    }
}
