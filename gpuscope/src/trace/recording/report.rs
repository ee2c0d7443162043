//! What a recording says when it is finished.

use super::{Summary, balance};
use std::path::PathBuf;

const MOST_NOTES: usize = 100;
const LONGEST_NOTE: usize = 2000;

/// How a [`Recording`](super::Recording) went.
///
/// Its texts come from tracers and may hold any character. Each list names a thing once, and stops
/// after 100 with a line that says so.
///
/// ```
/// let recording = gpuscope::trace::Recording::builder().build()?;
/// let mut sink = recording.sink();
/// sink.dropped(3);
/// sink.end(None);
/// let report = recording.finish();
/// assert!(!report.is_complete());
/// assert_eq!(Vec::from_iter(report.problems()), ["records dropped: 3"]);
/// # Ok::<(), gpuscope::trace::RecordingError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The timed events that passed the kernel filters.
    pub events: u64,
    /// How many of those are in no file. It is 0 if no file was asked for.
    pub unwritten: u64,
    /// The runs of kernels that the filters left out.
    pub filtered: u64,
    /// The records that the tracers lost.
    pub dropped: u64,
    /// The events that had no valid times. They are in neither the files nor the summary.
    pub untimed: u64,
    /// The sources that began.
    pub sources: u64,
    /// The tracers that they used, such as `roctracer 4.1`, for each vendor that has several.
    pub tracers: Vec<String>,
    /// The files that hold a trace.
    pub files: Vec<PathBuf>,
    /// Every reason why events are or may be missing.
    pub incomplete: Vec<String>,
    /// What else the user should know, from the tracers or about names and filters.
    pub warnings: Vec<String>,
    /// The files that could not be written to their end, each with the cause.
    pub write_errors: Vec<String>,
    /// The time spent in each kernel and call.
    pub summary: Summary,
}

impl Report {
    /// Whether nothing is missing: every source that began has ended, every event was timed and
    /// written, no record was dropped, and nobody gave a reason for doubt. Each file's `complete`
    /// says the same of that file's own sources.
    pub fn is_complete(&self) -> bool {
        self.incomplete.is_empty()
    }

    /// A line for each thing that the user should be told: warnings, write errors, reasons for
    /// being incomplete, and counts of what was lost. A clean recording has none.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        let texts = self.warnings.iter().chain(&self.write_errors).cloned();
        let losses = balance::losses(self.dropped, self.untimed);
        texts.chain(self.incomplete.iter().map(move |why| match losses.contains(why) {
            true => why.clone(),
            false => format!("the trace is incomplete: {why}"),
        }))
    }
}

pub(super) fn note(notes: &mut Vec<String>, text: &str) {
    let text: String = text.chars().take(LONGEST_NOTE).collect();
    if notes.len() <= MOST_NOTES && !notes.contains(&text) {
        notes.push(if notes.len() < MOST_NOTES { text } else { "and more".to_owned() });
    }
}
