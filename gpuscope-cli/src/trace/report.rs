//! What `trace` says when the command has ended.

use crate::cli::TraceArgs;
use crate::terminal::{visible, width};
use gpuscope::trace::Report;
use gpuscope::trace::analysis::Options;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

/// More would keep the user waiting for seconds, while signals are still blocked.
const MOST_EVENTS_READ_BACK: u64 = 4_000_000;

/// Nothing here may fail: the command's exit status is still to be passed on.
pub(super) fn print(
    out: &mut dyn Write,
    args: &TraceArgs,
    report: &Report,
    time_to_window: Option<Duration>,
) {
    let summary = &report.summary;
    let columns = io::stdout().is_terminal().then(|| width(io::stdout()));
    let tables = [
        args.host_timing.then(|| match columns {
            Some(columns) => summary.host_table_within(columns).to_string(),
            None => summary.host_table().to_string(),
        }),
        args.device_timing.then(|| match columns {
            Some(columns) => summary.device_table_within(columns).to_string(),
            None => summary.device_table().to_string(),
        }),
    ];
    let tables: String = tables.into_iter().flatten().collect();
    let unwritten = out.write_all(tables.as_bytes()).and_then(|()| out.flush()).err();

    let mut lines = Vec::from_iter(report.tracers.iter().map(|it| format!("recorded with {it}")));
    lines.extend(report.warnings.iter().cloned());
    if tables.is_empty() && io::stderr().is_terminal() {
        lines.extend(print_brief(report));
    }
    lines.extend(unwritten.map(|error| format!("cannot write the timing tables: {error}")));
    lines.extend(report.write_errors.iter().cloned());
    lines.extend(report.incomplete.iter().map(|why| format!("the trace is incomplete: {why}")));
    if let Some(left) = time_to_window {
        let ran = args.delay.saturating_sub(left).as_secs_f64();
        lines.push(format!("the command ended after {ran:.1} s, before --delay was over"));
    } else if report.events == 0 && report.filtered == 0 && report.is_complete() {
        let is_windowed = !args.delay.is_zero() || args.duration.is_some();
        let when = if is_windowed { " between --delay and the end of --duration" } else { "" };
        let when = if args.capture.is_some() { " in this window" } else { when };
        let what = if report.sources == 0 { "used no GPU" } else { "gave no GPU any work" };
        lines.push(format!("the command {what}{when}"));
        if report.sources == 0 {
            let intel = if args.no_preload { "any Intel GPU under --no-preload, " } else { "" };
            lines.push(format!(
                "or it used one unseen: trace misses {intel}OpenCL, Vulkan, and programs that are \
                 static, setuid or clear their environment"
            ));
        }
    }
    if report.dropped > 0 {
        lines.push("to drop fewer records, raise --memory-cap or record fewer calls".to_owned());
    }
    lines.push(last_line(report));
    for line in lines {
        let _ = writeln!(io::stderr(), "gpuscope: {}", visible(line));
    }
}

/// It goes to standard error, since standard output is the program's. Gives a line to follow it.
fn print_brief(report: &Report) -> Option<String> {
    let first = report.files.first().filter(|_| !report.summary.device.is_empty())?;
    if report.events <= MOST_EVENTS_READ_BACK {
        match crate::analysis::read(&report.files, Options::default()) {
            Ok(found) => _ = writeln!(io::stderr(), "\n{}", found.brief(width(io::stderr()))),
            Err(why) => return Some(why),
        }
    }
    let others = if report.files.len() > 1 { " ..." } else { "" };
    Some(format!("for the whole report: gpuscope report {}{others}", first.display()))
}

/// Counts only the events that the files really hold.
pub(super) fn last_line(report: &Report) -> String {
    let mut line =
        format!("{} events, {} dropped", report.events - report.unwritten, report.dropped);
    for (count, what) in [(report.untimed, "untimed"), (report.unwritten, "not written")] {
        if count > 0 {
            line += &format!(", {count} {what}");
        }
    }
    let state = if report.is_complete() { "" } else { " (incomplete)" };
    let files = match &report.files[..] {
        [] => return format!("{line}, no file{state}"),
        [file] => file.display().to_string(),
        [first, rest @ ..] => format!("{} and {} more", first.display(), rest.len()),
    };
    format!("{line}, in {files}{state}; open it at https://ui.perfetto.dev")
}
