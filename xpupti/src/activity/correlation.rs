use super::ExternalKind;
use crate::call::call;
use crate::{Library, Result};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// An id of the program's own on this thread's stack, which is popped when this is dropped.
///
/// Each call that is recorded meanwhile gets an
/// [`ExternalCorrelation`](super::ExternalCorrelation) record, if that kind is enabled. Before
/// PTI 0.16, only the runtime's calls do.
#[derive(Debug)]
#[must_use = "the id is popped when this is dropped"]
pub struct ExternalId {
    library: Library,
    kind: ExternalKind,
    on_this_thread: PhantomData<*const ()>,
}

impl ExternalId {
    /// Pushes an id. The first call starts PTI and the driver.
    ///
    /// # Errors
    ///
    /// [`Error::NoDevice`](crate::Error::NoDevice) or
    /// [`Error::CoreNotLoaded`](crate::Error::CoreNotLoaded).
    #[doc(alias = "ptiViewPushExternalCorrelationId")]
    pub fn push(library: Library, kind: ExternalKind, id: u64) -> Result<Self> {
        library.start_collector()?;
        // SAFETY: the collector has started, and the kind is only a key.
        unsafe { call!(library.functions(), ptiViewPushExternalCorrelationId(kind.as_raw(), id)) }?;
        Ok(Self { library, kind, on_this_thread: PhantomData })
    }

    /// Pops the id that is on top of the stack, and returns it.
    ///
    /// # Errors
    ///
    /// [`Error::Call`](crate::Error::Call) if other code has emptied the stack.
    #[doc(alias = "ptiViewPopExternalCorrelationId")]
    pub fn pop(self) -> Result<u64> {
        ManuallyDrop::new(self).pop_top()
    }

    fn pop_top(&self) -> Result<u64> {
        let (table, mut id) = (self.library.functions(), 0);
        // SAFETY: the collector has started, and the pointer is to one writable integer.
        unsafe { call!(table, ptiViewPopExternalCorrelationId(self.kind.as_raw(), &mut id)) }
            .map(|()| id)
    }
}

impl Drop for ExternalId {
    fn drop(&mut self) {
        let _ = self.pop_top();
    }
}
