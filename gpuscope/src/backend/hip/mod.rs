//! AMD's GPUs.

#[cfg(feature = "hip")]
pub(crate) mod adapter;
#[cfg(all(feature = "hip", feature = "monitor"))]
pub(crate) mod monitor;
#[cfg(all(feature = "rocprofiler", feature = "trace"))]
mod rocprofiler;
#[cfg(all(feature = "hip", feature = "trace"))]
mod roctracer;
#[cfg(all(feature = "hip", feature = "trace"))]
pub(crate) mod tracer;

use super::Backend;
#[cfg(feature = "trace")]
use crate::trace::{Vendor, format::Vocabulary};

pub(super) const BACKEND: Backend = Backend {
    name: "hip",
    mistaken_names: &["amd", "rocm"],
    #[cfg(feature = "hip")]
    register: |registry| registry.register_with_versions(adapter::Hip::new()),
    #[cfg(all(feature = "hip", feature = "monitor"))]
    monitor: Some(|| Box::new(monitor::Amd::new())),
    #[cfg(all(feature = "hip", feature = "trace"))]
    tracer: Some(|| Box::new(tracer::HipTracer::new())),
    #[cfg(feature = "trace")]
    vocabulary: Some(Vocabulary {
        function_key: "cid",
        #[cfg(feature = "hip")]
        tracers: || tracer::CHOICES.iter().map(|it| it.name).collect(),
        ..Vocabulary::new(Vendor::Amd, "AMD", "HIP")
    }),
    #[cfg(feature = "trace")]
    inject: |injection| {
        injection.append("HSA_TOOLS_LIB", injection.tool);
        // Without this, HSA ignores that list once a rocprofiler-sdk tool is present, as
        // PyTorch's is.
        let name = "HSA_TOOLS_ROCPROFILER_V1_TOOLS";
        injection.command.env(name, std::env::var_os(name).unwrap_or("1".into()));
    },
    ..Backend::EMPTY
};
