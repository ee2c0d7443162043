// A rocprofiler-sdk that keeps the real one's rules. It loses records where the real one does, and ends
// the process where that one aborts or hangs. It also ends it for a service that it does not model, such
// as buffered calls and markers. It has no stack of external ids.
//
//   MAJOR=n, MINOR=n      macros for the version, and so for the layouts
//   MOCK_CPUS, MOCK_GPUS  variables for the agents, as in hip_running.c
//   MOCK_IN_WSL           HIP has its GPUs, and there is no kernel driver
//   MOCK_MISSED_FLUSHES   how many flushes the latest records of work miss
//   MOCK_PROMPT_RECORDS   how many of the first records of work miss none
//   MOCK_COPY_IS_REFUSED  copies stay pending. In place of the real wait of 30 s at exit, the process
//                         then ends with status 30, as if it had been killed meanwhile.
//   MOCK_HIDES_QUEUES     a forked child lacks its queues' memory, and so dies in the exit hook
//   MOCK_HIP_RACES        another thread starts HIP while the version is first asked for
//   MOCK_THREAD_IS_NEW    a flush waits for a thread that needs the dynamic linker's lock
//   MOCK_IS_BUSY          a kernel is launched just after each context starts or stops
//   MOCK_REFUSES          "not implemented" is the answer for the callback service of this number

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "rocprofiler_driver.h"
#include "rocprofiler_tables.h"
#include "rocprofiler_types.h"

static _Noreturn void die(const char *cause) {
    fprintf(stderr, "mock rocprofiler-sdk: fatal: %s\n", cause);
    abort();
}

static int number_in(const char *variable, int otherwise) {
    return getenv(variable) ? atoi(getenv(variable)) : otherwise;
}

// Each is 0 before, -1 during and 1 after.
static _Atomic int start_state, end_state;

#include "rocprofiler_buffers.c"

// Versions, names, the clock and agents.

enum { FUNCTION_LIMIT = 520, LISTABLE_FUNCTIONS = 512 };

static const char *const FUNCTION_NAMES[FUNCTION_LIMIT] = {
    [50] = "hipDeviceGetPCIBusId",
    [66] = "hipDeviceSynchronize",
    [90] = "hipFree",
    [103] = "hipGetDeviceCount",
    [105] = "hipGetDevicePropertiesR0600",
    [166] = "hipGraphLaunch",
    [197] = "hipHostMalloc",
    [214] = "hipLaunchKernel",
    [215] = "hipMalloc",
    [259] = "hipMemcpy",
    [278] = "hipMemcpyHtoD",
    [288] = "hipMemset",
    [292] = "hipMemsetAsync",
    [326] = "hipRuntimeGetVersion",
    [333] = "hipStreamBeginCapture",
    [338] = "hipStreamEndCapture",
#if MAJOR > 0 && MINOR > 0
    [LISTABLE_FUNCTIONS] = "hipSetDevice",
#endif
#if MAJOR > 0 && MINOR > 1
    [LISTABLE_FUNCTIONS + 1] = "hipLaunchFromTheFuture",
#endif
};

static void *start_hip(void *unused) {
    int (*count_devices)(int *) = dlsym(dlopen(getenv("HIP_LIBRARY"), RTLD_NOW), "hipGetDeviceCount");
    count_devices(&(int){0});
    return NULL;
}

int rocprofiler_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch) {
    static _Atomic int calls;
    pthread_t thread;
    if (!calls++ && getenv("MOCK_HIP_RACES") &&
        (pthread_create(&thread, NULL, start_hip, NULL) || pthread_join(thread, NULL))) {
        die("no thread");
    }
    *major = MAJOR, *minor = MINOR, *patch = 0;
    return SUCCESS;
}

const char *rocprofiler_get_status_name(uint32_t status) {
    return status == LOCKED             ? "ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED"
           : status == NOT_IMPLEMENTED  ? "ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED"
           : status == INCOMPATIBLE_ABI ? "ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_ABI"
                                        : NULL;
}

int rocprofiler_query_callback_tracing_kind_operation_name(uint32_t kind, uint32_t operation,
                                                           const char **name, uint64_t *length) {
    *name = kind == HIP_RUNTIME_API && operation < FUNCTION_LIMIT ? FUNCTION_NAMES[operation] : NULL;
    return *name ? SUCCESS : OPERATION_NOT_FOUND;
}

// The machine has been suspended for an hour, so that no other clock passes for this one.
static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return (time.tv_sec + 3600) * 1000000000ull + time.tv_nsec;
}

int rocprofiler_get_timestamp(uint64_t *time) {
    *time = now();
    return SUCCESS;
}

