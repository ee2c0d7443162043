//! Records of memory: allocations, frees, and the migrations of managed memory.

use super::{CopyKind, MemoryKind, Raw, Times};
use crate::sys::*;
use gpu_trace_support::record_view;

record_view! {
    /// An allocation or a free.
    #[doc(alias("CUpti_ActivityMemory3", "CUpti_ActivityMemory4"))]
    Allocation(unsafe CUpti_ActivityMemory3) of Raw
        shows is_free, memory_kind, address, bytes, timestamp, device, correlation_id
}

impl Allocation<'_> {
    /// Whether the memory was freed.
    pub fn is_free(self) -> bool {
        self.fields.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
    }

    /// The kind of memory.
    pub fn memory_kind(self) -> MemoryKind {
        MemoryKind::from_raw(self.fields.memoryKind)
    }

    /// Where the memory starts.
    pub fn address(self) -> u64 {
        self.fields.address
    }

    /// Its size.
    pub fn bytes(self) -> u64 {
        self.fields.bytes
    }

    /// When it was allocated or freed, on [CUPTI's clock](crate::Library::timestamp).
    pub fn timestamp(self) -> u64 {
        self.fields.timestamp
    }

    /// The device's [ordinal](crate::Device::ordinal). It means nothing for the host's memory.
    pub fn device(self) -> u32 {
        self.fields.deviceId
    }

    /// The id of the call that allocated or freed it.
    pub fn correlation_id(self) -> u32 {
        self.fields.correlationId
    }
}

record_view! {
    /// Pages of managed memory that the driver moved. No call and no stream is known for them.
    #[doc(alias("CUpti_ActivityUnifiedMemoryCounter2", "CUpti_ActivityUnifiedMemoryCounter3"))]
    Migration(unsafe CUpti_ActivityUnifiedMemoryCounter2) of Raw
        shows copy_kind, source_device, destination_device, address, bytes, times
}

pub(super) const TO_DEVICE: u32 = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
pub(super) const TO_HOST: u32 = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
pub(super) const TO_PEER: u32 = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD;

impl Migration<'_> {
    /// The direction: `HTOD`, `DTOH` or `PTOP`.
    pub fn copy_kind(self) -> CopyKind {
        match self.fields.counterKind {
            TO_DEVICE => CopyKind::HTOD,
            TO_HOST => CopyKind::DTOH,
            TO_PEER => CopyKind::PTOP,
            _ => CopyKind::UNKNOWN,
        }
    }

    /// The device that had the pages, unless the host had them.
    pub fn source_device(self) -> Option<u32> {
        (self.fields.counterKind != TO_DEVICE).then_some(self.fields.srcId)
    }

    /// The device that got them, unless the host did.
    pub fn destination_device(self) -> Option<u32> {
        (self.fields.counterKind != TO_HOST).then_some(self.fields.dstId)
    }

    /// Where the pages start.
    pub fn address(self) -> u64 {
        self.fields.address
    }

    /// Their size.
    pub fn bytes(self) -> u64 {
        self.fields.value
    }

    /// When the device started and finished moving them.
    pub fn times(self) -> Times {
        Times { start: self.fields.start, end: self.fields.end }
    }
}
