//! Starts, flushes and stops one vendor's session on the command's behalf.

mod capture;

use crate::connection::Connection;
use crate::ending;
use crate::forwarding::Forwarding;
use crate::run::Run;
use crate::window::{Clip, HEAD_START, OVERRUN, now};
use capture::Follower;
use gpu_trace_support::{lock, lock_within, spawn_detached};
use gpuscope::trace::wire::{OWN_PROFILER, Sender, Settings, Started, Window};
use gpuscope::trace::{Error, ErrorKind, Options, Session, Sink, Vendor, annotation_store};
use rustix::thread::futex;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use std::{io, mem, process, thread};

/// About what a program loses if it is killed with no warning.
const FLUSH_PERIOD: Duration = Duration::from_millis(250);

/// How long an exit waits for a flush or a stop in progress, which may need a lock that it holds.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// One vendor's session in this process.
pub(crate) struct Slot {
    vendor: Vendor,
    /// The process that attached, or 0. A forked child must leave the rest alone.
    owner: AtomicU32,
    has_given_way: AtomicBool,
    has_stopped: AtomicBool,
    /// 0 until a stop is asked for. It is a futex, since the timeouts of `std` use the program's
    /// clock, which a library may have moved.
    must_stop: AtomicU32,
    /// What only the agent knows to be missing.
    reasons: Mutex<Vec<String>>,
    state: Mutex<State>,
    follower: Follower,
    /// Calls `on_exit` for this slot. `atexit` passes no argument, so each slot has its own.
    exit_hook: extern "C" fn(),
}

enum State {
    /// Before the window, or between two.
    Waiting,
    Running(Box<dyn Session>),
    Stopped,
}

/// What a slot needs in order to start.
struct Plan<S> {
    start: S,
    settings: Settings,
    connection: Connection,
}

impl Slot {
    pub(crate) const fn new(vendor: Vendor, exit_hook: extern "C" fn()) -> Self {
        Self {
            vendor,
            owner: AtomicU32::new(0),
            has_given_way: AtomicBool::new(false),
            has_stopped: AtomicBool::new(false),
            must_stop: AtomicU32::new(0),
            reasons: Mutex::new(Vec::new()),
            state: Mutex::new(State::Waiting),
            follower: Follower::new(),
            exit_hook,
        }
    }

    /// Call it after the tracer has started, so that the hook runs before the vendor's own.
    pub(crate) fn stop_at_exit(&self) {
        // SAFETY: this library is linked so that it is never unloaded.
        unsafe { libc::atexit(self.exit_hook) };
    }

    pub(crate) fn on_exit(&self) {
        if self.owner.load(SeqCst) == process::id() {
            let _ = catch_unwind(AssertUnwindSafe(|| {
                lock_within(&self.state, LONGEST_WAIT).map(|mut state| self.stop_locked(&mut state))
            }));
            ending::yield_to_earlier_end();
        }
    }

    pub(crate) fn is_active_here(&self) -> bool {
        self.owner.load(SeqCst) == process::id() && !self.has_stopped.load(SeqCst)
    }

    /// Has the slot's thread stop the session, before a signal from outside, or with 0 before the
    /// process ends itself.
    pub(crate) fn ask_to_stop(&self, signal: u8) {
        if self.is_active_here() {
            self.must_stop.store(1 + u32::from(signal), SeqCst);
            let _ = futex::wake(&self.must_stop, futex::Flags::PRIVATE, 1);
            self.follower.wake();
        }
    }

    /// For a process that is still running though it was about to end, as under a debugger.
    pub(crate) fn report_survival(&self, run: &Run) {
        if self.must_stop.load(SeqCst) != 0 {
            run.leave_note("went on untraced after a signal that should have ended it");
        }
    }

    /// A stop before the window reports no loss, which is right only if the process does end.
    fn watch_for_survival(&self, run: &Run, window: Window) {
        while let Some(left) = window.start.and_then(|start| start.checked_sub(now())) {
            thread::sleep(left.min(FLUSH_PERIOD));
        }
        self.report_survival(run);
    }

