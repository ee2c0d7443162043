//! Finds PTI's view library and its headers.

fn main() {
    #[cfg(feature = "link")]
    gpu_build_support::Sdk::new("PTI", "PTI", "pti_view")
        .install("intel-pti (conda-forge) or oneAPI; 0.10 also needs Level Zero's headers")
        .prefix_variable("ONEAPI_ROOT")
        .prefix("/opt/intel/oneapi")
        .subfolder("pti/latest")
        .header("pti/pti_view.h")
        .allow("(pti[A-Z_]|PTI_).*")
        .u64_macro("PTI_INVALID_QUEUE_ID")
        .version_marker("#define PTI_VERSION ")
        .table("Functions", "pti")
        .build();
}