static uint64_t first_agent;

__attribute__((constructor)) static void load(void) {
    first_agent = 1000 + now() % 1000000;
    setenv("GLOG_minloglevel", "1", 0);
}

static uint64_t gpu_agent(int gpu) {
    return first_agent + number_in("MOCK_CPUS", 2) + gpu;
}

// GPUs that a variable hides are listed too. With no kernel driver there is no agent.
int rocprofiler_query_available_agents(uint32_t version, int (*take)(uint32_t, Agent **, size_t, void *),
                                       size_t size, void *data) {
    if (size > sizeof(Agent)) return INCOMPATIBLE_ABI;
    if (MAJOR == 0 && !has_kernel_driver()) die("an exception: the driver's folder does not exist");
    int cpus = number_in("MOCK_CPUS", 2), gpus = number_in("MOCK_GPUS", 1);
    Agent agents[32] = {0}, *list[32];
    for (int node = 0; node < cpus + gpus; node++) {
        Agent *it = list[node] = &agents[node];
        it->size = sizeof *it, it->id = first_agent + node, it->node = node;
        it->type = node < cpus ? 1 : 2;
        it->name = node < cpus ? "Mock CPU" : "gfx942";
        if (node >= cpus) {
            it->product = "Mock Instinct", it->wavefront = 64, it->compute_units = 304;
            it->domain = 1, it->location = (0xc1 + node - cpus) << 8;
        }
    }
    return take(version, list, has_kernel_driver() ? cpus + gpus : 0, data);
}

// Contexts. They can be made and given services only while the tools start.

enum { MOST_CONTEXTS = 16 };

typedef struct {
    bool hears_all, hears[LISTABLE_FUNCTIONS];
    Listener *listener;
    void *data;
} Service;

typedef struct {
    _Atomic bool is_started;
    Service services[COPY_SERVICE + 1];
    Buffer *buffers[KERNEL_DISPATCH + 1];
} Context;

static Context contexts[MOST_CONTEXTS];
static int context_count;

int rocprofiler_create_context(uint64_t *id) {
    if (*id) die("a context's id must start as 0");
    if (start_state != -1) return LOCKED;
    *id = ++context_count;
    return SUCCESS;
}

static void launch_if_busy(void) {
    if (start_state != 1 || !getenv("MOCK_IS_BUSY")) return;
    int (*launch)(const char *) = dlsym(dlopen(getenv("HIP_LIBRARY"), RTLD_NOW), "hipLaunchKernel");
    launch("busy");
}

int rocprofiler_start_context(uint64_t id) {
    if (end_state) return LOCKED;
    contexts[id].is_started = true;
    launch_if_busy();
    return SUCCESS;
}

int rocprofiler_stop_context(uint64_t id) {
    bool was_started = __atomic_exchange_n(&contexts[id].is_started, false, __ATOMIC_SEQ_CST);
    launch_if_busy();
    return was_started || end_state > 0 ? SUCCESS : CONTEXT_NOT_FOUND;
}

int rocprofiler_configure_buffer_tracing_service(uint64_t id, uint32_t kind, const int32_t *operations,
                                                 size_t count, uint64_t buffer) {
    if (start_state != -1) return LOCKED;
    if (count || (kind != MEMORY_COPY && kind != KERNEL_DISPATCH)) die("the mock buffers only work");
    contexts[id].buffers[kind] = buffers[buffer];
    return SUCCESS;
}

int rocprofiler_configure_callback_tracing_service(uint64_t id, uint32_t kind, const int32_t *operations,
                                                   size_t count, Listener *listener, void *data) {
    if (start_state != -1) return LOCKED;
    if (kind == number_in("MOCK_REFUSES", 0)) return NOT_IMPLEMENTED;
    Service *it = &contexts[id].services[kind];
    if (it->listener) die("a context has that service already");
    it->listener = listener, it->data = data, it->hears_all = !count;
    while (count--) {
        if (operations[count] >= LISTABLE_FUNCTIONS) return OPERATION_NOT_FOUND;
        it->hears[operations[count]] = true;
    }
    return SUCCESS;
}

// For tests.
uint64_t mock_started_contexts(void) {
    uint64_t count = 0;
    for (int id = 1; id <= context_count; id++) count += contexts[id].is_started;
    return count;
}

// What the runtimes report. The contexts that hear of a call's start hear of its end too.

typedef struct {
    Notice notice;
    bool is_heard[MOST_CONTEXTS];
    uint64_t kept[MOST_CONTEXTS];
} Heard;

static _Atomic uint64_t last_correlation, last_kernel;
static _Atomic bool has_pending_copy;
static _Atomic pid_t owner_of_queues;
static _Thread_local Heard call;
static _Thread_local HipPayload call_payload;

