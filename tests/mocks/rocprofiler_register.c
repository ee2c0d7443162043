// A rocprofiler-register. Like the real one, it passes a runtime's table to the SDK only if there is a
// tool by then, and aborts if there is a tool and no SDK. With BEFORE_7 it keeps no list of tables.
// It refuses a call from inside another, and ends the process if that call is tried again, which can only
// waste time. MOCK_REGISTER_IS_BUSY refuses every other call, as the real one does while another thread is
// inside. The runtime that MOCK_REGISTER_FAILS names gets an error that no wait can mend.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rocprofiler_tables.h"

enum { SUCCESS, NO_TOOLS, BUSY, TOO_MANY_COPIES = 7 };

typedef int SetTable(const char *, uint64_t, uint64_t, void **, uint64_t);
typedef struct {
    size_t size;
    const char *runtime;
    void *table;
    bool is_passed_on;
} Registration;

static Registration registrations[8];
static _Atomic int count;

static bool is_set(const char *variable) {
    return getenv(variable) && *getenv(variable);
}

static int pass_on(Registration *it) {
    if (!dlsym(RTLD_DEFAULT, "rocprofiler_configure") && !is_set("ROCP_TOOL_LIBRARIES") &&
        !is_set("ROCPROFILER_REGISTER_FORCE_LOAD") && !is_set("ROCPROFILER_REGISTER_LIBRARY")) {
        return NO_TOOLS;
    }
    SetTable *set_table = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
    if (!set_table) {
        const char *file = getenv("ROCPROFILER_REGISTER_LIBRARY") ?: "librocprofiler-sdk.so";
        set_table = dlsym(dlopen(file, RTLD_LAZY | RTLD_GLOBAL), "rocprofiler_set_api_table");
    }
    if (!set_table) {
        fputs("mock register: fatal: rocprofiler_set_api_table not found\n", stderr);
        abort();
    }
    it->is_passed_on = true;
    return set_table(it->runtime, 0, 0, &it->table, 1);
}

int rocprofiler_register_library_api_table(const char *runtime, uint32_t (*version_of)(void),
                                           uint32_t version, void **tables, uint64_t table_count,
                                           uint64_t *id) {
    if (is_set("ROCPROFILER_REGISTER_ENABLED") && !atoi(getenv("ROCPROFILER_REGISTER_ENABLED"))) {
        return NO_TOOLS;
    }
    static _Atomic int calls;
    if (is_set("MOCK_REGISTER_IS_BUSY") && calls++ % 2) return BUSY;
    if (!strcmp(runtime, getenv("MOCK_REGISTER_FAILS") ?: "")) return TOO_MANY_COPIES;
    static _Thread_local bool is_inside;
    static _Thread_local void *refused;
    if (is_inside) {
        if (refused == *tables) abort();
        refused = *tables;
        return BUSY;
    }
    Registration it = {sizeof it, runtime, *tables};
    is_inside = true;
    int status = pass_on(&it);
    is_inside = false;
    registrations[count] = it;
    count++;
    return status;
}

#ifndef BEFORE_7
int rocprofiler_register_iterate_registration_info(int (*visit)(Registration *, void *), void *data) {
    for (int index = 0; index < count && !visit(&registrations[index], data); index++) {}
    return SUCCESS;
}

int rocprofiler_register_invoke_nonpropagated_registrations(void) {
    for (int index = 0; index < count; index++) {
        if (!registrations[index].is_passed_on) pass_on(&registrations[index]);
    }
    return SUCCESS;
}
#endif
