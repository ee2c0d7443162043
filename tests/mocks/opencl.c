// A mock of the OpenCL loader.
//
// MOCK_OPENCL lists its platforms, one letter each: the `letter` of a platform below. Without any,
// it answers as a loader with no driver does.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum code {
    SUCCESS = 0,
    DEVICE_NOT_FOUND = -1,
    OUT_OF_HOST_MEMORY = -6,
    INVALID_VALUE = -30,
    PLATFORM_NOT_FOUND = -1001,
};

enum key {
    PLATFORM_VERSION = 0x0901,
    PLATFORM_NAME = 0x0902,
    PLATFORM_VENDOR = 0x0903,
    TYPE = 0x1000,
    SINGLE_FP = 0x101b,
    MEMORY = 0x101f,
    NAME = 0x102b,
    VENDOR = 0x102c,
    DRIVER_VERSION = 0x102d,
    VERSION = 0x102f,
    EXTENSIONS = 0x1030,
    DOUBLE_FP = 0x1032,
    HALF_FP = 0x1033,
    UNIFIED_MEMORY = 0x1035,
    UUID = 0x106a,
    NV_BUS = 0x4008,
    NV_SLOT = 0x4009,
    NV_DOMAIN = 0x400a,
    AMD_TOPOLOGY = 0x4037,
    PCI_BUS_INFO = 0x410f,
};

enum type { DEFAULT = 1, CPU = 2, GPU = 4, ACCELERATOR = 8 };

// A device is a list of answers, which ends with a key of 0.
struct answer {
    enum key key;
    const void *value;
    size_t size;
};

#define TEXT(key, text) {key, text, sizeof(text)}
#define ARRAY(key, type, ...) {key, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})}
#define U32(key, value) ARRAY(key, uint32_t, value)
#define U64(key, value) ARRAY(key, uint64_t, value)
#define END {0, NULL, 0}

// What any device or platform says unless it has its own answer.
static const struct answer usual[] = {
    TEXT(PLATFORM_NAME, "Mock platform"),
    TEXT(PLATFORM_VENDOR, "Mock vendor"),
    TEXT(PLATFORM_VERSION, "OpenCL 3.0 mock"),
    TEXT(VENDOR, "Mock vendor"),
    TEXT(VERSION, "OpenCL 3.0"),
    TEXT(DRIVER_VERSION, "1.10"),
    U64(TYPE, GPU),
    U64(MEMORY, 16ull << 30),
    U64(SINGLE_FP, 0x06),
    U64(HALF_FP, 0x41),
    END,
};

static const struct answer khronos_gpu[] = {
    TEXT(NAME, "Khronos GPU"),
    TEXT(EXTENSIONS, "cl_khr_fp16  cl_khr_fp64 cl_khr_device_uuid cl_khr_pci_bus_info "
                     "cl_nv_device_attribute_query"),
    U64(TYPE, GPU | DEFAULT),
    ARRAY(UUID, uint8_t, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
    ARRAY(PCI_BUS_INFO, uint32_t, 1, 0x3a, 2, 3),
    U32(UNIFIED_MEMORY, 0),
    U64(SINGLE_FP, 0x180),
    U64(DOUBLE_FP, 0x3e),
    END,
};

static const struct answer old_cpu[] = {
    TEXT(NAME, "   Old CPU "),
    TEXT(EXTENSIONS, "cl_khr_fp16_lookalike"),
    U64(TYPE, CPU),
    END,
};

static const struct answer nvidia_gpu[] = {
    TEXT(NAME, "NVIDIA GPU"),
    TEXT(EXTENSIONS, "cl_nv_device_attribute_query"),
    U32(NV_DOMAIN, 2),
    U32(NV_BUS, 0xdb),
    U32(NV_SLOT, 4 << 3 | 1),
    END,
};

static const struct answer amd_gpu[] = {
    TEXT(NAME, "AMD GPU"),
    TEXT(EXTENSIONS, "cl_amd_device_attribute_query"),
    ARRAY(AMD_TOPOLOGY, uint8_t, 1, [21] = 0xc3, 5, 2),
    U32(UNIFIED_MEMORY, 1),
    END,
};

static const struct answer odd_device[] = {
    {NAME, "\"odd\"\n\xff", 7},
    {DRIVER_VERSION, "", SIZE_MAX},
    {VENDOR, "", 0},
    TEXT(EXTENSIONS, "cl_khr_device_uuid cl_khr_pci_bus_info cl_khr_fp64"),
    U64(TYPE, ACCELERATOR),
    U32(UUID, 7),
    U64(MEMORY, 0),
    END,
};

struct platform {
    char letter;
    enum code code;
    uint32_t count;
    const struct answer *devices[2];
};

static const struct platform platforms[] = {
    {'k', SUCCESS, 2, {khronos_gpu, old_cpu}},
    {'v', SUCCESS, 2, {nvidia_gpu, amd_gpu}},
    {'o', SUCCESS, 1, {odd_device}},
    {'e', DEVICE_NOT_FOUND, 0, {NULL}},
    {'f', OUT_OF_HOST_MEMORY, 0, {NULL}},
    {'h', SUCCESS, UINT32_MAX, {NULL}},
};

static const struct answer *find(const struct answer *answers, enum key key) {
    for (; answers->key; answers++) {
        if (answers->key == key) {
            return answers;
        }
    }
    return NULL;
}

static int32_t give(const struct answer *answer, size_t room, void *value, size_t *size) {
    if (!answer || (value && room < answer->size)) {
        return INVALID_VALUE;
    }
    if (value) {
        memcpy(value, answer->value, answer->size);
    }
    if (size) {
        *size = answer->size;
    }
    return SUCCESS;
}

int32_t clGetPlatformIDs(uint32_t room, const struct platform **found, uint32_t *count) {
    const char *letters = getenv("MOCK_OPENCL");
    if (!letters || !*letters) {
        return PLATFORM_NOT_FOUND;
    }
    for (uint32_t index = 0; index < room && letters[index]; index++) {
        found[index] = platforms;
        while (found[index]->letter != letters[index]) {
            found[index]++;
        }
    }
    if (count) {
        *count = strlen(letters);
    }
    return SUCCESS;
}

int32_t clGetPlatformInfo(const struct platform *platform, enum key key, size_t room, void *value,
                          size_t *size) {
    return give(find(usual, key), room, value, size);
}

int32_t clGetDeviceIDs(const struct platform *platform, uint64_t type, uint32_t room,
                       const struct answer **found, uint32_t *count) {
    for (uint32_t index = 0; index < room && index < platform->count; index++) {
        found[index] = platform->devices[index];
    }
    if (count) {
        *count = platform->count;
    }
    return platform->code;
}

int32_t clGetDeviceInfo(const struct answer *device, enum key key, size_t room, void *value,
                        size_t *size) {
    const struct answer *own = find(device, key);
    return give(own ? own : find(usual, key), room, value, size);
}
