// A CUPTI that only answers queries; cupti_tracing.c is one that traces. Its definitions:
//
//   VERSION          what cuptiGetVersion gives
//   VERSION_RESULT   what cuptiGetVersion returns
//   UNTOUCHABLE      any call aborts

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef VERSION
#define VERSION 130001
#endif
#ifndef VERSION_RESULT
#define VERSION_RESULT SUCCESS
#endif
#ifndef UNTOUCHABLE
#define UNTOUCHABLE 0
#endif

enum result {
    SUCCESS = 0,
};

static _Noreturn void forbid(const char *function) {
    fprintf(stderr, "mock CUPTI: %s must not be called\n", function);
    abort();
}

int cuptiGetVersion(uint32_t *version) {
    if (UNTOUCHABLE) {
        forbid(__func__);
    }
    *version = VERSION;
    return VERSION_RESULT;
}

// Each of these would lock other profilers out, so no query may reach one.

int cuptiSubscribe(void **subscriber, void *callback, void *user_data) {
    forbid(__func__);
}

int cuptiActivityRegisterCallbacks(void *on_request, void *on_completion) {
    forbid(__func__);
}

int cuptiActivityEnable(unsigned kind) {
    forbid(__func__);
}
