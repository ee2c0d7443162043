// The HIP of hip.c, with work to run and report, and HSA's way of loading tools. It reads:
//
//   MOCK_CPUS, MOCK_GPUS   the agents that HSA has; 2 and 1 by default
//   HIP_VISIBLE_DEVICES    digits with commas between them
//   HSA_TOOLS_LIB          libraries whose OnLoad the first call runs, if there is a GPU
//   MOCK_SDK_TOOL          makes HSA skip those, unless HSA_TOOLS_ROCPROFILER_V1_TOOLS is 1
//
// These macros shape it:
//
//   HOLDS_BACK       reports work only when a thread waits for the device
//   LAGS             with that, reports it from another thread 10 ms after the wait
//   NEVER_FINISHES   makes that wait last for ever
//   REGISTERS        links rocprofiler-register, and reports to rocprofiler-sdk too, as AMD's builds do
//   TRACER_HEADERS   takes the records from AMD's headers

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>

#include "roctracer_types.h"

static int visible[16], visible_count, cpus;

enum { KERNEL = 0x11f0, GRAPH_KERNEL, TO_HOST = 0x11f3, TO_DEVICE, MARKER = 0x11fe, FILL = 0x1207 };

#include "hip_registering.c"

static Call begin_call(const char *name);
static void end_call(Call *call);

#define MAJOR 6
#define DEVICES visible_count
#define PHYSICAL(device) visible[device]
#define use_runtime() __attribute__((cleanup(end_call))) Call call = (enter_sdk(__func__), begin_call(__func__))
#undef _DEFAULT_SOURCE
#include "hip.c"

// All work is on the default stream. Its queue is not the first, as after a hipStreamCreate.
enum { QUEUE = 3, DURATION = 5000 };

static _Thread_local bool is_starting;
static _Thread_local int current;
static _Atomic bool is_gone, is_capturing;

static int number_in(const char *variable, int otherwise) {
    return getenv(variable) ? atoi(getenv(variable)) : otherwise;
}

static void shut_down(void) {
    is_gone = true;
}

static void start(void) {
    is_starting = true;
    int gpus = number_in("MOCK_GPUS", 1);
    cpus = number_in("MOCK_CPUS", 2);
    const char *chosen = getenv("HIP_VISIBLE_DEVICES");
    for (; visible_count < (chosen ? (int)(strlen(chosen) + 1) / 2 : gpus); visible_count++) {
        visible[visible_count] = chosen ? chosen[2 * visible_count] - '0' : visible_count;
    }
    bool has_sdk_tool = (gpus > 0 && register_hsa()) || getenv("MOCK_SDK_TOOL");
    bool is_skipped = has_sdk_tool && !number_in("HSA_TOOLS_ROCPROFILER_V1_TOOLS", 0);
    char *tools = strdup(gpus > 0 && !is_skipped && getenv("HSA_TOOLS_LIB") ? getenv("HSA_TOOLS_LIB") : "");
    for (char *rest = tools, *file; (file = strsep(&rest, " ")) && *file;) {
        void *tool = dlopen(file, RTLD_LAZY);
        bool (*on_load)(void *, uint64_t, uint64_t, const char *const *) = dlsym(tool, "OnLoad");
        if (tool && !(on_load && on_load(NULL, 1, 0, NULL))) {
            dlclose(tool);
        }
    }
    free(tools);
    // What HIP builds after HSA has started is destroyed before any hook of a tool's runs.
    atexit(shut_down);
    is_starting = false;
}

static Call begin_call(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (is_starting || is_gone) {
        fprintf(stderr, "mock HIP: fatal: %s while HIP starts or after its end\n", name);
        abort();
    }
    pthread_once(&once, start);
    Call call = {0};
    if (tracer && function_id(name)) {
        tracer(ACTIVITY_DOMAIN_HIP_API, function_id(name), &call);
    }
    return call;
}

static void end_call(Call *call) {
    if (call->finish) {
        call->finish(call);
    }
    leave_sdk();
}

// Shows roctracer's callback a copy's size and direction. Every pointer and stream is null.
static void announce(Call *call, size_t size, uint64_t direction) {
    call->arguments[2] = size;
    call->arguments[3] = direction;
    if (call->announce) {
        call->announce(call);
    }
}

static pthread_mutex_t holding = PTHREAD_MUTEX_INITIALIZER;
static activity_record_t held[64];
static int held_count;

static void report(activity_record_t *record) {
    if (tracer && tracer(ACTIVITY_DOMAIN_HIP_OPS, OP_DISPATCH, NULL) == 0) {
        tracer(ACTIVITY_DOMAIN_HIP_OPS, record->op, record);
    }
}

static void *report_held(void *is_late) {
    usleep(is_late ? 10000 : 0);
    pthread_mutex_lock(&holding);
    for (int index = 0; index < held_count; index++) {
        report(&held[index]);
    }
    held_count = 0;
    pthread_mutex_unlock(&holding);
    return NULL;
}

static void submit(activity_record_t record) {
    if (!is_capturing) {
        submit_to_sdk(&record, visible[current]);
    }
    if (!tracer || is_capturing) {
        return;
    }
#ifdef HOLDS_BACK
    pthread_mutex_lock(&holding);
    held[held_count++] = record;
    pthread_mutex_unlock(&holding);
#else
    report(&record);
#endif
}

