// Runs a kernel in a window, and then profiles its own migrations. It prints CUPTI's answer to the
// configuration, the MiB that reached the device, and how many buffers were not its own.
// usage: own_migrations [migrate-first]
#include <cuda_profiler_api.h>
#include <cupti.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

static const size_t MIB = 1 << 20, BUFFER_BYTES = 3 * MIB;
static size_t migrated, foreign_buffers;

__global__ void add_one(char *bytes) { bytes[blockIdx.x * blockDim.x + threadIdx.x]++; }

static void migrate() {
    char *bytes;
    if (cudaMallocManaged(&bytes, 16 * MIB) != cudaSuccess) exit(1);
    memset(bytes, 0, 16 * MIB);
    add_one<<<16 * MIB / 256, 256>>>(bytes);
    if (cudaDeviceSynchronize() != cudaSuccess) exit(1);
}

static void lend(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = (uint8_t *)malloc(*size = BUFFER_BYTES);
    *most_records = 0;
}

static void take(CUcontext, uint32_t, uint8_t *buffer, size_t size, size_t valid) {
    foreign_buffers += size != BUFFER_BYTES;
    CUpti_Activity *record = nullptr;
    while (cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS) {
        if (record->kind != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) continue;
        migrated += ((CUpti_ActivityUnifiedMemoryCounter3 *)record)->value;
    }
}

int main(int count, char **) {
    char *bytes;
    cudaMalloc(&bytes, 1);
    cudaProfilerStart();
    add_one<<<1, 1>>>(bytes);
    cudaDeviceSynchronize();
    cudaProfilerStop();
    if (count > 1) migrate();

    CUpti_ActivityUnifiedMemoryCounterConfig to_device = {
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, 0, 1};
    cuptiActivityRegisterCallbacks(lend, take);
    const CUptiResult configured = cuptiActivityConfigureUnifiedMemoryCounter(&to_device, 1);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    migrate();
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("%d %zu %zu\n", configured, (migrated + MIB / 2) / MIB, foreign_buffers);
}
