use super::ExternalKind;
use crate::call::{call, refuse_negative};
use crate::{Library, Result};
use std::marker::PhantomData;

/// An id of the program's own on this thread's stack, which is popped when this is dropped.
///
/// Each call that is recorded meanwhile gets an
/// [`ExternalCorrelation`](super::ExternalCorrelation) record, if that kind is enabled.
#[derive(Debug)]
#[must_use = "the id is popped when this is dropped"]
pub struct ExternalId {
    library: Library,
    kind: ExternalKind,
    on_this_thread: PhantomData<*const ()>,
}

impl ExternalId {
    /// Pushes an id.
    ///
    /// # Errors
    ///
    /// [`Error::Call`](crate::Error::Call) if CUPTI has no such stack.
    #[doc(alias = "cuptiActivityPushExternalCorrelationId")]
    pub fn push(library: Library, kind: ExternalKind, id: u64) -> Result<Self> {
        refuse_negative("cuptiActivityPushExternalCorrelationId", kind.as_raw())?;
        let functions = library.functions();
        // SAFETY: the kind is not negative, and CUPTI checks the upper bound.
        unsafe { call!(functions, cuptiActivityPushExternalCorrelationId(kind.as_raw(), id)) }?;
        Ok(Self { library, kind, on_this_thread: PhantomData })
    }

    /// Pops the id that is on top of the stack, and returns it.
    ///
    /// # Errors
    ///
    /// [`Error::Call`](crate::Error::Call) with `QUEUE_EMPTY` if other code has emptied the stack.
    #[doc(alias = "cuptiActivityPopExternalCorrelationId")]
    pub fn pop(self) -> Result<u64> {
        std::mem::ManuallyDrop::new(self).pop_top()
    }

    fn pop_top(&self) -> Result<u64> {
        let (functions, kind, mut id) = (self.library.functions(), self.kind.as_raw(), 0);
        // SAFETY: the pointer is to one writable integer.
        unsafe { call!(functions, cuptiActivityPopExternalCorrelationId(kind, &mut id)) }?;
        Ok(id)
    }
}

impl Drop for ExternalId {
    fn drop(&mut self) {
        let _ = self.pop_top();
    }
}
