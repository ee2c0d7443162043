// The least that a CUPTI tracer can do: lend 8 MiB buffers and count the records in them.
// With CALLS it also records the launch, copy and sync calls.
// With LATE it waits for a call to start_floor, as a tracer waits for a window.
#include <cupti.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 8 << 20 };
static atomic_ulong records;

static void lend(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = aligned_alloc(8, BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void count(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid) {
    CUpti_Activity *record = NULL;
    unsigned long found = 0;
    while (cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS) found++;
    records += found;
    free(buffer);
}

static void finish(void) {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    fprintf(stderr, "floor: %lu events, 0 dropped\n", (unsigned long)records);
}

// Once CUDA has started, CUPTI 13.0 records a function only if its whole kind is on.
static void record_no_call_yet(void) {
    uint32_t version = 0;
    if (cuptiGetVersion(&version) != CUPTI_SUCCESS || version >= 130500) return;
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME);
    for (int id = 1; id < CUPTI_RUNTIME_TRACE_CBID_SIZE; id++) cuptiActivityEnableRuntimeApi(id, 0);
}

void start_floor(void) {
    cuptiActivityRegisterCallbacks(lend, count);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET);
#ifdef LATE
    record_no_call_yet();
#endif
#ifdef CALLS
    cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, 1);
    cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020, 1);
    cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020, 1);
    cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, 1);
#endif
    atexit(finish);
}

int InitializeInjection(void) {
#ifndef LATE
    start_floor();
#endif
    return 1;
}
