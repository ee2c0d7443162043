// A library for search tests: probe() returns ANSWER. With HOOKS it also starts a thread and
// registers an exit hook, both of which crash the process if the library is unloaded.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int probe(void) { return ANSWER; }

#ifdef HOOKS
static void *work(void *unused) {
    for (;;) usleep(100);
    return unused;
}

static void say_goodbye(void) { puts("exit hook ran"); }

__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    atexit(say_goodbye);
}
#endif
