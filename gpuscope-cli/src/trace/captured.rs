//! A run under `--capture`, which has a recording for each window.
//!
//! A manual window is the whole job's: the command tells every agent, and waits for them. Otherwise
//! each process has its own windows, and those that overlap in time share a recording.

use super::collector::{Agent, Progress, Target, now};
use super::control::{Answer, Client, Control, Request};
use super::counters::Counters;
use super::run_folder::RunFolder;
use super::{report, say};
use crate::cli::TraceArgs;
use gpuscope::counters::Attachment;
use gpuscope::trace::wire::{Listener, Notice, Phase, Receiver, Trigger};
use gpuscope::trace::{Event, Recording, Report, Sink, Windows};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

/// How long an agent may stay silent while `start` or `stop` waits for it.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// How long before the command hears of it a program may have opened a window.
const NOTICE_DELAY: Duration = Duration::from_millis(500);

pub(super) struct Captured<'a> {
    args: &'a TraceArgs,
    folder: &'a RunFolder,
    windows: Windows,
    /// By their numbers.
    open: BTreeMap<u32, OpenWindow>,
    manual: Option<Manual>,
    has_seen_gpu: bool,
    /// Each is given once, however many processes have it.
    warnings: BTreeSet<String>,
    /// What concerns every window from now on.
    reasons: BTreeSet<String>,
    counters: Counters,
}

struct OpenWindow {
    recording: Recording,
    tracks: Option<Attachment>,
    /// What the command itself has found missing, for the answer to `start`.
    problems: Vec<String>,
}

struct Manual {
    control: Control,
    phase: Phase,
    /// The client that asked for this phase, and when, until every agent has followed.
    waiting: Option<(Client, Instant)>,
}

/// One vendor's tracer in one process.
#[derive(Default)]
pub(super) struct Member {
    pid: Option<u32>,
    /// The window that it is in, and the latest that it has been in.
    window: Option<u32>,
    latest_window: u32,
    sent: Phase,
    followed: Phase,
}

impl OpenWindow {
    fn mark_incomplete(&mut self, why: &str) {
        self.recording.mark_incomplete(why);
        if !self.problems.iter().any(|known| known == why) {
            self.problems.push(why.to_owned());
        }
    }
}

impl<'a> Captured<'a> {
    /// `control` is given for a manual capture.
    pub(super) fn new(
        args: &'a TraceArgs,
        folder: &'a RunFolder,
        windows: Windows,
        control: Option<Control>,
        counters: Counters,
    ) -> Self {
        let manual = control.map(|control| Manual { control, phase: Phase(0), waiting: None });
        let (open, warnings, reasons) = Default::default();
        Self {
            args,
            folder,
            windows,
            open,
            manual,
            has_seen_gpu: false,
            warnings,
            reasons,
            counters,
        }
    }

    /// Finishes a window that lasted until the command's end, and says what else there is to say.
    pub(super) fn finish(mut self) {
        self.manual = None;
        while let Some(&number) = self.open.keys().next() {
            self.finish_window(number, None);
        }
        // A process that could not be traced may have opened a window that nobody saw.
        self.untraced().iter().for_each(say);
        if self.windows.opened() == 0 {
            say(format_args!(
                "no window opened, so nothing was recorded: {}",
                self.why_no_window()
            ));
        }
        for path in self.windows.finish() {
            say(format_args!("{path:?} is left from an earlier run"));
        }
    }

    fn why_no_window(&self) -> String {
        match &self.args.capture {
            Some(Trigger::Manual) | None => "nobody ran `gpuscope start`".to_owned(),
            _ if !self.has_seen_gpu => "the command used no GPU that gpuscope saw".to_owned(),
            Some(Trigger::ProfilerApi) => "no call of cudaProfilerStart was heard".to_owned(),
            Some(Trigger::Range(name)) => {
                format!("no range named exactly {name:?} was heard from a process that used a GPU")
            }
        }
    }

