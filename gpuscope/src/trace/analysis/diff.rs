//! Compares two reports, and tells a change from noise. The serde forms are the JSON of
//! `gpuscope diff`, which adds the result of its check.

use super::batches::Means;
use super::report::SCHEMA;
use super::{Range, Report, Times, TraceFile};
use serde::Serialize;
use std::collections::BTreeMap;

/// A change must exceed this many standard errors. They come from few batches, and a report has
/// many rows, so the usual 2 or 3 would raise false alarms.
const STANDARD_ERRORS: f64 = 4.0;
/// Devices' clocks tick about this often.
const TICK_NS: f64 = 50.0;
/// A row with a smaller share of the device time is no regression, however much it slowed.
const LEAST_SHARE: f64 = 0.01;

/// What one run cannot show about the next, as fractions of a row's time.
struct Doubt {
    least_noise: f64,
    /// The standard error that is assumed of a row with too few calls.
    unknown_error: f64,
}

const DEVICE_DOUBT: Doubt = Doubt { least_noise: 0.02, unknown_error: 0.02 };
const HOST_DOUBT: Doubt = Doubt { least_noise: 0.10, unknown_error: 0.10 };

/// What a [`Change`] compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// The sum of all kernels, copies and fills.
    Total,
    /// A kernel's time.
    Kernel,
    /// A copy's or a fill's time.
    Copy,
    /// The device time that all threads launched in a range.
    RangeDevice,
    /// A range's own length.
    RangeHost,
    /// A runtime or driver call's time.
    Call,
}

impl Measure {
    /// Whether it is time on the host, which varies far more between runs.
    pub fn is_host(self) -> bool {
        matches!(self, Self::RangeHost | Self::Call)
    }

    fn doubt(self) -> Doubt {
        if self.is_host() { HOST_DOUBT } else { DEVICE_DOUBT }
    }
}

/// What became of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It takes longer, by more than the noise.
    Slower,
    /// It takes less time, by more than the noise.
    Faster,
    /// Only the second run has it.
    New,
    /// Only the first run has it.
    Gone,
    /// A call takes as long as before, and there are more of them.
    MoreCalls,
    /// A call takes as long as before, and there are fewer of them.
    FewerCalls,
    /// Any difference is within the noise.
    Same,
}

/// A row in one of the two runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Side {
    /// How often it ran.
    pub calls: u64,
    /// The sum of its times.
    pub total_ns: u64,
    /// The time that is compared. For [`Measure::Total`] it is the sum. Otherwise it is that of one
    /// call: the mean if the two runs' calls pair up well, or else the median of the means of up to
    /// 15 batches of consecutive calls.
    pub typical_ns: f64,
}

/// What one report knows of a row.
#[derive(Clone, Copy)]
struct Sample<'a> {
    calls: u64,
    total_ns: u64,
    means: &'a Means,
}

impl Sample<'_> {
    fn mean(&self) -> f64 {
        self.total_ns as f64 / self.calls as f64
    }

    fn side(&self, typical_ns: f64) -> Side {
        Side { calls: self.calls, total_ns: self.total_ns, typical_ns }
    }
}

/// A row in the two runs.
type Samples<'a> = [Option<Sample<'a>>; 2];

fn paired_error(samples: Samples<'_>) -> Option<f64> {
    let (before, after) = samples[0].zip(samples[1]).filter(|(a, b)| a.calls == b.calls)?;
    before.means.paired_error(after.means)
}

/// Gives the sides and the standard error of their difference, by the sharper of two methods.
fn compare(measure: Measure, samples: Samples<'_>) -> ([Option<Side>; 2], f64) {
    let [before, after] = samples.map(|sample| {
        let Some(Sample { means, .. }) = sample else { return 0.0 };
        means.error_of_median().unwrap_or(measure.doubt().unknown_error * means.median())
    });
    let unpaired = before.hypot(after);
    match paired_error(samples).filter(|&paired| paired < unpaired) {
        Some(paired) => (samples.map(|it| it.map(|it| it.side(it.mean()))), paired),
        None => (samples.map(|it| it.map(|it| it.side(it.means.median()))), unpaired),
    }
}

