//! Starts a session, and switches its records on and off.

use super::buffers::{Cupti, SESSION, Shared, deliver_empty_batch};
use super::migrations;
use super::stop::{Running, stop_after_work, stop_and_finalize};
use super::switches::{Filter, Switches};
use super::takeover::Detector;
use super::{Handler, Kind, Statistics};
use crate::call::call;
use crate::sys::CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM as SYSTEM_THREAD_IDS;
use crate::{CuptiVersion, Device, Error, Function, Library, Result};
use gpu_trace_support::{BufferPool, Settings, Vendor};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// The first version that does not crash when its request for a buffer is refused.
const FIRST_TO_ALLOW_NO_BUFFER: CuptiVersion = CuptiVersion::from_raw(27);

/// The settings of a [`Session`]. Nothing is recorded unless it is asked for.
///
/// ```ignore-windows,ignore-apple
/// # let mock = gpu_tests::cupti::Mock::for_example();
/// # let library = cupti::Library::system()?;
/// # let run_program = || mock.run_program();
/// use cupti::activity::{Record, Session};
///
/// // Record the calls of one function, and nothing else.
/// let mut functions = library.named_functions(cupti::Api::Runtime);
/// let (launch, _) = functions.find(|(_, name)| name.starts_with("cudaLaunchKernel")).unwrap();
/// let session = Session::builder(library)
///     .functions([launch])
///     .memory_cap_bytes(8 << 20)
///     .start(|record: Record<'_>| println!("{record:?}"))?;
///
/// run_program(); // It makes several calls, and one is a launch.
/// assert_eq!(session.stop()?.delivered, 1);
/// # Ok::<(), cupti::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    library: Library,
    settings: Settings<Kind, Function>,
    is_early: bool,
    has_times_on_host: bool,
    leaves_idle_migrations_on: bool,
}

impl Builder {
    /// Adds kinds of record to collect.
    #[doc(alias = "cuptiActivityEnable")]
    pub fn kinds(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        self.settings.kinds.extend(kinds);
        self
    }

    /// Adds API functions whose calls are recorded. This costs less than recording every call.
    #[doc(alias("cuptiActivityEnableRuntimeApi", "cuptiActivityEnableDriverApi"))]
    pub fn functions(mut self, functions: impl IntoIterator<Item = Function>) -> Self {
        self.settings.functions.extend(functions);
        self
    }

    /// Sets the size of each buffer, from 4 KiB to 1 GiB and at most the memory cap.
    /// The default is 1 MiB. Recent releases of CUPTI hold one for each thread that calls CUDA.
    pub fn buffer_bytes(mut self, bytes: usize) -> Self {
        self.settings.buffer_bytes = bytes;
        self
    }

    /// Sets the most memory that records may wait in. The default is 64 MiB. Past it, records are
    /// dropped and counted.
    ///
    /// Before 12.9, CUPTI crashes if it gets no buffer. So it is given up to 4 MiB of spare
    /// buffers, whose records are counted as dropped. If the handler stalls until that is full too,
    /// a thread that needs a buffer is held for 250 ms and then given another 64 KiB.
    pub fn memory_cap_bytes(mut self, bytes: usize) -> Self {
        self.settings.memory_cap_bytes = bytes;
        self
    }

    /// Sets how long stopping waits for the tracer and the handler. The default is 30 seconds.
    pub fn stop_timeout(mut self, timeout: Duration) -> Self {
        self.settings.stop_timeout = timeout;
        self
    }

    /// Says whether the session starts before the first `cuInit` has returned, as it does in
    /// `InitializeInjection`. Then [single functions](Builder::functions) are simply switched on.
    ///
    /// Before 13.5 that records nothing once CUDA has started, so by default their whole kind is
    /// switched on and every other function off.
    pub fn before_cuda_starts(mut self, is_early: bool) -> Self {
        self.is_early = is_early;
        self
    }

    /// Says whether devices write their work's times to pinned host memory. By default they are
    /// in the device's memory, and a [fault](Device::fault) loses all that CUPTI has yet to read.
    /// On an H100, host memory adds about 0.1 µs to each kernel's time, and nothing to its launch.
    #[doc(alias = "CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED")]
    pub fn times_in_host_memory(mut self, on: bool) -> Self {
        self.has_times_on_host = on;
        self
    }

