//! The two layouts of a callback's record.
//!
//! Version 1.0 added a field in its middle. It is passed by value and has no size, so each callback
//! is compiled for both.

use crate::sys::{self, rocprofiler_user_data_t};
use crate::written::rocprofiler_callback_tracing_record_v0_t;
use crate::{Error, Result, Version};
use std::ffi::c_void;
use std::mem;

#[derive(Clone, Copy)]
pub(super) enum Layout {
    V0,
    V1,
}

/// A callback's record, in either layout.
pub(super) struct Notice {
    pub(super) thread: u64,
    pub(super) correlation: u64,
    pub(super) operation: i32,
    /// Whether a call starts or a kernel is loaded, as opposed to the end of either.
    pub(super) is_start: bool,
    /// It is not null.
    pub(super) payload: *const c_void,
}

pub(super) trait Callback {
    /// `kept` is 0 at the start of a call, and holds its value until the call's end.
    ///
    /// # Safety
    /// The notice is the SDK's, from the service that the callback was made for. Its operation can
    /// be one that was not asked for.
    unsafe fn handle(notice: Notice, kept: &mut u64);
}

macro_rules! entry_point {
    ($name:ident takes $record:ty) => {
        unsafe extern "C" fn $name<C: Callback>(
            record: $record,
            kept: *mut rocprofiler_user_data_t,
            _: *mut c_void,
        ) {
            let notice = Notice {
                thread: record.thread_id,
                correlation: record.correlation_id.internal,
                operation: record.operation,
                is_start: record.phase == sys::ROCPROFILER_CALLBACK_PHASE_ENTER,
                payload: record.payload,
            };
            if !notice.payload.is_null() {
                // SAFETY: the SDK calls this for the callback's service, with a word for its use.
                unsafe { C::handle(notice, kept.cast::<u64>().as_mut().unwrap_or(&mut 0)) };
            }
        }
    };
}

entry_point!(enter_v0 takes rocprofiler_callback_tracing_record_v0_t);
entry_point!(enter_v1 takes sys::rocprofiler_callback_tracing_record_t);

impl Layout {
    pub(super) fn of(version: Version) -> Result<Self> {
        match (version.major, version.minor) {
            (0, 4..) => Ok(Self::V0),
            (1, _) => Ok(Self::V1),
            _ => Err(Error::Untraceable {
                problem: "its records are known only for versions 0.4 to 1.x, of ROCm 6.2 to 7",
            }),
        }
    }

    pub(super) fn entry_point<C: Callback>(self) -> sys::rocprofiler_callback_tracing_cb_t {
        type Entry<R> = unsafe extern "C" fn(R, *mut rocprofiler_user_data_t, *mut c_void);
        type V0 = Entry<rocprofiler_callback_tracing_record_v0_t>;
        type V1 = Entry<sys::rocprofiler_callback_tracing_record_t>;
        Some(match self {
            // SAFETY: only a library of version 0 gets the pointer, and calls it by its true type.
            Self::V0 => unsafe { mem::transmute::<V0, V1>(enter_v0::<C>) },
            Self::V1 => enter_v1::<C>,
        })
    }
}
