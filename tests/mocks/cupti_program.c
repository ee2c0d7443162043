// The part of cupti_tracing.c that a test calls, in place of a CUDA program's own calls. Each
// function leaves only the records that are enabled.

enum { CONTEXT = 1, STREAM = 7, GRAPH = 3, DURATION = 1000 };

#define RUNTIME(name) CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name
#define ON_DEVICE(correlation, time) \
    .start = time, .end = time + DURATION, .contextId = CONTEXT, .streamId = stream, \
    .correlationId = correlation
#define EMIT(record, name) (kinds[record.kind] ? emit(&record, sizeof record, name) : (void)0)

static _Atomic uint64_t other_tools_records, other_tools_calls;

static _Atomic uint32_t calls;
static _Thread_local uint32_t call_result, stream = STREAM;

static uint32_t thread_id(void) {
    return uses_system_ids ? (uint32_t)gettid() : (uint32_t)pthread_self();
}

// Returns the call's correlation id.
static uint32_t call(CUpti_CallbackDomain domain, uint32_t id) {
    uint32_t correlation = ++calls;
    uint64_t start = now();
    CUpti_CallbackData data = {.correlationId = correlation};
    cuptiGetCallbackName(domain, id, &data.functionName);
    for (int site = CUPTI_API_ENTER; site <= CUPTI_API_EXIT; site++) {
        CUpti_CallbackFunc callback = subscriber_callback;
        if (callback && subscribed[domain][id]) {
            data.callbackSite = site;
            callback(subscriber_data, domain, id, &data);
        }
    }
    bool is_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    uint32_t kind = is_runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER;
    if (!recorded[domain][id] || (CUDA_STARTED && !kinds[kind])) {
        return correlation;
    }
    if (external_depth > 0) {
        CUpti_ActivityExternalCorrelation link = {
            .kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
            .externalId = external_ids[external_depth - 1],
            .correlationId = correlation,
        };
        EMIT(link, NULL);
    }
    CUpti_ActivityAPI record = {
        .kind = kind,
        .cbid = id,
        .start = start,
        .end = now(),
        .threadId = thread_id(),
        .returnValue = call_result,
        .correlationId = correlation,
    };
    emit(&record, sizeof record, NULL);
    return correlation;
}

static void run_kernel(const char *name, uint32_t correlation, uint64_t start, uint64_t end,
                       uint64_t node) {
    KernelRecord record = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        ON_DEVICE(correlation, start),
        .name = name,
        .gridX = 2, .gridY = 3, .gridZ = 4,
        .blockX = 32, .blockY = 5, .blockZ = 6,
        .registersPerThread = 16,
        .staticSharedMemory = 100,
        .dynamicSharedMemory = 28,
        .graphId = node ? GRAPH : 0,
        .graphNodeId = node,
    };
    record.end = end;
    if (!NO_KERNELS) {
        EMIT(record, &record.name);
    }
}

// Calls cudaLaunchKernel, and runs a kernel now.
void mock_launch(const char *name) {
    if (NAMES_KERNELS) {
        call(CUPTI_CB_DOMAIN_DRIVER_API, KERNEL_GET_NAME);
    }
    uint32_t correlation = call(RUNTIME(cudaLaunchKernel_v7000));
    uint64_t start = now();
    run_kernel(name, correlation, start, start + DURATION, 0);
}

void mock_launch_on(const char *name, uint32_t number) {
    stream = number;
    mock_launch(name);
    stream = STREAM;
}

// Calls cudaMalloc or cudaFree for memory of any kind.
void mock_change_memory(bool is_free, uint32_t kind, uint32_t device, uint64_t address, uint64_t bytes) {
    AllocationRecord record = {
        .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
        .memoryOperationType = is_free ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                                       : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
        .memoryKind = kind,
        .correlationId = is_free ? call(RUNTIME(cudaFree_v3020)) : call(RUNTIME(cudaMalloc_v3020)),
        .address = address,
        .bytes = bytes,
        .timestamp = now(),
        .deviceId = device,
    };
    EMIT(record, NULL);
}

// Reports 64 KiB of managed memory under one of the unified-memory counters, if that is switched on.
void mock_migrate(uint32_t counter, uint32_t from, uint32_t to) {
    MigrationRecord record = {
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = counter,
        .value = 64 << 10,
        .start = now(),
        .address = 0x7000,
        .srcId = from,
        .dstId = to,
    };
    record.end = record.start + DURATION;
    if (migration_counters >> counter & 1) {
        has_migrated = true;
        EMIT(record, NULL);
    }
}