static void tell(Heard *it, uint32_t phase) {
    it->notice.phase = phase;
    for (int id = 1; id <= context_count; id++) {
        it->notice.context = id;
        Service *service = &contexts[id].services[it->notice.kind];
        if (it->is_heard[id]) service->listener(it->notice, &it->kept[id], service->data);
    }
}

static void begin(Heard *it, uint32_t service, uint32_t operation, void *payload, uint32_t phase) {
    *it = (Heard){{.thread = gettid(), .kind = service, .operation = operation, .payload = payload}};
    for (int id = 1; id <= context_count; id++) {
        Service *wanted = &contexts[id].services[service];
        bool listens = contexts[id].is_started && wanted->listener;
        if (listens && !wanted->hears_all && operation >= LISTABLE_FUNCTIONS) {
            die("an exception: a function's number is past the end of a list");
        }
        it->is_heard[id] = listens && (wanted->hears_all || wanted->hears[operation]);
        if (it->is_heard[id] && !it->notice.correlation && service < CODE_OBJECT) {
            it->notice.correlation = ++last_correlation;
        }
    }
    tell(it, phase);
}

static void enter(const char *function, const uint64_t arguments[8]) {
    for (uint32_t id = 0; id < FUNCTION_LIMIT && !end_state; id++) {
        if (FUNCTION_NAMES[id] && !strcmp(FUNCTION_NAMES[id], function)) {
            call_payload = (HipPayload){sizeof call_payload};
            memcpy(call_payload.arguments, arguments, 8 * sizeof *arguments);
            return begin(&call, HIP_RUNTIME_API, id, &call_payload, ENTER);
        }
    }
}

static void leave(uint32_t result) {
    call_payload.result = result;
    tell(&call, EXIT);
    call = (Heard){0};
}

static void mark(uint32_t function, const char *message, uint64_t id) {
    enum { RANGE_STOP = 4 };
    MarkerPayload payload = {sizeof payload, {message}};
    if (function == RANGE_STOP) payload.id = id;
    Heard heard;
    begin(&heard, MARKER_CORE_API, function, &payload, ENTER);
    payload.result = id;
    tell(&heard, EXIT);
}

// Only the contexts that are started now ever hear of the kernel's name. Tests call it too.
void mock_change_symbol(uint64_t kernel, const char *name, uint32_t phase) {
    enum { KERNEL_SYMBOL = 2, HOST_SYMBOL };
    Symbol symbol = {.size = sizeof symbol, .kernel = kernel};
    symbol.name = name, symbol.scalar_registers = 16, symbol.vector_registers = 24, symbol.accumulators = 8;
    Heard heard;
    begin(&heard, CODE_OBJECT, KERNEL_SYMBOL, &symbol, phase);
    if (MAJOR > 0 && phase == ENTER) {
        // The same contexts hear of the host function too, whether or not they asked to.
        HostSymbol host = {sizeof host, .id = kernel, .kernel = kernel, .code_object = 1};
        heard.notice.operation = HOST_SYMBOL, heard.notice.payload = &host;
        tell(&heard, phase);
    }
}

static uint64_t load_kernel(const char *name) {
    uint64_t kernel = ++last_kernel;
    mock_change_symbol(kernel, name, ENTER);
    return kernel;
}

// The real SDK ends a copy's callback later, on another thread.
static void announce_work(uint32_t service, uint32_t operation) {
    Heard heard;
    begin(&heard, service, operation, &(uint64_t){sizeof(uint64_t)}, ENTER);
    tell(&heard, EXIT);
}

static void report(Work *work, uint32_t kind, uint64_t size, uint64_t duration) {
    work->size = size, work->kind = kind, work->thread = gettid();
    work->start = now(), work->end = work->start + duration;
    work->correlation = call.notice.correlation ?: ++last_correlation;
    for (int id = 1; id <= context_count; id++) {
        Buffer *buffer = contexts[id].buffers[kind];
        if (buffer && contexts[id].is_started) add_record(buffer, work);
    }
    // The work is over before anything that the program does next.
    while (now() <= work->end) {}
}

// Every kernel has 4 by 2 blocks of 64 threads. The record counts threads.
static void dispatch(int gpu, uint64_t kernel, uint64_t duration) {
    enum { ENQUEUE = 1 };
    announce_work(DISPATCH_SERVICE, ENQUEUE);
    Work work = {0};
    work.agent = gpu_agent(gpu), work.queue = 40 + gpu, work.kernel = kernel;
    work.scratch = 12, work.shared = 1024;
    memcpy(work.block, (uint32_t[]){64, 1, 1}, sizeof work.block);
    memcpy(work.work_items, (uint32_t[]){256, 2, 1}, sizeof work.work_items);
    report(&work, KERNEL_DISPATCH, DISPATCH_BYTES, duration);
}

