//! Traces HIP through roctracer.

mod copies;
mod streams;
mod translate;

use super::tracer::libraries::{HipLibraries, start_survey};
use super::tracer::output::{Output, Progress};
use super::tracer::{Choice, HipTracer, Start, names};
use crate::trace::annotations::displace_agent;
use crate::trace::emitter::functions::Functions;
use crate::trace::{Calls, Error, ErrorKind, Session, Vendor};
use crate::trace::{survey::Survey, wire::Started};
use crate::{Version, Versions};
use gpu_trace_support::wait_until;
use roctracer::activity::{self, Kind};
use roctracer::{Function, Library};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use translate::Translator;

/// It is the last resort, so its start says what is wrong with a HIP that it cannot trace.
pub(super) const CHOICE: Choice = Choice { name: "roctracer", serves: |_| Ok(true), start };

fn start(tracer: &HipTracer, Start { options, sink, topology, passed_over }: Start<'_>) -> Started {
    let library = Library::system().map_err(convert)?;
    let hip = library.hip().map_err(convert)?;
    displace_agent(Vendor::Amd);
    let version = library.version().map_or("?".into(), |it| it.to_string());
    let paths = format!("roctracer {version} at {}, HIP at {}", library.path(), hip.path());
    let versions = Versions::of([("roctracer_version", library.version().map(Version::text))]);
    let now = Box::new(move || library.timestamp().ok().flatten());
    let survey = Survey::new(HipLibraries { now, versions, hip, topology }, paths);
    for (name, why) in passed_over {
        survey.warn(format!("roctracer {version} was used in place of {name}: {why}"));
    }
    let functions = hip.named_functions().map(|(function, name)| (function.id, name));
    let functions = Functions::new(functions, names::role);

    let builder = activity::Session::builder(library)
        .wait_for_devices(!tracer.stops_without_hip)
        .memory_cap_bytes(options.memory_cap_bytes)
        .kinds([Kind::ARGUMENTS])
        .kinds(Kind::DEVICE_WORK);
    let destroying = hip.named_functions().filter(|it| names::DESTROY_QUEUES.contains(&it.1));
    // Work gets a correlation id only from a call that is recorded, so some always are.
    let builder = match options.calls {
        Calls::None | Calls::Work => {
            let work = functions.work().into_iter().map(Function::new);
            builder.functions(work).functions(destroying.map(|it| it.0))
        }
        Calls::All => builder.kinds([Kind::RUNTIME, Kind::BARRIER]),
    };
    let output = Output::new(&survey, functions, options, sink);
    let progress = Arc::clone(&output.progress);
    let translator = Translator::new(output);
    let mut session = builder.start(translator).map_err(|it| survey.explain(convert(it)))?;
    if let Err(error) = session.set_kind(Kind::MARKER, options.calls != Calls::None) {
        progress.note_loss(no_ranges(&error));
    }
    if options.calls != Calls::None
        && let Err(error) = session.set_kind(Kind::ALLOCATION, true)
    {
        progress.note_loss(format!("allocations were not recorded: {error}"));
    }
    if !tracer.defers_survey {
        start_survey(&survey);
    }
    let may_call_hip = !tracer.stops_without_hip;
    Ok(Box::new(HipSession { session, survey, progress, may_call_hip }))
}

struct HipSession {
    session: activity::Session,
    survey: Arc<Survey<HipLibraries>>,
    progress: Arc<Progress>,
    /// Whether stopping may call HIP, which it may not in an exit hook.
    may_call_hip: bool,
}

impl Session for HipSession {
    fn flush(&mut self) -> Result<(), Error> {
        match self.session.flush() {
            Err(error @ roctracer::Error::Untraceable { .. }) => {
                self.progress.note_loss(no_ranges(&error))
            }
            other => other.map_err(convert)?,
        }
        Ok(())
    }

    fn stop(self: Box<Self>) -> Result<(), Error> {
        let Self { session, survey, progress, may_call_hip } = *self;
        if !may_call_hip {
            survey.cancel();
        }
        session
            .stop_when(move || !progress.awaits_work.load(Ordering::Relaxed))
            .map(drop)
            .map_err(convert)
    }

    fn stop_after_work(mut self: Box<Self>, limit: Duration) -> Result<(), Error> {
        // Later calls are not recorded, and so owe no work. A failure shows again in the stop.
        let _ = self.session.set_kind(Kind::RUNTIME, false);
        let Self { session, progress, .. } = &mut *self;
        let has_all = wait_until(limit, || {
            session.flush().is_err() || !progress.is_owed_work.load(Ordering::Relaxed)
        });
        if !has_all {
            self.survey.warn(
                "HIP can hold work's records back from roctracer until the program waits for that \
                 work, so synchronise before the window closes"
                    .to_owned(),
            );
        }
        self.stop()
    }
}

fn no_ranges(why: impl std::fmt::Display) -> String {
    format!("ROCTX ranges were not recorded: {why}")
}

fn convert(error: roctracer::Error) -> Error {
    use roctracer::Error::*;
    let kind = match error {
        Busy { .. } | TakenOver => ErrorKind::Busy,
        LibraryNotFound(_) | Untraceable { .. } => ErrorKind::Unavailable,
        _ if error.is_unsupported() => ErrorKind::Unavailable,
        _ => ErrorKind::Failed,
    };
    Error::caused_by(kind, error)
}
