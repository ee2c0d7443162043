//! Passes a sink's calls on to another sink, for the agent's sinks that change only some of them.

use gpuscope::trace::{Event, Sink, Source, TracedDevice};

/// What a [`Forwarding`] sink does besides passing its calls on.
pub(crate) trait Adapter: Send {
    /// The sink that the calls go to.
    fn sink(&mut self) -> &mut (impl Sink + ?Sized);

    /// Passes an event on. An adapter may change it, hold it back or leave it out instead.
    fn event(&mut self, event: &Event<'_>) {
        self.sink().event(event);
    }

    /// The last chance to give the sink anything.
    fn before_end(&mut self) {}
}

pub(crate) struct Forwarding<A>(pub(crate) A);

// The defaults of `Sink` do nothing, so a method that is missing here would lose its calls.
#[deny(clippy::missing_trait_methods)]
impl<A: Adapter> Sink for Forwarding<A> {
    fn begin(&mut self, source: &Source) {
        self.0.sink().begin(source);
    }

    fn device(&mut self, device: &TracedDevice) {
        self.0.sink().device(device);
    }

    fn event(&mut self, event: &Event<'_>) {
        self.0.event(event);
    }

    fn dropped(&mut self, count: u64) {
        self.0.sink().dropped(count);
    }

    fn warning(&mut self, text: &str) {
        self.0.sink().warning(text);
    }

    fn flush(&mut self) {
        self.0.sink().flush();
    }

    fn end(&mut self, incomplete: Option<&str>) {
        self.0.before_end();
        self.0.sink().end(incomplete);
    }
}
