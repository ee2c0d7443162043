//! Starts, steers and stops a session.

use super::pool::{Pool, forks};
use super::queue::{SESSION, Shared};
use super::stop::Running;
use super::switches::Switches;
use super::{Handler, Kind, Statistics};
use crate::call::function;
use crate::{Error, Function, Library, Result};
use gpu_load_support::tracing::{BufferPool, is_inside_handler, run_within};
use std::panic::{AssertUnwindSafe, catch_unwind};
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
    waits_for_devices: bool,
    stop_timeout: Duration,
}

impl Builder {
    /// Records these kinds too.
    #[doc(alias("roctracer_enable_op_activity", "roctracer_enable_domain_activity"))]
    pub fn kinds(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        self.kinds.extend(kinds);
        self
    }

    /// Records the calls to these functions too, which costs less than recording every call.
    pub fn functions(mut self, functions: impl IntoIterator<Item = Function>) -> Self {
        self.functions.extend(functions);
        self
    }

    /// Sets the size of each buffer, from 4 KiB to 1 GiB and at most the memory cap. The default
    /// is 256 KiB.
    pub fn buffer_bytes(mut self, bytes: usize) -> Self {
        self.buffer_bytes = bytes;
        self
    }

    /// Sets the most memory that records may wait in, beside roctracer's pool. The default is
    /// 64 MiB. Past it, records are dropped and counted.
    pub fn memory_cap_bytes(mut self, bytes: usize) -> Self {
        self.memory_cap_bytes = bytes;
        self
    }

    /// Says whether stopping waits for every device, as it does by default. HIP can hold records
    /// back until someone waits, but a wait breaks any stream capture that is under way, and must
    /// not be made from an exit hook.
    #[doc(alias = "hipDeviceSynchronize")]
    pub fn wait_for_devices(mut self, waits: bool) -> Self {
        self.waits_for_devices = waits;
        self
    }

    /// Sets how long stopping waits for the devices, roctracer and the handler. The default is 30
    /// seconds. The devices get half of it.
    pub fn stop_timeout(mut self, timeout: Duration) -> Self {
        self.stop_timeout = timeout;
        self
    }

    /// Starts recording [the process's HIP](Library::hip). It does not start HIP or wait for it, so
    /// it works in an HSA tool's `OnLoad`.
    ///
    /// # Errors
    ///
    /// Those of [`Library::hip`], [`Error::Busy`], [`Error::NoThread`] or [`Error::Call`]. Whatever
    /// had been switched on is then switched off.
    #[doc(alias("roctracer_open_pool", "roctracer_start"))]
    pub fn start(self, handler: impl Handler) -> Result<Session> {
        let (library, hip) = (self.library, self.library.hip()?);
        let resume = function!(library, roctracer_start).get()?;
        let pause = function!(library, roctracer_stop).get()?;
        let buffers = BufferPool::new(self.buffer_bytes, self.memory_cap_bytes);
        let shared = Arc::new(Shared::new(library, buffers, Box::new(handler)));
        let claim = SESSION.claim(Arc::clone(&shared));
        let claim = claim.ok_or(Error::Busy { is_another_tool: false })?;
        if Pool::has_rival(library)? {
            return Err(Error::Busy { is_another_tool: true });
        }
        let pool = Pool::of(library)?;
        // This also discards any record that was written just after the last session stopped.
        pool.keep_kernels(false)?;

        shared.set_open(true);
        let serving = Arc::clone(&shared);
        let server = thread::Builder::new().name("roctracer".into()).spawn(move || serving.serve());
        let server = server.map_err(|error| Error::NoThread { cause: error.kind() })?;
        let mut running = Running { claim, switches: Switches::new(pool, hip), server };
        forks::stop_with(Some(pause));
        // SAFETY: it only undoes an earlier `roctracer_stop`.
        unsafe { resume() };
        if let Err(error) = self.switch_on(&mut running.switches) {
            shared.handler.close(drop);
            let _ = running.stop(&shared, None, || true);
            return Err(error);
        }
        let patience = self.waits_for_devices.then_some(self.stop_timeout / 2);
        Ok(Session { shared, running: Some(running), patience, stop_timeout: self.stop_timeout })
    }

    fn switch_on(&self, switches: &mut Switches) -> Result<()> {
        self.functions.iter().try_for_each(|&function| switches.set_function(function, true))?;
        self.kinds.iter().try_for_each(|&kind| switches.set_kind(kind, true))
    }
}