    fn untraced(&self) -> Vec<String> {
        self.reasons.iter().cloned().chain(self.folder.notes()).collect()
    }

    fn open_window(&mut self) -> u32 {
        let recording = self.windows.open();
        self.counters.turn(true);
        let tracks = self.counters.attach(&recording, now().checked_sub(NOTICE_DELAY), None);
        let window = OpenWindow { recording, tracks, problems: Vec::new() };
        self.open.insert(self.windows.opened(), window);
        self.windows.opened()
    }

    /// Gives `None` for an agent that comes after a manual window's end.
    fn window_for(&mut self, member: &Member, phase: Phase) -> Option<u32> {
        if self.manual.is_some() {
            return self.open.contains_key(&phase.window()).then_some(phase.window());
        }
        let joined = self.open.keys().copied().find(|&number| number > member.latest_window);
        Some(joined.unwrap_or_else(|| self.open_window()))
    }

    fn window_of(&mut self, member: &Member) -> Option<&mut OpenWindow> {
        self.open.get_mut(&member.window?)
    }

    fn finish_window(&mut self, number: u32, client: Option<Client>) {
        let Some(OpenWindow { recording, tracks, .. }) = self.open.remove(&number) else { return };
        // Any other window opens with no warning, so sampling goes on for it.
        self.counters.turn(self.args.capture != Some(Trigger::Manual));
        self.counters.detach(tracks);
        self.untraced().iter().for_each(|why| recording.mark_incomplete(why));
        let report = recording.finish();
        if let Some(client) = client {
            client.answer(&answer_to_stop(number, &report));
        }
        say(format_args!("window {number} has closed"));
        report::print(&mut io::stdout(), self.args, &report, None);
    }

    /// Tells the agents of the present phase, and answers its client once they have followed.
    fn lead(&mut self, agents: &mut [Agent<Member>], progress: Progress) {
        let Some(Manual { phase, waiting, .. }) = &mut self.manual else { return };
        let phase = *phase;
        for agent in agents.iter_mut() {
            // One that is stuck gets no more, so that its socket cannot fill.
            if agent.member.sent < phase && agent.member.sent <= agent.member.followed {
                agent.send(phase);
                agent.member.sent = phase;
            }
        }
        let behind = || agents.iter().filter(|agent| agent.member.followed < phase);
        let is_done = |&mut (_, asked_at): &mut (Client, Instant)| {
            behind().all(|agent| agent.heard_at.max(asked_at).elapsed() > LONGEST_SILENCE)
        };
        let Some((client, _)) = waiting.take_if(is_done) else { return };

        let (number, untraced) = (phase.window(), self.untraced());
        let Some(window) = self.open.get_mut(&number) else { return };
        let verb = if phase.is_open() { "start" } else { "stop" };
        for agent in behind() {
            let who = agent.member.pid.map_or("a process".into(), |pid| format!("process {pid}"));
            let seconds = LONGEST_SILENCE.as_secs();
            window.mark_incomplete(&format!("{who} did not {verb} recording within {seconds} s"));
        }
        if !progress.has_all_agents {
            window.mark_incomplete("gpuscope has too few descriptors to hear from every process");
        }
        if phase.is_open() {
            untraced.iter().for_each(|why| window.mark_incomplete(why));
            client.answer(&answer_to_start(number, window, agents));
        } else {
            self.finish_window(number, Some(client));
        }
    }
}

fn answer_to_start(number: u32, window: &OpenWindow, agents: &[Agent<Member>]) -> Answer {
    let inside = agents.iter().filter(|agent| agent.member.window == Some(number));
    let pids = BTreeSet::from_iter(inside.map(|agent| agent.member.pid));
    let mut messages = window.problems.clone();
    messages.push(match (pids.len(), messages.is_empty()) {
        (0, true) => format!("window {number} is open; no process has used a GPU yet"),
        (1, _) => format!("window {number} is open, and 1 process is recording"),
        (count, _) => format!("window {number} is open, and {count} processes are recording"),
    });
    Answer { status: (!window.problems.is_empty()).into(), messages, files: Vec::new() }
}

