//! Makes records of what a call asked for, which the records of its work do not say.

pub(super) mod pointers;
mod signatures;

use super::layout::Notice;
use super::queue::{Shared, add_words};
use super::record::set_optional;
use super::{ExternalId, Kind, Raw};
use crate::Function;
use crate::call::known;
pub use gpu_trace_support::hip::Memory;
use gpu_trace_support::record_view;
pub(super) use signatures::Signature;
use signatures::{Sides, Stream};
use std::ffi::c_void;

const FUNCTION: usize = 0;
const CORRELATION: usize = 1;
const THREAD: usize = 2;
const BYTES: usize = 3;
const SOURCE: usize = 4;
const DESTINATION: usize = 5;
const STREAM: usize = 6;
const EXTERNAL_ID: usize = 8;
const WORDS: usize = 10;

/// The value of `hipStreamPerThread`.
const PER_THREAD: u64 = 2;

record_view! {
    /// What one of the [`WORK_CALLS`](Kind::WORK_CALLS) was asked to do, unless it allocates
    /// or frees. It comes before the records of that call and of its work.
    #[doc(alias = "rocprofiler_hip_api_args_t")]
    Arguments of Raw shows function, correlation_id, thread_id, stream, bytes, source, destination
}

impl Arguments<'_> {
    /// The function that was called.
    #[inline]
    pub fn function(self) -> Function {
        Function::new(self.raw.word(FUNCTION) as u32)
    }

    /// The id of the call, and of its work.
    #[inline]
    pub fn correlation_id(self) -> u64 {
        self.raw.word(CORRELATION)
    }

    /// The operating system's id for the calling thread.
    #[inline]
    pub fn thread_id(self) -> u32 {
        self.raw.word(THREAD) as u32
    }

    /// The [external id](ExternalId) that the call was made under.
    #[inline]
    pub fn external_id(self) -> Option<u64> {
        self.raw.optional_word(EXTERNAL_ID)
    }

    /// The `hipStream_t` of a launch, a copy, a fill or a `hipStreamDestroy`, as a number: 0 for the
    /// default stream, 1 for `hipStreamLegacy`, 2 for `hipStreamPerThread`, or else an address,
    /// which a later stream may have too. Functions that take it in a structure give none.
    #[inline]
    pub fn stream(self) -> Option<u64> {
        self.raw.optional_word(STREAM)
    }

    /// The size of a fill, or of a copy that involves no array and no structure.
    #[inline]
    pub fn bytes(self) -> Option<u64> {
        known(self.raw.word(BYTES))
    }

    /// What such a copy reads. HSA is asked about the pointer. For one that it does not know, such
    /// as one to pageable memory, this is the program's word, or else the host.
    #[inline]
    pub fn source(self) -> Option<Memory> {
        self.memory(SOURCE)
    }

    /// What such a copy writes, found as its [source](Self::source) is.
    #[inline]
    pub fn destination(self) -> Option<Memory> {
        self.memory(DESTINATION)
    }

    #[inline]
    fn memory(self, index: usize) -> Option<Memory> {
        [Memory::Host, Memory::Device].into_iter().find(|&it| it as u64 == self.raw.word(index))
    }
}

/// The union of arguments in a call's payload.
#[derive(Clone, Copy)]
pub(super) struct Words {
    first: *const u64,
    count: usize,
}

impl Words {
    #[inline]
    pub(super) fn after_size(payload: *const c_void, count: usize) -> Self {
        Self { first: payload.cast::<u64>().wrapping_add(1), count }
    }

    /// # Safety
    /// The payload has `count` words after its size, and that one starts with a `T`.
    #[inline]
    pub(super) unsafe fn get<T>(self, index: usize) -> Option<T> {
        // SAFETY: the word is inside the union, and the caller vouches that it is set.
        (index < self.count).then(|| unsafe { self.first.add(index).cast::<T>().read() })
    }
}

/// # Safety
/// The notice starts a call with this signature and these arguments.
#[inline]
pub(super) unsafe fn record(
    shared: &Shared,
    notice: &Notice,
    signature: Signature,
    arguments: Words,
) {
    // SAFETY: each index that it gets is that of a handle or a size.
    let number = |index: usize| unsafe { arguments.get::<u64>(index) };
    let stream = match signature.stream {
        Stream::Unknown => None,
        Stream::Default => Some(0),
        Stream::At(index) => number(index),
    };
    let stream = stream.map(|it| if it == 0 && signature.is_per_thread { PER_THREAD } else { it });

    let mut words = [0; WORDS];
    words[FUNCTION] = notice.operation.cast_unsigned().into();
    words[CORRELATION] = notice.correlation;
    words[THREAD] = notice.thread;
    set_optional(&mut words, STREAM, stream);
    set_optional(&mut words, EXTERNAL_ID, ExternalId::current());
    if let Some(size) = signature.size {
        let mut extents = size.extents.iter();
        let bytes = extents.try_fold(size.element_bytes, |all, &it| all.checked_mul(number(it)?));
        words[BYTES] = bytes.unwrap_or(0);
    }
    if let Some(sides) = signature.sides {
        // SAFETY: the sides are this function's.
        [words[SOURCE], words[DESTINATION]] =
            unsafe { read_sides(sides, arguments) }.map(|it| it.map_or(0, |it| it as u64));
    }
    add_words(shared, Kind::ARGUMENTS, words, None);
}

/// Gives a copy's source and destination.
///
/// # Safety
/// The arguments are those of a function that has these sides.
unsafe fn read_sides(sides: Sides, arguments: Words) -> [Option<Memory>; 2] {
    // SAFETY: a `hipMemcpyKind` starts that word.
    let stated = sides.direction.stated(|index| unsafe { arguments.get(index) });
    // HIP goes by the pointers, so programs get away with stating the wrong direction.
    [0, 1].map(|side| {
        let Some(index) = sides.pointers[side] else { return Some(Memory::Device) };
        // SAFETY: that word is a pointer.
        let address = unsafe { arguments.get::<u64>(index) }?;
        pointers::memory_at(address, stated.map(|it| it[side]))
    })
}
