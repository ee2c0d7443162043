//! Under `--capture`: starts a session as each window opens, and stops it as the window closes.
//!
//! Between windows no session exists. Whichever thread learns of a change makes it, so a call of the
//! program that opens a window returns only when the tracer runs.

use super::{FLUSH_PERIOD, LONGEST_WAIT, Plan, Slot, State};
use crate::connection::{Connection, Order};
use crate::forwarding::Forwarding;
use crate::run::Run;
use crate::window::RangesSince;
use crate::{ending, triggers};
use gpu_trace_support::{lock, lock_within, spawn_detached};
use gpuscope::trace::wire::{Capture, Notice, Phase, Sender, Started, Trigger};
use gpuscope::trace::{Options, Session, Sink, Vendor, annotation_store};
use rustix::thread::futex;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{mem, process, thread};

/// How long the work of a window gets to finish, once the window has closed.
const WORK_WAIT: Duration = Duration::from_secs(5);

/// A process that is still there so long after it handed over its events has survived its end.
const TIME_TO_END: Duration = Duration::from_secs(5);

type AnyPlan = Plan<Box<dyn Fn(&Options, Box<dyn Sink>) -> Started + Send>>;

/// What a slot needs in order to follow windows.
pub(super) struct Follower {
    /// The command's latest phase.
    ordered: AtomicU32,
    is_dismissed: AtomicBool,
    warning: OnceLock<String>,
    /// A futex for the slot's thread, which rises with each piece of news.
    news: AtomicU32,
    /// It is locked only under the slot's state.
    following: Mutex<Option<Following>>,
}

struct Following {
    plan: AnyPlan,
    capture: Capture,
    /// The latest that the slot has acted on.
    phase: Phase,
    stream: WindowStream,
}

/// One window's use of the connection. A stop that timed out goes on in the background, and what it
/// sends after the window was left would be taken for the next window's.
#[derive(Clone)]
struct WindowStream {
    connection: Connection,
    is_left: Arc<AtomicBool>,
}

impl Write for WindowStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.is_left.load(SeqCst) {
            true => Err(io::ErrorKind::BrokenPipe.into()),
            false => self.connection.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Follower {
    pub(super) const fn new() -> Self {
        Self {
            ordered: AtomicU32::new(0),
            is_dismissed: AtomicBool::new(false),
            warning: OnceLock::new(),
            news: AtomicU32::new(0),
            following: Mutex::new(None),
        }
    }

    pub(super) fn wake(&self) {
        self.news.fetch_add(1, SeqCst);
        let _ = futex::wake(&self.news, futex::Flags::PRIVATE, 1);
    }

    fn hear(&self, order: Order, run: &Run) {
        match order {
            Order::Follow(phase) => _ = self.ordered.fetch_max(phase.0, SeqCst),
            Order::End => self.is_dismissed.store(true, SeqCst),
            Order::Lost => {
                run.leave_note("lost its connection to the command, and is in no later window");
                self.is_dismissed.store(true, SeqCst);
            }
        }
        self.wake();
    }
}

impl Following {
    fn notify(&self, notice: Notice<'_>) {
        Sender::new(self.plan.connection.clone(), || None).notify(notice);
    }

    fn leave(&self, state: &mut State, stop: impl FnOnce(Box<dyn Session>)) {
        match mem::replace(state, State::Waiting) {
            State::Running(session) => {
                stop(session);
                self.stream.is_left.store(true, SeqCst);
                self.notify(Notice::Left(None));
            }
            other => *state = other,
        }
    }
}

impl Slot {
    /// Says why this vendor's own calls will open no window. Call it before the slot has attached.
    pub(crate) fn warn_of_trigger(&self, text: String) {
        self.follower.warning.get_or_init(|| text);
    }

