// Part of the preloaded shim. It makes the agent one of rocprofiler-sdk's tools.
//
// The SDK takes tools only as it starts, and naming one in ROCP_TOOL_LIBRARIES aborts every process whose
// ROCm has no SDK. So this stands in for the two calls that can start the SDK, and offers the tool just
// before the first. An earlier start would lock out a tool that the program loads later, as PyTorch does.

#include "shim.h"

#ifdef TRACES_LEVEL_ZERO

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { REGISTER_NO_TOOLS = 1, REGISTER_BUSY = 2, SDK_ERROR = 1 };

// A thread that comes meanwhile makes the offer too. If it went on, its runtime would find no tool, and if
// it waited, it might be holding the dynamic linker's lock.
static void offer_tool(bool only_for_hip) {
    static bool has_offered;
    if (LOAD(has_offered)) return;
    bool (*find_sdk)(bool) = agent_function("gpuscope_find_rocprofiler", false);
    if (find_sdk && find_sdk(only_for_hip) && !open_beside_shim("rocprofiler-tool.so", RTLD_GLOBAL)) {
        dlerror();
    }
    STORE(has_offered, true);
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

// Whether any runtime's table would start the SDK.
static bool has_other_tool(void) {
    bool is_exported = plain_dlsym(RTLD_DEFAULT, "rocprofiler_configure");
    dlerror();
    return is_exported || is_set("ROCP_TOOL_LIBRARIES") || is_set("ROCPROFILER_REGISTER_LIBRARY") ||
           is_set("ROCPROFILER_REGISTER_FORCE_LOAD");
}

static void show_hsa_table(const char *function_name, void *table) {
    void (*function)(void *) = agent_function(function_name, false);
    if (function) function(table);
}

// Each runtime calls this as it starts. "hip_compiler" comes as soon as a library with kernels loads.
EXPORT int rocprofiler_register_library_api_table(const char *runtime, void *import, uint32_t version,
                                                  void **tables, uint64_t count, void *id) {
    static void *known;
    int (*real)(const char *, void *, uint32_t, void **, uint64_t, void *) =
        bind_hidden_function(&known, "rocprofiler_register_library_api_table");
    if (!real) return REGISTER_NO_TOOLS;
    bool is_needed = strcmp(runtime, "hip_compiler");
    if (has_other_tool()) {
        offer_tool(false);
    } else if (is_needed) {
        // OpenCL, OpenMP and MPI start HSA too.
        offer_tool(!strcmp(runtime, "hsa"));
    }
    bool is_hsa = count && !strcmp(runtime, "hsa");
    if (is_hsa) show_hsa_table("gpuscope_before_hsa_registers", *tables);
    // A table is refused while another thread's is starting the SDK, and no runtime tries again. The wait
    // is bounded, since that thread may need a lock that this one holds.
    const struct timespec millisecond = {0, 1000 * 1000};
    int status, tries_left = is_needed ? LONGEST_WAIT_SECONDS * 1000 : 0;
    while ((status = real(runtime, import, version, tables, count, id)) == REGISTER_BUSY && tries_left--) {
        syscall(SYS_nanosleep, &millisecond, NULL);
    }
    if (is_hsa) show_hsa_table("gpuscope_after_hsa_registers", *tables);
    if (!status && !strcmp(runtime, "hip")) {
        void (*attach)(void) = agent_function("gpuscope_attach_rocprofiler", true);
        if (attach) attach();
    }
    return status;
}

EXPORT int rocprofiler_force_configure(void *configure) {
    static void *known;
    int (*real)(void *) = bind_hidden_function(&known, "rocprofiler_force_configure");
    if (!real) return SDK_ERROR;
    offer_tool(false);
    return real(configure);
}
#endif
