// What the mocks of HIP and ROCTX give to the mock rocprofiler-sdk, through rocprofiler-register. A real
// table holds the runtime's functions, for the SDK to wrap. This one holds hooks that the SDK fills in.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    // For "hip". They go around each call. The arguments are in the SDK's layout.
    void (*enter)(const char *function, const uint64_t arguments[8]);
    void (*leave)(uint32_t result);
    // For "hsa". A GPU is counted among all, even hidden ones. `load` gives the kernel's id.
    uint64_t (*load)(const char *symbol);
    void (*dispatch)(int gpu, uint64_t kernel, uint64_t duration);
    void (*copy)(int gpu, bool is_to_device, size_t bytes, uint64_t duration);
    // For "roctx".
    void (*mark)(uint32_t function, const char *message, uint64_t id);
} Table;

int rocprofiler_register_library_api_table(const char *runtime, uint32_t (*version_of)(void),
                                           uint32_t version, void **tables, uint64_t count,
                                           uint64_t *id);

// Tells whether the SDK took the table.
static inline bool register_table(const char *runtime, Table *table) {
    uint64_t id = 0;
    return !rocprofiler_register_library_api_table(runtime, NULL, 60000, (void **)&table, 1, &id);
}
