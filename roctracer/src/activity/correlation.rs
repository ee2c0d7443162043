use crate::call::call;
use crate::{Library, Result};
use std::marker::PhantomData;

/// An id of the program's own on this thread's stack, which is popped when this is dropped.
///
/// Each call that is recorded meanwhile gets an
/// [`ExternalCorrelation`](super::ExternalCorrelation) record.
#[derive(Debug)]
#[must_use = "the id is popped when this is dropped"]
pub struct ExternalId {
    library: Library,
    on_this_thread: PhantomData<*const ()>,
}

impl ExternalId {
    /// Pushes an id.
    ///
    /// # Errors
    ///
    /// [`Error::MissingSymbol`](crate::Error::MissingSymbol) or [`Error::Call`](crate::Error::Call).
    #[doc(alias = "roctracer_activity_push_external_correlation_id")]
    pub fn push(library: Library, id: u64) -> Result<Self> {
        // SAFETY: it takes no pointer, and needs neither a pool nor HIP.
        unsafe { call!(library, roctracer_activity_push_external_correlation_id(id)) }?;
        Ok(Self { library, on_this_thread: PhantomData })
    }

    /// Pops the id that is on top of the stack, and returns it.
    ///
    /// # Errors
    ///
    /// [`Error::Call`](crate::Error::Call) with `MISMATCHED_EXTERNAL_CORRELATION_ID` if other code
    /// has emptied the stack.
    #[doc(alias = "roctracer_activity_pop_external_correlation_id")]
    pub fn pop(self) -> Result<u64> {
        pop(std::mem::ManuallyDrop::new(self).library)
    }
}

impl Drop for ExternalId {
    fn drop(&mut self) {
        let _ = pop(self.library);
    }
}

fn pop(library: Library) -> Result<u64> {
    let mut id = 0;
    // SAFETY: the pointer is to one writable integer.
    unsafe { call!(library, roctracer_activity_pop_external_correlation_id(&mut id)) }.map(|()| id)
}
