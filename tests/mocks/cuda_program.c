// A program for the mock CUDA stack, which knows nothing of tracing. Each argument is a step:
//
//   init, launch:COUNT:KERNEL, sleep:MILLISECONDS    start CUDA, give it work, or do nothing
//   tick:COUNT                  launches a kernel each millisecond, and prints its name: the time
//   say, wait                   prints its id, or reads one character
//   exit:STATUS, _exit:STATUS, abort, raise:SIGNAL, crash, exec    end it
//   fork                        makes a child that exits at once
//   worker:SIGNAL ... done      a forked child takes these steps. The signal, unless 0, then ends it.
//   block:SIGNAL, sigwait:SIGNAL
//   raise_here:SIGNAL           sends it to this thread alone, so that no library's thread takes it
//   descriptors                 prints the open ones
//   reuse                       closes all but the standard ones, and opens a pipe on every number
//   untouched                   exits with 97 unless that pipe is still open and empty
//   old_kernel                  makes close_range fail, as before Linux 5.9
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void *function(const char *variable, const char *name) {
    void *address = dlsym(dlopen(getenv(variable), RTLD_NOW), name);
    if (!address) exit(99);
    return address;
}

enum { MOST_DESCRIPTORS = 1024, CLOSE_RANGE = 436 };

static void reuse_descriptors(void) {
    int ends[2];
    for (int number = 3; number < MOST_DESCRIPTORS; number++) close(number);
    if (pipe2(ends, O_NONBLOCK)) exit(96);
    // A few stay free, for the libraries.
    for (int number = 16; number < MOST_DESCRIPTORS; number++) dup2(ends[1], number);
}

static void check_descriptors(void) {
    char byte;
    if (read(3, &byte, 1) >= 0) exit(97);
    for (int number = 16; number < MOST_DESCRIPTORS; number++) {
        if (fcntl(number, F_GETFD) < 0) exit(97);
    }
}

static void refuse_close_range(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CLOSE_RANGE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) exit(96);
}

static void tick(void) {
    struct timespec now;
    char name[32];
    clock_gettime(CLOCK_REALTIME, &now);
    sprintf(name, "%lld%09ld", (long long)now.tv_sec, now.tv_nsec);
    ((void (*)(const char *))function("CUPTI_LIBRARY", "mock_launch"))(name);
    puts(name);
    usleep(1000);
}

// The child closes `finished` at its `done`, or by ending.
static int finished[2];

// Gives the step at which the calling process goes on.
static char **start_worker(char **steps, int signal) {
    char byte;
    if (pipe2(finished, O_CLOEXEC)) exit(96);
    pid_t child = fork();
    if (child == 0) return steps;
    close(finished[1]);
    while (read(finished[0], &byte, 1) > 0) {}
    close(finished[0]);
    if (signal) kill(child, signal);
    waitpid(child, NULL, 0);
    while (strcmp(*steps, "done")) steps++;
    return steps;
}

static sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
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
        } else if (sscanf(*steps, "_exit:%d", &number) == 1) {
            _exit(number);
        } else if (sscanf(*steps, "raise:%d", &number) == 1) {
            kill(getpid(), number);
        } else if (sscanf(*steps, "raise_here:%d", &number) == 1) {
            raise(number);
        } else if (sscanf(*steps, "tick:%d", &number) == 1) {
            while (number--) tick();
        } else if (sscanf(*steps, "worker:%d", &number) == 1) {
            steps = start_worker(steps, number);
        } else if (!strcmp(*steps, "done")) {
            close(finished[1]);
            pause();
        } else if (sscanf(*steps, "block:%d", &number) == 1) {
            sigset_t set = only(number);
            sigprocmask(SIG_BLOCK, &set, NULL);
        } else if (sscanf(*steps, "sigwait:%d", &number) == 1) {
            sigset_t set = only(number);
            sigwait(&set, &number);
        } else if (!strcmp(*steps, "crash")) {
            __builtin_trap();
        } else if (!strcmp(*steps, "exec")) {
            execlp("true", "true", NULL);
        } else if (!strcmp(*steps, "descriptors")) {
            for (number = 0; number < MOST_DESCRIPTORS; number++) {
                if (fcntl(number, F_GETFD) >= 0) dprintf(STDOUT_FILENO, "%d ", number);
            }
        } else if (!strcmp(*steps, "reuse")) {
            reuse_descriptors();
        } else if (!strcmp(*steps, "untouched")) {
            check_descriptors();
        } else if (!strcmp(*steps, "old_kernel")) {
            refuse_close_range();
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
