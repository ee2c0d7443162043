// A CUPTI that traces, with no driver behind it. Each thread fills a buffer of its own, and a
// worker thread returns them. It aborts on a buffer that would harm the real one. Its definitions:
//
//   VERSION            what cuptiGetVersion gives, which chooses the layouts
//   REAL_HEADERS       take the version and the layouts from CUPTI's headers instead
//   REGISTER_RESULT    what cuptiActivityRegisterCallbacks returns
//   SUBSCRIBE_RESULT   what cuptiSubscribe returns
//   REFUSED_KIND       a kind that cannot be enabled
//   NO_KERNELS         launches leave no kernel record, as on a GPU that is too new
//   CUDA_STARTED       a function's switch needs its kind to be on, as in 12.9 and 13.0
//   NAMES_KERNELS      each launch also calls cuKernelGetName, as it does on a real driver
//   BUSY               another thread makes a call as soon as the runtime's kind is switched on
//   BOOT_CLOCK         the clock counts from boot, and runs 50 ppm fast

#define _GNU_SOURCE
#include "cupti_types.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef REGISTER_RESULT
#define REGISTER_RESULT CUPTI_SUCCESS
#endif
#ifndef SUBSCRIBE_RESULT
#define SUBSCRIBE_RESULT CUPTI_SUCCESS
#endif
#ifndef REFUSED_KIND
#define REFUSED_KIND 0
#endif
#ifndef NO_KERNELS
#define NO_KERNELS 0
#endif
#ifndef CUDA_STARTED
#define CUDA_STARTED 0
#endif
#ifndef NAMES_KERNELS
#define NAMES_KERNELS 0
#endif
#ifndef BUSY
#define BUSY 0
#endif
#ifndef BOOT_CLOCK
#define BOOT_CLOCK 0
#endif

enum { KINDS = 64, FUNCTIONS = 1024, DOMAINS = 3, STACK_DEPTH = 8, DEVICE_RECORD_BYTES = 184 };

// A driver function that CUPTI can name, but not switch on.
enum { TOO_NEW_FOR_DRIVER = 1000 };

// CUPTI 11.8's headers lack cuKernelGetName.
enum { KERNEL_GET_NAME = 719, FORCED = 1, TIMES_ON_HOST = 8, SECOND_SUBSCRIBER = 39 };

// A name that a record points to. It is overwritten once its buffer has been returned.
struct text {
    struct text *next;
    char bytes[];
};

struct buffer {
    struct buffer *next;
    uint8_t *bytes;
    size_t size, used;
    pid_t filler; // 0 once it waits for the worker
    struct text *texts;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct buffer *buffers; // oldest first
static uint64_t closed_buffers, returned_buffers;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static _Thread_local bool is_worker;

static atomic_bool kinds[KINDS], recorded[DOMAINS][FUNCTIONS], subscribed[DOMAINS][FUNCTIONS];
static _Atomic uint32_t migration_counters; // a bit for each
static atomic_bool uses_system_ids, uses_cycle_clock, has_times_on_host;
static _Atomic CUpti_CallbackFunc subscriber_callback;
static void *_Atomic subscriber_data;
static _Atomic uint64_t produced, unreported_drops, finalizations, device_busy_until;
static _Thread_local uint64_t external_ids[STACK_DEPTH];
static _Thread_local int external_depth;

static uint32_t call(CUpti_CallbackDomain domain, uint32_t id);
static void continue_other_threads(void);
static void lose_times(void);

static void require(bool condition, const char *rule) {
    if (!condition) {
        fprintf(stderr, "mock CUPTI: %s\n", rule);
        abort();
    }
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(BOOT_CLOCK || uses_cycle_clock ? CLOCK_MONOTONIC : CLOCK_REALTIME, &time);
    uint64_t nanoseconds = time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
    return nanoseconds + (BOOT_CLOCK ? nanoseconds / 20000 : 0);
}

static size_t record_size(uint32_t kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return sizeof(KernelRecord);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(CopyRecord);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(PeerCopyRecord);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(FillRecord);
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: return sizeof(CUpti_ActivityAPI);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: return sizeof(WaitRecord);
    case CUPTI_ACTIVITY_KIND_OVERHEAD: return sizeof(OverheadRecord);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: return sizeof(CUpti_ActivityExternalCorrelation);
    case CUPTI_ACTIVITY_KIND_MARKER: return sizeof(CUpti_ActivityMarker2);
    case CUPTI_ACTIVITY_KIND_MEMORY2: return sizeof(AllocationRecord);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: return sizeof(MigrationRecord);
    case CUPTI_ACTIVITY_KIND_DEVICE: return DEVICE_RECORD_BYTES;
    default: return 0;
    }
}

static void free_buffer(struct buffer *buffer) {
    while (buffer->texts) {
        struct text *text = buffer->texts;
        buffer->texts = text->next;
        explicit_bzero(text->bytes, strlen(text->bytes));
        free(text);
    }
    free(buffer);
}

