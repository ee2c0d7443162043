// The part of HIP's interface that the mock uses, so that it builds with no vendor header.

#include <stddef.h>

typedef enum {
    hipSuccess = 0,
    hipErrorInvalidValue = 1,
    hipErrorNoDevice = 100,
    hipErrorInvalidDevice = 101,
} hipError_t;

typedef struct {
    char bytes[16];
} hipUUID;

typedef struct {
    unsigned : 7;
    unsigned hasDoubles : 1;
} hipDeviceArch_t;

// Each structure is a union of the fields in use, padded to their offsets.
#define AT(offset, field) \
    struct { \
        char before_##offset[offset]; \
        field; \
    }

typedef union {
    char whole[792];
    char name[256];
    AT(256, size_t totalGlobalMem);
    AT(264, size_t sharedMemPerBlock);
    AT(272, int regsPerBlock);
    AT(276, int warpSize);
    AT(280, int maxThreadsPerBlock);
    AT(308, int clockRate);
    AT(328, int major);
    AT(332, int minor);
    AT(336, int multiProcessorCount);
    AT(344, int maxThreadsPerMultiProcessor);
    AT(356, hipDeviceArch_t arch);
    AT(376, size_t maxSharedMemoryPerMultiProcessor);
    AT(396, char gcnArchName[256]);
    AT(652, int integrated);
} hipDeviceProp_tR0000;

typedef union {
    char whole[1472];
    char name[256];
    AT(288, size_t totalGlobalMem);
    AT(296, size_t sharedMemPerBlock);
    AT(304, int regsPerBlock);
    AT(308, int warpSize);
    AT(320, int maxThreadsPerBlock);
    AT(348, int clockRate);
    AT(360, int major);
    AT(364, int minor);
    AT(388, int multiProcessorCount);
    AT(396, int integrated);
    AT(624, int maxThreadsPerMultiProcessor);
    AT(1160, char gcnArchName[256]);
    AT(1416, size_t maxSharedMemoryPerMultiProcessor);
    AT(1428, hipDeviceArch_t arch);
} hipDeviceProp_tR0600;
