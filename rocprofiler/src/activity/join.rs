//! The two ways of becoming one of the SDK's tools.

use super::layout::Layout;
use super::tool::Tool;
use crate::call::call;
use crate::sys::{self, rocprofiler_client_id_t, rocprofiler_tool_configure_result_t};
use crate::written::rocprofiler_client_id_v0_t;
use crate::{Error, Library, Result, hip_registers, runtimes};
use gpu_trace_support::lock;
use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::{Mutex, OnceLock};

/// The library that has called for a configuration, and the tool that came of that.
static CONFIGURING: OnceLock<(Library, Layout)> = OnceLock::new();
static TOOL: OnceLock<Result<Tool>> = OnceLock::new();

/// The library that [`Library::join`] is starting.
static FORCED: Mutex<Option<Library>> = Mutex::new(None);

impl Library {
    /// Starts the SDK with this crate as one of its tools, so that [sessions](super::Session) can
    /// start at any later time. Call it before the first call to HIP. A second call does nothing.
    ///
    /// It has these effects on the whole process:
    ///
    /// - The SDK starts a thread, and registers an exit hook that waits for running kernels.
    ///   That hook can crash a child that is forked once HIP is in use, so end such a child with
    ///   `_exit` or `exec`.
    /// - Every call to HIP goes through the SDK, which adds a little time even between sessions.
    /// - A tool that is loaded later, such as PyTorch's profiler, may be refused.
    /// - The SDK sets `ROCPROFILER_REGISTER_FORCE_LOAD=1`. Before glibc 2.41 that can crash a thread
    ///   that is reading the environment. A child that inherits it aborts if its own ROCm has no
    ///   SDK, so remove it for such a child.
    ///
    /// ```ignore-windows,ignore-apple
    /// # let mock = gpu_tests::rocprofiler::Mock::for_example();
    /// # let library = rocprofiler::Library::system()?;
    /// # let run_kernel = || mock.launch(c"scale", 1);
    /// use rocprofiler::activity::{Kind, Record, Session};
    ///
    /// library.join()?;
    /// run_kernel(); // It is not recorded.
    /// let session = Session::builder(library).kinds([Kind::KERNEL]).start(|_: Record<'_>| {})?;
    /// run_kernel();
    /// assert_eq!(session.stop()?.delivered, 1);
    /// # Ok::<(), rocprofiler::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Library::offer_to_runtimes`], or [`Error::Call`].
    #[doc(alias = "rocprofiler_force_configure")]
    pub fn join(self) -> Result<()> {
        self.tool().map(drop)
    }

    /// Whether this crate is one of the library's tools, so that a session can start.
    ///
    /// # Errors
    ///
    /// The failure of an attempt that the SDK had begun, such as a service that it refused.
    pub fn has_joined(self) -> Result<bool> {
        self.joined_tool().transpose().map(|tool| tool.is_some())
    }

    /// Checks that a tool can still join, and makes sure that ROCm's runtimes will find this copy
    /// of the SDK. It does not start the SDK.
    ///
    /// This is for a library that exports `rocprofiler_configure`. Once that name is in the global
    /// scope, a runtime that cannot find the SDK aborts. So load such a library only after this
    /// has succeeded. Before ROCm 7 it cannot tell that a runtime has started, and the caller must know.
    ///
    /// # Errors
    ///
    /// [`Error::TooLate`], or [`Error::Untraceable`] for an unknown version, a HIP that does not
    /// [register](hip_registers), `ROCPROFILER_REGISTER_ENABLED=0`, or a machine without AMD's
    /// kernel driver.
    pub fn offer_to_runtimes(self) -> Result<()> {
        Layout::of(self.version()?)?;
        refuse_if_hip_is_unseen()?;
        if self.start_state()? != 0 {
            return Err(Error::TooLate { started: "another tool" });
        }
        if let Some(started) = runtimes::started() {
            return Err(Error::TooLate { started });
        }
        // The SDK aborts the process if HSA then starts with GPUs of its own, as it does in WSL.
        if self.agents()?.is_empty() {
            return Err(Error::Untraceable { problem: "it needs AMD's kernel driver" });
        }
        match runtimes::make_global(self.path()) {
            true => Ok(()),
            false => Err(Error::Untraceable { problem: "the runtimes could not find its file" }),
        }
    }

