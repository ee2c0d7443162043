//! Keeps each kernel's name and registers, which the SDK gives only as the kernel is loaded.

use super::layout::{Callback, Notice};
use super::queue::SESSION;
use crate::sys::{
    ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER,
    rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t as RawSymbol,
};
use gpu_trace_support::lock;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::mem::{self, offset_of};
use std::sync::Mutex;

/// The part of the structure that every version has.
const COMMON_BYTES: usize = offset_of!(RawSymbol, accum_vgpr_count) + size_of::<u32>();

pub(super) static SYMBOLS: Mutex<Symbols> =
    Mutex::new(Symbols { by_id: BTreeMap::new(), unloaded: Vec::new(), expiring: Vec::new() });

pub(super) struct Symbol {
    pub(super) name: Option<Box<[u8]>>,
    /// Scalar, vector and accumulation registers.
    pub(super) registers: [u32; 3],
}

pub(super) struct Symbols {
    by_id: BTreeMap<u64, Symbol>,
    /// A kernel's last records come after it is unloaded, and can miss one flush.
    unloaded: Vec<u64>,
    expiring: Vec<u64>,
}

impl Symbols {
    #[inline]
    pub(super) fn get(&self, kernel: u64) -> Option<&Symbol> {
        self.by_id.get(&kernel)
    }

    /// Forgets the kernels that were unloaded before the last flush but one.
    pub(super) fn note_flush(&mut self) {
        for kernel in mem::replace(&mut self.expiring, mem::take(&mut self.unloaded)) {
            self.by_id.remove(&kernel);
        }
    }
}

pub(super) struct SymbolChanges;

impl SymbolChanges {
    pub(super) const OPERATION: i32 =
        ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER.cast_signed();
}

impl Callback for SymbolChanges {
    unsafe fn handle(notice: Notice, _: &mut u64) {
        // The SDK also tells of each kernel's host function, unasked and in another structure.
        if notice.operation != Self::OPERATION {
            return;
        }
        // SAFETY: every version starts with its size.
        if unsafe { notice.payload.cast::<u64>().read() } < COMMON_BYTES as u64 {
            return;
        }
        let (payload, mut raw) = (notice.payload.cast::<u8>(), RawSymbol::default());
        // SAFETY: both hold at least this many bytes, and any bytes are valid in them.
        unsafe { payload.copy_to_nonoverlapping((&raw mut raw).cast(), COMMON_BYTES) };
        if notice.is_start {
            // SAFETY: the name is a C string during the callback.
            let name =
                (!raw.kernel_name.is_null()).then(|| unsafe { CStr::from_ptr(raw.kernel_name) });
            // The symbol is that of the kernel's descriptor.
            let name = name.map(CStr::to_bytes).map(|it| it.strip_suffix(b".kd").unwrap_or(it));
            let registers = [raw.sgpr_count, raw.arch_vgpr_count, raw.accum_vgpr_count];
            let symbol = Symbol { name: name.map(Box::from), registers };
            lock(&SYMBOLS).by_id.insert(raw.kernel_id, symbol);
        } else if SESSION.current().is_some() {
            lock(&SYMBOLS).unloaded.push(raw.kernel_id);
        } else if let Ok(mut symbols) = SYMBOLS.try_lock() {
            // A forked child unloads as it exits, and may have inherited the lock in a held state.
            symbols.by_id.remove(&raw.kernel_id);
        }
    }
}
