//! Starts, steers and stops a session.

use super::buffers::{SESSION, Shared};
use super::stop::Running;
use super::switches::{Filter, Switches};
use super::takeover::Watch;
use super::{Handler, Kind, Statistics};
use crate::call::call;
use crate::sys::CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM as SYSTEM_THREAD_IDS;
use crate::{CuptiVersion, Device, Error, Function, Library, Result};
use gpu_load_support::tracing::{BufferPool, Guarded, is_inside_handler};
use std::sync::Arc;
use std::time::Duration;

/// The first version that survives being refused a buffer.
const FIRST_TO_TAKE_REFUSAL: CuptiVersion = CuptiVersion::from_raw(27);

gpu_load_support::session_builder! {
    pub struct Builder { is_early: bool = false }

    #[doc(alias = "cuptiActivityEnable")]
    kinds;
    #[doc(alias("cuptiActivityEnableRuntimeApi", "cuptiActivityEnableDriverApi"))]
    functions;
    /// The default is 1 MiB. Recent releases of CUPTI hold one for each thread that calls CUDA.
    buffer_bytes = 1 << 20;
    /// Before 12.9, CUPTI cannot be refused a buffer, so it is lent up to 4 MiB more for records
    /// that are only counted. If the handler stalls until that is full too, a thread that needs a
    /// buffer is held for 250 ms and then given another 64 KiB.
    memory_cap_bytes;
    stop_timeout;
    #[doc(alias = "cuptiActivityGetNumDroppedRecords")]
    statistics;
}

impl Builder {
    /// Says whether the session starts before the first `cuInit` has returned, as it does in
    /// `InitializeInjection`. Then [single functions](Builder::functions) are simply switched on.
    ///
    /// Before 13.5 that records nothing once CUDA has started, so by default their whole kind is
    /// switched on and every other function off.
    pub fn before_cuda_starts(mut self, is_early: bool) -> Self {
        self.is_early = is_early;
        self
    }

