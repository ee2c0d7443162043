//! An open library and what a wrapper keeps with it, for the life of the process.

use crate::{Attempt, Library};
use alloc::boxed::Box;
use core::{fmt, hash, ptr};

/// A copyable handle to a library and its table of functions. Copies of one handle are equal, and
/// it prints as the library's path.
pub struct Loaded<T: 'static>(&'static (Library, T));

impl<T> Loaded<T> {
    /// Keeps both for the life of the process.
    pub fn new(library: Library, table: T) -> Self {
        Self(Box::leak(Box::new((library, table))))
    }

    /// What was kept with the library.
    #[inline]
    pub fn table(self) -> &'static T {
        &self.0.1
    }

    /// The address of a symbol that the table lacks, or null.
    pub fn symbol(self, name: &core::ffi::CStr) -> *mut core::ffi::c_void {
        self.0.0.symbol(name)
    }

    /// The file that was loaded.
    pub fn path(self) -> &'static str {
        self.0.0.path()
    }

    /// The places that the search tried before this one.
    pub fn skipped(self) -> &'static [Attempt] {
        self.0.0.skipped()
    }
}

/// Keeps the first success. A failure is not kept, since the program may load the library later.
///
/// # Errors
///
/// Those of `open`.
#[cfg(feature = "std")]
pub fn once<T: Copy, E>(
    cell: &std::sync::OnceLock<T>,
    open: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    match cell.get() {
        Some(&known) => Ok(known),
        None => open().map(|opened| *cell.get_or_init(|| opened)),
    }
}

impl<T> Clone for Loaded<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Loaded<T> {}

impl<T> PartialEq for Loaded<T> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for Loaded<T> {}

impl<T> hash::Hash for Loaded<T> {
    fn hash<S: hash::Hasher>(&self, state: &mut S) {
        ptr::hash(self.0, state);
    }
}

impl<T> fmt::Debug for Loaded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().fmt(f)
    }
}