    /// Says whether stopping leaves [migrations](Session::record_migrations) switched on, if there
    /// has been none and CUPTI is older than 13.5. By default it switches them off, which takes such
    /// a CUPTI 2 s in a program that has no managed memory.
    ///
    /// A later session sees them only if it asks for them. Call [`hand_over`](super::hand_over) before
    /// another profiler starts, or it gets their records and cannot configure its own.
    pub fn leave_idle_migrations_on(mut self, leaves: bool) -> Self {
        self.leaves_idle_migrations_on = leaves;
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
        let cupti = Cupti {
            library,
            next_record: next_record.ok_or(missing)?,
            may_decline: version >= FIRST_TO_ALLOW_NO_BUFFER,
            leaves_idle_migrations_on: self.leaves_idle_migrations_on,
            has_seen_migration: Default::default(),
            pool: BufferPool::new(self.settings.buffer_bytes, self.settings.memory_cap_bytes),
            filter: Filter::new(migrations::are_on()),
            callbacks: Default::default(),
            lends_own_buffers: Default::default(),
            is_open: Default::default(),
        };
        let session = gpu_trace_support::Session::start(
            &SESSION,
            Shared::new(cupti, Box::new(handler)),
            self.settings.stop_timeout,
            |shared| {
                shared.vendor.register()?;
                Ok(Running { switches: Switches::default(), detector: Detector::new(library) })
            },
            |shared, running| self.switch_on(&shared.vendor, &mut running.switches),
        );
        session?.map(Session).ok_or(Error::already_in_use("cuptiActivityRegisterCallbacks"))
    }

    fn switch_on(&self, cupti: &Cupti, switches: &mut Switches) -> Result<()> {
        // SAFETY: it takes no pointer.
        match unsafe { call!(self.library.functions(), cuptiSetThreadIdType(SYSTEM_THREAD_IDS)) } {
            Err(error) if !error.is_unsupported() => return Err(error),
            _ => {}
        }
        if self.has_times_on_host {
            switches.move_times_to_host(self.library);
        }
        self.settings.kinds.iter().try_for_each(|&kind| switches.set_kind(cupti, kind, true))?;
        for &function in &self.settings.functions {
            if !self.is_early {
                switches.prepare_late(cupti, function.api)?;
            }
            switches.set_function(cupti, function, true)?;
        }
        Ok(())
    }
}

/// The process's one running trace. Another can start once it has stopped.
///
/// Dropping the session stops it. In a forked child every method does nothing, and the handler is
/// neither called nor dropped.
///
/// ```ignore-windows,ignore-apple
/// # let mock = gpu_tests::cupti::Mock::for_example();
/// # let library = cupti::Library::system()?;
/// # let run_kernel = || mock.launch(c"scale");
/// use cupti::activity::{Kind, Record, Session};
///
/// let mut session = Session::builder(library).start(|record: Record<'_>| println!("{record:?}"))?;
/// run_kernel(); // Not recorded: no kind is enabled yet.
/// session.set_kind(Kind::KERNEL, true)?;
/// run_kernel();
/// assert_eq!(session.stop()?.delivered, 1);
/// # Ok::<(), cupti::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the session stops when it is dropped"]
pub struct Session(gpu_trace_support::Session<Cupti>);

impl Session {
    /// Starts describing a session.
    pub fn builder(library: Library) -> Builder {
        Builder {
            library,
            settings: Settings::new(1 << 20),
            is_early: false,
            has_times_on_host: false,
            leaves_idle_migrations_on: false,
        }
    }

    /// The totals so far.
    #[doc(alias = "cuptiActivityGetNumDroppedRecords")]
    pub fn statistics(&self) -> Statistics {
        self.0.shared().counters.statistics()
    }

    /// Enables or disables a kind of record while the session runs.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`], [`Error::InsideHandler`], [`Error::Denied`] or [`Error::Call`].
    #[doc(alias("cuptiActivityEnable", "cuptiActivityDisable"))]
    pub fn set_kind(&mut self, kind: Kind, on: bool) -> Result<()> {
        self.unless_taken_over(|shared, running| {
            running.switches.set_kind(&shared.vendor, kind, on)
        })
    }

    /// Records the [migrations](super::Migration) of managed memory from now on. The driver must
    /// have started, so this cannot be called in `InitializeInjection`. It can make stopping
    /// [slow](Builder::leave_idle_migrations_on).
    ///
    /// # Errors
    ///
    /// Those of [`Session::set_kind`]. CUPTI refuses on some systems, such as those whose GPUs cannot
    /// all reach each other's memory. The rest of the session goes on.
    #[doc(alias = "cuptiActivityConfigureUnifiedMemoryCounter")]
    pub fn record_migrations(&mut self) -> Result<()> {
        self.unless_taken_over(|shared, running| {
            shared.vendor.filter.migrations.store(false, Relaxed);
            migrations::switch_on(shared.vendor.library)
                .map(|()| running.switches.has_migrations = true)
        })
    }