// Returns once a tracer has switched migrations on, which is the last thing that it does as it starts.
void mock_await_migrations(void) {
    for (int waited = 0; !kinds[CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER]; waited++) {
        require(waited < 60000, "migrations were never switched on");
        usleep(1000);
    }
}

// Calls a function of the runtime, which returns this and gives no work.
void mock_call(uint32_t id, uint32_t result) {
    call_result = result;
    call(CUPTI_CB_DOMAIN_RUNTIME_API, id);
    call_result = 0;
}

void mock_driver_call(uint32_t id) {
    call(CUPTI_CB_DOMAIN_DRIVER_API, id);
}

// Launches a kernel that is still running for so long.
void mock_launch_slow(uint32_t milliseconds) {
    uint32_t correlation = call(RUNTIME(cudaLaunchKernel_v7000));
    uint64_t start = now();
    device_busy_until = start + milliseconds * UINT64_C(1000000);
    run_kernel("slow", correlation, start, device_busy_until, 0);
}

void mock_skip_ids(uint32_t count) {
    calls += count;
}

static void lose_times(void) {
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = buffers; buffer; buffer = buffer->next) {
        CUpti_Activity *record = NULL;
        while (cuptiActivityGetNextRecord(buffer->bytes, buffer->used, &record) == CUPTI_SUCCESS) {
            if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
                ((KernelRecord *)record)->start = ((KernelRecord *)record)->end = 0;
            }
        }
    }
    pthread_mutex_unlock(&lock);
}

// Launches a kernel that faults. As on an H100, the kernels that CUPTI still holds lose their
// times, unless those are in host memory.
void mock_fault(void) {
    if (!has_times_on_host) {
        lose_times();
    }
    run_kernel("faulty", call(RUNTIME(cudaLaunchKernel_v7000)), 0, 0, 0);
}

static struct buffer *_Atomic unused_buffer;
static atomic_int calls_under_way;

// Plays a thread that has been lent a buffer, and starts to use it only after a forced flush.
void mock_start_lending(void) {
    struct buffer *buffer = calloc(1, sizeof *buffer);
    size_t most_records;
    request(&buffer->bytes, &buffer->size, &most_records);
    buffer->filler = -1;
    unused_buffer = buffer;
}

// Plays threads that are inside a launch. One returns after each forced flush, with no kernel.
void mock_start_launches(int count) {
    calls_under_way = count;
}

static void continue_other_threads(void) {
    struct buffer *buffer = atomic_exchange(&unused_buffer, NULL);
    if (buffer) {
        pthread_mutex_lock(&lock);
        buffer->next = buffers;
        buffers = buffer;
        pthread_mutex_unlock(&lock);
    }
    if (calls_under_way > 0) {
        calls_under_way--;
        CUpti_ActivityAPI record = {
            .kind = CUPTI_ACTIVITY_KIND_RUNTIME,
            .cbid = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
            .start = now(),
            .correlationId = ++calls,
        };
        record.end = now();
        emit(&record, sizeof record, NULL);
    }
}

// Runs a kernel at these times, with no call.
void mock_kernel(const char *name, uint64_t start, uint64_t end) {
    run_kernel(name, 0, start, end, 0);
}

// Calls cudaGraphLaunch, and runs the kernels of nodes 1, 2 and 3.
void mock_launch_graph(void) {
    uint32_t correlation = call(RUNTIME(cudaGraphLaunch_v10000));
    uint64_t start = now();
    for (int node = 1; node <= 3; node++) {
        run_kernel("node", correlation, start, start + DURATION, node);
    }
}

// Makes an NVTX marker. The flags are 1 for a mark, 2 for a start and 4 for an end.
void mock_marker(uint32_t flags, uint32_t id, const char *name) {
    CUpti_ActivityMarker2 record = {
        .kind = CUPTI_ACTIVITY_KIND_MARKER,
        .flags = flags,
        .timestamp = now(),
        .id = id,
        .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
        .objectId.pt.threadId = thread_id(),
        .name = name,
    };
    EMIT(record, &record.name);
}

static void move_memory(void) {
    uint32_t correlation = call(RUNTIME(cudaMemcpyAsync_v3020));
    uint64_t start = now();
    CopyRecord copy = {
        .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
        ON_DEVICE(correlation, start),
        .bytes = 4096,
        .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
        .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
        .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
    };
    EMIT(copy, NULL);
    PeerCopyRecord peer = {
        .kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
        ON_DEVICE(correlation, start),
        .bytes = 2048,
        .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
        .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .dstDeviceId = 1,
    };
    EMIT(peer, NULL);
    FillRecord fill = {
        .kind = CUPTI_ACTIVITY_KIND_MEMSET,
        ON_DEVICE(correlation, start),
        .bytes = 512,
        .value = 9,
        .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
    };
    EMIT(fill, NULL);
}

