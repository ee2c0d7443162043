// A Level Zero program that knows nothing of tracing. It builds against the real headers.
//
// usage: level_zero_program SPIRV_FILE [STEP...]
//
// copy, fill, launch  appends that command (4096 bytes, 1024 bytes, the kernel `scale`), and waits
// fork                forks a child that prints and exits with 3, and waits for it
// exit:CODE           exits with everything still open
// profile             starts PTI for itself, and at its end prints the kernels that it saw
//
// DLOPEN           opens the loader at run time, rather than linking it
// DEFAULT_CONTEXT  uses the driver's own context, and creates none
// PROFILER         links PTI, for the step `profile`. As the first step, that precedes zeInit.

#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef DLOPEN
#define FUNCTION(name) ((__typeof__(&name))dlsym(dlopen("libze_loader.so.1", RTLD_LAZY), #name))
#else
#define FUNCTION(name) name
#endif
#define CALL(name, ...) check(#name, FUNCTION(name)(__VA_ARGS__))

static void check(const char *function, unsigned result) {
    if (result != 0) {
        fprintf(stderr, "%s returned %#x\n", function, result);
        exit(90);
    }
}

#ifdef PROFILER
#include <pti/pti_view.h>

static int kernels_seen;

static void lend(unsigned char **buffer, size_t *size) {
    *buffer = malloc(*size = 4096);
}

static void complete(unsigned char *buffer, size_t size, size_t used) {
    pti_view_record_base *record = NULL;
    while (ptiViewGetNextRecord(buffer, used, &record) == PTI_SUCCESS)
        kernels_seen += record->_view_kind == PTI_VIEW_DEVICE_GPU_KERNEL;
    free(buffer);
}

static void start_profiler(void) {
    ptiViewGPULocalAvailable();
    CALL(ptiViewSetCallbacks, lend, complete);
    CALL(ptiViewEnable, PTI_VIEW_DEVICE_GPU_KERNEL);
}

static void stop_profiler(void) {
    CALL(ptiViewDisable, PTI_VIEW_DEVICE_GPU_KERNEL);
    CALL(ptiFlushAllViews);
    printf("%d kernels\n", kernels_seen);
}
#else
static void start_profiler(void) {}
static void stop_profiler(void) {}
#endif

static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_command_list_handle_t list;
static ze_event_pool_handle_t pool;
static ze_kernel_handle_t kernel;
static void *on_host, *on_device;

static void open_device(void) {
    ze_driver_handle_t driver;
    uint32_t one = 1;
    CALL(zeInit, ZE_INIT_FLAG_GPU_ONLY);
    CALL(zeDriverGet, &one, &driver);
    CALL(zeDeviceGet, driver, &one, &device);
#ifdef DEFAULT_CONTEXT
    context = FUNCTION(zeDriverGetDefaultContext)(driver);
#else
    CALL(zeContextCreate, driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context);
#endif
    ze_host_mem_alloc_desc_t host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    ze_device_mem_alloc_desc_t local = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    CALL(zeMemAllocHost, context, &host, 4096, 64, &on_host);
    CALL(zeMemAllocDevice, context, &local, 4096, 64, device, &on_device);
    ze_event_pool_desc_t events = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .count = 1};
    events.flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    CALL(zeEventPoolCreate, context, &events, 1, &device, &pool);
    ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    queue.mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
    CALL(zeCommandListCreateImmediate, context, device, &queue, &list);
}

static void load_kernel(const char *path) {
    static uint8_t spirv[1 << 16];
    FILE *file = fopen(path, "rb");
    check("fopen", file == NULL);
    ze_module_desc_t source = {ZE_STRUCTURE_TYPE_MODULE_DESC, .pInputModule = spirv};
    source.inputSize = fread(spirv, 1, sizeof spirv, file);
    fclose(file);
    ze_module_handle_t module;
    CALL(zeModuleCreate, context, device, &source, &module, NULL);
    ze_kernel_desc_t named = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "scale"};
    CALL(zeKernelCreate, module, &named, &kernel);
    CALL(zeKernelSetGroupSize, kernel, 32, 1, 1);
    CALL(zeKernelSetArgumentValue, kernel, 0, sizeof on_device, &on_device);
    CALL(zeKernelSetArgumentValue, kernel, 1, sizeof(float), &(float){2});
}

static void submit(const char *command, const char *spirv) {
    ze_event_handle_t done;
    CALL(zeEventCreate, pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &done);
    if (strcmp(command, "copy") == 0) {
        CALL(zeCommandListAppendMemoryCopy, list, on_device, on_host, 4096, done, 0, NULL);
    } else if (strcmp(command, "fill") == 0) {
        CALL(zeCommandListAppendMemoryFill, list, on_device, &(int){7}, 4, 1024, done, 0, NULL);
    } else {
        check(command, strcmp(command, "launch") != 0);
        if (kernel == NULL) load_kernel(spirv);
        ze_group_count_t groups = {32, 1, 1};
        CALL(zeCommandListAppendLaunchKernel, list, kernel, &groups, done, 0, NULL);
    }
    // With no GPU behind the driver, nothing else would signal it.
    CALL(zeEventHostSignal, done);
    CALL(zeEventHostSynchronize, done, UINT64_MAX);
    CALL(zeEventDestroy, done);
}

int main(int count, char **arguments) {
    for (char **step = arguments + 2; step < arguments + count; step++) {
        int number;
        if (strcmp(*step, "profile") == 0) {
            start_profiler();
            continue;
        }
        if (device == NULL) open_device();
        if (sscanf(*step, "exit:%d", &number) == 1) {
            exit(number);
        } else if (strcmp(*step, "fork") == 0) {
            if (fork() == 0) printf("unflushed"), exit(3);
            wait(&number);
            check("the child", number != 3 << 8);
        } else {
            submit(*step, arguments[1]);
        }
    }
    stop_profiler();
    CALL(zeCommandListDestroy, list);
    CALL(zeEventPoolDestroy, pool);
    return 0;
}
