//! Finds the Level Zero loader and its headers.

fn main() {
    #[cfg(feature = "link")]
    gpu_build_support::Sdk::new("Level Zero", "ZE_LOADER", "ze_loader")
        .install("libze-dev (Debian, Ubuntu) or oneapi-level-zero-devel (Fedora)")
        .pkg_config("libze_loader")
        .prefix_variable("LEVEL_ZERO_V1_SDK_PATH")
        .preamble("#include <stdbool.h>")
        .header("level_zero/ze_api.h")
        .header("level_zero/zes_api.h")
        .header("level_zero/zet_api.h")
        .header("level_zero/loader/ze_loader.h")
        .allow("(ze[stl]?[A-Z_]|ZE[STL]?_).*")
        .u64_macro("ZES_SCHED_WATCHDOG_DISABLE")
        // Only the comment beside each tag says which structure it belongs to.
        .structure_tags("stype", |line| {
            let (constant, comment) = line.split_once("///< ::")?;
            let tag = constant.split_whitespace().next()?;
            let structure = comment.split([' ', '.', '\r']).next()?;
            tag.contains("_STRUCTURE_TYPE_").then_some((tag, structure))
        })
        .version_marker("@version")
        .table("Functions", "ze")
        .build();
}
