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

// The arguments of a registration, apart from the place for its id.
typedef struct {
    const char *runtime;
    void *import;
    uint32_t version;
    void **tables;
    uint64_t count;
} Registration;

typedef int Register(const char *, void *, uint32_t, void **, uint64_t, void *);

// While the SDK starts, another tool can call a runtime, which then registers its table in the middle of
// that start. Such a table is refused, or else wrapped before the agent has asked for anything. These two
// runtimes' tables are static, and are read at every call, so they can be registered after the start.
static const char DEFERRABLE[][sizeof "roctx"] = {"roctx", "hip"};
enum { DEFERRABLE_COUNT = sizeof DEFERRABLE / sizeof *DEFERRABLE, MOST_TABLES = 4 };

// With the default TLS model, the shim would depend on the dynamic linker's `__tls_get_addr`.
static __thread __attribute__((tls_model("initial-exec"))) struct {
    // How many calls to the two real functions the thread is inside.
    int depth;
    Registration deferred[DEFERRABLE_COUNT];
    void *tables[DEFERRABLE_COUNT][MOST_TABLES];
} this_thread;

// Whether the runtimes can find the agent's `rocprofiler_configure`.
static bool is_tool_visible;

// A thread that comes meanwhile makes the offer too. If it went on, its runtime would find no tool, and if
// it waited, it might be holding the dynamic linker's lock.
static void offer_tool(bool only_for_hip) {
    static bool has_offered;
    if (LOAD(has_offered)) return;
    bool (*find_sdk)(bool) = agent_function("gpuscope_find_rocprofiler", false);
    if (find_sdk && find_sdk(only_for_hip)) {
        if (open_beside_shim("rocprofiler-tool.so", RTLD_GLOBAL)) STORE(is_tool_visible, true);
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

static Register *real_register(void) {
    static void *known;
    return bind_hidden_function(&known, "rocprofiler_register_library_api_table");
}

// "hip_compiler" comes as soon as a library with kernels loads.
static bool is_in_use(const char *runtime) {
    return strcmp(runtime, "hip_compiler");
}

static void tell_agent(const char *function_name, const void *argument) {
    void (*function)(const void *) = LOAD(is_tool_visible) ? agent_function(function_name, false) : NULL;
    if (function) function(argument);
}

static bool keep_loaded(void *address) {
    Dl_info library;
    bool is_kept = dladdr(address, &library) && dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
    return is_kept;
}

// Tells whether it has kept the registration for later.
static bool defer(Registration it) {
    for (int index = 0; index < DEFERRABLE_COUNT; index++) {
        if (strcmp(it.runtime, DEFERRABLE[index]) || this_thread.deferred[index].runtime) continue;
        if (!it.count || it.count > MOST_TABLES || !keep_loaded(*it.tables)) return false;
        // The list is on the runtime's stack.
        it.tables = memcpy(this_thread.tables[index], it.tables, it.count * sizeof *it.tables);
        it.runtime = DEFERRABLE[index];
        this_thread.deferred[index] = it;
        return true;
    }
    return false;
}

static void register_deferred(void);

static int register_now(Registration it, void *id) {
    // A table is refused while another thread's is starting the SDK, and no runtime tries again. The wait
    // is bounded, since that thread may need a lock that this one holds. A thread never waits for itself.
    const struct timespec millisecond = {0, 1000 * 1000};
    int status, tries_left = is_in_use(it.runtime) && !this_thread.depth ? LONGEST_WAIT_SECONDS * 1000 : 0;
    Register *real = real_register();
    this_thread.depth++;
    while ((status = real(it.runtime, it.import, it.version, it.tables, it.count, id)) == REGISTER_BUSY &&
           tries_left--) {
        syscall(SYS_nanosleep, &millisecond, NULL);
    }
    this_thread.depth--;
    if (!status && !strcmp(it.runtime, "hsa")) tell_agent("gpuscope_guard_forked_children", NULL);
    if (status && status != REGISTER_NO_TOOLS) tell_agent("gpuscope_note_refused_table", it.runtime);
    register_deferred();
    if (!status && !strcmp(it.runtime, "hip")) {
        void (*attach)(void) = agent_function("gpuscope_attach_rocprofiler", true);
        if (attach) attach();
    }
    return status;
}

static void register_deferred(void) {
    for (int index = 0; index < DEFERRABLE_COUNT && !this_thread.depth; index++) {
        Registration it = this_thread.deferred[index];
        this_thread.deferred[index].runtime = NULL;
        if (it.runtime) register_now(it, &(uint64_t){0});
    }
}

// Each runtime calls this as it starts.
EXPORT int rocprofiler_register_library_api_table(const char *runtime, void *import, uint32_t version,
                                                  void **tables, uint64_t count, void *id) {
    if (!real_register()) return REGISTER_NO_TOOLS;
    if (has_other_tool()) {
        offer_tool(false);
    } else if (is_in_use(runtime)) {
        // OpenCL, OpenMP and MPI start HSA too.
        offer_tool(!strcmp(runtime, "hsa"));
    }
    Registration it = {runtime, import, version, tables, count};
    bool is_deferred = this_thread.depth && LOAD(is_tool_visible) && defer(it);
    return is_deferred ? REGISTER_NO_TOOLS : register_now(it, id);
}

EXPORT int rocprofiler_force_configure(void *configure) {
    static void *known;
    int (*real)(void *) = bind_hidden_function(&known, "rocprofiler_force_configure");
    if (!real) return SDK_ERROR;
    offer_tool(false);
    this_thread.depth++;
    int status = real(configure);
    this_thread.depth--;
    register_deferred();
    return status;
}
#endif