/// The standard error of the change in a row's total time.
fn error_of_total(samples: Samples<'_>) -> f64 {
    let [before, after] = samples.map(|sample| {
        let Some(it) = sample else { return 0.0 };
        it.means.error_of_mean().unwrap_or(DEVICE_DOUBT.unknown_error * it.mean()) * it.calls as f64
    });
    let paired = paired_error(samples).zip(samples[0]).map(|(error, it)| error * it.calls as f64);
    before.hypot(after).min(paired.unwrap_or(f64::INFINITY))
}

/// One row of two runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What is compared.
    pub measure: Measure,
    /// The row's whole name.
    pub name: String,
    /// A range's domain, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// A kernel's grid, if the reports have shapes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grid: Option<[u32; 3]>,
    /// A kernel's block, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<[u32; 3]>,
    /// What became of it.
    pub verdict: Verdict,
    /// The first run's row.
    pub before: Option<Side>,
    /// The second run's row.
    pub after: Option<Side>,
    /// How much [`typical_ns`](Side::typical_ns) grew, if both runs have it and it was not 0.
    pub percent: Option<f64>,
    /// The largest `percent`, up or down, that would be taken for noise.
    pub noise_percent: Option<f64>,
}

/// With a name, a domain, a grid and a block.
type Key<'a> = (Measure, &'a str, Option<&'a str>, Option<[u32; 3]>, Option<[u32; 3]>);

impl Change {
    fn new(
        (measure, name, domain, grid, block): Key<'_>,
        ([before, after], error_ns): ([Option<Side>; 2], f64),
    ) -> Self {
        let (mut percent, mut noise_percent) = (None, None);
        let verdict = match (before, after) {
            (Some(before), Some(after)) => {
                let growth = after.typical_ns - before.typical_ns;
                // The host's processor moves pageable memory through a staging buffer.
                let is_paced_by_host = measure == Measure::Copy && name.contains("Pageable");
                let doubt = if is_paced_by_host { HOST_DOUBT } else { measure.doubt() };
                let least = (doubt.least_noise * before.typical_ns).max(TICK_NS);
                let noise = (STANDARD_ERRORS * error_ns).max(least);
                if before.typical_ns > 0.0 {
                    percent = Some(100.0 * growth / before.typical_ns);
                    noise_percent = Some(100.0 * noise / before.typical_ns);
                }
                match measure {
                    _ if growth > noise => Verdict::Slower,
                    _ if growth < -noise => Verdict::Faster,
                    Measure::Total => Verdict::Same,
                    _ if after.calls > before.calls => Verdict::MoreCalls,
                    _ if after.calls < before.calls => Verdict::FewerCalls,
                    _ => Verdict::Same,
                }
            }
            (None, _) => Verdict::New,
            (_, None) => Verdict::Gone,
        };
        let (name, domain) = (name.to_owned(), domain.map(String::from));
        Self { measure, name, domain, grid, block, verdict, before, after, percent, noise_percent }
    }

    fn totals(&self) -> [u64; 2] {
        [self.before, self.after].map(|side| side.map_or(0, |it| it.total_ns))
    }

    fn is_slower_by(&self, percent: f64) -> bool {
        self.verdict == Verdict::Slower && self.percent.is_none_or(|it| it > percent)
    }
}

/// What became slower, faster, new or gone between two runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    schema: u32,
    /// The files of the first run.
    pub before: Vec<TraceFile>,
    /// The files of the second run.
    pub after: Vec<TraceFile>,
    /// All device work together.
    pub total: Change,
    /// Every row of either run, by how far its total time moved, largest first.
    pub changes: Vec<Change>,
}

