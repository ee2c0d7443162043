// usage: annotated nvtx|memory|managed|windows
// It prints the addresses and sums that a test cannot know beforehand, each after its name.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#define CHECK(call) check(call, #call)

static void check(cudaError_t result, const char *call) {
    if (result == cudaSuccess) return;
    fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(result));
    exit(1);
}

static void print(const char *name, const void *address) { printf("%s %zu\n", name, (size_t)address); }

__global__ void add_one(char *bytes) { bytes[blockIdx.x * blockDim.x + threadIdx.x]++; }

static void launch(char *bytes, unsigned blocks, cudaStream_t stream) {
    add_one<<<blocks, 256, 0, stream>>>(bytes);
    CHECK(cudaGetLastError());
}

static nvtxEventAttributes_t named(const char *name, uint32_t category, int32_t payload_type) {
    nvtxEventAttributes_t attributes = {};
    attributes.version = NVTX_VERSION;
    attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = name;
    attributes.category = category;
    attributes.payloadType = payload_type;
    return attributes;
}

// Of five launches, "outer" has the middle three, on two streams, and "inner" the first two of those.
static void annotate() {
    nvtxNameOsThreadA(syscall(SYS_gettid), "the launching thread");
    nvtxDomainHandle_t solver = nvtxDomainCreateA("solver");
    nvtxDomainNameCategoryA(solver, 3, "math");
    nvtxNameCategoryA(3, "setup");
    char *bytes;
    cudaStream_t compute, side;
    CHECK(cudaMalloc(&bytes, 512));
    CHECK(cudaStreamCreate(&compute));
    CHECK(cudaStreamCreate(&side));
    nvtxNameCudaStreamA(compute, "compute");
    nvtxNameCudaStreamA(side, "side");

    launch(bytes, 1, compute);
    CHECK(cudaDeviceSynchronize());
    nvtxRangePushA("outer");
    nvtxEventAttributes_t inner = named("inner", 3, NVTX_PAYLOAD_TYPE_INT64);
    inner.payload.llValue = -7;
    nvtxDomainRangePushEx(solver, &inner);
    launch(bytes, 1, compute);
    launch(bytes, 1, compute);
    nvtxDomainRangePop(solver);
    launch(bytes + 256, 1, side);
    nvtxEventAttributes_t residual = named("residual", 3, NVTX_PAYLOAD_TYPE_DOUBLE);
    residual.payload.dValue = 0.25;
    nvtxMarkEx(&residual);
    nvtxRangePop();
    launch(bytes, 1, compute);
    CHECK(cudaDeviceSynchronize());
}

static void allocate() {
    void *first, *second, *pinned, *pooled;
    CHECK(cudaMalloc(&first, 6 << 20));
    CHECK(cudaMalloc(&second, 10 << 20));
    CHECK(cudaMallocHost(&pinned, 2 << 20));
    CHECK(cudaMallocAsync(&pooled, 4 << 20, 0));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(first));
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFreeAsync(pooled, 0));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(second));
    print("first", first);
    print("second", second);
    print("pinned", pinned);
    print("pooled", pooled);
}

// Every page goes to the device, and comes back.
static void migrate() {
    const size_t size = 16 << 20;
    char *bytes;
    CHECK(cudaMallocManaged(&bytes, size));
    memset(bytes, 0, size);
    launch(bytes, size / 256, 0);
    CHECK(cudaDeviceSynchronize());
    size_t sum = 0;
    for (size_t index = 0; index < size; index++) sum += bytes[index];
    print("managed", bytes);
    printf("sum %zu\n", sum);
    CHECK(cudaFree(bytes));
}

// Two windows with no managed memory, and two with some.
static void migrate_in_later_windows() {
    char *bytes;
    CHECK(cudaMalloc(&bytes, 256));
    for (int window = 1; window <= 4; window++) {
        CHECK(cudaProfilerStart());
        if (window > 2) migrate();
        launch(bytes, 1, 0);
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaProfilerStop());
    }
}

int main(int, char **arguments) {
    const std::string mode = arguments[1];
    if (mode == "nvtx") annotate();
    if (mode == "memory") allocate();
    if (mode == "managed") migrate();
    if (mode == "windows") migrate_in_later_windows();
}
