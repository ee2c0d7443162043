//! Makes records of what a call asked for, which roctracer gives only to a callback.

mod layouts;
pub(super) mod pointers;

use super::queue::{SESSION, Writer};
use super::record::{RECORD_BYTES, at};
use super::{Kind, Raw};
use crate::call::{call, known};
use crate::sys::ACTIVITY_DOMAIN_HIP_API;
use crate::{Function, Hip, Library, Result};
pub use gpu_trace_support::hip::Memory;
use gpu_trace_support::{record_view, thread_id};
use layouts::{CopyLayout, Layout, Transfer};
use std::ffi::c_void;
use std::ptr;

record_view! {
    /// What a launch, a copy, a fill or a `hipStreamDestroy` was asked to do. It comes before the
    /// records of that call and of its work, and can come before those of earlier calls.
    ///
    /// Functions that take their arguments in a structure, such as `hipMemcpy3D`, give none.
    #[doc(alias = "hip_api_data_t")]
    Arguments of Raw shows function, correlation_id, thread_id, stream, bytes, source, destination
}

/// Where the record keeps what no record of roctracer's has.
const STREAM: usize = at::QUEUE;
const SOURCE: usize = at::START;
const DESTINATION: usize = at::END;

impl Arguments<'_> {
    /// The function that was called.
    #[inline]
    pub fn function(self) -> Function {
        Function::new(self.raw.u32(at::COMMAND))
    }

    /// The id of the call, and of its work.
    #[inline]
    pub fn correlation_id(self) -> u64 {
        self.raw.u64(at::CORRELATION)
    }

    /// The operating system's id for the calling thread.
    #[inline]
    pub fn thread_id(self) -> Option<u32> {
        known(self.raw.u32(at::THREAD))
    }

    /// The `hipStream_t` as a number: 0 for the default stream, 1 for `hipStreamLegacy`, 2 for
    /// `hipStreamPerThread`, or else an address, which a later stream may have too.
    #[inline]
    pub fn stream(self) -> u64 {
        self.raw.u64(STREAM)
    }

    /// The size of a fill, or of a copy that involves no array.
    #[inline]
    pub fn bytes(self) -> Option<u64> {
        known(self.raw.u64(at::BYTES))
    }

    /// What such a copy reads. HSA is asked about the pointer. For one that it does not know, such
    /// as one to pageable memory, this is the program's word, if it gave a direction.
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
    fn memory(self, offset: usize) -> Option<Memory> {
        [Memory::Host, Memory::Device].into_iter().find(|&it| it as u32 == self.raw.u32(offset))
    }
}

/// Switches the callback of each function whose arguments are known.
///
/// # Safety
/// [`Library::hip`] has accepted this HIP.
pub(super) unsafe fn switch(library: Library, hip: Hip, on: bool) -> Result<()> {
    pointers::find_hsa(hip);
    hip.named_functions().try_for_each(|(Function { id }, name)| {
        let Some(index) = Layout::index_of(name) else { return Ok(()) };
        let (domain, index) = (ACTIVITY_DOMAIN_HIP_API, ptr::without_provenance_mut(index));
        // SAFETY: HIP has what roctracer looks up, and the callback may be called at any time.
        unsafe {
            match on {
                true => {
                    call!(library, roctracer_enable_op_callback(domain, id, Some(record), index))
                }
                false => call!(library, roctracer_disable_op_callback(domain, id)),
            }
        }
    })
}

/// The start of `hip_api_data_t`.
#[repr(C)]
pub(super) struct Header {
    pub(super) correlation_id: u64,
    /// 0 as the call starts, and 1 as it ends.
    pub(super) phase: u32,
}

unsafe extern "C" fn record(_: u32, function: u32, data: *const c_void, layout: *mut c_void) {
    // SAFETY: roctracer passes this structure, with both fields set.
    let header = unsafe { data.cast::<Header>().as_ref() };
    let Some(header) = header.filter(|it| it.phase == 0) else { return };
    let (Some(shared), Some(layout)) = (SESSION.current(), Layout::at(layout.addr())) else {
        return;
    };
    // SAFETY: the function's arguments follow the header.
    let words = unsafe { data.cast::<Header>().add(1).cast::<u64>() };

    let (domain, operation) = Kind::ARGUMENTS.domain_and_operation();
    let mut fields = [0; RECORD_BYTES];
    let mut set = |at: usize, bytes: &[u8]| fields[at..at + bytes.len()].copy_from_slice(bytes);
    set(at::DOMAIN, &domain.to_ne_bytes());
    set(at::OPERATION, &operation.to_ne_bytes());
    set(at::COMMAND, &function.to_ne_bytes());
    set(at::CORRELATION, &header.correlation_id.to_ne_bytes());
    set(at::THREAD, &thread_id().unwrap_or(0).to_ne_bytes());
    if let Some(stream) = layout.stream {
        // SAFETY: the layout is this function's.
        set(STREAM, &unsafe { words.add(stream).read() }.to_ne_bytes());
    }
    let (extents, element_bytes) = match layout.transfer {
        Transfer::Nothing => (&[][..], 0),
        Transfer::Fills(extents, element_bytes) => (extents, element_bytes),
        Transfer::Copies(copy) => {
            // SAFETY: as above.
            let sides = unsafe { read_sides(copy, words) };
            for (offset, side) in [SOURCE, DESTINATION].into_iter().zip(sides) {
                set(offset, &side.map_or(0, |it| it as u32).to_ne_bytes());
            }
            (copy.extents, 1)
        }
    };
    // SAFETY: each of these indices is that of a size.
    let mut extents = extents.iter().map(|&index| unsafe { words.add(index).read() });
    let bytes = extents.try_fold(element_bytes, u64::checked_mul);
    set(at::BYTES, &bytes.unwrap_or(0).to_ne_bytes());
    if let Some(mut writer) = Writer::new(&shared) {
        writer.add(&fields, None);
    }
}

/// Gives a copy's source and destination.
///
/// # Safety
/// `words` points to the arguments of a function that has this layout.
unsafe fn read_sides(layout: CopyLayout, words: *const u64) -> [Option<Memory>; 2] {
    // SAFETY: each index that it gets is that of a pointer.
    let word = |index: usize| unsafe { words.add(index).read() };
    // SAFETY: a `hipMemcpyKind` starts that word.
    let stated =
        layout.direction.stated(|index| Some(unsafe { words.add(index).cast::<u32>().read() }));
    // HIP goes by the pointers, so programs get away with stating the wrong direction.
    let side = |side: usize| match layout.pointers[side] {
        Some(index) => pointers::memory_at(word(index)).or(stated.map(|it| it[side])),
        None => Some(Memory::Device),
    };
    [side(0), side(1)]
}
