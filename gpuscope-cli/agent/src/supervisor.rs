//! Starts, flushes and stops one vendor's session on the command's behalf.

use crate::connection::Connection;
use gpuscope::trace::wire::Settings;
use gpuscope::trace::{ErrorKind, Session, Tracer};
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use std::{env, mem, process, ptr, thread};

/// About what a killed program loses.
const FLUSH_PERIOD: Duration = Duration::from_millis(250);

/// One vendor's session in this process.
pub(crate) struct Slot {
    /// The process that attached, or 0. A forked child must leave the rest alone.
    owner: AtomicU32,
    state: Mutex<State>,
}

enum State {
    Waiting,
    Running(Box<dyn Session>),
    Stopped,
}

impl Slot {
    pub(crate) const fn new() -> Self {
        Self { owner: AtomicU32::new(0), state: Mutex::new(State::Waiting) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn start(&'static self, tracer: &dyn Tracer, settings: &Settings, connection: &Connection) {
        let mut state = self.state();
        if let State::Waiting = *state {
            *state = match tracer.start(&settings.options, Box::new(connection.sender().starting()))
            {
                Ok(session) => State::Running(session),
                Err(error) => {
                    let why = format!("{} devices were not traced: {error}", tracer.vendor());
                    connection
                        .sender()
                        .not_started((error.kind() != ErrorKind::NoDevice).then_some(&why));
                    State::Stopped
                }
            };
            stop_at_exit(self);
        }
    }

    /// The lock is held throughout, so that the process cannot exit under a stop in progress.
    fn stop(&self) {
        let mut state = self.state();
        if let State::Running(session) = mem::replace(&mut *state, State::Stopped) {
            // The session has told its sink, and so the command, of any failure.
            let _ = session.stop();
        }
    }

    fn supervise(&'static self, tracer: &dyn Tracer, settings: &Settings, connection: &Connection) {
        while let Some(delay) = time_until(settings.start_at) {
            if connection.is_closed_within(delay) {
                return;
            }
        }
        self.start(tracer, settings, connection);
        while let Some(left) = settings.stop_at.map_or(Some(FLUSH_PERIOD), time_until) {
            if connection.is_closed_within(left.min(FLUSH_PERIOD)) {
                break;
            }
            let State::Running(session) = &mut *self.state() else { return };
            // A failure that lasts shows again in the stop.
            let _ = session.flush();
        }
        self.stop();
    }
}

/// Traces from now on, or from the end of the delay. Only the first call for a slot does anything,
/// and nothing that goes wrong reaches the program.
pub(crate) fn attach(slot: &'static Slot, tracer: fn() -> Box<dyn Tracer>) {
    // SAFETY: the agent guards no buffer, and makes only short queries. One that stalls through the
    // whole wait is a documented limit, which is preferred to skipping the program's hooks.
    unsafe { gpu_load_support::exit::never_cut_short() };
    let attach = || {
        slot.owner.compare_exchange(0, process::id(), Ordering::AcqRel, Ordering::Acquire).ok()?;
        let settings: Settings = serde_json::from_str(&env::var(Settings::VARIABLE).ok()?).ok()?;
        if settings.stop_at.is_some_and(|end| time_until(end).is_none()) {
            return None;
        }
        let connection = Connection::open(&settings.socket).ok()?;
        let tracer = tracer();
        if time_until(settings.start_at).is_none() {
            slot.start(&*tracer, &settings, &connection);
        } else {
            // So that the tracer cannot start while the process exits.
            stop_at_exit(slot);
        }
        spawn_deaf(move || slot.supervise(&*tracer, &settings, &connection));
        Some(())
    };
    let _ = catch_unwind(attach);
}

fn time_until(moment: SystemTime) -> Option<Duration> {
    moment.duration_since(SystemTime::now()).ok()
}

/// Goes after the tracer has started, so that it runs before the vendor's own exit hooks.
fn stop_at_exit(slot: &'static Slot) {
    unsafe extern "C" fn hook(slot: *mut c_void) {
        // SAFETY: the argument is the static slot that was registered below.
        let slot = unsafe { &*slot.cast::<Slot>() };
        if slot.owner.load(Ordering::Acquire) == process::id() {
            let _ = catch_unwind(AssertUnwindSafe(|| slot.stop()));
        }
    }
    unsafe extern "C" {
        fn __cxa_atexit(
            hook: unsafe extern "C" fn(*mut c_void),
            argument: *mut c_void,
            library: *mut c_void,
        ) -> c_int;
    }
    // SAFETY: the slot is static, and this library is linked so that it is never unloaded.
    unsafe { __cxa_atexit(hook, ptr::from_ref(slot).cast_mut().cast(), ptr::null_mut()) };
}

/// Starts a thread that takes none of the program's signals.
fn spawn_deaf(work: impl FnOnce() + Send + 'static) {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initialises `all`, and `pthread_sigmask` initialises `before`.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    // Without the thread, events still arrive as buffers fill, and at exit.
    let _ = thread::Builder::new().name("gpuscope".into()).spawn(work);
    // SAFETY: `before` was initialised above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
}