fn answer_to_stop(number: u32, report: &Report) -> Answer {
    let mut messages = Vec::from_iter(report.problems());
    messages.push(format!("window {number}: {}", report::last_line(report)));
    let files = report.files.iter().map(|file| file.as_os_str().to_owned()).collect();
    Answer { status: (!report.is_complete()).into(), messages, files }
}

/// Takes one agent's stream.
struct Route<'r, 'a> {
    captured: &'r mut Captured<'a>,
    member: &'r mut Member,
}

/// For the events of a window that is already finished, and marked incomplete.
struct TooLate;

impl Sink for TooLate {
    fn event(&mut self, _: &Event<'_>) {}
}

impl Listener for Route<'_, '_> {
    fn sink(&mut self) -> Box<dyn Sink> {
        self.captured.window_of(self.member).map_or(Box::new(TooLate), |it| it.recording.sink())
    }

    fn notice(&mut self, notice: Notice<'_>) {
        let Self { captured, member } = self;
        match notice {
            Notice::Waiting { pid, warning } => {
                (member.pid, captured.has_seen_gpu) = (Some(pid), true);
                warning
                    .filter(|&text| captured.warnings.insert(text.to_owned()))
                    .inspect(|it| say(it));
            }
            Notice::Entered(phase) => {
                member.window = captured.window_for(member, phase);
                member.latest_window = member.window.unwrap_or(member.latest_window);
            }
            Notice::Left(problem) => {
                if let Some((window, why)) = captured.window_of(member).zip(problem) {
                    window.mark_incomplete(why);
                }
                member.window = None;
            }
            Notice::Followed(phase) => member.followed = phase,
        }
    }
}

impl Target for Captured<'_> {
    type Member = Member;

    fn receive(&mut self, receiver: &mut Receiver, member: &mut Member, bytes: &[u8]) -> bool {
        receiver.take(bytes, Route { captured: self, member })
    }

    fn close(&mut self, receiver: Receiver, member: Member) {
        let problem = receiver.close(member.window.is_some());
        if let Some((window, why)) = self.window_of(&member).zip(problem) {
            window.mark_incomplete(&why);
        }
    }

    fn mark_incomplete(&mut self, why: &str) {
        self.reasons.insert(why.to_owned());
    }

    fn flush(&mut self) {
        self.open.values().for_each(|window| super::flush(&window.recording));
        self.counters.say_warnings();
    }

    fn awaited(&self) -> Option<BorrowedFd<'_>> {
        let idle = self.manual.as_ref().filter(|manual| manual.waiting.is_none());
        idle.map(|manual| manual.control.descriptor())
    }

    /// Requests are served one at a time.
    fn serve_awaited(&mut self) {
        let Some(manual) = self.manual.as_mut().filter(|it| it.waiting.is_none()) else { return };
        let Some((request, client)) = manual.control.take_request() else { return };
        let next = manual.phase.turned(request == Request::Start);
        let refusal = match request {
            _ if next != manual.phase => {
                self.folder.show(next).err().map(|cause| format!("cannot open a window: {cause}"))
            }
            Request::Start => Some(format!("window {} is already open", next.window())),
            Request::Stop => Some("no window is open".to_owned()),
        };
        if let Some(why) = refusal {
            return client.answer(&Answer::refusal(why));
        }
        (manual.phase, manual.waiting) = (next, Some((client, Instant::now())));
        if next.is_open() {
            self.open_window();
        }
    }

    fn end_round(&mut self, agents: &mut [Agent<Member>], progress: Progress) {
        if self.manual.is_some() {
            return self.lead(agents, progress);
        }
        let mut deserted = Vec::from_iter(self.open.keys().copied());
        deserted.retain(|&number| agents.iter().all(|it| it.member.window != Some(number)));
        deserted.into_iter().for_each(|number| self.finish_window(number, None));
    }
}
