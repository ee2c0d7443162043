//! What a recording's sinks share.

use super::balance::{Balance, STILL_TRACED};
use super::output::Member;
use super::report::{Report, note};
use super::{kernel_names::KernelNames, outputs::Outputs, summary::Tally};
use crate::trace::format::Vocabulary;
use crate::trace::{Event, Kind, Source, TracedDevice, Vendor};

/// A source that has begun.
pub(super) struct ActiveSource {
    vendor: Vendor,
    pid: u32,
    /// The index of its output, and its place there. It has none if no file is written.
    output: Option<(usize, Member)>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) outputs: Option<Outputs>,
    pub(super) kernel_names: KernelNames,
    pub(super) tally: Tally,
    pub(super) report: Report,
    pub(super) balance: Balance,
    /// The sinks that have neither begun nor ended. Any file could be theirs.
    pub(super) waiting_sinks: usize,
}

impl State {
    pub(super) fn start(&mut self) {
        self.outputs.iter_mut().for_each(Outputs::start);
    }

    /// Puts the file of a source on disk before the source begins.
    pub(super) fn expect(&mut self, source: &Source) {
        if let Some(outputs) = &mut self.outputs {
            let index = outputs.find_or_add(source);
            outputs.flush(index);
        }
    }

    pub(super) fn begin(&mut self, source: &Source) -> ActiveSource {
        self.waiting_sinks -= 1;
        self.balance.sources_begun += 1;
        for name in (Vocabulary::of(source.vendor).tracers)() {
            if let Some(version) = source.versions.found.get(&format!("{name}_version")) {
                note(&mut self.report.tracers, &format!("{name} {version}"));
            }
        }
        let output = self.outputs.as_mut().map(|outputs| {
            let index = outputs.find_or_add(source);
            let member = outputs.list[index].add_source(source);
            outputs.flush(index);
            (index, member)
        });
        ActiveSource { vendor: source.vendor, pid: source.pid, output }
    }

    pub(super) fn describe(&mut self, source: &mut ActiveSource, device: &TracedDevice) {
        if let (Some(outputs), Some((index, member))) = (&mut self.outputs, &mut source.output) {
            outputs.list[*index].describe(member, device);
        }
    }

    fn name_thread(&mut self, source: &mut ActiveSource, event: &Event<'_>) {
        if let (Some(outputs), Some((index, member))) = (&mut self.outputs, &mut source.output) {
            outputs.list[*index].name_thread(member, event);
        }
    }

    /// Changes the balance of the recording, and that of the source's file.
    pub(super) fn count(&mut self, source: &ActiveSource, change: impl Fn(&mut Balance)) {
        change(&mut self.balance);
        if let (Some(outputs), Some((index, _))) = (&mut self.outputs, &source.output) {
            change(outputs.list[*index].change_balance());
        }
    }

    pub(super) fn event(&mut self, source: &mut ActiveSource, event: &Event<'_>) {
        let name = match event.kind {
            Kind::Kernel => self.kernel_names.name_if_kept(event.name),
            Kind::ThreadName => return self.name_thread(source, event),
            _ => Some(event.name),
        };
        let Some(name) = name else { return };
        let Some(span) = event.span else {
            return self.count(source, |balance| balance.untimed += 1);
        };
        self.balance.produced += 1;
        self.tally.add(source.vendor, event.kind, name, span);
        if let (Some(outputs), Some((index, member))) = (&mut self.outputs, &mut source.output) {
            outputs.rotate_if_full(*index);
            let chunk_bytes = outputs.chunk_bytes();
            if outputs.list[*index].add(member, &Event { name, ..*event }, span, chunk_bytes) {
                outputs.flush(*index);
            }
        }
    }

    pub(super) fn mark_incomplete(&mut self, why: &str) {
        note(&mut self.balance.given_reasons, why);
        self.outputs.iter_mut().for_each(|outputs| outputs.mark_incomplete(why));
    }

    pub(super) fn close_sink(&mut self, source: Option<ActiveSource>, incomplete: Option<&str>) {
        let Some(source) = source else {
            self.waiting_sinks -= 1;
            incomplete.inspect(|why| self.mark_incomplete(why));
            return;
        };
        let why =
            incomplete.map(|why| format!("process {} ({}): {why}", source.pid, source.vendor));
        self.count(&source, |balance| {
            balance.sources_ended += 1;
            why.iter().for_each(|why| note(&mut balance.given_reasons, why));
        });
        self.flush_source(&source);
    }

    pub(super) fn flush_source(&mut self, source: &ActiveSource) {
        if let (Some(outputs), Some((index, _))) = (&mut self.outputs, &source.output) {
            outputs.flush(*index);
        }
    }

    pub(super) fn flush(&mut self) {
        self.outputs.iter_mut().for_each(Outputs::flush_all);
    }

    pub(super) fn settle(&mut self) {
        if let Some(outputs) = &mut self.outputs {
            for output in &mut outputs.list {
                output.change_balance().is_finished = self.waiting_sinks == 0;
            }
            outputs.flush_all();
        }
    }

    pub(super) fn finish(mut self) -> Report {
        if self.waiting_sinks > 0 {
            self.mark_incomplete(STILL_TRACED);
        }
        let Self { mut report, mut balance, kernel_names, .. } = self;
        if balance.sources_begun > 0 {
            kernel_names.warnings().for_each(|text| note(&mut report.warnings, &text));
        }
        match self.outputs {
            Some(outputs) => outputs.finish(&mut report, &mut balance),
            None => balance.written = balance.produced,
        }
        balance.is_finished = true;
        Report {
            events: balance.produced,
            unwritten: balance.unwritten(),
            filtered: kernel_names.left_out,
            dropped: balance.dropped,
            untimed: balance.untimed,
            sources: balance.sources_begun,
            incomplete: balance.reasons(),
            summary: self.tally.into_summary(),
            ..report
        }
    }
}
