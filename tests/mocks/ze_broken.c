// A Level Zero loader whose driver crashes as it starts, or with HANG never answers.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

unsigned zeInit(unsigned flags) {
    (void)flags;
    fputs("last words \033[2J\n", stderr);
#ifdef HANG
    for (;;) pause();
#endif
    signal(SIGSEGV, SIG_DFL);
    return raise(SIGSEGV);
}