    /// The body of a tool library's `rocprofiler_configure`, which is the other way to
    /// [join](Library::join). It sets no variable. It gives null, which declines, if this library
    /// is not the one that is calling, or has an unknown version.
    ///
    /// # Safety
    ///
    /// The SDK is calling `rocprofiler_configure` on this thread, with this `client`.
    #[doc(alias = "rocprofiler_configure")]
    pub unsafe fn configure(
        self,
        client: *mut rocprofiler_client_id_t,
    ) -> *mut rocprofiler_tool_configure_result_t {
        let layout = self.version().and_then(Layout::of).ok();
        let Some(layout) = layout.filter(|_| self.start_state() == Ok(-1) && !client.is_null())
        else {
            return ptr::null_mut();
        };
        if CONFIGURING.set((self, layout)).is_err() {
            return ptr::null_mut();
        }
        let name = c"rocprofiler (Rust)".as_ptr();
        match layout {
            // SAFETY: the structure has this version's layout, and the name is the tool's to set.
            Layout::V0 => unsafe { (*client.cast::<rocprofiler_client_id_v0_t>()).name = name },
            // SAFETY: as above.
            Layout::V1 => unsafe { (*client).name = name },
        }
        static mut RESULT: rocprofiler_tool_configure_result_t =
            rocprofiler_tool_configure_result_t {
                size: size_of::<rocprofiler_tool_configure_result_t>(),
                initialize: Some(initialize),
                finalize: Some(finalize),
                tool_data: ptr::null_mut(),
            };
        &raw mut RESULT
    }

    fn joined_tool(self) -> Option<Result<&'static Tool>> {
        Some(match TOOL.get()? {
            Ok(tool) if tool.library.is_same_as(self) => Ok(tool),
            Ok(_) => Err(Error::TooLate { started: "another copy of the SDK" }),
            Err(error) => Err(error.clone()),
        })
    }

    pub(super) fn tool(self) -> Result<&'static Tool> {
        static JOINING: Mutex<()> = Mutex::new(());
        if let Some(tool) = self.joined_tool() {
            return tool;
        }
        let _one_at_a_time = lock(&JOINING);
        if TOOL.get().is_none() {
            self.offer_to_runtimes()?;
            if runtimes::is_hsa_open() {
                return Err(Error::TooLate { started: runtimes::HSA_TITLE });
            }
            *lock(&FORCED) = Some(self);
            // SAFETY: the callback has the right type in every version.
            unsafe { call!(self, functions.rocprofiler_force_configure(Some(configure_forced))) }?;
            runtimes::pass_on_early_roctx();
        }
        let (function, problem) = ("rocprofiler_force_configure", "no call to the tool");
        self.joined_tool().unwrap_or(Err(Error::InvalidReply { function, problem }))
    }
}

/// Either way the SDK would report success, and record nothing.
pub(super) fn refuse_if_hip_is_unseen() -> Result<()> {
    let problem = if runtimes::is_registration_off() {
        "ROCPROFILER_REGISTER_ENABLED switches it off"
    } else if hip_registers() == Some(false) {
        "this HIP was built without rocprofiler-register; use roctracer"
    } else {
        return Ok(());
    };
    Err(Error::Untraceable { problem })
}

unsafe extern "C" fn configure_forced(
    _version: u32,
    _version_text: *const c_char,
    _priority: u32,
    client: *mut rocprofiler_client_id_t,
) -> *mut rocprofiler_tool_configure_result_t {
    let library = *lock(&FORCED);
    // SAFETY: the SDK is calling, with this client.
    library.map_or(ptr::null_mut(), |it| unsafe { it.configure(client) })
}

/// The only moment at which contexts and buffers can be made.
unsafe extern "C" fn initialize(_: sys::rocprofiler_client_finalize_t, _: *mut c_void) -> c_int {
    let Some(&(library, layout)) = CONFIGURING.get() else { return -1 };
    if TOOL.get_or_init(|| Tool::new(library, layout)).is_ok() { 0 } else { -1 }
}

unsafe extern "C" fn finalize(_: *mut c_void) {
    if let Some(Ok(tool)) = TOOL.get() {
        tool.finalize();
    }
}
