//! Each signal reaches the traced program exactly once, however it is sent.

use crate::trace::{Bench, kernels_and_completeness};
use gpu_tests::mock::Mock;
use libc::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1};
use rustix::process::{Pid, WaitOptions, waitpid};
use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Stdio};

/// `trace` around `signal_counter.c`, as a shell's job.
struct Job {
    gpuscope: Child,
    program: i32,
    lines: Lines<BufReader<ChildStdout>>,
    _bench: Bench,
}

fn send(target: i32, signal: i32) {
    // SAFETY: it takes no pointer.
    assert_eq!(unsafe { libc::kill(target, signal) }, 0);
}

impl Job {
    fn start(argument: &str) -> Self {
        let (bench, counter) = (Bench::new(), Mock::new("signal_counter.c").program());
        let mut command = bench.shell(&format!("trace -- {} {argument}", counter.display()));
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut gpuscope = command.spawn().unwrap();
        let mut lines = BufReader::new(gpuscope.stdout.take().unwrap()).lines();
        let program = lines.next().unwrap().unwrap().parse().unwrap();
        Self { gpuscope, program, lines, _bench: bench }
    }

    fn id(&self) -> i32 {
        self.gpuscope.id() as i32
    }

    /// What has arrived. Signals are passed on and delivered lowest first, so the highest comes last.
    fn received(&mut self) -> Vec<String> {
        // qemu lacks the four above this one.
        let last = libc::SIGRTMAX() - 4;
        send(self.id(), last);
        let lines = self.lines.by_ref().map(Result::unwrap);
        lines.take_while(|line| *line != format!("{last}=0")).collect()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        drop(self.gpuscope.stdin.take());
        send(-self.id(), SIGCONT);
        assert!(self.gpuscope.wait().unwrap().success() || std::thread::panicking());
    }
}

/// A processor's faults raise these, but a process can also send them.
const FAULT_SIGNALS: [i32; 4] = [libc::SIGILL, libc::SIGBUS, libc::SIGFPE, libc::SIGSEGV];

fn assert_each_arrives_once(signals: impl IntoIterator<Item = i32>) {
    let mut job = Job::start("");
    for signal in signals {
        for target in [job.id(), -job.id()] {
            send(target, signal);
            assert_eq!(job.received(), [format!("{signal}=0")], "sent to {target}");
        }
    }
}

#[test]
fn every_signal_arrives_once_whether_sent_to_the_command_or_its_group() {
    let ordinary = (1..32).filter(|it| ![SIGKILL, SIGSTOP, SIGTSTP].contains(it));
    let ordinary = ordinary.filter(|it| !FAULT_SIGNALS.contains(it));
    assert_each_arrives_once(ordinary.chain([libc::SIGRTMIN() + 2]));
}

#[test]
fn a_fault_signal_that_a_process_sends_arrives_once() {
    assert_each_arrives_once(FAULT_SIGNALS);
}

#[test]
fn a_signal_to_each_process_of_the_job_arrives_once() {
    let mut job = Job::start("");
    let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", job.id())).unwrap();
    children.split_whitespace().for_each(|child| send(child.parse().unwrap(), SIGTERM));
    send(job.id(), SIGTERM);
    assert_eq!(job.received(), ["15=0"]);
}

#[test]
fn a_terminals_keys_arrive_once_and_so_does_its_hangup() {
    let [mut keyboard, terminal] = crate::pty::open();
    let (bench, counter) = (Bench::new(), Mock::new("signal_counter.c").program());
    // The program reads a pipe, so that the hangup does not end it.
    let job =
        format!("sh -c 'exec \"$@\" <&2' - {} 'trace' {}", crate::GPUSCOPE, counter.display());
    let mut command = bench.shell(&format!("exec setsid --ctty {job}"));
    let (input, open_end) = std::io::pipe().unwrap();
    let mut gpuscope =
        command.stdin(terminal).stdout(Stdio::piped()).stderr(input).spawn().unwrap();
    let mut lines = BufReader::new(gpuscope.stdout.take().unwrap()).lines();
    let program = lines.next().unwrap().unwrap().parse().unwrap();
    gpuscope.stdin = Some(std::os::fd::OwnedFd::from(open_end).into());
    let mut job = Job { gpuscope, program, lines, _bench: bench };
    for (key, signal) in [(3, "2=0"), (28, "3=0")] {
        keyboard.write_all(&[key]).unwrap();
        assert_eq!(job.lines.next().unwrap().unwrap(), signal);
        assert_eq!(job.received(), [""; 0]);
    }
    drop(keyboard);
    let mut hangup = [(); 2].map(|()| job.lines.next().unwrap().unwrap());
    hangup.sort();
    assert_eq!((hangup, job.received()), (["18=0", "1=0"].map(String::from), vec![]));
}

#[test]
fn a_queued_signal_keeps_its_value() {
    let (mut job, signal) = (Job::start(""), libc::SIGRTMIN() + 2);
    for value in [5, 6] {
        let value = libc::sigval { sival_ptr: std::ptr::without_provenance_mut(value) };
        // SAFETY: the value is never used as a pointer.
        assert_eq!(unsafe { libc::sigqueue(job.id(), signal, value) }, 0);
    }
    assert_eq!(job.received(), [format!("{signal}=5"), format!("{signal}=6")]);
}

#[test]
fn a_program_that_makes_itself_a_leader_still_gets_its_jobs_signals() {
    let mut job = Job::start("lead");
    send(-job.id(), SIGUSR1);
    assert_eq!(job.received(), [format!("{SIGUSR1}=0")]);
}

#[test]
fn the_job_stops_and_continues_as_one() {
    let mut job = Job::start("");
    for target in [-job.id(), job.id()] {
        send(target, SIGTSTP);
        let (_, status) = waitpid(Pid::from_raw(job.id()), WaitOptions::UNTRACED).unwrap().unwrap();
        assert_eq!(status.stopping_signal(), Some(SIGTSTP));
        send(target, SIGCONT);
        assert_eq!(job.received(), [format!("{SIGCONT}=0")]);
    }
    // As a debugger does. The command must not stop too, since nobody would continue it.
    send(job.program, SIGSTOP);
    send(job.program, SIGCONT);
    assert_eq!(job.received(), [format!("{SIGCONT}=0")]);
}

#[test]
fn a_program_that_signals_its_parent_reaches_the_caller() {
    let job = "trap 'echo heard' USR1; (trace -- sh -c 'kill -USR1 $PPID; read x < fifo') & \
               wait; echo > fifo; wait";
    assert_eq!(Bench::new().run(&format!("mkfifo fifo; {job}")).0.stdout, b"heard\n");
}

#[test]
fn a_signal_that_the_program_waits_for_does_not_end_its_trace() {
    let bench = Bench::new();
    let (mut gpuscope, _) = bench.start("trace -- app block:15 init say sigwait:15 launch:3:a");
    send(gpuscope.id() as i32, SIGTERM);
    assert!(gpuscope.wait().unwrap().success());
    assert_eq!(kernels_and_completeness(&bench.load("trace.json")), (3, true));
}

#[test]
fn the_program_runs_though_a_preloaded_library_handles_sigchld() {
    let library = Mock::new("child_handler.c").library("libchild_handler.so");
    let line = format!("export LD_PRELOAD={}; trace -- sh -c 'exit 7'", library.display());
    let (output, messages) = Bench::new().run(&line);
    assert_eq!(output.status.code(), Some(7), "{messages}");
}
