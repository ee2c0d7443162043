// A program for the mock HIP, or for a real one with no device, which knows nothing of tracing.
// Each argument is a step:
//   count, all, launch:COUNT:KERNEL, cuda:KERNEL, push:TEXT, pop, sleep, fork, exit:STATUS,
//   hsa, load, choose:DEVICES, rival, plugin, hook, pause, begin:TEXT, end:ID,
//   device:N, upload:BYTES, download:BYTES, fill:BYTES, pin:BYTES, graph, capture, captured, sync,
//   mark:TEXT, open:VARIABLE, lacks:SYMBOL, printenv:NAME, abort, _exit:STATUS, register, child
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL(variable, name, ...) ((int (*)())find(variable, #name))(__VA_ARGS__)

static void *find(const char *variable, const char *name) {
    void *library = dlopen(getenv(variable), RTLD_NOW);
    return library && dlsym(library, name) ? dlsym(library, name) : (exit(99), NULL);
}

static void hook(void) {
    puts("the hook ran");
}

static void take_step(const char *step) {
    int number = -1, length;
    if (!strcmp(step, "count")) {
        int status = CALL("HIP_LIBRARY", hipGetDeviceCount, &number);
        printf("status %d, %d devices\n", status, number);
    } else if (!strcmp(step, "all")) {
        CALL("HIP_LIBRARY", mock_program);
    } else if (sscanf(step, "launch:%d:%n", &number, &length) == 1) {
        while (number--) CALL("HIP_LIBRARY", hipLaunchKernel, step + length);
    } else if (sscanf(step, "device:%d", &number) == 1) {
        CALL("HIP_LIBRARY", hipSetDevice, number);
    } else if (sscanf(step, "upload:%d", &number) == 1 || sscanf(step, "download:%d", &number) == 1) {
        CALL("HIP_LIBRARY", hipMemcpy, (size_t)number, *step == 'u');
    } else if (sscanf(step, "fill:%d", &number) == 1) {
        CALL("HIP_LIBRARY", hipMemset, (size_t)number);
    } else if (sscanf(step, "pin:%d", &number) == 1) {
        void *block = NULL;
        CALL("HIP_LIBRARY", hipHostMalloc, &block, (size_t)number);
        CALL("HIP_LIBRARY", hipFree, block);
    } else if (!strcmp(step, "register")) {
        CALL("HIP_LIBRARY", mock_register_hsa);
    } else if (!strcmp(step, "graph")) {
        CALL("HIP_LIBRARY", hipGraphLaunch);
    } else if (!strcmp(step, "capture")) {
        CALL("HIP_LIBRARY", hipStreamBeginCapture);
    } else if (!strcmp(step, "captured")) {
        CALL("HIP_LIBRARY", hipStreamEndCapture);
    } else if (!strcmp(step, "sync")) {
        CALL("HIP_LIBRARY", hipDeviceSynchronize);
    } else if (!strncmp(step, "mark:", 5)) {
        CALL("MOCK_ROCTX", roctxMarkA, step + 5);
    } else if (!strncmp(step, "open:", 5)) {
        if (!dlopen(getenv(step + 5), RTLD_NOW)) exit(99);
    } else if (!strncmp(step, "lacks:", 6)) {
        if (dlsym(RTLD_DEFAULT, step + 6)) exit(96);
    } else if (!strncmp(step, "printenv:", 9)) {
        puts(getenv(step + 9) ?: "unset");
    } else if (!strcmp(step, "abort")) {
        abort();
    } else if (sscanf(step, "_exit:%d", &number) == 1) {
        _exit(number);
    } else if (!strncmp(step, "cuda:", 5)) {
        CALL("CUDA_DRIVER_LIBRARY", cuInit, 0);
        CALL("CUPTI_LIBRARY", mock_launch, step + 5);
    } else if (!strncmp(step, "push:", 5)) {
        CALL("MOCK_ROCTX", roctxRangePushA, step + 5);
    } else if (!strncmp(step, "begin:", 6)) {
        CALL("MOCK_ROCTX", roctxRangeStartA, step + 6);
    } else if (sscanf(step, "end:%d", &number) == 1) {
        CALL("MOCK_ROCTX", roctxRangeStop, (long)number);
    } else if (!strcmp(step, "pop")) {
        CALL("MOCK_ROCTX", roctxRangePop);
    } else if (!strcmp(step, "pause")) {
        dprintf(STDOUT_FILENO, "%d\n", getpid());
        getchar();
    } else if (!strcmp(step, "sleep")) {
        usleep(2000);
    } else if (!strcmp(step, "fork")) {
        if (fork() == 0) {
            alarm(20);
            take_step("launch:20000:child");
            exit(0);
        }
        if (wait(&number) < 0 || number != 0) exit(97);
    } else if (!strcmp(step, "child")) {
        // A child takes the remaining steps, and its parent passes on how it ended.
        if (fork() && wait(&number) > 0) {
            exit(WIFEXITED(number) ? WEXITSTATUS(number) : 128 + WTERMSIG(number));
        }
    } else if (!strcmp(step, "load")) {
        find("HIP_LIBRARY", "hipGetDeviceCount");
    } else if (!strncmp(step, "choose:", 7)) {
        usleep(100000);
        setenv("HIP_VISIBLE_DEVICES", step + 7, 1);
    } else if (!strcmp(step, "rival")) {
        CALL("ROCTRACER_LIBRARY", mock_start_rival);
    } else if (!strcmp(step, "plugin")) {
        exit(CALL("MOCK_PLUGIN", plugin_start));
    } else if (!strcmp(step, "hook")) {
        atexit(hook);
    } else if (!strcmp(step, "hsa")) {
        // What HSA does when OpenMP, OpenCL or MPI starts it.
        CALL("HSA_TOOLS_LIB", OnLoad, NULL, 1L, 0L, NULL);
    } else {
        exit(sscanf(step, "exit:%d", &number) == 1 ? number : 98);
    }
}

#ifdef AS_LIBRARY
__attribute__((constructor)) static void start(void) {
    take_step("launch:1:in_constructor");
}
#endif

int main(int count, char **steps) {
    for (int index = 1; index < count; index++) take_step(steps[index]);
}
