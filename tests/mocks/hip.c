// A HIP runtime with made-up devices: a data-centre card, then integrated GPUs with no UUID and no
// doubles. These macros shape it:
//
//   MAJOR=n            the release; 5 lacks the new properties and the tracing hooks
//   VERSION=n          what the version queries say
//   DEVICES=n          how many devices it claims
//   FAILING=function   makes that function return CODE
//   PCI_FORMAT="..."   how it prints a bus number as an address
//   GARBAGE            fills the properties with 0xff
//   NO_UUID, NO_R0600  leave a function out
//   NEWER              has a function that the mock roctracer does not know
//   TEARS_DOWN         has an exit hook from its first call on, after which any call aborts
//   STALLS             never answers a query for properties
//   VENDOR_HEADERS     takes the declarations from AMD's headers

#define _DEFAULT_SOURCE

#ifdef VENDOR_HEADERS
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#if MAJOR >= 6
#include <hip/hip_deprecated.h>
#undef hipGetDeviceProperties
#else
typedef hipDeviceProp_t hipDeviceProp_tR0000;
#endif
#else
#include "hip.h"
#endif

#include "hip_functions.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION (MAJOR * 10000000 + 342134)
#endif
#ifndef DEVICES
#define DEVICES 2
#endif
#ifndef PHYSICAL
#define PHYSICAL(device) device
#endif
#ifndef FAILING
#define FAILING nothing
#define CODE hipSuccess
#endif
#ifndef PCI_FORMAT
#define PCI_FORMAT "0001:%02x:00.0"
#endif

#define QUOTE(word) #word
#define NAME_OF(macro) QUOTE(macro)

#ifdef TEARS_DOWN
static _Atomic bool is_started, is_torn_down;

static void tear_down(void) {
    is_torn_down = true;
    usleep(100 * 1000);
}

static void use_runtime(void) {
    if (!is_started) {
        is_started = true;
        atexit(tear_down);
    }
    if (is_torn_down) {
        abort();
    }
}
#elif !defined use_runtime
#define use_runtime()
#endif

// Opens a function that concerns the whole runtime.
#define ENTER() \
    use_runtime(); \
    if (strcmp(__func__, NAME_OF(FAILING)) == 0) { \
        return CODE; \
    }

// Opens a function that concerns one device.
#define ENTER_DEVICE(device) \
    ENTER(); \
    if (device < 0 || device >= DEVICES) { \
        return hipErrorInvalidDevice; \
    } \
    device = PHYSICAL(device)

hipError_t hipRuntimeGetVersion(int *version) {
    ENTER();
    *version = VERSION;
    return hipSuccess;
}

hipError_t hipDriverGetVersion(int *version) {
    ENTER();
    *version = VERSION;
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
    ENTER();
    *count = DEVICES;
    return DEVICES == 0 ? hipErrorNoDevice : hipSuccess;
}

#ifndef NO_UUID
hipError_t hipDeviceGetUuid(hipUUID *uuid, int device) {
    ENTER_DEVICE(device);
    static const char card[] = "0123456789abcdef", none[16] = "XX";
    memcpy(uuid->bytes, device == 0 ? card : none, sizeof uuid->bytes);
    return hipSuccess;
}
#endif

hipError_t hipDeviceGetPCIBusId(char *address, int length, int device) {
    ENTER_DEVICE(device);
    snprintf(address, length, PCI_FORMAT, 0xc1 + device);
    return hipSuccess;
}

// A macro, because it serves both layouts.
#ifdef GARBAGE
#define DESCRIBE(out, device) memset(out, 0xff, sizeof *out)
#else
#define DESCRIBE(out, device) \
    bool is_card = device == 0; \
    memset(out, 0, sizeof *out); \
    strcpy(out->name, is_card ? "Mock Instinct" : "Mock Radeon"); \
    strcpy(out->gcnArchName, is_card ? "gfx942:sramecc+:xnack-" : "gfx1103"); \
    out->totalGlobalMem = (size_t)(is_card ? 192 : 2) << 30; \
    out->major = is_card ? 9 : 11; \
    out->minor = is_card ? 4 : 0; \
    out->integrated = !is_card; \
    out->arch.hasDoubles = is_card; \
    out->clockRate = 2100000; \
    out->multiProcessorCount = 304; \
    out->warpSize = 64; \
    out->maxThreadsPerBlock = 1024; \
    out->maxThreadsPerMultiProcessor = 2048; \
    out->regsPerBlock = 131072; \
    out->sharedMemPerBlock = 32768; \
    out->maxSharedMemoryPerMultiProcessor = 65536
#endif

hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000 *properties, int device) {
    ENTER_DEVICE(device);
    DESCRIBE(properties, device);
    return hipSuccess;
}

#if MAJOR >= 6

#ifndef NO_R0600
hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *properties, int device) {
#ifdef STALLS
    for (;;) pause();
#endif
    ENTER_DEVICE(device);
    DESCRIBE(properties, device);
    return hipSuccess;
}
#endif

// What roctracer looks up.

static int (*tracer)(uint32_t domain, uint32_t operation, void *data);

void hipRegisterTracerCallback(int (*callback)(uint32_t, uint32_t, void *)) {
    tracer = callback;
}

const char *hipApiName(uint32_t id) {
    return function_name(id);
}

const char *hipGetCmdName(uint32_t kind) {
    return kind == 0x11f0 ? "KernelExecution" : "unknown";
}

// For tests: whether roctracer has found this runtime.
bool mock_is_traced(void) {
    return tracer != NULL;
}

#endif
