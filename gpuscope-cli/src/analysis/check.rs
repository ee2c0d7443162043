//! The check of `diff --fail-above`, which the JSON, the messages and the exit status all report.

use super::DiffArgs;
use crate::terminal::say;
use gpuscope::trace::analysis::{Change, Diff, Report};
use serde::Serialize;
use std::collections::BTreeMap;
use std::process::ExitCode;

pub(super) struct Check<'a> {
    diff: &'a Diff,
    limit_percent: f64,
    regressions: Vec<&'a Change>,
}

impl<'a> Check<'a> {
    /// The error says why one of the two runs could not show a regression.
    pub(super) fn new(
        runs: [&Report; 2],
        diff: &'a Diff,
        limit_percent: f64,
        &DiffArgs { include_host, allow_incomplete, .. }: &DiffArgs,
    ) -> Result<Self, String> {
        for report in runs {
            let file = report.files.iter().find(|it| it.cut_off).unwrap_or(&report.files[0]);
            if file.cut_off || report.device_ns() == 0 && !include_host {
                let why = if file.cut_off { "is cut off" } else { "has no device time" };
                return Err(format!("cannot check --fail-above: {file} {why}"));
            }
        }
        let on_host = diff.host_regressions(limit_percent).filter(|_| include_host);
        let regressions = diff.regressions(limit_percent).chain(on_host).collect();
        let check = Self { diff, limit_percent, regressions };
        // What is missing could hide a regression.
        let mut files = runs.into_iter().flat_map(|it| &it.files);
        match files.find(|it| !it.incomplete.is_empty()) {
            Some(file) if check.has_passed() && !allow_incomplete => Err(format!(
                "cannot check --fail-above: {file} is incomplete; --allow-incomplete accepts that"
            )),
            _ => Ok(check),
        }
    }

    fn has_passed(&self) -> bool {
        self.regressions.is_empty()
    }

    /// Names the first `rows` regressions, or else what a pass does not rule out.
    pub(super) fn conclude(&self, rows: usize) -> ExitCode {
        let (diff, limit) = (self.diff, self.limit_percent);
        for change in self.regressions.iter().take(rows) {
            say(format_args!("above {limit}%: {change}"));
        }
        if !self.has_passed() {
            return ExitCode::FAILURE;
        }
        if let Some(change) = diff.host_regressions(limit).next() {
            say(format_args!("the check passed, but would fail with --include-host: {change}"));
        }
        if let Some(noise) = diff.total.noise_percent.filter(|&noise| noise > limit) {
            say(format_args!(
                "the check passed, but noise would hide up to {noise:.1}% of the total"
            ));
        }
        ExitCode::SUCCESS
    }
}

/// `None` stands for a `diff` without `--fail-above`.
pub(super) type Outcome<'a> = Option<Result<Check<'a>, String>>;

/// What `diff --json` prints.
#[derive(Serialize)]
pub(super) struct CheckedDiff<'a> {
    #[serde(flatten)]
    diff: &'a Diff,
    passed: Option<bool>,
    errors: BTreeMap<&'static str, &'a str>,
}

impl<'a> CheckedDiff<'a> {
    pub(super) fn new(diff: &'a Diff, outcome: &'a Outcome<'_>) -> Self {
        let passed = match outcome {
            Some(Ok(check)) => Ok(check.has_passed()),
            Some(Err(why)) => Err(why.as_str()),
            None => Err("--fail-above was not given"),
        };
        let errors = passed.err().map(|why| ("passed", why)).into_iter().collect();
        Self { diff, passed: passed.ok(), errors }
    }
}
