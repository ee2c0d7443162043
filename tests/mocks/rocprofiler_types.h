// The part of rocprofiler-sdk's interface that its mock and the mock tool use, in the layouts of version
// MAJOR.MINOR. Each structure is a union of the fields in use, at the offsets that AMD's headers give.

#pragma once

#include <stddef.h>
#include <stdint.h>

#define FIELD(offset, field) \
    struct { \
        char before_##offset[offset]; \
        field; \
    }

// Version 0.6 put a status in the middle.
#define SHIFT (MAJOR > 0 || MINOR >= 6)
enum { SUCCESS, CONTEXT_NOT_FOUND = 2, OPERATION_NOT_FOUND = 5 };
enum { LOCKED = 15 + SHIFT, NOT_IMPLEMENTED, INCOMPATIBLE_ABI };

enum { HIP_RUNTIME_API = 5, MARKER_CORE_API = 7, CODE_OBJECT = 10, DISPATCH_SERVICE = 12, COPY_SERVICE };
enum { MEMORY_COPY = 10, KERNEL_DISPATCH };
enum { ENTER = 1, EXIT };
enum { DISCARD = 1, LOSSLESS };

typedef struct {
#if MAJOR > 0
    size_t size;
#endif
    const char *name;
    uint32_t handle;
} Client;

typedef struct {
    size_t size;
    int (*initialize)(void *finalize, void *data);
    void (*finalize)(void *data);
    void *data;
} Configuration;

typedef Configuration *Configure(uint32_t version, const char *text, uint32_t priority, Client *);

// It is passed by value.
typedef struct {
    uint64_t context, thread, correlation, external_id;
#if MAJOR > 0
    uint64_t ancestor;
#endif
    uint32_t kind, operation, phase;
    void *payload;
} Notice;

typedef struct {
    uint32_t category, kind;
    void *payload;
} Header;

typedef void Listener(Notice notice, uint64_t *kept, void *data);
typedef void Reader(uint64_t context, uint64_t buffer, Header **, size_t count, void *data,
                    uint64_t dropped);

enum { DISPATCH_BYTES = 184, COPY_BYTES = MAJOR > 0 ? 96 : 80 };

typedef union {
    char whole[DISPATCH_BYTES];
    struct {
        uint64_t size;
        uint32_t kind, operation;
        uint64_t correlation, external_id, thread, start, end;
    };
    FIELD(56, uint64_t destination; uint64_t source; uint64_t bytes);
    FIELD(64, uint64_t agent; uint64_t queue; uint64_t kernel);
    FIELD(96, uint32_t scratch; uint32_t shared; uint32_t block[3]; uint32_t work_items[3]);
} Work;

enum { SYMBOL_BYTES = SHIFT ? 88 : 72, AGENT_BYTES = !SHIFT ? 296 : MAJOR && MINOR ? 312 : 304 };

typedef union {
    char whole[SYMBOL_BYTES];
    struct { uint64_t size, kernel; };
    FIELD(24, const char *name);
    FIELD(56, uint32_t scalar_registers; uint32_t vector_registers; uint32_t accumulators);
} Symbol;

typedef struct {
    uint64_t size, id, kernel, code_object, rest[11];
} HostSymbol;

typedef union {
    char whole[AGENT_BYTES];
    struct { uint64_t size, id; uint32_t type; };
    FIELD(64, uint32_t wavefront; uint32_t dies; uint32_t compute_units);
    FIELD(108, uint32_t location; uint32_t domain);
    FIELD(248, const char *name; const char *vendor; const char *product);
    FIELD(284, uint32_t node);
} Agent;

// The union of arguments grew with HIP, and so the result moved.
typedef struct {
    uint64_t size, arguments[MAJOR > 0 ? 12 : 11];
    union { uint32_t result; char widest[24]; };
} HipPayload;

typedef struct {
    uint64_t size;
    union { const char *message; uint64_t id; char widest[16]; };
    uint64_t result;
} MarkerPayload;

int rocprofiler_is_initialized(int *state);
int rocprofiler_force_configure(Configure *configure);
int rocprofiler_create_context(uint64_t *context);
int rocprofiler_start_context(uint64_t context);
int rocprofiler_create_buffer(uint64_t context, size_t bytes, size_t watermark, uint32_t policy,
                              Reader *reader, void *data, uint64_t *buffer);
int rocprofiler_flush_buffer(uint64_t buffer);
int rocprofiler_configure_buffer_tracing_service(uint64_t context, uint32_t kind,
                                                 const int32_t *operations, size_t count,
                                                 uint64_t buffer);
