// Prints the number of Level Zero devices and the first one's name, with no Rust involved.

#include <level_zero/ze_api.h>
#include <stdio.h>

int main(void) {
    ze_driver_handle_t driver;
    ze_device_handle_t devices[16];
    uint32_t driver_count = 1;
    uint32_t device_count = 16;
    ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    if (zeInit(0) || zeDriverGet(&driver_count, &driver) ||
        zeDeviceGet(driver, &device_count, devices) ||
        zeDeviceGetProperties(devices[0], &properties)) {
        return 1;
    }
    printf("%u x %s", device_count, properties.name);
    return 0;
}