    /// Starts recording. It makes no CUDA call, so it works in `InitializeInjection`.
    ///
    /// # Errors
    ///
    /// [`Error::Busy`], [`Error::Denied`], [`Error::TooOld`] or [`Error::Call`]. Whatever had been
    /// switched on is then switched off.
    #[doc(alias("cuptiActivityRegisterCallbacks", "cuptiSetThreadIdType"))]
    pub fn start(self, handler: impl Handler) -> Result<Session> {
        let (library, version) = (self.library, self.library.version()?);
        if version < CuptiVersion::OLDEST_SUPPORTED {
            return Err(Error::TooOld { version });
        }
        let next_record = library.functions().cuptiActivityGetNextRecord;
        let missing = Error::MissingSymbol { function: "cuptiActivityGetNextRecord" };
        let shared = Arc::new(Shared {
            library,
            next_record: next_record.ok_or(missing)?,
            may_decline: version >= FIRST_TO_TAKE_REFUSAL,
            pool: BufferPool::new(self.buffer_bytes, self.memory_cap_bytes),
            filter: Filter::new(),
            handler: Guarded::new(Box::new(handler)),
            counters: Default::default(),
            callbacks: Default::default(),
        });
        let busy = Error::held_here("cuptiActivityRegisterCallbacks");
        let claim = SESSION.claim(Arc::clone(&shared)).ok_or(busy)?;
        shared.register()?;

        let mut switches = Switches::default();
        if let Err(error) = self.switch_on(&shared, &mut switches) {
            shared.handler.close_if_idle(drop);
            let _ = switches.undo(library);
            if shared.pool.out() > 0 && !is_inside_handler() {
                let _ = shared.flush(crate::sys::CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
            }
            shared.handler.close(drop);
            return Err(error);
        }
        let running = Some(Running { claim, switches, watch: Watch::new(library) });
        Ok(Session { shared, running, stop_timeout: self.stop_timeout })
    }

    fn switch_on(&self, shared: &Shared, switches: &mut Switches) -> Result<()> {
        // SAFETY: it takes no pointer.
        match unsafe { call!(self.library.functions(), cuptiSetThreadIdType(SYSTEM_THREAD_IDS)) } {
            Err(error) if !error.is_unsupported() => return Err(error),
            _ => {}
        }
        self.kinds.iter().try_for_each(|&kind| switches.set_kind(shared, kind, true))?;
        for &function in &self.functions {
            if !self.is_early {
                switches.prepare_late(shared, function.api)?;
            }
            switches.set_function(shared, function, true)?;
        }
        Ok(())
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
    /// [`Error::TakenOver`], [`Error::InsideHandler`], [`Error::Denied`] or [`Error::Call`].
    #[doc(alias("cuptiActivityEnable", "cuptiActivityDisable"))]
    pub fn set_kind(&mut self, kind: Kind, on: bool) -> Result<()> {
        self.steer(|shared, running| running.switches.set_kind(shared, kind, on))
    }

    /// Switches the records of one function on or off.
    ///
    /// CUPTI 11.8 has no such switch, so there the whole kind is recorded and the session filters
    /// it. That applies to records as they are delivered: flush first for a clean cut.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`], [`Error::InsideHandler`], or [`Error::Call`] if this release does not
    /// know the function.
    #[doc(alias("cuptiActivityEnableRuntimeApi", "cuptiActivityEnableDriverApi"))]
    pub fn set_function(&mut self, function: Function, on: bool) -> Result<()> {
        self.steer(|shared, running| {
            if on {
                running.switches.prepare_late(shared, function.api)?;
            }
            running.switches.set_function(shared, function, on)
        })
    }

    /// Delivers every buffer whose records are all complete. It does not wait for a device.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`], [`Error::InsideHandler`] or [`Error::Call`].
    #[doc(alias = "cuptiActivityFlushAll")]
    pub fn flush(&mut self) -> Result<()> {
        let is_flushed = self.steer(|shared, running| {
            running.watch.check_clock(shared.library);
            shared.flush(0).map(|()| shared.deliver_empty_batch())
        });
        if is_flushed == Err(Error::TakenOver) {
            // What this session switched on still makes records. They go to the other tool now,
            // and not at exit, when it may be half destroyed.
            let _ = self.shared.flush(0);
        }
        is_flushed
    }

    /// Finds out whether another profiler has taken over, if CUPTI holds none of this session's
    /// buffers: call it after a flush. Any device will do, as proof that the driver has started.
    ///
    /// It makes CUPTI list the devices to whoever has it, so do not call it from an exit hook, when
    /// that tool may be half destroyed. It also switches [`Kind::DEVICE`] off, and hides it.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`] or [`Error::InsideHandler`].
    #[doc(alias = "cuptiActivityEnableAndDump")]
    pub fn check_takeover(&mut self, _any: Device) -> Result<()> {
        self.steer(|shared, running| {
            running.watch.probe(shared);
            if running.watch.is_taken_over() { Err(Error::TakenOver) } else { Ok(()) }
        })
    }

    /// Delivers the remaining records, and ends and drops the handler. Work that is still running
    /// arrives with no times, so wait for it first. This may be called from an exit hook.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`], [`Error::HandlerPanicked`] or [`Error::Call`]. After
    /// [`Error::TimedOut`] or [`Error::InsideHandler`], stopping goes on in the background.
    pub fn stop(mut self) -> Result<Statistics> {
        // SAFETY: CUPTI is not finalised.
        unsafe { self.end(false) }
    }

    /// Stops, and then detaches CUPTI from the process, which frees its memory and ends its cost.
    /// With older drivers, CUDA graphs can crash a session that starts afterwards.
    ///
    /// # Errors
    ///
    /// Those of [`Session::stop`]. A CUPTI that was taken over is left attached.
    ///
    /// # Safety
    ///
    /// The devices must be idle, there must be no [`Subscriber`](crate::callback::Subscriber), and
    /// no other thread may call CUDA or CUPTI until stopping has finished.
    #[doc(alias = "cuptiFinalize")]
    pub unsafe fn stop_and_finalize(mut self) -> Result<Statistics> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.end(true) }
    }

    fn steer(&mut self, change: impl FnOnce(&Shared, &mut Running) -> Result<()>) -> Result<()> {
        match self.running.as_mut().filter(|running| !running.claim.is_inherited()) {
            None => Ok(()),
            Some(_) if is_inside_handler() => Err(Error::InsideHandler),
            Some(running) if running.watch.is_taken_over() => Err(Error::TakenOver),
            Some(running) => change(&self.shared, running),
        }
    }

    /// # Safety
    /// If `finalize` is set, as for `stop_and_finalize`.
    unsafe fn end(&mut self, finalize: bool) -> Result<Statistics> {
        let Some(running) = self.running.take().filter(|it| !it.claim.is_inherited()) else {
            return Ok(self.statistics());
        };
        let shared = Arc::clone(&self.shared);
        // SAFETY: the caller's promise is the same.
        let stop = move || unsafe { running.stop(&shared, finalize) };
        self.shared.stop_within(self.stop_timeout, stop)?;
        Ok(self.statistics())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: CUPTI is not finalised.
        let _ = unsafe { self.end(false) };
    }
}
