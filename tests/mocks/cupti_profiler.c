// A program's own profiler, as a library that links the mock CUPTI. Like PyTorch's, it discards a
// buffer that it did not lend. With PROGRAM, this is a program whose arguments are its steps:
//   init, launch, migrate, load:FILE, load-lazily:FILE
//   window      a launch between cudaProfilerStart and cudaProfilerStop
//   configure   prints the result of configuring the records of migrations
//   profile     prints the number of kernels
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef PROGRAM

int main(int count, char **steps) {
    void *library = NULL;
    while (*++steps) {
        if (!strcmp(*steps, "init")) {
            ((int (*)(unsigned))dlsym(dlopen(getenv("CUDA_DRIVER_LIBRARY"), RTLD_NOW), "cuInit"))(0);
        } else if (!strncmp(*steps, "load", 4)) {
            library = dlopen(strchr(*steps, ':') + 1, strstr(*steps, "-lazily:") ? RTLD_LAZY : RTLD_NOW);
            if (!library) {
                fprintf(stderr, "%s\n", dlerror());
                return 90;
            }
        } else {
            ((void (*)(void))dlsym(library, *steps))();
        }
    }
}

#else

enum { KERNELS = 10, CUDA_START = 171, CUDA_STOP };

int cuptiActivityRegisterCallbacks(void *, void *);
int cuptiActivityConfigureUnifiedMemoryCounter(uint32_t *, uint32_t);
int cuptiActivityEnable(int);
int cuptiActivityEnableDriverApi(uint32_t, uint8_t);
int cuptiActivityFlushAll(uint32_t);
int cuptiActivityGetNextRecord(void *, size_t, uint32_t **);
void mock_await_migrations(void);
void mock_call(uint32_t, uint32_t);
void mock_launch(const char *);
void mock_migrate(uint32_t, uint32_t, uint32_t);

static uint64_t own_buffer[4096];
static int kernels;

static void lend(void **buffer, size_t *size, size_t *most_records) {
    *buffer = own_buffer;
    *size = sizeof own_buffer;
}

static void take(void *context, uint32_t stream, void *buffer, size_t size, size_t valid) {
    uint32_t *kind = NULL;
    while (buffer == own_buffer && cuptiActivityGetNextRecord(buffer, valid, &kind) == 0) {
        kernels += *kind == KERNELS;
    }
}

void launch(void) {
    mock_launch("traced");
}

void migrate(void) {
    mock_migrate(1, 9, 0);
}

void window(void) {
    mock_call(CUDA_START, 0);
    mock_await_migrations();
    launch();
    mock_call(CUDA_STOP, 0);
}

void configure(void) {
    uint32_t to_device[] = {1, 1, 0, 1};
    printf("%d\n", cuptiActivityConfigureUnifiedMemoryCounter(to_device, 1));
}

// As NVIDIA's samples do, it enables a kind before it registers.
void profile(void) {
    cuptiActivityEnable(KERNELS);
    cuptiActivityRegisterCallbacks(lend, take);
    cuptiActivityEnableDriverApi(1, 0);
    for (int index = 0; index < 5; index++) {
        mock_launch("profiled");
    }
    cuptiActivityFlushAll(1);
    printf("%d\n", kernels);
}

#endif
