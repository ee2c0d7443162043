//! What this crate keeps in the SDK for the life of the process, and every session uses.
//!
//! Contexts cannot be made or changed later, so there is one for each choice that a session has.

use super::calls::{Functions, OtherCalls, WorkCalls};
use super::kinds::Kinds;
use super::layout::{Callback, Layout};
use super::markers::Markers;
use super::queue::SESSION;
use super::submissions::Submissions;
use super::symbols::SymbolChanges;
use super::{Kind, sdk_buffer};
use crate::call::call;
use crate::sys::{self, rocprofiler_buffer_id_t, rocprofiler_context_id_t};
use crate::{Error, Library, Result};
use gpu_trace_support::{lock, lock_within, with_signals_blocked};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// The size of each half of the SDK's buffer. It allocates sixteen times as much for an index.
const BUFFER_BYTES: usize = 128 << 10;

/// How long the SDK's end waits for another thread's flush.
const LONGEST_FLUSH: Duration = Duration::from_secs(3);

/// The kinds that need each of a tool's switched contexts. They start in this order, so that a
/// recorded call has its work.
const USERS: [&[Kind]; 4] = [
    &Kind::DEVICE_WORK,
    &[Kind::WORK_CALLS, Kind::ARGUMENTS, Kind::ALLOCATION, Kind::RUNTIME],
    &[Kind::RUNTIME],
    &[Kind::MARKER],
];

pub(super) struct Tool {
    pub(super) library: Library,
    pub(super) functions: Functions,
    contexts: [rocprofiler_context_id_t; USERS.len()],
    buffer: rocprofiler_buffer_id_t,
    /// Which contexts are started. It is held through each call that the SDK's end would break.
    started: Mutex<[bool; USERS.len()]>,
    /// Whether a session has ever asked for work, whose records are all that the buffer holds.
    has_used_buffer: AtomicBool,
    is_finalized: AtomicBool,
    /// Whether the context of markers runs between sessions too.
    keeps_markers: AtomicBool,
}

impl Tool {
    /// It works only inside the SDK's call to `initialize`.
    pub(super) fn new(library: Library, layout: Layout) -> Result<Self> {
        let functions = Functions::of(library);
        let listening = Listening { library, layout };
        let (work, buffer) = work_context(library)?;
        // They share the context of the records, so that whatever is counted gives one.
        listening.add_service::<Submissions>(
            work,
            sys::ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH,
            &[sys::ROCPROFILER_KERNEL_DISPATCH_ENQUEUE.cast_signed()],
        )?;
        listening.add_service::<Submissions>(
            work,
            sys::ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY,
            &[],
        )?;
        let hip = sys::ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API;
        let contexts = [
            work,
            listening.context::<WorkCalls>(hip, &functions.work_ids())?,
            listening.context::<OtherCalls>(hip, &[])?,
            listening.context::<Markers>(sys::ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, &[])?,
        ];

        // It is never stopped, since a context hears only of the kernels that load while it runs.
        let symbols = listening.context::<SymbolChanges>(
            sys::ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT,
            &[SymbolChanges::OPERATION],
        )?;
        // SAFETY: it takes no pointer.
        unsafe { call!(library, written_functions.rocprofiler_start_context(symbols)) }?;
        let (started, has_used_buffer, is_finalized, keeps_markers) = Default::default();
        Ok(Self {
            library,
            functions,
            contexts,
            buffer,
            started,
            has_used_buffer,
            is_finalized,
            keeps_markers,
        })
    }

    /// Gives 0, which is no time, if the clock cannot be read.
    #[inline]
    pub(super) fn now(&self) -> u64 {
        self.library.timestamp().unwrap_or(0)
    }

    pub(super) fn keep_hearing_markers(&self) -> Result<()> {
        self.keeps_markers.store(true, Ordering::Release);
        self.switch(|| SESSION.current().map(|it| it.vendor.kinds()).unwrap_or_default())
    }