static void *return_buffers(void *unused) {
    is_worker = true;
    pthread_mutex_lock(&lock);
    for (;;) {
        struct buffer **link = &buffers;
        while (*link && (*link)->filler) {
            link = &(*link)->next;
        }
        struct buffer *buffer = *link;
        if (!buffer) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        *link = buffer->next;
        CUpti_BuffersCallbackCompleteFunc callback = complete;
        pthread_mutex_unlock(&lock);
        callback(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        free_buffer(buffer);
        pthread_mutex_lock(&lock);
        returned_buffers++;
        pthread_cond_broadcast(&changed);
    }
    return NULL;
}

static void close_buffer(struct buffer *buffer) {
    buffer->filler = 0;
    closed_buffers++;
    pthread_cond_broadcast(&changed);
}

static struct buffer *request_buffer(void) {
    struct buffer fresh = {.filler = gettid()};
    size_t most_records = 0;
    request(&fresh.bytes, &fresh.size, &most_records);
    if (!fresh.bytes) {
        require(VERSION >= 27, "this version crashes on a null buffer");
        return NULL;
    }
    require((uintptr_t)fresh.bytes % 8 == 0, "a buffer must be aligned to 8 bytes");
    struct buffer **link = &buffers;
    for (; *link; link = &(*link)->next) {
        uint8_t *other = (*link)->bytes;
        bool is_apart = other + (*link)->size <= fresh.bytes || fresh.bytes + fresh.size <= other;
        require(is_apart, "buffers must not overlap");
    }
    *link = malloc(sizeof fresh);
    **link = fresh;
    return *link;
}

// This thread's buffer, with room for so many bytes. The lock is held.
static struct buffer *buffer_with_room(size_t size) {
    pid_t thread = gettid();
    struct buffer *buffer = buffers;
    while (buffer && buffer->filler != thread) {
        buffer = buffer->next;
    }
    if (buffer && buffer->used + size <= buffer->size) {
        return buffer;
    }
    if (buffer) {
        close_buffer(buffer);
    }
    return request ? request_buffer() : NULL;
}

// Writes a record. `name` is its field that points to text, if it has one.
static void emit(const void *record, size_t size, const char **name) {
    pthread_mutex_lock(&lock);
    produced++;
    struct buffer *buffer = buffer_with_room(size);
    if (buffer && name && *name) {
        struct text *text = malloc(sizeof *text + strlen(*name) + 1);
        text->next = buffer->texts;
        buffer->texts = text;
        *name = strcpy(text->bytes, *name);
    }
    if (buffer) {
        memcpy(buffer->bytes + buffer->used, record, size);
        buffer->used += size;
    } else {
        unreported_drops++;
    }
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    *timestamp = now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    uses_system_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_completion) {
    if (REGISTER_RESULT != CUPTI_SUCCESS) {
        return REGISTER_RESULT;
    }
    pthread_mutex_lock(&lock);
    if (!request) {
        pthread_t worker;
        require(pthread_create(&worker, NULL, return_buffers, NULL) == 0, "no worker thread");
    }
    request = on_request;
    complete = on_completion;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    require(!is_worker, "a flush inside a buffer callback never returns");
    // A buffer that holds a running kernel comes back only by force, and without its times.
    if (now() < device_busy_until) {
        if (!(flags & FORCED)) {
            return CUPTI_SUCCESS;
        }
        lose_times();
    }
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = buffers; buffer; buffer = buffer->next) {
        if (buffer->filler) {
            close_buffer(buffer);
        }
    }
    for (uint64_t wanted = closed_buffers; returned_buffers < wanted;) {
        pthread_cond_wait(&changed, &lock);
    }
    CUptiResult result = request ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
    pthread_mutex_unlock(&lock);
    if (flags & FORCED) {
        continue_other_threads();
    }
    return result;
}

// It does not check that the last record is whole, so a reader must.
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid, CUpti_Activity **record) {
    size_t at = *record ? (uint8_t *)*record - buffer + record_size((*record)->kind) : 0;
    if (at + sizeof(uint32_t) > valid) {
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    }
    *record = (CUpti_Activity *)(buffer + at);
    return record_size((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    *count = atomic_exchange(&unreported_drops, 0);
    return CUPTI_SUCCESS;
}

static void set_all(atomic_bool functions[FUNCTIONS], bool on) {
    for (int id = 0; id < FUNCTIONS; id++) {
        functions[id] = on;
    }
}

// Before 13.5, switching off migrations takes 2 s in a program that has no managed memory, and no buffer
// is delivered meanwhile. The mock only counts those stalls.
static _Atomic bool has_migrated;
static _Atomic uint64_t stalls;

static bool are_migrations_idle(void) {
    return VERSION < 130500 && kinds[CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER] && !has_migrated;
}

static CUptiResult set_kind(CUpti_ActivityKind kind, bool on) {
    if (kind == REFUSED_KIND || (uint32_t)kind >= KINDS) {
        return CUPTI_ERROR_NOT_COMPATIBLE;
    }
    if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !on && are_migrations_idle()) {
        require(!kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL], "kernels pile up while migrations stall");
        stalls++;
    }
    kinds[kind] = on;
    if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
        set_all(recorded[CUPTI_CB_DOMAIN_RUNTIME_API], on);
        if (BUSY) {
            call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020);
        }
    } else if (kind == CUPTI_ACTIVITY_KIND_DRIVER) {
        set_all(recorded[CUPTI_CB_DOMAIN_DRIVER_API], on);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    return set_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    return set_kind(kind, false);
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value) {
    require((int)attribute == TIMES_ON_HOST && *size == 1, "an unknown attribute");
    *(uint8_t *)value = has_times_on_host;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value) {
    require((int)attribute == TIMES_ON_HOST && *size == 1, "an unknown attribute");
    has_times_on_host = *(uint8_t *)value;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *counters,
                                                       uint32_t count) {
    if (kinds[CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER]) {
        return CUPTI_ERROR_INVALID_OPERATION;
    }
    while (count--) {
        uint32_t bit = 1 << counters[count].kind;
        migration_counters = counters[count].enable ? migration_counters | bit : migration_counters & ~bit;
    }
    return CUPTI_SUCCESS;
}

