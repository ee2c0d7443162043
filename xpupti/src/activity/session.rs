//! Starts, steers and stops a session.

use super::buffers::{SESSION, Shared, lasting_pool};
use super::record::Layouts;
use super::switches::Switches;
use super::{Handler, Kind, Statistics, stragglers};
use crate::{Error, Function, Library, Result, collector};
use gpu_load_support::tracing::{Claim, Guarded, is_inside_handler, run_within};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

/// The settings of a [`Session`]. Nothing is recorded unless it is asked for.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    library: Library,
    kinds: Vec<Kind>,
    functions: Vec<Function>,
    buffer_bytes: usize,
    memory_cap_bytes: usize,
    stop_timeout: Duration,
}

impl Builder {
    /// Records these kinds too.
    #[doc(alias = "ptiViewEnable")]
    pub fn kinds(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        self.kinds.extend(kinds);
        self
    }

    /// Records the calls to these functions too, which costs less than recording their whole kind.
    pub fn functions(mut self, functions: impl IntoIterator<Item = Function>) -> Self {
        self.functions.extend(functions);
        self
    }

    /// Sets the size of each buffer, from 4 KiB to 1 GiB and at most the memory cap. The default
    /// is 64 KiB. PTI holds one for each thread that makes records.
    pub fn buffer_bytes(mut self, bytes: usize) -> Self {
        self.buffer_bytes = bytes;
        self
    }

    /// Sets the most memory that records may wait in. The default is 64 MiB. Past it, records are
    /// counted as dropped, in spare buffers of 4 KiB, since PTI cannot be refused one.
    ///
    /// Buffers outlast their session, and serve the next that has the same size and cap.
    pub fn memory_cap_bytes(mut self, bytes: usize) -> Self {
        self.memory_cap_bytes = bytes;
        self
    }

    /// Sets how long stopping waits for PTI and the handler. The default is 30 seconds.
    pub fn stop_timeout(mut self, timeout: Duration) -> Self {
        self.stop_timeout = timeout;
        self
    }

    /// Starts the system's Level Zero drivers, and then recording. So it must not be called from
    /// inside `zeInit`.
    ///
    /// # Errors
    ///
    /// [`Error::NoDevice`], [`Error::CoreNotLoaded`], [`Error::Busy`], [`Error::Forked`],
    /// [`Error::KindRefused`] or [`Error::Call`]. Whatever had been switched on is then switched
    /// off.
    #[doc(alias = "ptiViewSetCallbacks")]
    pub fn start(self, handler: impl Handler) -> Result<Session> {
        if collector::is_inherited() {
            return Err(Error::Forked);
        }
        if is_inside_handler() {
            return Err(Error::InsideHandler);
        }
        let library = self.library;
        library.start_collector()?;
        let missing = Error::MissingSymbol { function: "ptiViewGetNextRecord" };
        let shared = Arc::new(Shared {
            library,
            layouts: Layouts::of(library.version()),
            next_record: library.functions().ptiViewGetNextRecord.ok_or(missing)?,
            pool: lasting_pool(self.buffer_bytes, self.memory_cap_bytes),
            handler: Guarded::new(Box::new(handler)),
            counters: Default::default(),
        });
        let claim = SESSION.claim(Arc::clone(&shared)).ok_or(Error::Busy)?;
        let mut running = Running { claim, switches: Switches::default() };
        if let Err(error) = self.switch_on(&shared, &mut running.switches) {
            shared.handler.close(drop);
            let _ = run_within(self.stop_timeout, move || running.stop(&shared));
            return Err(error);
        }
        Ok(Session { shared, running: Some(running), stop_timeout: self.stop_timeout })
    }

    fn switch_on(&self, shared: &Shared, switches: &mut Switches) -> Result<()> {
        shared.register()?;
        self.kinds.iter().try_for_each(|&kind| switches.set_kind(shared, kind, true))?;
        self.functions.iter().try_for_each(|&it| switches.set_function(shared, it, true))
    }
}

/// What only a running session has.
struct Running {
    claim: Claim<Shared>,
    switches: Switches,
}

impl Running {
    /// Delivers what is left, and ends the handler.
    fn stop(mut self, shared: &Shared) -> Result<()> {
        let undone = self.switches.undo(shared);
        stragglers::wait(shared);
        // SAFETY: every kind is off, and the records that had been begun are written.
        let flushed = unsafe { shared.flush() };
        shared.deliver_empty_batch();
        let missing = shared.pool.out();
        (0..missing).for_each(|_| shared.counters.add_damaged_buffer());
        shared.pool.write_off();
        let kept = if missing > 0 { Err(Error::TakenOver) } else { Ok(()) };

        let result = flushed.and(kept).and(undone);
        let outcome = || {
            let panic = shared.handler.panic_message().map(str::to_owned);
            result
                .clone()
                .and(panic.map_or(Ok(()), |message| Err(Error::HandlerPanicked { message })))
        };
        shared
            .handler
            .close(|mut it| it.end(shared.counters.statistics(), outcome().err().as_ref()));
        drop(self.claim);
        outcome()
    }
}