    /// Enables or disables the recording of one API function's calls.
    ///
    /// CUPTI 11.8 has no such switch, so there the whole kind is recorded and the session filters
    /// it. That applies to records as they are delivered: flush first, or the change also affects
    /// earlier calls.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`], [`Error::InsideHandler`], or [`Error::Call`] if this release does not
    /// know the function.
    #[doc(alias("cuptiActivityEnableRuntimeApi", "cuptiActivityEnableDriverApi"))]
    pub fn set_function(&mut self, function: Function, on: bool) -> Result<()> {
        self.unless_taken_over(|shared, running| {
            if on {
                running.switches.prepare_late(&shared.vendor, function.api)?;
            }
            running.switches.set_function(&shared.vendor, function, on)
        })
    }

    /// Delivers every buffer whose records are all complete. It does not wait for a device.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`], [`Error::InsideHandler`] or [`Error::Call`].
    #[doc(alias = "cuptiActivityFlushAll")]
    pub fn flush(&mut self) -> Result<()> {
        let is_flushed = self.unless_taken_over(|shared, running| {
            running.detector.check_clock(shared.vendor.library);
            shared.vendor.flush(0).map(|()| deliver_empty_batch(shared))
        });
        if is_flushed == Err(Error::TakenOver) {
            // What this session switched on still makes records. They go to the other tool now,
            // and not at exit, when it may be half destroyed.
            let _ = self.0.shared().vendor.flush(0);
        }
        is_flushed
    }

    /// Finds out whether another profiler has taken over, provided that CUPTI holds none of this
    /// session's buffers. So call it after a flush. The device is not used: it only proves that the
    /// driver has started.
    ///
    /// It makes CUPTI send device records to whichever tool owns the callbacks, so do not call it
    /// from an exit hook, when that tool may be half destroyed. It also switches [`Kind::DEVICE`]
    /// off, and hides it.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`] or [`Error::InsideHandler`].
    #[doc(alias = "cuptiActivityEnableAndDump")]
    pub fn check_takeover(&mut self, _any: Device) -> Result<()> {
        self.unless_taken_over(|shared, running| {
            running.detector.probe(&shared.vendor);
            if running.detector.is_taken_over() { Err(Error::TakenOver) } else { Ok(()) }
        })
    }

    /// Delivers the remaining records, and ends and drops the handler. Work that runs on for more
    /// than 100 ms arrives with no times, so wait for it first. This may be called from an exit hook.
    ///
    /// # Errors
    ///
    /// [`Error::TakenOver`], [`Error::HandlerPanicked`] or [`Error::Call`]. After
    /// [`Error::TimedOut`] or [`Error::InsideHandler`], stopping goes on in the background.
    pub fn stop(mut self) -> Result<Statistics> {
        self.0.stop(Cupti::stop)
    }

    /// Does as [`stop`](Self::stop) does, but gives running work `limit` to finish. The
    /// [timeout](Builder::stop_timeout) includes that wait.
    ///
    /// # Errors
    ///
    /// The errors of [`Session::stop`].
    pub fn stop_after_work(mut self, limit: Duration) -> Result<Statistics> {
        self.0.stop(move |shared, running| stop_after_work(shared, running, limit))
    }

    /// Stops, and then detaches CUPTI from the process, which frees its memory and ends its cost.
    /// With older drivers, CUDA graphs can crash a session that starts afterwards.
    ///
    /// # Errors
    ///
    /// The errors of [`Session::stop`]. A CUPTI that was taken over is left attached.
    ///
    /// # Safety
    ///
    /// The devices must be idle, there must be no [`Subscriber`](crate::callback::Subscriber), and
    /// no other thread may call CUDA or CUPTI until stopping has finished.
    #[doc(alias = "cuptiFinalize")]
    pub unsafe fn stop_and_finalize(mut self) -> Result<Statistics> {
        // SAFETY: the caller's promise is the same.
        self.0.stop(|shared, running| unsafe { stop_and_finalize(shared, running) })
    }

    fn unless_taken_over(
        &mut self,
        step: impl FnOnce(&Shared, &mut Running) -> Result<()>,
    ) -> Result<()> {
        self.0.while_running(|shared, running| match running.detector.is_taken_over() {
            true => Err(Error::TakenOver),
            false => step(shared, running),
        })
    }
}
