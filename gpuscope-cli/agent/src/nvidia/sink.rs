//! Adds what the agent itself has seen of the program to the tracer's warnings.

use crate::forwarding::Adapter;
use gpuscope::trace::Sink;

pub(super) struct ProgramWarnings(pub(super) Box<dyn Sink>);

impl Adapter for ProgramWarnings {
    fn sink(&mut self) -> &mut (impl Sink + ?Sized) {
        &mut *self.0
    }

    fn before_end(&mut self) {
        #[cfg(target_env = "gnu")]
        if let Some(text) = super::library::warning_of_second_copy() {
            self.0.warning(&text);
        }
    }
}
