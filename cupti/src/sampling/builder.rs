//! A sampler's settings.

use super::hardware::{Claim, Hardware, Settings};
use super::ledger::Ledger;
use super::{Error, Profiler, Result, Sampler};
use crate::Device;
use crate::sys::*;
use std::time::{Duration, Instant};

const MIB: usize = 1 << 20;
const MOST_SAMPLES_PER_PERIOD: u128 = 50_000;
/// A sample's raw records take over 10 KiB on a large chip. The rest allows for a late read.
const BUFFER_BYTES_PER_SAMPLE: usize = 32 << 10;

/// A sampler's settings, from [`Profiler::sampler`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    profiler: Profiler,
    device: Device,
    names: Vec<String>,
    interval: Duration,
    decode_period: Duration,
    buffer_bytes: Option<usize>,
}

impl Builder {
    /// The default [interval](Builder::interval).
    pub const DEFAULT_INTERVAL: Duration = Duration::from_micros(500);
    /// The default [decode period](Builder::decode_period).
    pub const DEFAULT_DECODE_PERIOD: Duration = Duration::from_millis(200);

    pub(super) fn new(profiler: Profiler, device: Device) -> Self {
        let (interval, decode_period) = (Self::DEFAULT_INTERVAL, Self::DEFAULT_DECODE_PERIOD);
        Self { profiler, device, names: Vec::new(), interval, decode_period, buffer_bytes: None }
    }

    /// Adds metrics, by their [full names](super::Chip::full_names).
    pub fn metrics(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.names.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets the time that each sample covers, from 1 µs to an hour. The CPU time that the sampler
    /// takes grows with the number of samples.
    ///
    /// Turing and GA100 have no timer for this, and count a clock cycle for each nanosecond. Their
    /// samples carry true times but vary in length, so their losses are estimates.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.interval = interval;
        self
    }

    /// Sets how often [`Sampler::read`] is [due](Sampler::due_in): at most an hour, and at most
    /// 50,000 intervals. Each read has a fixed cost, and a longer period needs larger buffers.
    pub fn decode_period(mut self, period: Duration) -> Self {
        self.decode_period = period;
        self
    }

    /// Sets the size of the buffer that the hardware writes to, which counts as the process's
    /// memory. It is rounded up to whole MiB, of which there can be 1 to 2,048. The default is
    /// 32 KiB for each sample of a decode period, and at least 4 MiB.
    pub fn buffer_bytes(mut self, bytes: usize) -> Self {
        self.buffer_bytes = Some(bytes);
        self
    }

    /// Takes the card's counters and starts sampling.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`], [`Error::UnknownMetric`], [`Error::SeveralPasses`], and those of
    /// [`Profiler::chip_of`].
    #[doc(alias("cuptiPmSamplingEnable", "cuptiPmSamplingSetConfig", "cuptiPmSamplingStart"))]
    pub fn start(self) -> Result<Sampler> {
        let per_period = self.samples_per_period()?;
        let buffer_bytes = self.checked_buffer_bytes(per_period)?;
        let claim = Claim::new(self.device)?;
        let chip = self.profiler.chip_of(self.device)?;
        let host = chip.host_for(&self.names)?;
        let mut config = host.config()?;
        if let passes @ 2.. = host.passes(&mut config)? {
            return Err(Error::SeveralPasses { passes });
        }
        let metrics = self.names.iter().map(|name| chip.metric(name)).collect::<Result<_>>()?;

        let interval = self.interval.as_nanos() as u64;
        let trigger = if chip.has_timer() {
            CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL
        } else {
            CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
        };
        // A decode costs more the more room it has, so a late read is given only half as much again.
        let capacity = per_period + per_period / 2 + 16;
        let settings =
            Settings { config, names: host.names(), trigger, interval, buffer_bytes, capacity };
        let mut hardware = Hardware::new(self.profiler.library(), claim, settings);
        hardware.start()?;
        let ledger = Ledger::new(interval, chip.has_timer(), Instant::now());
        Ok(Sampler::new(hardware, host, chip, metrics, ledger, self.decode_period))
    }

    fn samples_per_period(&self) -> Result<u32> {
        let hour = Duration::from_secs(3600);
        let is_valid = (Duration::from_micros(1)..=hour).contains(&self.interval);
        require(is_valid, "the interval must be from 1 µs to an hour")?;
        let count = self.decode_period.as_nanos().div_ceil(self.interval.as_nanos());
        require(
            (1..=MOST_SAMPLES_PER_PERIOD).contains(&count) && self.decode_period <= hour,
            "the decode period must be above zero, and at most 50,000 intervals and an hour",
        )?;
        Ok(count as u32)
    }

    fn checked_buffer_bytes(&self, per_period: u32) -> Result<usize> {
        let usual = (per_period as usize * BUFFER_BYTES_PER_SAMPLE).max(4 * MIB);
        let mebibytes = self.buffer_bytes.unwrap_or(usual).div_ceil(MIB);
        require((1..=2048).contains(&mebibytes), "the buffer must be from 1 to 2,048 MiB")?;
        Ok(mebibytes * MIB)
    }
}

fn require(holds: bool, requirement: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidSetting { requirement }) }
}
