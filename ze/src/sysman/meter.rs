//! Rates, from two samples of a counter.

/// One reading of counters that only grow, with the time at which it was taken.
pub trait Sample: Copy {
    /// What two samples give.
    type Rate;

    /// The average between an earlier sample of the same component and this one. It is never NaN,
    /// infinite or negative: if a counter wrapped or was reset, or no time passed, it is `None`.
    fn since(self, earlier: Self) -> Option<Self::Rate>;
}

/// Turns one component's samples into rates, by remembering the last.
#[derive(Clone, Copy, Debug)]
pub struct Meter<S> {
    baseline: Option<S>,
}

impl<S: Sample> Meter<S> {
    /// A meter that has seen no sample.
    pub const fn new() -> Self {
        Self { baseline: None }
    }

    /// The rate since the last sample, if there was one and [they give one](Sample::since). This
    /// sample is the new baseline either way, so a wrap or a reset costs one rate.
    #[inline]
    pub fn update(&mut self, sample: S) -> Option<S::Rate> {
        sample.since(self.baseline.replace(sample)?)
    }
}

impl<S: Sample> Default for Meter<S> {
    fn default() -> Self {
        Self::new()
    }
}

/// The time between two samples, which is more than 0.
#[derive(Clone, Copy)]
pub(super) struct Interval(f64);

impl Interval {
    pub(super) fn between(earlier: u64, later: u64) -> Option<Self> {
        (later > earlier).then(|| Self((later - earlier) as f64))
    }

    /// A counter's growth in each unit of time.
    pub(super) fn growth(self, earlier: u64, later: u64) -> Option<f64> {
        Some(later.checked_sub(earlier)? as f64 / self.0)
    }

    /// For an interval in microseconds.
    pub(super) fn per_second(self, earlier: u64, later: u64) -> Option<f64> {
        Some(self.growth(earlier, later)? * 1e6)
    }

    /// For a counter of time. It and the clock are not read at one instant, so it can gain on it.
    pub(super) fn share(self, earlier: u64, later: u64) -> Option<f64> {
        Some(self.growth(earlier, later)?.min(1.0))
    }
}