/// The process's one running trace. Another can start once it has stopped.
///
/// Dropping it stops it. In a forked child every method does nothing, nothing is recorded, and the
/// handler is neither called nor dropped.
#[must_use = "the session stops when it is dropped"]
pub struct Session {
    shared: Arc<Shared>,
    running: Option<Running>,
    patience: Option<Duration>,
    stop_timeout: Duration,
}

impl Session {
    /// Starts describing a session.
    pub fn builder(library: Library) -> Builder {
        Builder {
            library,
            kinds: Vec::new(),
            functions: Vec::new(),
            buffer_bytes: 256 << 10,
            memory_cap_bytes: 64 << 20,
            waits_for_devices: true,
            stop_timeout: Duration::from_secs(30),
        }
    }

    /// Switches a kind on or off.
    ///
    /// # Errors
    ///
    /// [`Error::InsideHandler`], [`Error::Call`], or [`Error::Untraceable`] for an old ROCTX.
    #[doc(alias("roctracer_disable_domain_activity", "roctracer_enable_domain_callback"))]
    pub fn set_kind(&mut self, kind: Kind, on: bool) -> Result<()> {
        self.steer(|_, switches| switches.set_kind(kind, on))
    }

    /// Switches the records of one function on or off.
    ///
    /// # Errors
    ///
    /// [`Error::InsideHandler`], or [`Error::Call`] if this release does not know the function.
    #[doc(alias = "roctracer_disable_op_activity")]
    pub fn set_function(&mut self, function: Function, on: bool) -> Result<()> {
        self.steer(|_, switches| switches.set_function(function, on))
    }

    /// Delivers every record that HIP has reported. It does not wait for a device.
    ///
    /// # Errors
    ///
    /// [`Error::InsideHandler`] or [`Error::Call`]. [`Error::Untraceable`] comes once, after
    /// delivery, if the program has since loaded an old ROCTX.
    #[doc(alias = "roctracer_flush_activity")]
    pub fn flush(&mut self) -> Result<()> {
        self.steer(|shared, switches| {
            switches.look_for_rival();
            let flushed = switches.pool.flush();
            shared.deliver_all();
            flushed.and(switches.catch_up())
        })
    }

    /// The totals so far.
    pub fn statistics(&self) -> Statistics {
        self.shared.counters.statistics()
    }

    /// [Waits for the devices](Builder::wait_for_devices), delivers the remaining records, and ends
    /// and drops the handler.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`], [`Error::HandlerPanicked`] or [`Error::Call`]. After
    /// [`Error::TimedOut`] or [`Error::InsideHandler`], stopping may go on in the background.
    pub fn stop(self) -> Result<Statistics> {
        self.stop_when(|| true)
    }

    /// Stops once `has_all` is true, or after 250 ms. Records are delivered before each call to it.
    ///
    /// HIP reports work a little after a wait for it has returned, and [`Session::stop`] allows
    /// 2 ms for that. A caller that knows which records to expect can do better.
    ///
    /// # Errors
    ///
    /// As for [`Session::stop`].
    pub fn stop_when(
        mut self,
        has_all: impl FnMut() -> bool + Send + 'static,
    ) -> Result<Statistics> {
        self.end(has_all).map(|()| self.statistics())
    }

    fn steer(&mut self, change: impl FnOnce(&Shared, &mut Switches) -> Result<()>) -> Result<()> {
        match &mut self.running {
            Some(running) if !running.claim.is_inherited() => match is_inside_handler() {
                true => Err(Error::InsideHandler),
                false => change(&self.shared, &mut running.switches),
            },
            _ => Ok(()),
        }
    }

    fn end(&mut self, mut has_all: impl FnMut() -> bool + Send + 'static) -> Result<()> {
        let Some(running) = self.running.take() else { return Ok(()) };
        if running.claim.is_inherited() {
            // Its thread does not exist here, and must not even be detached.
            std::mem::forget(running);
            return Ok(());
        }
        let (shared, patience, after) =
            (Arc::clone(&self.shared), self.patience, self.stop_timeout);
        // After a panic, everything must still be switched off.
        let has_all = move || catch_unwind(AssertUnwindSafe(&mut has_all)).unwrap_or(true);
        let stop = move || running.stop(&shared, patience, has_all);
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
        let _ = self.end(|| true);
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (library, statistics) = (self.shared.library, self.statistics());
        write!(f, "Session {{ library: {library:?}, statistics: {statistics:?}, .. }}")
    }
}
