//! Clears what stopped sessions have left in CUPTI, before another profiler uses it.

use super::buffers::{SESSION, discard_scratch, has_registered_in_this_process};
use super::migrations;
use crate::{Library, Result};
use std::time::Duration;

/// Readies CUPTI for another profiler, which must not have started yet. It does nothing while a
/// session runs or in a forked child, and next to nothing if no session has left anything.
///
/// It switches off [migrations that were left on](super::Builder::leave_idle_migrations_on), which
/// can take 2 s. It also takes back any buffer that CUPTI has filled since a stop, as that profiler
/// would lose its first records to it.
///
/// # Errors
///
/// [`Error::Call`](crate::Error::Call), if CUPTI cannot be flushed.
pub fn hand_over(library: Library) -> Result<()> {
    let is_unused = || has_registered_in_this_process() && SESSION.current().is_none();
    if is_unused() {
        migrations::switch_off_if(library, is_unused);
    }
    // A session may have started meanwhile, and then does this itself.
    if is_unused() { discard_scratch(library, Duration::ZERO) } else { Ok(()) }
}
