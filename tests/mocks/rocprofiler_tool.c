// Someone else's tool for the mock rocprofiler-sdk. At the end it prints its priority, and how many
// kernels it saw. With FORCES it starts the SDK as it loads, unless that has started, as PyTorch does.
// It starts by calling the function that MOCK_TOOL_CALLS names, in the library that MOCK_TOOL_OPENS names.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "rocprofiler_types.h"

static uint64_t buffer, kernels;
static uint32_t own_priority;

static void count_kernels(uint64_t context, uint64_t id, Header **headers, size_t count, void *data,
                          uint64_t dropped) {
    kernels += count;
}

static int initialize(void *finalize, void *data) {
    if (getenv("MOCK_TOOL_CALLS")) {
        void *library = dlopen(getenv("MOCK_TOOL_OPENS"), RTLD_NOW);
        ((void (*)(const char *))dlsym(library, getenv("MOCK_TOOL_CALLS")))("early");
        dlclose(library);
    }
    uint64_t context = 0;
    rocprofiler_create_context(&context);
    rocprofiler_create_buffer(context, 4096, 4096, LOSSLESS, count_kernels, NULL, &buffer);
    rocprofiler_configure_buffer_tracing_service(context, KERNEL_DISPATCH, NULL, 0, buffer);
    return rocprofiler_start_context(context);
}

static void finalize(void *data) {
    rocprofiler_flush_buffer(buffer);
    printf("tool %u saw %lu kernels\n", own_priority, (unsigned long)kernels);
}

Configuration *rocprofiler_configure(uint32_t version, const char *text, uint32_t priority,
                                     Client *client) {
    static Configuration configuration = {sizeof configuration, initialize, finalize};
    client->name = "another tool";
    own_priority = priority;
    return &configuration;
}

#ifdef FORCES
__attribute__((constructor)) static void force(void) {
    int state;
    rocprofiler_is_initialized(&state);
    if (!state) rocprofiler_force_configure(rocprofiler_configure);
}
#endif