// A stream's handle points to its number.
static _Atomic uint64_t stream_queries;

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id) {
    stream_queries++;
    if (!stream) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    *id = *(uint32_t *)stream;
    return CUPTI_SUCCESS;
}

// The listing is left out of `produced`, which counts the program's records.
CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
    if (kind == CUPTI_ACTIVITY_KIND_DEVICE) {
        uint32_t record[DEVICE_RECORD_BYTES / 4] = {kind};
        emit(record, sizeof record, NULL);
        produced--;
    }
    return set_kind(kind, true);
}

#if VERSION > 18
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t on) {
    recorded[CUPTI_CB_DOMAIN_RUNTIME_API][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t on) {
    if (id == TOO_NEW_FOR_DRIVER) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    recorded[CUPTI_CB_DOMAIN_DRIVER_API][id] = on;
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id) {
    require(external_depth < STACK_DEPTH, "too many external ids");
    external_ids[external_depth++] = id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t *id) {
    if (external_depth == 0) {
        return CUPTI_ERROR_QUEUE_EMPTY;
    }
    *id = external_ids[--external_depth];
    return CUPTI_SUCCESS;
}

#define NAMED(api, name) {CUPTI_CB_DOMAIN_##api##_API, CUPTI_##api##_TRACE_CBID_##name, #name}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    static const struct {
        uint32_t domain, id;
        const char *name;
    } NAMES[] = {
        NAMED(RUNTIME, cudaGetDevice_v3020),         NAMED(RUNTIME, cudaMemcpyAsync_v3020),
        NAMED(RUNTIME, cudaDeviceSynchronize_v3020), NAMED(RUNTIME, cudaLaunchKernel_v7000),
        NAMED(RUNTIME, cudaGraphLaunch_v10000),      NAMED(DRIVER, cuLaunchKernel),
        NAMED(RUNTIME, cudaMalloc_v3020),            NAMED(RUNTIME, cudaFree_v3020),
        NAMED(RUNTIME, cudaStreamBeginCapture_v10000),
        NAMED(RUNTIME, cudaStreamEndCapture_v10000),
        {CUPTI_CB_DOMAIN_DRIVER_API, KERNEL_GET_NAME, "cuKernelGetName"},
        {CUPTI_CB_DOMAIN_DRIVER_API, TOO_NEW_FOR_DRIVER, "cuMemcpyOfTheFuture"},
    };
    for (size_t index = 0; index < sizeof NAMES / sizeof *NAMES; index++) {
        if (NAMES[index].domain == domain && NAMES[index].id == id) {
            *name = NAMES[index].name;
            return CUPTI_SUCCESS;
        }
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data) {
    if (subscriber_callback) {
        return SECOND_SUBSCRIBER;
    }
    if (SUBSCRIBE_RESULT == CUPTI_SUCCESS) {
        subscriber_data = data;
        subscriber_callback = callback;
        *handle = (CUpti_SubscriberHandle)subscribed;
    }
    return SUBSCRIBE_RESULT;
}

static void check_handle(CUpti_SubscriberHandle handle) {
    require(subscriber_callback && (void *)handle == subscribed, "the handle is not subscribed");
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    check_handle(handle);
    if (id >= FUNCTIONS) {
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    subscribed[domain][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain) {
    check_handle(handle);
    set_all(subscribed[domain], on);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    cuptiEnableDomain(0, handle, CUPTI_CB_DOMAIN_RUNTIME_API);
    cuptiEnableDomain(0, handle, CUPTI_CB_DOMAIN_DRIVER_API);
    subscriber_callback = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void) {
    require(!are_migrations_idle(), "finalising would stall the program");
    finalizations++;
    if (subscriber_callback) {
        cuptiUnsubscribe((CUpti_SubscriberHandle)subscribed);
    }
    return CUPTI_SUCCESS;
}

int InitializeInjectionNvtx2(void *get_export_table) {
    return 1;
}

#include "cupti_program.c"
