// A mock of Intel PTI's libpti_view, on a machine with no GPU.
//
// MAJOR, MINOR, PATCH  the version that it claims
// VERSION_TEXT         what ptiVersionString returns, if not that version
// WITHOUT_TEXT         leaves ptiVersionString out

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define QUOTE(number) #number
#define DOTTED(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

#ifndef VERSION_TEXT
#define VERSION_TEXT DOTTED(MAJOR, MINOR, PATCH)
#endif

// Versions

struct version {
    uint32_t major;
    uint32_t minor;
    uint32_t patch;
};

struct version ptiVersion(void) {
    return (struct version){MAJOR, MINOR, PATCH};
}

#ifndef WITHOUT_TEXT
const char *ptiVersionString(void) {
    return VERSION_TEXT;
}
#endif

// Views. With no GPU the real library aborts as soon as it starts its collector.

typedef uint32_t result;
typedef void (*buffer_requested)(uint8_t **buffer, size_t *size);
typedef void (*buffer_completed)(uint8_t *buffer, size_t size, size_t used);

result ptiViewSetCallbacks(buffer_requested requested, buffer_completed completed) {
    abort();
}

result ptiViewEnable(uint32_t kind) {
    abort();
}

result ptiViewDisable(uint32_t kind) {
    abort();
}

result ptiViewGPULocalAvailable(void) {
    abort();
}

result ptiFlushAllViews(void) {
    abort();
}

#if MAJOR > 0 || MINOR >= 11
result ptiViewEnableDriverApi(uint32_t enable, uint32_t group, uint32_t id) {
    abort();
}
#endif