    /// Joins a window that is open, and starts the threads that follow later ones.
    pub(super) fn attach_for_capture(
        &'static self,
        run: &Run,
        plan: AnyPlan,
        capture: Capture,
    ) -> io::Result<()> {
        let (connection, own_run) = (plan.connection.clone(), run.clone());
        let stream = WindowStream { connection: connection.clone(), is_left: Arc::default() };
        if capture.trigger == Trigger::ProfilerApi && self.vendor != Vendor::Nvidia {
            self.warn_of_trigger(format!(
                "--capture profiler-api follows only CUDA's calls, so a process that has only {} \
                 devices opens no window; use --capture manual or range:NAME",
                self.vendor
            ));
        }
        let warning = self.follower.warning.get().map(String::as_str);
        let is_manual = capture.trigger == Trigger::Manual;
        let following = Following { plan, capture, phase: Phase::default(), stream };
        following.notify(Notice::Waiting { pid: process::id(), warning });
        connection.listen(move |order| self.follower.hear(order, &own_run))?;
        self.follower.ordered.fetch_max(run.open_phase().unwrap_or_default().0, SeqCst);
        let state = lock(&self.state);
        *lock(&self.follower.following) = Some(following);
        drop(state);

        // So that no tracer starts while the process exits.
        self.stop_at_exit();
        triggers::add_follower(self);
        self.follow();
        let own_run = run.clone();
        spawn_detached(c"gpuscope", move || {
            let _ = catch_unwind(AssertUnwindSafe(|| self.supervise_windows(is_manual)))
                .inspect_err(|_| own_run.leave_note("is in no later window: its agent failed"));
            let mut state = lock(&self.state);
            self.stop_locked(&mut state);
            *lock(&self.follower.following) = None;
            drop(state);
            if self.must_stop.load(SeqCst) != 0 {
                thread::sleep(TIME_TO_END);
                self.report_survival(&own_run);
            }
        })?;
        ending::watch(self, run.clone());
        Ok(())
    }

    fn supervise_windows(&'static self, is_manual: bool) {
        loop {
            let news = self.follower.news.load(SeqCst);
            if self.must_stop.load(SeqCst) != 0 || self.has_stopped.load(SeqCst) {
                return;
            }
            if self.follower.is_dismissed.load(SeqCst) {
                return lock(&self.reasons).push("it outlived the command".into());
            }
            if is_manual {
                self.follow();
            }
            if let State::Running(session) = &mut *lock(&self.state) {
                // A failure that lasts shows again in the stop.
                let _ = session.flush();
            }
            let period = FLUSH_PERIOD.try_into().ok();
            let _ = futex::wait(&self.follower.news, futex::Flags::PRIVATE, news, period.as_ref());
        }
    }

    /// Starts or stops the session, as the latest phase asks. Returns once that is done.
    pub(crate) fn follow(&'static self) {
        let Some(mut state) = lock_within(&self.state, LONGEST_WAIT) else {
            let text = "missed the start or the end of a window, since its tracer was stuck";
            return Run::of_this_process().iter().for_each(|run| run.leave_note(text));
        };
        let mut following = lock(&self.follower.following);
        let Some(following) = following.as_mut() else { return };
        let is_manual = following.capture.trigger == Trigger::Manual;
        let phase = match is_manual {
            true => Phase(self.follower.ordered.load(SeqCst)),
            false => triggers::phase(),
        };
        if mem::replace(&mut following.phase, phase) == phase {
            return;
        }
        // The session has told its sink, and so the command, of any failure.
        following.leave(&mut state, |session| _ = session.stop_after_work(WORK_WAIT));
        let is_allowed = following.capture.most_windows.is_none_or(|most| phase.window() <= most);
        if phase.is_open() && is_allowed && matches!(*state, State::Waiting) {
            *state = self.enter(following);
        }
        if is_manual {
            following.notify(Notice::Followed(phase));
        }
    }

    fn enter(&'static self, following: &mut Following) -> State {
        following.stream.is_left = Arc::default();
        following.notify(Notice::Entered(following.phase));
        let window = following.plan.settings.window;
        let sender = || Sender::new(following.stream.clone(), move || self.reason(window));
        annotation_store::forget_early();
        let (sink, start) = RangesSince::new(sender());
        match self.start_tracer(&following.plan, Box::new(Forwarding(sink))) {
            Ok(session) => {
                self.stop_at_exit();
                start.set_to_now();
                State::Running(session)
            }
            Err(error) => {
                let problem = self.why_not_traced(&error);
                sender().not_started(problem.as_deref());
                // Each later window tries again and gives its own reason, if there is any device.
                self.has_stopped.fetch_or(problem.is_none(), SeqCst);
                problem.map_or(State::Stopped, |_| State::Waiting)
            }
        }
    }

    /// Ends the present window's session at once. Gives `false` if this is no capture.
    #[cfg(target_env = "gnu")]
    pub(super) fn cut_window_short(&self, state: &mut State) -> bool {
        let following = lock(&self.follower.following);
        following.as_ref().inspect(|it| it.leave(state, |session| _ = session.stop())).is_some()
    }
}
