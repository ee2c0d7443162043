// The least of a Level Zero loader that PTI's users need: one driver with GPUS Intel GPUs.
// Like the real one, it fills its table by calling its own exported getter.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef uint32_t result;
enum { UNINITIALIZED = 0x78000001 };

static char driver, devices[GPUS + 1];
static result (*context_table[9])(void *, void *, void **);

static result create_context(void *driver, void *descriptor, void **context) {
    *context = driver;
    return 0;
}

result zeGetContextProcAddrTable(uint32_t version, void **table) {
    table[0] = create_context;
    return 0;
}

result zeInit(uint32_t flags) {
    zeGetContextProcAddrTable(0x10004, (void **)context_table);
    return 0;
}

result zeContextCreate(void *driver, void *descriptor, void **context) {
    return context_table[0] ? context_table[0](driver, descriptor, context) : UNINITIALIZED;
}

result zeDriverGet(uint32_t *count, void **drivers) {
    if (drivers) drivers[0] = &driver;
    *count = 1;
    return 0;
}

result zeDriverGetApiVersion(void *driver, uint32_t *version) {
    *version = 0x10006;
    return 0;
}

result zeDeviceGet(void *driver, uint32_t *count, void **handles) {
    for (int n = 0; handles && n < GPUS; n++) handles[n] = &devices[n];
    *count = GPUS;
    return 0;
}

// Every byte of device n's UUID is n + 1.
result zeDeviceGetProperties(char *device, char *properties) {
    enum { TYPE_AND_VENDOR = 16, UUID = 96, NAME = 112 };
    memcpy(properties + TYPE_AND_VENDOR, (uint32_t[]){1, 0x8086}, 8);
    memset(properties + UUID, device - devices + 1, 16);
    sprintf(properties + NAME, "Mock GPU %d", (int)(device - devices));
    return 0;
}
