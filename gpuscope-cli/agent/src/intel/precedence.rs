//! Gives way to a program that uses PTI itself, as PyTorch's profiler does. PTI has room for one.

use super::{Address, lookups};
use crate::callers;
use gpu_load_support::tracing::lock;
use gpuscope::trace::{Error, ErrorKind, Event, LevelZeroTracer, Options, Session, Sink, Source};
use gpuscope::trace::{TracedDevice, Tracer, Vendor};
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::{mem, process};

const OWN_PROFILER: &str = "the program has started its own profiler";
/// `PTI_ERROR_NOT_IMPLEMENTED`.
const NOT_IMPLEMENTED: u32 = 2;

static HAS_GIVEN_WAY: AtomicBool = AtomicBool::new(false);
static SESSION: Mutex<Option<Box<dyn Session>>> = Mutex::new(None);
/// The process that may lock `SESSION`. A forked child may find it locked for good.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// A program that links PTI comes here. The agent's own session calls PTI directly.
///
/// # Safety
/// As for PTI's function of this name.
#[unsafe(no_mangle)]
unsafe extern "C" fn ptiViewSetCallbacks(lend: Address, complete: Address) -> u32 {
    type SetCallbacks = unsafe extern "C" fn(Address, Address) -> u32;
    HAS_GIVEN_WAY.store(true, Ordering::SeqCst);
    let _ = catch_unwind(stop);
    let real = lookups::hidden_function("ptiViewSetCallbacks");
    // SAFETY: that is the type of PTI's function, and null becomes `None`.
    let real = unsafe { mem::transmute::<Address, Option<SetCallbacks>>(real) };
    // SAFETY: the caller's promise is the same.
    real.map_or(NOT_IMPLEMENTED, |real| unsafe { real(lend, complete) })
}

/// PTI creates a context as it starts, and would deadlock if it were called from inside that.
pub(super) fn give_way_if_called_by_pti() {
    let is_pti = |name: &[u8]| name.starts_with(b"libpti.") || name.starts_with(b"libpti_view.");
    if callers::files()
        .any(|it| it.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(is_pti))
    {
        HAS_GIVEN_WAY.store(true, Ordering::SeqCst);
    }
}

/// The lock is held throughout, so that the program's profiler cannot start under a stop.
fn stop() -> Result<(), Error> {
    if OWNER.load(Ordering::SeqCst) != process::id() {
        return Ok(());
    }
    let mut session = lock(&SESSION);
    session.take().map_or(Ok(()), Session::stop)
}

pub(super) struct SecondInLine;

impl Tracer for SecondInLine {
    fn vendor(&self) -> Vendor {
        Vendor::Intel
    }

    fn start(&self, options: &Options, sink: Box<dyn Sink>) -> Result<Box<dyn Session>, Error> {
        let mut session = lock(&SESSION);
        OWNER.store(process::id(), Ordering::SeqCst);
        if HAS_GIVEN_WAY.load(Ordering::SeqCst) {
            return Err(Error::new(ErrorKind::Busy, OWN_PROFILER));
        }
        *session = Some(LevelZeroTracer::new().start(options, Box::new(CutShort(sink)))?);
        Ok(Box::new(Self))
    }
}

impl Session for SecondInLine {
    /// Intel's tracer has no flush to pass this on to.
    fn flush(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn stop(self: Box<Self>) -> Result<(), Error> {
        stop()
    }
}

/// Ends the trace as incomplete if the session gave way.
struct CutShort(Box<dyn Sink>);

impl Sink for CutShort {
    fn begin(&mut self, source: &Source) {
        self.0.begin(source);
    }

    fn device(&mut self, device: &TracedDevice) {
        self.0.device(device);
    }

    fn event(&mut self, event: &Event<'_>) {
        self.0.event(event);
    }

    fn dropped(&mut self, count: u64) {
        self.0.dropped(count);
    }

    fn warning(&mut self, text: &str) {
        self.0.warning(text);
    }

    fn flush(&mut self) {
        self.0.flush();
    }

    fn end(&mut self, incomplete: Option<&str>) {
        self.0.end(incomplete.or(HAS_GIVEN_WAY.load(Ordering::SeqCst).then_some(OWN_PROFILER)));
    }
}
