// A program for the mock CUDA stack, which knows nothing of tracing. Each argument is a step:
//   init, launch:COUNT:KERNEL, sleep:MILLISECONDS, say, fork, abort, exit:STATUS, wait
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *function(const char *variable, const char *name) {
    void *address = dlsym(dlopen(getenv(variable), RTLD_NOW), name);
    if (!address) exit(99);
    return address;
}

int main(int count, char **steps) {
    (void)count;
    while (*++steps) {
        int number, length;
        if (!strcmp(*steps, "init")) {
            ((int (*)(unsigned))function("CUDA_DRIVER_LIBRARY", "cuInit"))(0);
        } else if (sscanf(*steps, "launch:%d:%n", &number, &length) == 1) {
            void (*launch)(const char *) = function("CUPTI_LIBRARY", "mock_launch");
            while (number--) launch(*steps + length);
        } else if (sscanf(*steps, "sleep:%d", &number) == 1) {
            usleep(number * 1000);
        } else if (sscanf(*steps, "exit:%d", &number) == 1) {
            exit(number);
        } else if (!strcmp(*steps, "say")) {
            dprintf(STDOUT_FILENO, "%d\n", getpid());
        } else if (!strcmp(*steps, "fork")) {
            if (fork() == 0) exit(0);
            wait(NULL);
        } else if (!strcmp(*steps, "abort")) {
            abort();
        } else if (!strcmp(*steps, "wait")) {
            getchar();
        } else {
            return 98;
        }
    }
}