// Runs a small program that leaves a record of every kind.
void mock_program(void) {
    mock_marker(2, 1, "step");
    call(RUNTIME(cudaGetDevice_v3020));
    mock_launch("add");
    uint32_t correlation = call(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    uint64_t start = now();
    run_kernel("direct", correlation, start, start + DURATION, 0);
    move_memory();
    WaitRecord wait = {
        .kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
        .type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE,
        .start = start,
        .end = start + DURATION,
        .correlationId = call(RUNTIME(cudaDeviceSynchronize_v3020)),
        .contextId = CONTEXT,
        .streamId = VERSION >= 130500 ? 0 : UINT32_MAX,
    };
    EMIT(wait, NULL);
    OverheadRecord overhead = {
        .kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
        .overheadKind = CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH,
        .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
        .objectId.pt.threadId = thread_id(),
        .start = start,
        .end = start + DURATION,
    };
    EMIT(overhead, NULL);
    uint32_t device[DEVICE_RECORD_BYTES / 4] = {CUPTI_ACTIVITY_KIND_DEVICE, 0xfeed};
    if (kinds[CUPTI_ACTIVITY_KIND_DEVICE]) {
        emit(device, sizeof device, NULL);
    }
    mock_marker(4, 1, NULL);
}

// Returns a buffer with these contents at once, as many times as asked. With no contents, the
// buffer is one that was never lent.
void mock_return(const uint8_t *contents, size_t length, int times) {
    uint64_t foreign[DEVICE_RECORD_BYTES / 8] = {CUPTI_ACTIVITY_KIND_DEVICE};
    uint8_t *bytes = (uint8_t *)foreign;
    size_t size = sizeof foreign, most_records;
    if (contents) {
        request(&bytes, &size, &most_records);
        require(length <= size, "the contents do not fit");
        memcpy(bytes, contents, length);
    }
    while (times--) {
        complete(NULL, 0, bytes, size, contents ? length : size);
    }
}

// Plays a tool that freed a lent buffer, and then had a smaller one of its own at that address.
// Tells whether that one is lent next.
bool mock_lends_a_smaller_stranger(void) {
    uint8_t *bytes;
    size_t size, most_records;
    request(&bytes, &size, &most_records);
    uint8_t *stranger = realloc(bytes, 1024);
    complete(NULL, 0, stranger, 1024, 0);
    request(&bytes, &size, &most_records);
    return bytes == stranger;
}

static void other_tool_lends(uint8_t **bytes, size_t *size, size_t *most_records) {
    other_tools_calls++;
    *size = 1 << 16;
    *bytes = malloc(*size);
}

// Like NVIDIA's samples, it frees whatever buffer it is given.
static void other_tool_reads(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                             size_t valid) {
    other_tools_calls++;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(bytes, valid, &record) == CUPTI_SUCCESS) {
        other_tools_records += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    }
    free(bytes);
}

// Starts the program's own profiler, which records kernels.
void mock_take_over(void) {
    cuptiActivityRegisterCallbacks(other_tool_lends, other_tool_reads);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

// Starts a profiler that, like PyTorch's, also gives CUPTI another clock.
void mock_take_over_with_clock(void) {
    uses_cycle_clock = true;
    mock_take_over();
}

uint64_t mock_other_tools_calls(void) {
    return other_tools_calls;
}

uint64_t mock_other_tools_kernels(void) {
    cuptiActivityFlushAll(0);
    return other_tools_records;
}

uint64_t mock_produced(void) {
    return produced;
}

uint64_t mock_finalizations(void) {
    return finalizations;
}

uint64_t mock_stream_queries(void) {
    return stream_queries;
}

uint64_t mock_subscribers(void) {
    return subscriber_callback != NULL;
}

uint64_t mock_stalls(void) {
    return stalls;
}

// The number of kinds, functions and attributes that are switched on, apart from idle migrations.
uint64_t mock_enabled(void) {
    uint64_t count = has_times_on_host - are_migrations_idle();
    for (int kind = 0; kind < KINDS; kind++) {
        count += kinds[kind];
    }
    for (int id = 0; id < FUNCTIONS; id++) {
        count += recorded[CUPTI_CB_DOMAIN_RUNTIME_API][id];
        count += recorded[CUPTI_CB_DOMAIN_DRIVER_API][id];
    }
    return count;
}
