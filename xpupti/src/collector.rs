//! Starts PTI's collector, which nearly every view function does as a side effect. With no GPU
//! that aborts the process, so every safe call goes through here first.

#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod signpost;

use crate::call::call;
use crate::library::SET_BY_PTI;
use crate::{Error, Library, Result, ResultCode};
use gpu_load_support::Reservation;
use std::process;
use std::sync::atomic::{AtomicU32, Ordering};

/// PTI asserts that the driver has at least this.
const OLDEST_API: ze::ApiVersion = ze::ApiVersion::new(1, 3);

/// The process in which the collector started, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub(crate) fn is_inherited() -> bool {
    let owner = OWNER.load(Ordering::Acquire);
    owner != 0 && owner != process::id()
}

impl Library {
    /// After this succeeds, any view function may be called.
    #[inline]
    pub(crate) fn start_collector(self) -> Result<()> {
        if self.is_started().load(Ordering::Acquire) { Ok(()) } else { self.start_first_time() }
    }

    #[cold]
    fn start_first_time(self) -> Result<()> {
        find_gpu().map_err(|reason| Error::NoDevice { reason })?;
        let _variables = Reservation::new(SET_BY_PTI);
        #[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
        // SAFETY: PTI's folder is trusted as PTI is, and there is a GPU.
        let _signpost = unsafe { signpost::Signpost::beside(self) };
        // SAFETY: there is a GPU.
        match unsafe { call!(self.functions(), ptiViewGPULocalAvailable()) } {
            Err(missing @ Error::MissingSymbol { .. }) => return Err(missing),
            Err(error) if error.code() == Some(ResultCode::NOT_IMPLEMENTED) => {
                return Err(Error::CoreNotLoaded);
            }
            // Any other trouble shows, with a better code, when a kind is enabled.
            _ => {}
        }
        if OWNER.compare_exchange(0, process::id(), Ordering::AcqRel, Ordering::Acquire).is_ok() {
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            let_forked_children_exit();
        }
        self.is_started().store(true, Ordering::Release);
        Ok(())
    }

    /// The time on the clock of the records, in nanoseconds. It is Unix time, unless a tool has
    /// given PTI another clock. The first call starts PTI and the driver.
    ///
    /// # Errors
    ///
    /// [`Error::NoDevice`] or [`Error::CoreNotLoaded`].
    #[doc(alias = "ptiViewGetTimestamp")]
    pub fn timestamp(self) -> Result<u64> {
        self.start_collector()?;
        let missing = Error::MissingSymbol { function: "ptiViewGetTimestamp" };
        let now = self.functions().ptiViewGetTimestamp.ok_or(missing)?;
        // SAFETY: the collector has started.
        Ok(unsafe { now() })
    }
}

/// Only the system's loader counts, since that is the one which PTI binds to.
fn find_gpu() -> Result<(), String> {
    let is_gpu = |device: &ze::Device| {
        device.properties().is_ok_and(|it| it.device_type == ze::DeviceType::GPU)
    };
    let has_gpu = |driver: &ze::Driver| driver.devices().is_ok_and(|it| it.iter().any(is_gpu));
    let drivers = ze::drivers().map_err(|error| error.to_string())?;
    let driver = drivers.into_iter().find(has_gpu).ok_or("Level Zero lists none")?;
    match driver.api_version().map_err(|error| error.to_string())? {
        api if api < OLDEST_API => {
            Err(format!("its driver has Level Zero {api}, not {OLDEST_API}"))
        }
        _ => Ok(()),
    }
}

/// PTI's exit hook waits for its thread, which a forked child does not have. Ours runs first, and
/// ends the child there.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn let_forked_children_exit() {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    unsafe extern "C" {
        fn on_exit(hook: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        fn fflush(stream: *mut c_void) -> c_int;
        safe fn _exit(status: c_int) -> !;
    }
    extern "C" fn hook(status: c_int, _: *mut c_void) {
        if is_inherited() {
            // SAFETY: null means every stream.
            unsafe { fflush(null_mut()) };
            _exit(status);
        }
    }
    // SAFETY: the hook ignores its argument. Like the callbacks that PTI keeps, it needs this code
    // to stay loaded.
    unsafe { on_exit(hook, null_mut()) };
}
