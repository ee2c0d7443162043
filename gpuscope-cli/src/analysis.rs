//! `report` and `diff`: read traces, and print what `gpuscope::trace::analysis` makes of them.

mod check;
mod progress;
mod repeats;

use crate::BAD_USAGE;
use crate::cli::seconds;
use crate::terminal::{self, say};
use check::{Check, CheckedDiff, Outcome};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gpuscope::trace::analysis::{Analysis, CsvTable, Diff, Options, Report};
use progress::Progress;
use repeats::refuse_repeats;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

type NamedTable = (&'static str, CsvTable);

#[derive(Args)]
pub(crate) struct ReportArgs {
    /// The traces of one run: gpuscope's or PyTorch's
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print one table as CSV, with every row and whole names
    #[arg(long, value_name = "TABLE", conflicts_with = "json", value_parser = table_parser())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "kernels")]
    csv: Option<NamedTable>,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Args)]
#[command(override_usage = "gpuscope diff [OPTIONS] <BEFORE> <AFTER>
       gpuscope diff [OPTIONS] <BEFORE>... --after <AFTER>...")]
pub(crate) struct DiffArgs {
    /// The trace to compare with, and then the trace to judge. With --after, all are to compare with
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The traces to judge, where a run has several: ranks, windows or parts
    #[arg(long, value_name = "FILE", num_args = 1..)]
    after: Vec<PathBuf>,
    /// Exit 1 if device time grew by more than this, and by more than its noise
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// Let the time of ranges on the host fail the check too
    #[arg(long, requires = "fail_above")]
    include_host: bool,
    /// Let the check pass on a trace that is marked incomplete
    #[arg(long, requires = "fail_above")]
    allow_incomplete: bool,
    /// Print CSV, with every row and whole names
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Args)]
struct CommonArgs {
    /// Print JSON, with every row and whole names
    #[arg(long)]
    json: bool,
    /// Leave out what starts sooner than this after the first event
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    from: Option<Duration>,
    /// Leave out what starts this long after the first event, or later
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    to: Option<Duration>,
    /// Keep only what was launched in the ranges of this name, in which * is any text
    #[arg(long, value_name = "NAME")]
    range: Option<String>,
    /// Give a kernel a row for each grid and block
    #[arg(long)]
    by_shape: bool,
    /// Give a range a row for each payload, such as the fields of a `tracing` span
    #[arg(long)]
    by_payload: bool,
    /// The rows to show of each table
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
}

fn table_named(name: &str) -> Option<NamedTable> {
    CsvTable::ALL.iter().copied().find(|it| it.0 == name)
}

fn table_parser() -> impl TypedValueParser<Value = NamedTable> {
    PossibleValuesParser::new(CsvTable::ALL.iter().map(|(name, _)| name))
        .try_map(|chosen| table_named(&chosen).ok_or("no such table"))
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|it| (0.0..f64::INFINITY).contains(it)).ok_or("expected a percentage, such as 5")
}

pub(crate) fn report(out: &mut dyn Write, args: &ReportArgs) -> io::Result<ExitCode> {
    let report =
        match args.refuse_table_among_files().and_then(|()| args.common.analyse(&args.files)) {
            Ok(report) => report,
            Err(why) => return Ok(refuse(why)),
        };
    match args.csv {
        Some((name, table)) => {
            let mut csv = Vec::new();
            report.write_csv(table, &mut csv)?;
            out.write_all(&csv)?;
            let has_only_headings = !csv.trim_ascii_end().contains(&b'\n');
            if has_only_headings {
                say(args.common.why_empty(name, table, &report));
            }
        }
        None if args.common.json => terminal::json(out, &report)?,
        None => write!(out, "{}", report.text(terminal::width(io::stdout()), args.common.rows()))?,
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn diff(args: &DiffArgs) -> io::Result<ExitCode> {
    let (before, after) = match (args.files.len(), args.after.len()) {
        (2, 0) => args.files.split_at(1),
        (_, 0) => return Ok(refuse("give two traces, or several as BEFORE... --after AFTER...")),
        _ => (&args.files[..], &args.after[..]),
    };
    let analyse = |files| args.common.analyse(files);
    let (before, after) = match analyse(before).and_then(|it| Ok((it, analyse(after)?))) {
        Ok(both) => both,
        Err(why) => return Ok(refuse(why)),
    };
    let diff = Diff::new(&before, &after);
    let check = |limit| Check::new([&before, &after], &diff, limit, args);
    let outcome = args.fail_above.map(check);
    // A reader that stops early must not turn a failed check into a passed one.
    match print_diff(&diff, &outcome, args) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error),
        _ => {}
    }
    Ok(match outcome {
        Some(Ok(check)) => check.conclude(args.common.rows()),
        Some(Err(why)) => refuse(why),
        None => ExitCode::SUCCESS,
    })
}

