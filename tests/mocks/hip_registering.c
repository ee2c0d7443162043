// The part of hip_running.c that reports to rocprofiler-sdk. Without REGISTERS no table is ever filled.

#include "rocprofiler_tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef REGISTERS
#define register_table(runtime, table) false
#endif

static Table hip_table, hsa_table;
// Those of this thread's next or present call.
static _Thread_local uint64_t sdk_arguments[8];
static _Thread_local uint32_t sdk_result;

#define SDK_ARGUMENTS(...) memcpy(sdk_arguments, (uint64_t[8]){__VA_ARGS__}, sizeof sdk_arguments)

// A library with kernels does this as it loads, long before the program's first call.
__attribute__((constructor)) static void register_compiler_table(void) {
    static Table unused __attribute__((unused));
    (void)register_table("hip_compiler", &unused);
}

static void register_hip(void) {
    (void)register_table("hip", &hip_table);
}

static bool is_hsa_open;

#ifdef REGISTERS
// One of HSA's functions. It succeeds from the beginning of HSA's start.
int hsa_system_get_info(void) {
    return !is_hsa_open;
}
#endif

static bool register_hsa(void) {
    static bool is_taken;
    if (!is_hsa_open) {
        is_hsa_open = true;
        is_taken = register_table("hsa", &hsa_table);
    }
    return is_taken;
}

// The SDK sees a call before HIP has started for it.
static void enter_sdk(const char *function) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_hip);
    if (hip_table.enter) {
        hip_table.enter(function, sdk_arguments);
    }
}

static void leave_sdk(void) {
    if (hip_table.leave) {
        hip_table.leave(sdk_result);
    }
    SDK_ARGUMENTS(0);
    sdk_result = 0;
}

// A kernel is loaded once, for its first launch.
static uint64_t kernel_named(const char *name) {
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    static struct { char *name; uint64_t id; } kernels[64];
    int index = 0;
    pthread_mutex_lock(&loading);
    while (kernels[index].name && strcmp(kernels[index].name, name)) index++;
    if (!kernels[index].name) {
        char *symbol;
        if (index == 63 || asprintf(&symbol, "%s.kd", name) < 0) abort();
        kernels[index].name = strdup(name);
        kernels[index].id = hsa_table.load(symbol);
        free(symbol);
    }
    pthread_mutex_unlock(&loading);
    return kernels[index].id;
}

// Fills and small copies are kernels, and an unaligned fill is two. A large copy goes in parts.
// With MOCK_MANAGED_MEMORY the host makes each copy, as it does between that and pageable memory.
static void submit_to_sdk(const activity_record_t *work, int gpu) {
    enum { LARGEST_SMALL_COPY = 2048, LARGEST_PART = 32 << 20 };
    uint64_t duration = work->end_ns - work->begin_ns;
    size_t bytes = sdk_arguments[2];
    if (!hsa_table.dispatch || work->op == OP_BARRIER) {
        return;
    } else if (work->op == OP_DISPATCH) {
        hsa_table.dispatch(gpu, work->kernel_name ? kernel_named(work->kernel_name) : 0, duration);
    } else if (work->kind == FILL) {
        for (int part = 0; part <= bytes % 2; part++) {
            hsa_table.dispatch(gpu, kernel_named("__amd_rocclr_fillBufferAligned"), duration);
        }
    } else if (getenv("MOCK_MANAGED_MEMORY")) {
        return;
    } else if (bytes <= LARGEST_SMALL_COPY) {
        hsa_table.dispatch(gpu, kernel_named("__amd_rocclr_copyBuffer"), duration);
    } else {
        for (size_t part; (part = bytes < LARGEST_PART ? bytes : LARGEST_PART); bytes -= part) {
            hsa_table.copy(gpu, work->kind == TO_DEVICE, part, duration);
        }
    }
}