    /// Makes room for the program's own profiler: stops the session, or keeps it from starting.
    #[cfg(target_env = "gnu")]
    pub(crate) fn give_way(&self) {
        self.has_given_way.store(true, SeqCst);
        // A session that is still to start reports the reason then.
        if self.is_active_here() {
            let mut state = lock(&self.state);
            if !self.cut_window_short(&mut state) && !matches!(*state, State::Waiting) {
                self.stop_locked(&mut state);
            }
        }
    }

    #[cfg(target_env = "gnu")]
    pub(crate) fn has_given_way(&self) -> bool {
        self.has_given_way.load(SeqCst)
    }

    /// Why a session that is ending now may lack events of the window.
    fn reason(&self, window: Window) -> Option<String> {
        let mut reasons = lock(&self.reasons).clone();
        let (is_over, has_opened) = (window.is_over(now()), window.has_opened(now()));
        if self.has_given_way.load(SeqCst) && !is_over {
            reasons.push(OWN_PROFILER.into());
        }
        match self.must_stop.load(SeqCst).saturating_sub(1) {
            signal @ 1.. if has_opened && !is_over => reasons.push(format!(
                "it was ended by signal {signal}, so any work that it began in its last moments is \
                 missing"
            )),
            _ => {}
        }
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }

    fn start_tracer(
        &self,
        plan: &Plan<impl Fn(&Options, Box<dyn Sink>) -> Started>,
        sink: Box<dyn Sink>,
    ) -> Started {
        match self.has_given_way.load(SeqCst) {
            true => Err(Error::new(ErrorKind::Busy, OWN_PROFILER)),
            false => (plan.start)(&plan.settings.options, sink),
        }
    }

    /// Gives `None` if there was nothing to trace.
    fn why_not_traced(&self, error: &Error) -> Option<String> {
        let why = || format!("{} devices were not traced: {error}", self.vendor);
        (error.kind() != ErrorKind::NoDevice).then(why)
    }

    /// `due` is when the window opens, if the program is running meanwhile.
    fn start(
        &'static self,
        plan: &Plan<impl Fn(&Options, Box<dyn Sink>) -> Started>,
        due: Option<Duration>,
    ) {
        let mut state = lock(&self.state);
        let State::Waiting = *state else { return };
        let window = plan.settings.window;
        let sender = || Sender::new(plan.connection.clone(), move || self.reason(window));
        let sink: Box<dyn Sink> = match window {
            Window { start: None, end: None } => Box::new(sender()),
            _ => Box::new(Forwarding(Clip::new(sender(), window))),
        };
        *state = self.start_tracer(plan, sink).map(State::Running).unwrap_or_else(|error| {
            sender().not_started(self.why_not_traced(&error).as_deref());
            self.has_stopped.store(true, SeqCst);
            State::Stopped
        });
        // Under the lock, so that no stop comes before the reason.
        if let Some(late) = due.and_then(|due| now().checked_sub(due)) {
            let late = late.as_micros().div_ceil(1000);
            lock(&self.reasons).push(format!("its tracer started {late} ms into the window"));
        }
        self.stop_at_exit();
    }

    /// The lock is held throughout, so that neither an exit nor the program's own profiler can
    /// overtake a stop in progress.
    fn stop(&self) {
        self.stop_locked(&mut lock(&self.state));
    }

    fn stop_locked(&self, state: &mut State) {
        if let State::Running(session) = mem::replace(state, State::Stopped) {
            // The session has told its sink, and so the command, of any failure.
            let _ = session.stop();
        }
        self.has_stopped.store(true, SeqCst);
    }

    /// Sleeps until the next flush, or until `moment` if that is sooner. Tells whether to go on.
    fn pause(&self, moment: Option<Duration>, connection: &Connection, window: Window) -> bool {
        let left = moment.map_or(FLUSH_PERIOD, |it| it.saturating_sub(now()).min(FLUSH_PERIOD));
        let _ =
            futex::wait(&self.must_stop, futex::Flags::PRIVATE, 0, left.try_into().ok().as_ref());
        if self.must_stop.load(SeqCst) != 0 || self.has_stopped.load(SeqCst) {
            return false;
        }
        let is_closed = connection.is_closed();
        if is_closed && window.has_opened(now()) && !window.is_over(now()) {
            lock(&self.reasons).push("it outlived the command".into());
        }
        !is_closed
    }