static void copy(int gpu, bool is_to_device, size_t bytes, uint64_t duration) {
    announce_work(COPY_SERVICE, is_to_device ? 2 : 3);
    if (number_in("MOCK_COPY_IS_REFUSED", 0)) {
        has_pending_copy = true;
        return;
    }
    Work work = {0};
    work.operation = is_to_device ? 2 : 3, work.bytes = bytes;
    work.destination = is_to_device ? gpu_agent(gpu) : first_agent;
    work.source = is_to_device ? first_agent : gpu_agent(gpu);
    report(&work, MEMORY_COPY, COPY_BYTES, duration);
}

// Tools. They are looked for once, as the SDK starts.

static struct {
    Configure *configure;
    Configuration configuration;
    Client client;
} tools[8];
static int tool_count;

static void add_tool(Configure *configure) {
    for (int index = 0; index < tool_count; index++) {
        if (tools[index].configure == configure) return;
    }
    if (configure) tools[tool_count++].configure = configure;
}

static void add_tool_in(const char *file) {
    void *library = dlopen(file, RTLD_LAZY);
    if (!library) die("a listed tool does not load");
    add_tool(dlsym(library, "rocprofiler_configure"));
}

static void find_tools(void) {
    // What follows the last colon is ignored.
    char *list = strdup(getenv("ROCP_TOOL_LIBRARIES") ?: ""), *rest = list, *file;
    if (*list && !strchr(list, ':')) add_tool_in(list);
    while (file = strsep(&rest, ":"), rest) {
        if (*file) add_tool_in(file);
    }
    free(list);

    Configure *global = dlsym(RTLD_DEFAULT, "rocprofiler_configure");
    add_tool(global);
    // Given one such function, version 1 looks for more in every loaded library.
    struct link_map *library = NULL;
    if (global && MAJOR > 0) dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &library);
    while (library && (library = library->l_next)) {
        void *handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (handle) add_tool(dlsym(handle, "rocprofiler_configure"));
    }
}

// It runs in a forked child too, whose buffers still hold its parent's records.
static void finalize(void) {
    end_state = -1;
    if (owner_of_queues && owner_of_queues != getpid()) die("a forked child lacks its queues' memory");
    if (has_pending_copy) syscall(SYS_exit_group, 30);
    for (uint64_t kernel = 1; kernel <= last_kernel; kernel++) mock_change_symbol(kernel, NULL, EXIT);
    for (int id = 1; id <= context_count; id++) contexts[id].is_started = false;
    for (int index = 0; index < tool_count; index++) {
        Configuration *it = &tools[index].configuration;
        if (it->finalize) it->finalize(it->data);
    }
    end_state = 1;
}

static void start(void) {
    start_state = -1;
    atexit(finalize);
    find_tools();
    for (int index = 0; index < tool_count; index++) {
        Client *client = &tools[index].client;
        *client = (Client){.handle = 77};
        Configuration *it = tools[index].configure(MAJOR * 10000 + MINOR * 100, "mock", index, client);
        if (it && (!client->name || client->handle != 77)) die("a tool misplaced its name");
        if (it) tools[index].configuration = *it;
    }
    for (int index = 0; index < tool_count; index++) {
        Configuration *it = &tools[index].configuration;
        if (it->initialize) it->initialize(NULL, it->data);
    }
    start_state = 1;
}

int rocprofiler_is_initialized(int *state) {
    *state = start_state;
    return SUCCESS;
}

int rocprofiler_is_finalized(int *state) {
    *state = end_state;
    return SUCCESS;
}

// It succeeds after HIP has started too, whose table then never comes.
int rocprofiler_force_configure(Configure *configure) {
    if (start_state) return LOCKED;
    setenv("ROCPROFILER_REGISTER_FORCE_LOAD", "1", 1);
    add_tool(configure);
    start();
    return SUCCESS;
}

int rocprofiler_set_api_table(const char *runtime, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count) {
    if (!start_state) start();
    if (!strcmp(runtime, "hsa") && !has_kernel_driver()) die("HSA has agents that the driver lacks");
    // Only what some context asks for by now is wrapped.
    if (!context_count) return SUCCESS;
    if (!strcmp(runtime, "hsa") && getenv("MOCK_HIDES_QUEUES")) owner_of_queues = getpid();
    *(Table *)*tables = (Table){enter, leave, load_kernel, dispatch, copy, mark};
    return SUCCESS;
}