    /// Starts the contexts that these kinds need, and stops the others. It goes on after a failure,
    /// and reports the first.
    pub(super) fn switch(&self, kinds: impl FnOnce() -> Kinds) -> Result<()> {
        let (library, mut started, mut result) = (self.library, lock(&self.started), Ok(()));
        // They are read under the lock, so that a watcher cannot undo a session's change.
        let kinds = kinds();
        let keeps_markers = self.keeps_markers.load(Ordering::Acquire);
        let needed = if keeps_markers { kinds.with(Kind::MARKER, true) } else { kinds };
        let starts_any = started.iter().zip(USERS).any(|(it, users)| !it && needed.has_any(users));
        if self.is_finalized.load(Ordering::Acquire) {
            // The SDK has stopped them all.
            return if starts_any { Err(Error::Finalized) } else { Ok(()) };
        }
        self.has_used_buffer.fetch_or(needed.has_any(&Kind::DEVICE_WORK), Ordering::AcqRel);
        for ((&context, is_started), users) in self.contexts.iter().zip(&mut *started).zip(USERS) {
            let is_needed = needed.has_any(users);
            // SAFETY: they take no pointer, and the SDK has not shut down.
            let switched = unsafe {
                match (*is_started, is_needed) {
                    (false, true) => {
                        call!(library, written_functions.rocprofiler_start_context(context))
                    }
                    (true, false) => {
                        call!(library, written_functions.rocprofiler_stop_context(context))
                    }
                    _ => continue,
                }
            };
            *is_started = is_needed && switched.is_ok();
            result = result.and(switched);
        }
        // As the SDK ends, it stops a tool's contexts before it tells the tool.
        result.or_else(|error| match library.refuse_if_finalized() {
            Err(Error::Finalized) if !starts_any => Ok(()),
            finalized => finalized.and(Err(error)),
        })
    }

    /// Returns once the session's queue has every record that the SDK holds.
    pub(super) fn flush(&self) -> Result<()> {
        let _no_end_meanwhile = lock(&self.started);
        // The end has flushed, and another flush could abort.
        if self.is_finalized.load(Ordering::Acquire) { Ok(()) } else { self.flush_unguarded() }
    }

    fn flush_unguarded(&self) -> Result<()> {
        // A flush waits for the SDK's thread, which needs the dynamic linker's lock as it starts. The
        // first session can start in a library's constructor, which holds that lock.
        if !self.has_used_buffer.load(Ordering::Acquire) {
            return Ok(());
        }
        // SAFETY: the SDK has not shut down, and its callback runs no code that could come here.
        unsafe { call!(self.library, functions.rocprofiler_flush_buffer(self.buffer)) }
    }

    /// For the SDK's exit hook, which also runs in a forked child.
    pub(super) fn finalize(&self) {
        // Only a session takes the lock, so a child does not wait for one that it has inherited.
        let session = SESSION.current();
        let guard = session.as_ref().and_then(|_| lock_within(&self.started, LONGEST_FLUSH));
        if guard.is_some() {
            let _ = self.flush_unguarded();
        }
        self.is_finalized.store(true, Ordering::Release);
    }
}

fn new_context(library: Library) -> Result<rocprofiler_context_id_t> {
    let mut context = rocprofiler_context_id_t::default();
    // SAFETY: the pointer is to one writable id, which is 0 as the SDK demands.
    unsafe { call!(library, written_functions.rocprofiler_create_context(&mut context)) }?;
    Ok(context)
}

fn work_context(library: Library) -> Result<(rocprofiler_context_id_t, rocprofiler_buffer_id_t)> {
    let (context, mut buffer) = (new_context(library)?, rocprofiler_buffer_id_t::default());
    // The first buffer starts the SDK's thread. The callback never waits, so the buffer can be
    // lossless without holding the program up.
    // SAFETY: the callback may be called at any time, and the id is writable.
    with_signals_blocked(|| unsafe {
        call!(
            library,
            functions.rocprofiler_create_buffer(
                context,
                BUFFER_BYTES,
                BUFFER_BYTES / 2,
                sys::ROCPROFILER_BUFFER_POLICY_LOSSLESS,
                Some(sdk_buffer::take_records),
                ptr::null_mut(),
                &mut buffer,
            )
        )
    })?;
    for kind in [
        sys::ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH,
        sys::ROCPROFILER_BUFFER_TRACING_MEMORY_COPY,
    ] {
        // SAFETY: with no list of operations, all are traced.
        unsafe {
            call!(
                library,
                functions.rocprofiler_configure_buffer_tracing_service(
                    context,
                    kind,
                    ptr::null(),
                    0,
                    buffer
                )
            )
        }?;
    }
    Ok((context, buffer))
}

struct Listening {
    library: Library,
    layout: Layout,
}

impl Listening {
    fn context<C: Callback>(
        &self,
        service: u32,
        operations: &[i32],
    ) -> Result<rocprofiler_context_id_t> {
        let context = new_context(self.library)?;
        self.add_service::<C>(context, service, operations).map(|()| context)
    }

    /// Has the context call `C` for these operations of a service, or for all if none is given.
    fn add_service<C: Callback>(
        &self,
        context: rocprofiler_context_id_t,
        service: u32,
        operations: &[i32],
    ) -> Result<()> {
        let callback = self.layout.entry_point::<C>();
        let list = if operations.is_empty() { ptr::null() } else { operations.as_ptr() };
        // SAFETY: the list has this length, and the callback may be called at any time.
        unsafe {
            call!(
                self.library,
                functions.rocprofiler_configure_callback_tracing_service(
                    context,
                    service,
                    list,
                    operations.len(),
                    callback,
                    ptr::null_mut(),
                )
            )
        }
    }
}
