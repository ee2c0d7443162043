// It compiles only if the mock's HSA tables have their fields where the real ones do.

#define AMD_INTERNAL_BUILD
#include <hsa_api_trace.h>

#include "rocprofiler_tables.h"

static_assert(offsetof(HsaHeader, bytes) == offsetof(ApiTableVersion, minor_id), "the size");
static_assert(offsetof(Table, core) == offsetof(HsaApiTable, core_), "the core table");

#define SAME_PLACE(field) static_assert(offsetof(HsaCore, field) == offsetof(CoreApiTable, field), #field)
SAME_PLACE(hsa_signal_destroy_fn);
SAME_PLACE(hsa_signal_wait_relaxed_fn);
SAME_PLACE(hsa_signal_wait_scacquire_fn);

int main() {}
