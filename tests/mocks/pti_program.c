// A program that opens the mock loader privately, as SYCL opens the real one. It exits with 7.
//
// With no argument it only starts the driver. With any, it creates a context, and then has the
// mock PTI record some work if a tracer has loaded that.
//
// LINKED  calls zeContextCreate as a program that links the loader does
// CLOSES  finds it in the global scope, which keeps the loader open, and calls it after a dlclose

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    void *loader = dlopen(getenv("ZE_LOADER_LIBRARY"), RTLD_LAZY), *context;
    int (*init)(int) = dlsym(loader, "zeInit");
#ifdef LINKED
    int zeContextCreate(void *, void *, void **);
    int (*create)(void *, void *, void **) = zeContextCreate;
#else
    int (*create)(void *, void *, void **) = dlsym(loader, "zeContextCreate");
#endif
    if (init(0) != 0) return 1;
    if (count > 1 && (create(loader, NULL, &context) != 0 || context != loader)) return 2;

#ifdef CLOSES
    dlopen(getenv("ZE_LOADER_LIBRARY"), RTLD_LAZY | RTLD_GLOBAL);
    create = dlsym(RTLD_DEFAULT, "zeContextCreate");
    if (create(loader, NULL, &context) != 0) return 3;
    dlclose(loader), dlclose(loader);
    if (create(loader, NULL, &context) != 0) return 4;
#endif

    void *pti = dlopen(getenv("PTI_LIBRARY"), RTLD_LAZY | RTLD_NOLOAD);
    puts(pti ? "PTI is loaded" : "no PTI");
    if (pti) ((void (*)(void))dlsym(pti, "mock_program"))();
    return 7;
}
