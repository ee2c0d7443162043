// A Level Zero loader whose driver crashes as it starts, or with HANG never answers.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#ifdef SYSMAN
// Only sysman is broken. There is one driver, with one device.
static unsigned list_one(unsigned *count, void **handles) {
    static int object;
    if (handles) *handles = &object;
    *count = 1;
    return 0;
}
unsigned zeInit(unsigned flags) { return flags; }
unsigned zeDriverGet(unsigned *count, void **drivers) { return list_one(count, drivers); }
unsigned zeDeviceGet(void *driver, unsigned *count, void **devices) {
    (void)driver;
    return list_one(count, devices);
}
#define BROKEN zesInit
#else
#define BROKEN zeInit
#endif

unsigned BROKEN(unsigned flags) {
    (void)flags;
    fputs("last words \033[2J\n", stderr);
#ifdef HANG
    for (;;) pause();
#endif
    signal(SIGSEGV, SIG_DFL);
    return raise(SIGSEGV);
}
