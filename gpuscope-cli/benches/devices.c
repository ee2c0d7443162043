// Makes the queries of `gpuscope devices --select 'level_zero:*'`, and prints a line for each device.
#include <level_zero/ze_api.h>
#include <stdio.h>

enum { MOST = 64 };

#define QUERY(function, type, tag) \
    function(device, &(type){.stype = ZE_STRUCTURE_TYPE_##tag})

#define LIST(function, type, tag)                                                        \
    do {                                                                                 \
        type items[MOST];                                                                \
        uint32_t count = 0;                                                              \
        function(device, &count, NULL);                                                  \
        for (uint32_t i = 0; i < count && i < MOST; i++)                                 \
            items[i] = (type){.stype = ZE_STRUCTURE_TYPE_##tag};                         \
        if (count && count <= MOST) function(device, &count, items);                     \
    } while (0)

static void describe(ze_device_handle_t device) {
    ze_device_ip_version_ext_t ip = {.stype = ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT};
    ze_device_properties_t core = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2, .pNext = &ip};
    zeDeviceGetProperties(device, &core);
    QUERY(zeDevicePciGetPropertiesExt, ze_pci_ext_properties_t, PCI_EXT_PROPERTIES);
    QUERY(zeDeviceGetComputeProperties, ze_device_compute_properties_t, DEVICE_COMPUTE_PROPERTIES);
    QUERY(zeDeviceGetModuleProperties, ze_device_module_properties_t, DEVICE_MODULE_PROPERTIES);
    QUERY(zeDeviceGetImageProperties, ze_device_image_properties_t, DEVICE_IMAGE_PROPERTIES);
    QUERY(zeDeviceGetMemoryAccessProperties, ze_device_memory_access_properties_t, DEVICE_MEMORY_ACCESS_PROPERTIES);
    LIST(zeDeviceGetMemoryProperties, ze_device_memory_properties_t, DEVICE_MEMORY_PROPERTIES);
    LIST(zeDeviceGetCacheProperties, ze_device_cache_properties_t, DEVICE_CACHE_PROPERTIES);
    LIST(zeDeviceGetCommandQueueGroupProperties, ze_command_queue_group_properties_t, COMMAND_QUEUE_GROUP_PROPERTIES);
    ze_device_handle_t root, parts[MOST];
    zeDeviceGetRootDevice(device, &root);
    printf("%s %#x\n", core.name, ip.ipVersion);

    uint32_t count = MOST;
    if (zeDeviceGetSubDevices(device, &count, parts)) return;
    for (uint32_t i = 0; i < count; i++) describe(parts[i]);
}

int main(void) {
    ze_init_driver_type_desc_t all = {.stype = ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC, .flags = UINT32_MAX};
    ze_driver_handle_t driver;
    uint32_t count = 1;
    if (zeInitDrivers(&count, &driver, &all)) return 1;
    zeDriverGetApiVersion(driver, &(ze_api_version_t){0});
    ze_driver_extension_properties_t extensions[4 * MOST];
    zeDriverGetExtensionProperties(driver, &(uint32_t){4 * MOST}, extensions);

    ze_device_handle_t devices[MOST];
    count = MOST;
    if (zeDeviceGet(driver, &count, devices)) return 1;
    for (uint32_t i = 0; i < count; i++) describe(devices[i]);
}
