// The calls of calls.rs, as a C program that links the loader makes them. Each returns any failure.
#include <level_zero/ze_api.h>

struct objects {
    ze_device_handle_t device;
    ze_command_list_handle_t list;
    ze_kernel_handle_t kernel;
    void *from, *to;
    size_t bytes;
};

#define REPEAT(name, ...)                                          \
    ze_result_t name(const struct objects *it, uint32_t times) {   \
        ze_result_t failures = 0;                                  \
        while (times--) { __VA_ARGS__; }                           \
        return failures;                                           \
    }

REPEAT(properties,
       ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
       failures |= zeDeviceGetProperties(it->device, &properties))

REPEAT(module_properties,
       ze_device_module_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
       failures |= zeDeviceGetModuleProperties(it->device, &properties))

REPEAT(copy,
       failures |= zeCommandListAppendMemoryCopy(it->list, it->to, it->from, it->bytes, NULL, 0, NULL))

REPEAT(launch,
       ze_group_count_t groups = {4, 1, 1};
       failures |= zeCommandListAppendLaunchKernel(it->list, it->kernel, &groups, NULL, 0, NULL))

REPEAT(set_and_launch,
       ze_group_count_t groups = {4, 1, 1};
       float factor = 2;
       failures |= zeKernelSetArgumentValue(it->kernel, 0, sizeof it->to, &it->to);
       failures |= zeKernelSetArgumentValue(it->kernel, 1, sizeof factor, &factor);
       failures |= zeCommandListAppendLaunchKernel(it->list, it->kernel, &groups, NULL, 0, NULL))
