//! What to sample, and how often.

use std::time::Duration;

/// What to sample, and how often.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Options {
    /// The time that each sample covers. A device may round it.
    pub interval: Duration,
    /// The vendor's own names of the metrics that are wanted beside the neutral ones.
    pub metrics: Vec<String>,
}

impl Default for Options {
    /// The neutral metrics, every 500 µs.
    fn default() -> Self {
        Self { interval: Duration::from_micros(500), metrics: Vec::new() }
    }
}

impl Options {
    /// Sets the time that each sample covers. CPU time and file size grow with the number of samples.
    pub fn with_interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// Adds metrics by the vendor's own names, such as `lts__t_sectors.sum` or `XVE_STALL`.
    pub fn with_metrics(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for name in names.into_iter().map(Into::into) {
            if !self.metrics.contains(&name) {
                self.metrics.push(name);
            }
        }
        self
    }
}
