// A roctracer that keeps the real one's state and ends the process where the real one does. It
// makes no records. These macros shape it:
//
//   MINOR=n          the minor version
//   NO_MINOR         leaves that function out
//   VENDOR_HEADERS   takes the declarations from AMD's headers

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef VENDOR_HEADERS
#include <roctracer/roctracer.h>
#else
typedef enum {
    ROCTRACER_STATUS_SUCCESS = 0,
    ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID = -2,
    ROCTRACER_STATUS_ERROR_DEFAULT_POOL_UNDEFINED = -4,
    ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED = -5,
} roctracer_status_t;

typedef enum {
    ACTIVITY_DOMAIN_HIP_OPS = 2,
    ACTIVITY_DOMAIN_HIP_API = 3,
    ACTIVITY_DOMAIN_NUMBER = 8,
} activity_domain_t;

typedef struct {
    uint32_t mode;
    size_t buffer_size;
    void (*alloc_fun)(char **buffer, size_t size, void *argument);
    void *alloc_arg;
    void (*buffer_callback_fun)(const char *begin, const char *end, void *argument);
    void *buffer_callback_arg;
} roctracer_properties_t;
#endif

#ifndef MINOR
#define MINOR 1
#endif

enum { RECORD_SIZE = 64 };

static _Noreturn void die(const char *cause) {
    fprintf(stderr, "mock roctracer: fatal: %s\n", cause);
    abort();
}

// HIP. It is looked for once, and one that is loaded later is never seen.

static void *hip;

static int take_if_hip(struct dl_phdr_info *library, size_t size, void *path) {
    const char *prefix = "libamdhip64.so";
    if (strncmp(basename(library->dlpi_name), prefix, strlen(prefix)) != 0) {
        return 0;
    }
    *(const char **)path = library->dlpi_name;
    return 1;
}

static void look_for_hip(void) {
    const char *path;
    if (dl_iterate_phdr(take_if_hip, &path)) {
        hip = dlopen(path, RTLD_LAZY);
    }
}

static bool has_hip(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_for_hip);
    return hip != NULL;
}

static void *hip_function(const char *name) {
    void *function = has_hip() ? dlsym(hip, name) : NULL;
    if (!function) {
        die(name);
    }
    return function;
}

static int on_hip_call(uint32_t domain, uint32_t operation, void *data) {
    return 0;
}

static void attach_to_hip(void) {
    void (*attach)(int (*)(uint32_t, uint32_t, void *)) = hip_function("hipRegisterTracerCallback");
    attach(on_hip_call);
}

// Versions and names.

uint32_t roctracer_version_major(void) {
    return 4;
}

#ifndef NO_MINOR
uint32_t roctracer_version_minor(void) {
    return MINOR;
}
#endif

const char *roctracer_op_string(uint32_t domain, uint32_t operation, uint32_t kind) {
    const char *(*name_of)(uint32_t);
    switch (domain) {
    case ACTIVITY_DOMAIN_HIP_API:
        name_of = hip_function("hipApiName");
        return name_of(operation);
    case ACTIVITY_DOMAIN_HIP_OPS:
        name_of = hip_function("hipGetCmdName");
        return name_of(kind);
    default:
        return NULL;
    }
}

// The default pool.

static bool is_pool_open;

roctracer_status_t roctracer_open_pool(const roctracer_properties_t *properties) {
    if (is_pool_open) {
        return ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED;
    }
    if (!properties || !properties->buffer_callback_fun) {
        die("a pool needs properties and a callback");
    }
    if (properties->buffer_size < 2 * RECORD_SIZE) {
        die("a pool must hold two records");
    }
    is_pool_open = true;
    return ROCTRACER_STATUS_SUCCESS;
}

roctracer_status_t roctracer_close_pool(void) {
    is_pool_open = false;
    return ROCTRACER_STATUS_SUCCESS;
}

// Activity.

roctracer_status_t roctracer_enable_domain_activity(activity_domain_t domain) {
    if (!is_pool_open) {
        return ROCTRACER_STATUS_ERROR_DEFAULT_POOL_UNDEFINED;
    }
    if (domain >= ACTIVITY_DOMAIN_NUMBER) {
        return ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID;
    }
    if ((domain == ACTIVITY_DOMAIN_HIP_API || domain == ACTIVITY_DOMAIN_HIP_OPS) && has_hip()) {
        attach_to_hip();
    }
    return ROCTRACER_STATUS_SUCCESS;
}
