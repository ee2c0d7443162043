//! Finds roctracer, and its headers and HIP's.

fn main() {
    #[cfg(feature = "link")]
    gpu_build_support::Sdk::new("roctracer", "ROCTRACER", "roctracer64")
        .install("roctracer-dev and hip-dev, from AMD's ROCm repository")
        .prefix_variable("ROCM_PATH")
        .prefix("/opt/rocm")
        // HIP 6 hides the old name behind a macro, but HIP 5 exports no other.
        .preamble(
            "#define __HIP_PLATFORM_AMD__
            #include <roctracer/roctracer_hip.h>
            #if HIP_VERSION_MAJOR >= 6
            #undef hipGetDeviceProperties
            hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000 *prop, int device);
            #endif",
        )
        .header("roctracer/roctracer.h")
        .header("roctracer/roctracer_ext.h")
        .header("roctracer/roctracer_hip.h")
        .header("roctracer/roctracer_roctx.h")
        .header("hip/hip_runtime_api.h")
        .allow("(roctracer|ROCTRACER|activity|roctx_api)_.*")
        .allow("hip_op_id_t|HIP_VERSION_(MAJOR|MINOR|PATCH)")
        .allow("hip(Runtime|Driver)GetVersion")
        .allow("hipGetDevice(Count|Properties|PropertiesR0600)|hipDeviceGet(Uuid|PCIBusId)")
        .allow("hip[GS]etDevice|hipDeviceSynchronize")
        .signed_enum("roctracer_status_t")
        .version_marker("#define ROCTRACER_VERSION_")
        .table("Functions", "roctracer_")
        .table("HipFunctions", "hip")
        .build();
}
