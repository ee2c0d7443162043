//! Makes records of HIP's calls. The SDK's own lack the arguments and the result.

use super::arguments::{self, Signature, Words};
use super::host::call_word;
use super::layout::{Callback, Notice};
use super::queue::{SESSION, Shared, add_words};
use super::record::set_optional;
use super::tool::Tool;
use super::{ExternalId, Kind, allocations, submissions};
use crate::Library;
use gpu_trace_support::hip::manages_memory;

/// The size of the union of results, which ends a call's payload. The union of arguments comes
/// before it, and differs between versions.
const RESULT_BYTES: usize = 24;
const MAX_PAYLOAD_BYTES: usize = 4096;
/// The SDK keeps a list of functions in this many bits, though HIP 7.2 has more functions.
const LISTABLE_FUNCTIONS: usize = 512;

/// The signature of each function that [`Kind::WORK_CALLS`] records, by its number. There is a
/// place for every function that the SDK has.
pub(super) struct Functions(Vec<Option<Signature>>);

impl Functions {
    pub(super) fn of(library: Library) -> Self {
        let mut signatures = Vec::new();
        for (function, name) in library.named_functions() {
            signatures.resize(function.id as usize, None);
            signatures.push(concerns_work(name).then(|| Signature::of(name)));
        }
        Self(signatures)
    }

    /// Gives none, which stands for all, if any function's number is too high for a list. The SDK
    /// looks each call up in the list, and throws a C++ exception past its end.
    pub(super) fn work_ids(&self) -> Vec<i32> {
        if self.0.len() > LISTABLE_FUNCTIONS {
            return Vec::new();
        }
        (0..).zip(&self.0).filter_map(|(id, signature)| signature.map(|_| id)).collect()
    }

    #[inline]
    fn signature(&self, id: i32) -> Option<Signature> {
        *self.0.get(usize::try_from(id).ok()?)?
    }
}

fn concerns_work(name: &str) -> bool {
    const STARTS: [&str; 6] = [
        "hipMemcpy",
        "hipMemset",
        "hipDrvMemcpy",
        "hipStreamBeginCapture",
        "hipStreamEndCapture",
        "hipStreamDestroy",
    ];
    STARTS.iter().any(|it| name.starts_with(it))
        || manages_memory(name)
        || ["Launch", "Synchronize", "WaitEvent"].iter().any(|it| name.contains(it))
}

pub(super) struct WorkCalls;

impl Callback for WorkCalls {
    #[inline]
    unsafe fn handle(notice: Notice, start: &mut u64) {
        let Some(shared) = SESSION.current() else { return };
        let (tool, kinds) = (shared.vendor.tool, shared.vendor.kinds());
        let Some(signature) = tool.functions.signature(notice.operation) else { return };
        // SAFETY: the payload starts with its size.
        let size = unsafe { notice.payload.cast::<u64>().read() } as usize;
        let result_at = size.checked_sub(RESULT_BYTES).filter(|_| size <= MAX_PAYLOAD_BYTES);
        let count = (result_at.unwrap_or(0) / size_of::<u64>()).saturating_sub(1);
        let arguments = Words::after_size(notice.payload, count);
        if notice.is_start {
            if kinds.has_any(&[Kind::ARGUMENTS]) && signature.allocation.is_none() {
                // SAFETY: these are the function's arguments.
                unsafe { arguments::record(&shared, &notice, signature, arguments) };
            }
            *start = begin(tool);
            return;
        }
        // SAFETY: each of these functions gives a `hipError_t`, which starts the union.
        let read = |at| unsafe { notice.payload.byte_add(at).cast::<u32>().read_unaligned() };
        let result = result_at.map(read);
        if kinds.has_any(&[Kind::WORK_CALLS, Kind::RUNTIME]) {
            finish(&shared, &notice, *start, result);
        }
        if let (Some(layout), Some(0)) = (signature.allocation, result)
            && kinds.has_any(&[Kind::ALLOCATION])
        {
            // SAFETY: these are the function's arguments, and it has succeeded.
            unsafe { allocations::record(&shared, &notice, *start, layout, arguments) };
        }
    }
}

/// It hears of every function, since a list cannot hold them all.
pub(super) struct OtherCalls;

impl Callback for OtherCalls {
    #[inline]
    unsafe fn handle(notice: Notice, start: &mut u64) {
        let Some(shared) = SESSION.current() else { return };
        let tool = shared.vendor.tool;
        match notice.is_start {
            _ if tool.functions.signature(notice.operation).is_some() => {}
            true => *start = begin(tool),
            false => finish(&shared, &notice, *start, None),
        }
    }
}

/// Starts counting a call's submissions from 0, and gives the time.
#[inline]
fn begin(tool: &Tool) -> u64 {
    submissions::take_count();
    tool.now()
}

/// A call whose start this session did not see is not recorded.
#[inline]
fn finish(shared: &Shared, notice: &Notice, start: u64, result: Option<u32>) {
    if start == 0 || start < shared.vendor.started_at {
        return;
    }
    let mut words = [0; call_word::COUNT];
    words[call_word::END] = shared.vendor.tool.now();
    words[call_word::START] = start;
    words[call_word::FUNCTION] = notice.operation.cast_unsigned().into();
    words[call_word::CORRELATION] = notice.correlation;
    words[call_word::THREAD] = notice.thread;
    words[call_word::SUBMISSIONS] = submissions::take_count().into();
    set_optional(&mut words, call_word::RESULT, result.map(u64::from));
    set_optional(&mut words, call_word::EXTERNAL_ID, ExternalId::current());
    add_words(shared, Kind::RUNTIME, words, None);
}