    /// `start_at` is given if the tracer is still to start.
    fn supervise(
        &'static self,
        plan: &Plan<impl Fn(&Options, Box<dyn Sink>) -> Started>,
        start_at: Option<Duration>,
    ) {
        let (connection, window) = (&plan.connection, plan.settings.window);
        if let Some(start_at) = start_at {
            while now() < start_at {
                if !self.pause(Some(start_at), connection, window) {
                    return;
                }
            }
            annotation_store::forget_early();
            self.start(plan, window.start);
        }
        let stop_at = window.end.map(|end| end + OVERRUN);
        while self.pause(stop_at, connection, window) && stop_at.is_none_or(|it| now() < it) {
            if let State::Running(session) = &mut *lock(&self.state) {
                // A failure that lasts shows again in the stop.
                let _ = session.flush();
            }
        }
    }

    fn attach<S>(&'static self, run: &Run, prepare: fn() -> S) -> io::Result<()>
    where
        S: Fn(&Options, Box<dyn Sink>) -> Started + Send + 'static,
    {
        let settings = run.settings()?;
        for outer in &settings.outer_runs {
            Run::at(outer).leave_note("is in the file of a nested `gpuscope trace` instead");
        }
        if settings.window.is_over(now()) {
            self.stop();
            return Ok(());
        }
        let connection = Connection::open(run.socket())?;
        if let Some(capture) = settings.capture.clone() {
            let plan = Plan { start: Box::new(prepare()) as _, settings, connection };
            return self.attach_for_capture(run, plan, capture);
        }
        Sender::new(connection.clone(), || None).starting();
        let start_at = settings.window.start.map(|it| it.saturating_sub(HEAD_START));
        let start_at = start_at.filter(|&it| now() < it);
        let plan = Plan { start: prepare(), settings, connection };
        match start_at {
            None => self.start(&plan, None),
            // So that the tracer cannot start while the process exits.
            Some(_) => self.stop_at_exit(),
        }
        if self.is_active_here() {
            let (own_run, window) = (run.clone(), plan.settings.window);
            spawn_detached(c"gpuscope", move || {
                let _ = catch_unwind(AssertUnwindSafe(|| self.supervise(&plan, start_at)));
                let is_early = self.must_stop.load(SeqCst) != 0 && !window.has_opened(now());
                self.stop();
                drop(plan);
                if is_early {
                    self.watch_for_survival(&own_run, window);
                }
            })?;
            ending::watch(self, run.clone());
        }
        Ok(())
    }
}

/// Traces from now on, from shortly before the window, or in each window of a capture. Only the
/// first call for a slot does that, and nothing that goes wrong reaches the program.
///
/// `prepare` runs on this thread, and gives the function that starts the tracer when it is time.
pub(crate) fn attach<S>(slot: &'static Slot, prepare: fn() -> S)
where
    S: Fn(&Options, Box<dyn Sink>) -> Started + Send + 'static,
{
    // SAFETY: the agent guards no buffer, and makes only short queries. One that stalls through the
    // whole wait is a documented limit, which is preferred to skipping the program's hooks.
    unsafe { gpu_load_support::exit::never_cut_short() };
    annotation_store::claim_for_agent();
    let Some(run) = Run::of_this_process() else { return };
    let problem = match slot.owner.compare_exchange(0, process::id(), SeqCst, SeqCst) {
        Ok(_) => match catch_unwind(AssertUnwindSafe(|| slot.attach(&run, prepare))) {
            Ok(Ok(())) => return,
            Ok(Err(cause)) => format!("its agent could not reach the command: {cause}"),
            Err(_) => "its agent failed".into(),
        },
        Err(owner) if owner == process::id() || slot.has_stopped.load(SeqCst) => return,
        Err(_) => "it was forked after its parent had started using them".into(),
    };
    run.leave_note(&format!("is not traced on {} devices: {problem}", slot.vendor));
}
