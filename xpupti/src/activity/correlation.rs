use super::ExternalKind;
use crate::call::call;
use crate::{Library, Result, ResultCode};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

// PTI keeps the ids in a thread-local map, which it goes on using after its destructor has run.
thread_local! {
    /// It is first used after that map, and so is destroyed before it.
    static WATCH: Watch = const { Watch };
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
}

struct Watch;

impl Drop for Watch {
    fn drop(&mut self) {
        IS_ENDING.set(true);
    }
}

fn require_stack(function: &'static str) -> Result<()> {
    if IS_ENDING.get() { ResultCode::EXTERNAL_ID_QUEUE_EMPTY.check(function) } else { Ok(()) }
}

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
    /// Do not make a thread's first push from a thread-local's destructor. PTI may have freed that
    /// thread's stack by then, and only an earlier push lets this crate tell.
    ///
    /// # Errors
    ///
    /// [`Error::NoDevice`](crate::Error::NoDevice),
    /// [`Error::CoreNotLoaded`](crate::Error::CoreNotLoaded), or
    /// [`Error::Call`](crate::Error::Call) on a thread that is ending.
    #[doc(alias = "ptiViewPushExternalCorrelationId")]
    pub fn push(library: Library, kind: ExternalKind, id: u64) -> Result<Self> {
        library.start_collector()?;
        require_stack("ptiViewPushExternalCorrelationId")?;
        // SAFETY: the collector has started, the map is live, and the kind is only a key.
        unsafe { call!(library.functions(), ptiViewPushExternalCorrelationId(kind.as_raw(), id)) }?;
        let _ = WATCH.try_with(|_| ());
        Ok(Self { library, kind, on_this_thread: PhantomData })
    }

    /// Pops the id that is on top of the stack, and returns it.
    ///
    /// # Errors
    ///
    /// [`Error::Call`](crate::Error::Call) if other code has emptied the stack, or the thread is
    /// ending.
    #[doc(alias = "ptiViewPopExternalCorrelationId")]
    pub fn pop(self) -> Result<u64> {
        ManuallyDrop::new(self).pop_top()
    }

    fn pop_top(&self) -> Result<u64> {
        require_stack("ptiViewPopExternalCorrelationId")?;
        let (table, mut id) = (self.library.functions(), 0);
        // SAFETY: the collector has started, the map is live, and the pointer is to one writable integer.
        unsafe { call!(table, ptiViewPopExternalCorrelationId(self.kind.as_raw(), &mut id)) }
            .map(|()| id)
    }
}

impl Drop for ExternalId {
    fn drop(&mut self) {
        let _ = self.pop_top();
    }
}
