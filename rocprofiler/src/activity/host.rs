//! Records of host activity, such as API calls.

use super::{Raw, Times};
use crate::Function;
use crate::call::known;
use gpu_trace_support::record_view;
use std::ffi::CStr;

/// Which word holds each of a call's fields.
pub(super) mod call_word {
    pub(crate) const FUNCTION: usize = 0;
    pub(crate) const CORRELATION: usize = 1;
    pub(crate) const THREAD: usize = 2;
    pub(crate) const START: usize = 3;
    pub(crate) const END: usize = 4;
    pub(crate) const RESULT: usize = 5;
    pub(crate) const EXTERNAL_ID: usize = 7;
    pub(crate) const SUBMISSIONS: usize = 9;
    pub(crate) const COUNT: usize = 10;
}

record_view! {
    /// A call to HIP.
    Call of Raw shows function, times, thread_id, correlation_id, result, external_id, submissions
}

impl Call<'_> {
    /// The function that was called.
    #[inline]
    pub fn function(self) -> Function {
        Function::new(self.raw.word(call_word::FUNCTION) as u32)
    }

    /// When the call started and ended.
    #[inline]
    pub fn times(self) -> Times {
        Times { start: self.raw.word(call_word::START), end: self.raw.word(call_word::END) }
    }

    /// The operating system's id for the calling thread.
    #[inline]
    pub fn thread_id(self) -> u32 {
        self.raw.word(call_word::THREAD) as u32
    }

    /// The id that links this call to the device work that it submitted.
    #[inline]
    pub fn correlation_id(self) -> u64 {
        self.raw.word(call_word::CORRELATION)
    }

    /// The `hipError_t` that one of the [`WORK_CALLS`](super::Kind::WORK_CALLS) returned. 0 is
    /// success.
    #[inline]
    pub fn result(self) -> Option<u32> {
        self.raw.optional_word(call_word::RESULT).map(|it| it as u32)
    }

    /// The [external id](super::ExternalId) that the call was made under.
    #[inline]
    pub fn external_id(self) -> Option<u64> {
        self.raw.optional_word(call_word::EXTERNAL_ID)
    }

    /// How many kernels and copies the call queued. Each gives a record with the call's id when it
    /// finishes. It is 0 unless some [device work](super::Kind::DEVICE_WORK) is being recorded.
    #[inline]
    pub fn submissions(self) -> u32 {
        self.raw.word(call_word::SUBMISSIONS) as u32
    }
}

/// Which word holds each of a marker's fields.
pub(super) mod marker_word {
    pub(crate) const IS_START: usize = 0;
    pub(crate) const IS_END: usize = 1;
    pub(crate) const ID: usize = 2;
    pub(crate) const TIME: usize = 3;
    pub(crate) const THREAD: usize = 4;
    pub(crate) const COUNT: usize = 5;
}

record_view! {
    /// A ROCTX mark, or one end of a ROCTX range.
    #[doc(alias = "ROCTX")]
    Marker of Raw shows name, id, timestamp, thread_id, is_start, is_end
}

impl<'a> Marker<'a> {
    /// The id that the two ends of a range share.
    pub fn id(self) -> u64 {
        self.raw.word(marker_word::ID)
    }

    /// Whether the marker starts a range.
    pub fn is_start(self) -> bool {
        self.raw.word(marker_word::IS_START) != 0
    }

    /// Whether the marker ends a range.
    pub fn is_end(self) -> bool {
        self.raw.word(marker_word::IS_END) != 0
    }

    /// When the marker was made, on [the SDK's clock](crate::Library::timestamp).
    pub fn timestamp(self) -> u64 {
        self.raw.word(marker_word::TIME)
    }

    /// The operating system's id for the thread that made the marker.
    pub fn thread_id(self) -> Option<u32> {
        known(self.raw.word(marker_word::THREAD))
    }

    /// The program's text, cut to fit one [buffer](super::Builder::buffer_bytes). The end of a
    /// range has none.
    pub fn name(self) -> Option<&'a CStr> {
        self.raw.text()
    }
}