static activity_record_t work(uint32_t operation, uint32_t kind, uint64_t correlation, size_t bytes) {
    activity_record_t record = {.domain = ACTIVITY_DOMAIN_HIP_OPS, .kind = kind, .op = operation};
    record.correlation_id = correlation;
    record.begin_ns = hsa_now();
    record.end_ns = record.begin_ns + DURATION;
    record.device_id = cpus + visible[current];
    record.queue_id = QUEUE;
    record.bytes = bytes;
    return record;
}

// For tests: a call that needs no device, such as hipGetErrorString.
void mock_call_with_no_device(void) {
    enter_sdk(__func__);
    leave_sdk();
}

// For tests: the two halves of a fill on a stream, which is credited with so many kernels.
void mock_begin_fill(uint64_t stream) {
    SDK_ARGUMENTS(0, 0, 8, stream);
    enter_sdk("hipMemsetAsync");
}

void mock_end_fill(int kernels) {
    while (kernels--) hsa_table.dispatch(0, kernel_named("__amd_rocclr_fillBufferAligned"), 1000);
    leave_sdk();
}

// For tests: what MPI does to HSA, which the mock has inside HIP.
void mock_register_hsa(void) {
    register_hsa();
}

hipError_t hipSetDevice(int device) {
    int ordinal = device;
    ENTER_DEVICE(device);
    current = ordinal;
    return hipSuccess;
}

// A kernel is named by its text here, and has no other argument. One named `invalid` fails.
hipError_t hipLaunchKernel(const char *name) {
    sdk_result = name && !strcmp(name, "invalid") ? hipErrorInvalidValue : hipSuccess;
    ENTER();
    if (sdk_result) {
        return sdk_result;
    }
    announce(&call, 0, 0);
    submit(work(OP_DISPATCH, KERNEL, call.correlation, (size_t)name));
    return hipSuccess;
}

hipError_t hipGraphLaunch(void) {
    ENTER();
    announce(&call, 0, 0);
    for (int node = 0; node < 3; node++) {
        submit(work(OP_DISPATCH, GRAPH_KERNEL, call.correlation, (size_t)"node"));
    }
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(void) {
    ENTER();
    is_capturing = true;
    return hipSuccess;
}

hipError_t hipStreamEndCapture(void) {
    ENTER();
    is_capturing = false;
    return hipSuccess;
}

hipError_t hipMalloc(void) {
    ENTER();
    return hipSuccess;
}

hipError_t hipHostMalloc(void **block, size_t bytes) {
    SDK_ARGUMENTS((uintptr_t)block, bytes);
    ENTER();
    call.arguments[0] = (uintptr_t)block;
    announce(&call, bytes, 0);
    *block = (void *)(0x70000000 + bytes);
    return hipSuccess;
}

hipError_t hipFree(void *block) {
    SDK_ARGUMENTS((uintptr_t)block);
    ENTER();
    call.arguments[0] = (uintptr_t)block;
    announce(&call, 0, 0);
    return hipSuccess;
}

hipError_t hipMemcpy(size_t bytes, bool is_to_device) {
    SDK_ARGUMENTS(0, 0, bytes, is_to_device ? 1 : 2);
    ENTER();
    announce(&call, bytes, is_to_device ? 1 : 2);
    submit(work(OP_COPY, is_to_device ? TO_DEVICE : TO_HOST, call.correlation, bytes));
    return hipSuccess;
}

// A large copy from pinned memory, whose record has no size.
hipError_t hipMemcpyHtoD(size_t bytes) {
    SDK_ARGUMENTS(0, 0, bytes);
    ENTER();
    announce(&call, bytes, 0);
    submit(work(OP_COPY, TO_DEVICE, call.correlation, 0));
    return hipSuccess;
}

hipError_t hipMemset(size_t bytes) {
    SDK_ARGUMENTS(0, 0, bytes);
    ENTER();
    announce(&call, bytes, 0);
    submit(work(OP_COPY, FILL, call.correlation, bytes));
    return hipSuccess;
}

hipError_t hipDeviceSynchronize(void) {
    ENTER();
#ifdef NEVER_FINISHES
    for (;;) pause();
#endif
    if (call.correlation) {
        submit(work(OP_BARRIER, MARKER, call.correlation, 0));
    }
#ifdef LAGS
    pthread_t reporter;
    pthread_create(&reporter, NULL, report_held, "late");
    pthread_detach(reporter);
#else
    report_held(NULL);
#endif
    return hipSuccess;
}

// For tests: a kernel with any times, and no call.
void mock_kernel(const char *name, uint64_t start, uint64_t end) {
    activity_record_t record = work(OP_DISPATCH, KERNEL, 0, (size_t)name);
    record.begin_ns = start;
    record.end_ns = end;
    submit(record);
}

// For tests: one call of each kind.
void mock_program(void) {
    hipMalloc();
    hipMemcpy(4096, true);
    hipMemset(512);
    hipLaunchKernel("_Z5scalePf");
    hipMemcpy(2048, false);
    hipDeviceSynchronize();
}
