//! Starts, steers and stops a session.

use super::buffers::{SESSION, Shared, lasting_pool};
use super::record::Layouts;
use super::switches::Switches;
use super::{Handler, Kind, Statistics, stragglers};
use crate::{Error, Function, Library, Result, collector};
use gpu_load_support::tracing::{Claim, Guarded, is_inside_handler, run_within};
use std::sync::Arc;
use std::time::Duration;

gpu_load_support::session_builder! {
    pub struct Builder {}

    #[doc(alias = "ptiViewEnable")]
    kinds;
    #[doc(alias("ptiViewEnableRuntimeApi", "ptiViewEnableDriverApi"))]
    functions;
    /// The default is 64 KiB. PTI holds one for each thread that makes records.
    buffer_bytes = 64 << 10;
    /// PTI cannot be refused a buffer, so those records are counted in spare ones of 4 KiB. Buffers
    /// outlast their session, and serve the next that has the same size and cap.
    memory_cap_bytes;
    stop_timeout;
    statistics;
}

impl Builder {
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
        let claim =
            SESSION.claim(Arc::clone(&shared)).ok_or(Error::Busy { is_another_tool: false })?;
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

        let outcome = shared.end_handler(flushed.and(kept).and(undone));
        drop(self.claim);
        outcome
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
        let shared = Arc::clone(&self.shared);
        self.shared.stop_within(self.stop_timeout, move || running.stop(&shared))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
