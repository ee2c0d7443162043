//! Starts, steers and stops a session.

use super::pool::{Pool, forks};
use super::queue::{SESSION, Shared};
use super::stop::Running;
use super::switches::Switches;
use super::{Handler, Kind, Statistics};
use crate::call::function;
use crate::{Error, Function, Library, Result};
use gpu_load_support::tracing::{BufferPool, is_inside_handler};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

gpu_load_support::session_builder! {
    pub struct Builder { waits_for_devices: bool = true }

    #[doc(alias("roctracer_enable_op_activity", "roctracer_enable_domain_activity"))]
    kinds;
    #[doc(alias = "roctracer_enable_op_activity_expl")]
    functions;
    /// The default is 256 KiB.
    buffer_bytes = 256 << 10;
    /// roctracer's own pool comes on top.
    memory_cap_bytes;
    /// The [devices](Builder::wait_for_devices) get half of it.
    stop_timeout;
    statistics;
}

impl Builder {
    /// Says whether stopping waits for every device, as it does by default. HIP can hold records
    /// back until someone waits, but a wait breaks any stream capture that is under way, and must
    /// not be made from an exit hook.
    #[doc(alias = "hipDeviceSynchronize")]
    pub fn wait_for_devices(mut self, waits: bool) -> Self {
        self.waits_for_devices = waits;
        self
    }

    /// Starts recording [the process's HIP](Library::hip). It does not start HIP or wait for it, so
    /// it works in an HSA tool's `OnLoad`.
    ///
    /// # Errors
    ///
    /// Those of [`Library::hip`], [`Error::Busy`], [`Error::NoThread`] or [`Error::Call`]. Whatever
    /// had been switched on is then switched off.
    #[doc(alias("roctracer_open_pool", "roctracer_open_pool_expl", "roctracer_start"))]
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
    #[doc(alias("roctracer_flush_activity", "roctracer_flush_activity_expl"))]
    pub fn flush(&mut self) -> Result<()> {
        self.steer(|shared, switches| {
            switches.look_for_rival();
            let flushed = switches.pool.flush();
            shared.deliver_all();
            flushed.and(switches.catch_up())
        })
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
        let (shared, patience) = (Arc::clone(&self.shared), self.patience);
        // After a panic, everything must still be switched off.
        let has_all = move || catch_unwind(AssertUnwindSafe(&mut has_all)).unwrap_or(true);
        self.shared.stop_within(self.stop_timeout, move || running.stop(&shared, patience, has_all))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.end(|| true);
    }
}
