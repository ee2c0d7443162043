// A program for a real HIP under tests/on-amd-runtime, which knows nothing of tracing. It ends with
// status 99 if a call fails. Each argument is a step:
//
//   device:N              makes that device current
//   create:S, destroy:S   make and destroy stream S, from 1 to 9. Stream 0 is the default one.
//   on:S                  sends later work to that stream
//   launch:KERNEL         one of `a` to `f`
//   copy:XY:BYTES:KIND    from X to Y: d for device, h for pageable, p for pinned or r for
//                         registered memory. KIND is a hipMemcpyKind.
//   rows:XY:BYTES:KIND    the same, as four rows of a rectangle
//   fill:BYTES            of device memory
//   fill:X:BYTES          of a page of that kind
//   allocate:X:BYTES      keeps memory of that kind, up to ten times
//   free:N                frees the nth of those, from 0
//   capture, replay       start a graph, and then finish it and launch it
//   threads               four threads, on two devices, each launch one of `c` to `f` 50 times
//   fork                  a child takes the steps up to `join`, and its parent waits for it there
//   push:NAME, pop        a range, in the ROCTX that MOCK_ROCTX names
//   pause                 prints its id, and reads one character
//   sync, exit:STATUS
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define HIP(name, ...) check(#name, ((int (*)())find(#name))(__VA_ARGS__))

static _Thread_local void *streams[10], *stream, *modules[2];
static _Thread_local int device;

static void check(const char *what, int status) {
    if (status != 0) {
        fprintf(stderr, "%s failed with %d\n", what, status);
        exit(99);
    }
}

static void *find(const char *name) {
    void *library = dlopen(getenv("HIP_LIBRARY"), RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;
    check(name, !function);
    return function;
}

static void *allocate(char kind, size_t bytes) {
    void *memory = strchr("hr", kind) ? calloc(bytes, 1) : NULL;
    if (kind == 'd') HIP(hipMalloc, &memory, bytes);
    if (kind == 'p') HIP(hipHostMalloc, &memory, bytes, 0);
    if (kind == 'r') HIP(hipHostRegister, memory, bytes, 0);
    return memory;
}

static void launch(const char *name) {
    void *kernel, *no_arguments[1];
    if (!modules[device]) HIP(hipModuleLoad, &modules[device], getenv("MOCK_KFD_KERNELS"));
    HIP(hipModuleGetFunction, &kernel, modules[device], name);
    HIP(hipModuleLaunchKernel, kernel, 4, 1, 1, 64, 1, 1, 0, stream, no_arguments, NULL);
}

void take_steps(const char *steps);

static void *work_on_thread(void *number) {
    take_steps((long)number % 2 ? "device:1 create:1 on:1" : "device:0 create:1 on:1");
    for (int count = 0; count < 50; count++) launch((char[]){'c' + (long)number, 0});
    take_steps("sync destroy:1");
    return NULL;
}

static void take_step(const char *step) {
    static _Thread_local bool is_child, skips;
    static void *kept[10];
    static int kept_count;
    int number;
    size_t bytes;
    char from, to;
    if (!strcmp(step, "join")) {
        if (is_child) exit(0);
        check("the child", wait(&number) < 0 || number != 0);
        skips = false;
    } else if (skips) {
    } else if (!strcmp(step, "fork")) {
        skips = !(is_child = fork() == 0);
    } else if (sscanf(step, "device:%d", &device) == 1) {
        HIP(hipSetDevice, device);
    } else if (sscanf(step, "create:%1d", &number) == 1) {
        HIP(hipStreamCreate, &streams[number]);
    } else if (sscanf(step, "destroy:%1d", &number) == 1) {
        HIP(hipStreamDestroy, streams[number]);
    } else if (sscanf(step, "on:%1d", &number) == 1) {
        stream = streams[number];
    } else if (!strncmp(step, "launch:", 7)) {
        launch(step + 7);
    } else if (sscanf(step, "copy:%c%c:%zu:%d", &from, &to, &bytes, &number) == 4) {
        void *source = allocate(from, bytes), *target = allocate(to, bytes);
        if (stream) HIP(hipMemcpyAsync, target, source, bytes, number, stream);
        else HIP(hipMemcpy, target, source, bytes, number);
    } else if (sscanf(step, "rows:%c%c:%zu:%d", &from, &to, &bytes, &number) == 4) {
        void *source = allocate(from, 2 * bytes), *target = allocate(to, 2 * bytes);
        size_t width = bytes / 4, pitch = 2 * width, height = 4;
        HIP(hipMemcpy2DAsync, target, pitch, source, pitch, width, height, number, stream);
    } else if (sscanf(step, "fill:%zu", &bytes) == 1) {
        HIP(hipMemsetAsync, allocate('d', bytes), 7, bytes, stream);
    } else if (sscanf(step, "fill:%c:%zu", &to, &bytes) == 2) {
        HIP(hipMemset, allocate(to, 4096), 7, bytes);
    } else if (sscanf(step, "allocate:%c:%zu", &to, &bytes) == 2) {
        kept[kept_count++] = allocate(to, bytes);
    } else if (sscanf(step, "free:%1d", &number) == 1) {
        HIP(hipFree, kept[number]);
    } else if (!strcmp(step, "capture")) {
        enum { RELAXED = 2 };
        HIP(hipStreamBeginCapture, stream, RELAXED);
    } else if (!strcmp(step, "replay")) {
        void *graph, *executable;
        HIP(hipStreamEndCapture, stream, &graph);
        HIP(hipGraphInstantiate, &executable, graph, NULL, NULL, 0L);
        HIP(hipGraphLaunch, executable, stream);
    } else if (!strcmp(step, "threads")) {
        pthread_t threads[4];
        for (long it = 0; it < 4; it++) pthread_create(&threads[it], NULL, work_on_thread, (void *)it);
        for (long it = 0; it < 4; it++) pthread_join(threads[it], NULL);
    } else if (!strncmp(step, "push:", 5) || !strcmp(step, "pop")) {
        void *roctx = dlopen(getenv("MOCK_ROCTX"), RTLD_NOW);
        ((int (*)())dlsym(roctx, step[1] == 'u' ? "roctxRangePushA" : "roctxRangePop"))(strchrnul(step, ':') + 1);
    } else if (!strcmp(step, "pause")) {
        dprintf(STDOUT_FILENO, "%d\n", getpid());
        getchar();
    } else if (!strcmp(step, "sync")) {
        HIP(hipDeviceSynchronize);
    } else {
        exit(sscanf(step, "exit:%d", &number) == 1 ? number : 98);
    }
}

// A test can also load this file as a library, and give the steps here with spaces between them.
void take_steps(const char *steps) {
    for (char *rest = strdupa(steps); rest;) take_step(strsep(&rest, " "));
}

int main(int count, char **steps) {
    for (int index = 1; index < count; index++) take_step(steps[index]);
}
