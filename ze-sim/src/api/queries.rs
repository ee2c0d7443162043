//! The C functions that start the loader and describe drivers and devices.

use std::ffi::{c_char, c_void};

use super::{
    arguments::FromC,
    device,
    dispatch::{self, on_device, on_driver, on_loader},
    driver, loader, properties,
    table::entry_points,
};
use crate::{machine::Machine, raw::*};

entry_points! {
    on_loader {
        zeInit(flags: ze_init_flags_t) => loader::init;
        zeInitDrivers(
            count: *mut u32, out: *mut ze_driver_handle_t, desc: *mut ze_init_driver_type_desc_t
        ) => loader::init_drivers;
        zeDriverGet(count: *mut u32, out: *mut ze_driver_handle_t) => loader::drivers;
        zelGetLoaderVersion(out: *mut zel_component_version_t) => loader::version;
        zelLoaderGetVersions(count: *mut usize, out: *mut zel_component_version_t)
            => loader::versions;
    }
    on_driver(ze_driver_handle_t) {
        zeDriverGetApiVersion(out: *mut ze_api_version_t) => driver::api_version;
        zeDriverGetProperties(out: *mut ze_driver_properties_t) => driver::properties;
        zeDriverGetExtensionProperties(count: *mut u32, out: *mut ze_driver_extension_properties_t)
            => driver::extensions;
        zeDriverGetExtensionFunctionAddress(name: *const c_char, out: *mut *mut c_void)
            => driver::extension_function;
        zeDeviceGet(count: *mut u32, out: *mut ze_device_handle_t) => driver::devices;
    }
    on_device(ze_device_handle_t) {
        zeDeviceGetSubDevices(count: *mut u32, out: *mut ze_device_handle_t) => device::sub_devices;
        zeDeviceGetRootDevice(out: *mut ze_device_handle_t) => device::root;
        zeDeviceGetStatus() => device::status;
        zeDeviceGetGlobalTimestamps(host: *mut u64, ticks: *mut u64) => device::timestamps;
        zeDeviceCanAccessPeer(peer: ze_device_handle_t, out: *mut ze_bool_t)
            => device::can_access_peer;
        zeDeviceGetP2PProperties(peer: ze_device_handle_t, out: *mut ze_device_p2p_properties_t)
            => device::peer_properties;
        zeDeviceGetProperties(out: *mut ze_device_properties_t) => properties::core;
        zeDeviceGetComputeProperties(out: *mut ze_device_compute_properties_t)
            => properties::compute;
        zeDeviceGetModuleProperties(out: *mut ze_device_module_properties_t) => properties::module;
        zeDeviceGetMemoryProperties(count: *mut u32, out: *mut ze_device_memory_properties_t)
            => properties::memory;
        zeDeviceGetMemoryAccessProperties(out: *mut ze_device_memory_access_properties_t)
            => properties::memory_access;
        zeDeviceGetCacheProperties(count: *mut u32, out: *mut ze_device_cache_properties_t)
            => properties::caches;
        zeDeviceGetImageProperties(out: *mut ze_device_image_properties_t) => properties::image;
        zeDeviceGetCommandQueueGroupProperties(
            count: *mut u32, out: *mut ze_command_queue_group_properties_t
        ) => properties::queue_groups;
        zeDevicePciGetPropertiesExt(out: *mut ze_pci_ext_properties_t) => properties::pci;
    }
    @by_hand {
        zelCheckIsLoaderInTearDown,
        zelLoaderTranslateHandle,
    }
}

/// Reached only through `zeDriverGetExtensionFunctionAddress`.
pub(super) const VERSION_STRING: &str = "zeIntelGetDriverVersionString";

/// Any failure, injected ones included, reads as teardown.
extern "C" fn zelCheckIsLoaderInTearDown() -> bool {
    on_loader("zelCheckIsLoaderInTearDown", |_| Ok(())) != ZE_RESULT_SUCCESS
}

unsafe extern "C" fn zelLoaderTranslateHandle(
    kind: zel_handle_type_t,
    handle: *mut c_void,
    out: *mut *mut c_void,
) -> ze_result_t {
    // SAFETY: the caller's pointer is valid as the C function requires.
    let out = unsafe { FromC::from_c(out) };
    if let Some(machine) = Machine::owner_of(handle) {
        machine.enter();
    }
    on_loader("zelLoaderTranslateHandle", |call| loader::translate(call, kind, handle, out))
}

pub(super) unsafe extern "C" fn zeIntelGetDriverVersionString(
    handle: ze_driver_handle_t,
    text: *mut c_char,
    length: *mut usize,
) -> ze_result_t {
    // SAFETY: the caller's pointers are valid as the C function requires.
    let (text, length) = unsafe { (FromC::from_c(text), FromC::from_c(length)) };
    dispatch::on_driver_directly(VERSION_STRING, handle, |call, driver| {
        driver::version_string(call, driver, text, length)
    })
}
