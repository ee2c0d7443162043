//! Clears what stopped sessions have left in CUPTI, before another profiler uses it.

use super::buffers::{SESSION, discard_scratch};
use super::migrations;
use crate::{Library, Result};
use std::time::Duration;

/// Readies CUPTI for another profiler, which must not have started yet. It does nothing while a
/// session runs, and next to nothing if none has left anything.
///
/// It switches off [migrations that were left on](super::Builder::leave_idle_migrations_on), which
/// can take 2 s. It also takes back any buffer that CUPTI has filled since a stop, as that profiler
/// would lose its first records to it.
///
/// # Errors
///
/// [`Error::Call`](crate::Error::Call), if CUPTI cannot be flushed.
pub fn hand_over(library: Library) -> Result<()> {
    if SESSION.current().is_some() {
        return Ok(());
    }
    if migrations::are_on() {
        migrations::switch_off(library);
    }
    discard_scratch(library, Duration::ZERO)
}
