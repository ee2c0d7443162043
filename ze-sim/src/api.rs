//! The C functions. Each is a line in the table below and a safe handler in one of the modules.

#![allow(non_snake_case)]

mod arguments;
mod device;
mod dispatch;
mod driver;
mod loader;
mod properties;

use std::{
    ffi::{c_char, c_void},
    ptr,
};

use self::{
    arguments::FromC,
    dispatch::{on_device, on_driver, on_loader},
};
use crate::{machine::Machine, raw::*};

macro_rules! entry_points {
    (
        on_loader { $($global:ident($($argument:ident: $type:ty),*) => $handler:path;)* }
        $($dispatch:ident($handle:ty) {
            $($method:ident($($method_argument:ident: $method_type:ty),*) => $method_handler:path;)*
        })*
        @by_hand { $($by_hand:ident,)* }
    ) => {
        $(unsafe extern "C" fn $global($($argument: $type),*) -> ze_result_t {
            // SAFETY: the caller's pointers are valid as the C function requires.
            $(let $argument = unsafe { FromC::from_c($argument) };)*
            on_loader(stringify!($global), |call| $handler(call, $($argument),*))
        })*

        $($(unsafe extern "C" fn $method(
            handle: $handle,
            $($method_argument: $method_type),*
        ) -> ze_result_t {
            $(
                // SAFETY: the caller's pointers are valid as the C function requires.
                let $method_argument = unsafe { FromC::from_c($method_argument) };
            )*
            $dispatch(stringify!($method), handle, |call, object| {
                $method_handler(call, object, $($method_argument),*)
            })
        })*)*

        const GLOBALS: &[&str] = &[$(stringify!($global),)* $(stringify!($by_hand),)*];
        const METHODS: &[&str] = &[$($(stringify!($method),)*)* VERSION_STRING];

        /// The address of one of the loader's exports, or null.
        pub(crate) fn export(name: &str) -> *mut c_void {
            match name {
                $(stringify!($global) => $global as *mut c_void,)*
                $($(stringify!($method) => $method as *mut c_void,)*)*
                $(stringify!($by_hand) => $by_hand as *mut c_void,)*
                _ => ptr::null_mut(),
            }
        }

        // Compiles only if every signature is the one in the bindings.
        const _: fn(&mut Functions) = |table| {
            $(table.$global = Some($global);)*
            $($(table.$method = Some($method);)*)*
            $(table.$by_hand = Some($by_hand);)*
        };
    };
}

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
const VERSION_STRING: &str = "zeIntelGetDriverVersionString";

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

unsafe extern "C" fn zeIntelGetDriverVersionString(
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

/// Keeps a misspelt name from making a test check nothing.
#[track_caller]
pub(crate) fn known_name(function: &str) -> &'static str {
    match GLOBALS.iter().chain(METHODS).find(|name| **name == function) {
        Some(name) => name,
        None => panic!("ze-sim has no function named {function:?}"),
    }
}

pub(crate) fn takes_handle(function: &str) -> bool {
    METHODS.contains(&function)
}