fn print_diff(diff: &Diff, outcome: &Outcome<'_>, args: &DiffArgs) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout());
    if args.csv {
        diff.write_csv(&mut out)?;
    } else if args.common.json {
        terminal::json(&mut out, &CheckedDiff::new(diff, outcome))?;
    } else {
        write!(out, "{}", diff.text(terminal::width(io::stdout()), args.common.rows()))?;
    }
    out.flush()
}

impl ReportArgs {
    /// `--csv` may stand alone, so in `--csv ranges` the second word is parsed as a file.
    fn refuse_table_among_files(&self) -> Result<(), String> {
        let mut words = self.files.iter().filter(|it| self.csv.is_some() && !it.is_file());
        match words.find_map(|it| table_named(it.to_str()?)) {
            Some((name, _)) => {
                Err(format!("{name} is no file; for that table, write --csv={name}"))
            }
            None => Ok(()),
        }
    }
}

impl CommonArgs {
    fn rows(&self) -> usize {
        self.top as usize
    }

    fn analyse(&self, files: &[PathBuf]) -> Result<Report, String> {
        let (from, to) = (self.from.unwrap_or_default(), self.to.unwrap_or(Duration::MAX));
        if to <= from {
            return Err("--to must be later than --from".to_owned());
        }
        refuse_repeats(files)?;
        let mut options = Options::default().with_start(from).with_end(to);
        if let Some(name) = &self.range {
            options = options.with_range(name);
        }
        let options = options.with_shapes(self.by_shape).with_payloads(self.by_payload);
        let report = read(files, options.with_gaps(self.rows()))?;
        report.problems().for_each(say);

        let subject = subject(&report);
        let is_windowed = self.from.is_some() || self.to.is_some();
        let when = if is_windowed { " between --from and --to" } else { "" };
        match &self.range {
            Some(name) if report.selected_ranges == Some(0) => Err(format!(
                "no range or operator in {subject} is named '{name}'{when}; a * stands for any text"
            )),
            None if is_windowed && report.files.iter().all(|file| file.elapsed_ns == 0) => {
                Err(format!("nothing in {subject} is{when}, which count from the first event"))
            }
            _ => Ok(report),
        }
    }

    fn why_empty(&self, name: &str, table: CsvTable, report: &Report) -> String {
        let missing = match table {
            CsvTable::Throughput => "kernels",
            CsvTable::Energy => "ranges",
            CsvTable::Memory => "records of memory",
            _ => name,
        };
        let is_partial = self.from.is_some() || self.to.is_some() || self.range.is_some();
        let part = if is_partial { "the chosen part of " } else { "" };
        format!("--csv={name} has no rows: there are no {missing} in {part}{}", subject(report))
    }
}

/// What a message calls the report's files.
fn subject(report: &Report) -> String {
    if let [file] = &report.files[..] { file.to_string() } else { "the files".into() }
}

/// Shows its progress on a terminal, if it takes a while.
pub(crate) fn read(files: &[PathBuf], options: Options) -> Result<Report, String> {
    let mut analysis = Analysis::new(options);
    let mut progress = Progress::new(files);
    for path in files {
        let name = path.to_string_lossy();
        let file = progress.open(path).map_err(|cause| format!("cannot read {name}: {cause}"))?;
        analysis.add(&name, file).map_err(|cause| format!("cannot read {name}: {cause}"))?;
    }
    Ok(analysis.finish())
}

fn refuse(why: impl Display) -> ExitCode {
    say(why);
    BAD_USAGE.into()
}