/// The process's one running trace. Another can start once it has stopped.
///
/// Dropping it stops it. In a forked child every method does nothing, and the handler is neither
/// called nor dropped.
#[must_use = "the session stops when it is dropped"]
pub struct Session {
    shared: Arc<Shared>,
    running: Option<Running>,
    stop_timeout: Duration,
}

impl Session {
    /// Starts describing a session.
    pub fn builder(library: Library) -> Builder {
        Builder {
            library,
            kinds: Vec::new(),
            functions: Vec::new(),
            buffer_bytes: 64 << 10,
            memory_cap_bytes: 64 << 20,
            stop_timeout: Duration::from_secs(30),
        }
    }

    /// Switches a kind on or off.
    ///
    /// # Errors
    ///
    /// [`Error::KindRefused`], [`Error::InsideHandler`] or [`Error::Call`].
    #[doc(alias("ptiViewEnable", "ptiViewDisable"))]
    pub fn set_kind(&mut self, kind: Kind, on: bool) -> Result<()> {
        self.steer(|shared, switches| switches.set_kind(shared, kind, on))
    }

    /// Switches the records of one function on or off.
    ///
    /// # Errors
    ///
    /// Those of [`Session::set_kind`], or [`Error::MissingSymbol`] from PTI 0.10.
    #[doc(alias("ptiViewEnableRuntimeApi", "ptiViewEnableDriverApi"))]
    pub fn set_function(&mut self, function: Function, on: bool) -> Result<()> {
        self.steer(|shared, switches| switches.set_function(shared, function, on))
    }

    /// Delivers the records so far. It does not wait for a device.
    ///
    /// # Errors
    ///
    /// [`Error::InsideHandler`], [`Error::UnsupportedFeature`] or [`Error::Call`].
    ///
    /// # Safety
    ///
    /// No other thread may call Level Zero or SYCL meanwhile. PTI takes a buffer from under the
    /// thread that is writing to it, which then writes through a stale or null pointer.
    #[doc(alias = "ptiFlushAllViews")]
    pub unsafe fn flush(&mut self) -> Result<()> {
        // SAFETY: the caller keeps other threads from making records.
        self.steer(|shared, _| unsafe { shared.flush() }.map(|()| shared.deliver_empty_batch()))
    }

    /// The totals so far.
    pub fn statistics(&self) -> Statistics {
        self.shared.counters.statistics()
    }

    /// Delivers the remaining records, and ends and drops the handler. Work that the program has
    /// not waited for makes no record, so wait for it first. This may be called from an exit hook
    /// that was registered after the session started.
    ///
    /// Other threads may go on calling Level Zero. Before it flushes, this waits until each has
    /// slept, or has run for 10 ms, and so has finished its record. Without Linux's `/proc` it
    /// can only wait for 100 ms.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`], [`Error::HandlerPanicked`], or those of [`Session::flush`]. After
    /// [`Error::TimedOut`] or [`Error::InsideHandler`], stopping goes on in the background.
    pub fn stop(mut self) -> Result<Statistics> {
        self.end().map(|()| self.statistics())
    }

    fn steer(&mut self, change: impl FnOnce(&Shared, &mut Switches) -> Result<()>) -> Result<()> {
        match self.running.as_mut().filter(|running| !running.claim.is_inherited()) {
            None => Ok(()),
            Some(_) if is_inside_handler() => Err(Error::InsideHandler),
            Some(running) => change(&self.shared, &mut running.switches),
        }
    }

    fn end(&mut self) -> Result<()> {
        let Some(running) = self.running.take_if(|it| !it.claim.is_inherited()) else {
            return Ok(());
        };
        let (shared, after) = (Arc::clone(&self.shared), self.stop_timeout);
        let stop = move || running.stop(&shared);
        if is_inside_handler() {
            let _ = thread::Builder::new().spawn(stop);
            return Err(Error::InsideHandler);
        }
        run_within(after, stop).unwrap_or_else(|| {
            let late = Error::TimedOut { after };
            self.shared.handler.close_if_idle(|mut it| it.end(self.statistics(), Some(&late)));
            Err(late)
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (library, statistics) = (self.shared.library, self.statistics());
        write!(f, "Session of {library:?}: {statistics:?}")
    }
}