impl Diff {
    /// Compares two reports, which should have been made with the same options.
    pub fn new(before: &Report, after: &Report) -> Self {
        let mut rows = BTreeMap::<Key<'_>, Samples<'_>>::new();
        for (index, report) in [before, after].into_iter().enumerate() {
            samples(report).for_each(|(key, it)| rows.entry(key).or_default()[index] = Some(it));
        }
        let work = rows.iter().filter(|(key, _)| matches!(key.0, Measure::Kernel | Measure::Copy));
        let total_error = work.map(|(_, &it)| error_of_total(it)).fold(0.0, f64::hypot);
        let changes = rows.into_iter().map(|(key, it)| Change::new(key, compare(key.0, it)));
        let mut changes = Vec::from_iter(changes);
        changes.retain(|it| it.measure != Measure::RangeDevice || it.totals() != [0, 0]);
        changes.sort_by_key(|it| std::cmp::Reverse(it.totals()[0].abs_diff(it.totals()[1])));
        let totals = [before, after].map(|report| {
            let (calls, total_ns) = (report.work().map(|it| it.calls).sum(), report.device_ns());
            Some(Side { calls, total_ns, typical_ns: total_ns as f64 })
        });
        let total = Change::new(
            (Measure::Total, "all device work", None, None, None),
            (totals, total_error),
        );
        let (before, after) = (before.files.clone(), after.files.clone());
        Self { schema: SCHEMA, before, after, total, changes }
    }

    /// The device times that grew by more than `percent` and by more than their noise: the total,
    /// and any row that has at least 1% of it in the second run.
    pub fn regressions(&self, percent: f64) -> impl Iterator<Item = &Change> {
        let least_ns = LEAST_SHARE * self.total.totals()[1] as f64;
        let on_device = self.changes.iter().filter(|it| !it.measure.is_host());
        let large = on_device.filter(move |it| it.totals()[1] as f64 >= least_ns);
        [&self.total].into_iter().chain(large).filter(move |it| it.is_slower_by(percent))
    }

    /// The same for the ranges' time on the host, among those with at least 1% of the elapsed time.
    pub fn host_regressions(&self, percent: f64) -> impl Iterator<Item = &Change> {
        let least_ns = LEAST_SHARE * self.after.iter().map(|it| it.elapsed_ns as f64).sum::<f64>();
        let ranges = self.changes.iter().filter(|it| it.measure == Measure::RangeHost);
        ranges.filter(move |it| it.totals()[1] as f64 >= least_ns && it.is_slower_by(percent))
    }
}

fn samples(report: &Report) -> impl Iterator<Item = (Key<'_>, Sample<'_>)> {
    fn timed<'a>(key: Key<'a>, times: &'a Times) -> (Key<'a>, Sample<'a>) {
        (key, Sample { calls: times.calls, total_ns: times.total_ns, means: &times.means })
    }
    fn both(it: &Range) -> [(Key<'_>, Sample<'_>); 2] {
        [
            (Measure::RangeDevice, it.all_threads_device_ns, &it.device_means),
            (Measure::RangeHost, it.host_ns, &it.host_means),
        ]
        .map(|(measure, total_ns, means)| {
            (
                (measure, &*it.name, it.domain.as_deref(), None, None),
                Sample { calls: it.calls, total_ns, means },
            )
        })
    }
    let Report { kernels, copies, calls, ranges, .. } = report;
    let kernels = kernels
        .iter()
        .map(|it| timed((Measure::Kernel, &it.name, None, it.grid, it.block), &it.times));
    let copies =
        copies.iter().map(|it| timed((Measure::Copy, &it.name, None, None, None), &it.times));
    let calls =
        calls.iter().map(|it| timed((Measure::Call, &it.name, None, None, None), &it.times));
    kernels.chain(copies).chain(calls).chain(ranges.iter().flat_map(both))
}
