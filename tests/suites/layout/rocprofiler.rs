//! `rocprofiler-sys`, against the part of version 1.2's headers that is packaged.

use crate::check::{Minimum, SysCrate};
use gpu_tests::rocm::headers;

const ROCPROFILER_SYS: SysCrate = SysCrate {
    folder: "rocprofiler-sys",
    includes: "#define __HIP_PLATFORM_AMD__
        typedef struct hipArrayMemoryRequirements hipArrayMemoryRequirements;
        #include <rocprofiler-sdk/version.h>
        #include <rocprofiler-sdk/agent.h>
        #include <rocprofiler-sdk/buffer.h>
        #include <rocprofiler-sdk/buffer_tracing.h>
        #include <rocprofiler-sdk/callback_tracing.h>
        #include <rocprofiler-sdk/external_correlation.h>
        #include <rocprofiler-sdk/internal_threading.h>
        #include <rocprofiler-sdk/marker/api_id.h>
        #include <rocprofiler-sdk/registration.h>",
    include_variable: "ROCPROFILER_INCLUDE_DIR",
};
const MINIMUM: Minimum = Minimum { types: 93, fields: 205, constants: 269 };

#[test]
#[ignore = "needs tests/run-vendor"]
fn layouts_match_the_headers() {
    assert_eq!(ROCPROFILER_SYS.differences(&[headers()], &MINIMUM), [""; 0]);
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn regenerating_changes_nothing() {
    ROCPROFILER_SYS.assert_regenerates(&[headers()]);
}
