//! The words in which traces and timing tables differ from one vendor to the next.

use crate::backend::BACKENDS;
use crate::trace::{Launch, Vendor};
use serde_json::{Map, Value};

/// A device's entry in Kineto's `deviceProperties`.
pub(crate) type Properties = Map<String, Value>;

/// What the writers need to know of a vendor. Each backend's row has its own.
pub(crate) struct Vocabulary {
    pub(crate) vendor: Vendor,
    pub(crate) vendor_name: &'static str,
    /// unitrace's name for the backend, in the timing tables.
    pub(crate) label: &'static str,
    pub(crate) sync_category: &'static str,
    pub(crate) runtime_category: &'static str,
    pub(crate) driver_category: &'static str,
    /// The argument that holds the number of a called function.
    pub(crate) function_key: &'static str,
    /// An argument that repeats the number of the queue.
    pub(crate) queue_key: Option<&'static str>,
    /// The names of the vendor's tracers, if it has several. A source has the version of its own.
    pub(crate) tracers: fn() -> Vec<&'static str>,
    pub(crate) stream_name: fn(u64) -> String,
    /// How many blocks of a launch one multiprocessor can hold at once.
    pub(crate) most_resident_blocks: fn(&Properties, &Launch) -> Option<u64>,
}

static OTHER: Vocabulary = Vocabulary::new(Vendor::Other, "other", "Other");

impl Vocabulary {
    /// Kineto's usual words, which come from CUDA and serve HIP too.
    pub(crate) const fn new(
        vendor: Vendor,
        vendor_name: &'static str,
        label: &'static str,
    ) -> Self {
        Self {
            vendor,
            vendor_name,
            label,
            sync_category: "cuda_sync",
            runtime_category: "cuda_runtime",
            driver_category: "cuda_driver",
            function_key: "cbid",
            queue_key: None,
            tracers: Vec::new,
            stream_name: |number| format!("stream {number} "),
            most_resident_blocks: |_, _| None,
        }
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        BACKENDS.iter().filter_map(|backend| backend.vocabulary.as_ref()).chain([&OTHER])
    }

    pub(crate) fn of(vendor: Vendor) -> &'static Self {
        Self::all().find(|it| it.vendor == vendor).unwrap_or(&OTHER)
    }
}

/// A count among a device's properties, unless it is missing or 0.
pub(crate) fn count(properties: &Properties, key: &str) -> Option<u64> {
    properties.get(key)?.as_u64().filter(|&count| count > 0)
}
