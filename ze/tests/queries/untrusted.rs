//! Drivers that say what cannot be true.

use crate::{all_devices, only_device, only_driver};
use ze::{Error, sys};
use ze_sim::{DeviceSpec, DriverSpec, Fault, Preset, Sim};

#[test]
fn a_huge_count_is_refused_before_any_allocation() {
    let (sim, device) = only_device(DeviceSpec::dg2());
    sim.inject(Fault::count("zeDeviceGetMemoryProperties", u32::MAX));
    assert!(matches!(device.memory_properties(), Err(Error::InvalidReply { .. })));
}

#[test]
fn a_count_that_grows_past_the_buffer_is_cut() {
    let sim = Sim::preset(Preset::Pvc);
    sim.inject(Fault::count("zeDeviceGet", 1000).nth(2));
    assert_eq!(all_devices(sim.loader()).len(), 4);
}

#[test]
fn a_null_handle_is_dropped_and_its_neighbours_are_kept() {
    let sim = Sim::preset(Preset::Pvc);
    sim.inject(Fault::null_handle("zeDeviceGet", 1));
    let devices = all_devices(sim.loader());
    assert_eq!(devices.iter().filter(|device| device.properties().is_ok()).count(), 3);
    assert_eq!(devices.len(), 3);
}

#[test]
fn unknown_values_are_kept_and_text_ends_with_its_array() {
    let (sim, device) = only_device(DeviceSpec::dg2());
    sim.patch(|raw: &mut sys::ze_device_properties_t| {
        raw.name.fill(b'x' as _);
        raw.name[0] = 0xff_u8 as _;
        (raw.type_, raw.flags, raw.timerResolution, raw.numSlices) = (77, 1 << 30, 0, u32::MAX);
    });
    sim.patch(|raw: &mut sys::ze_device_compute_properties_t| raw.numSubGroupSizes = u32::MAX);
    let properties = device.properties().unwrap();
    assert_eq!(properties.name, format!("\u{fffd}{}", "x".repeat(255)));
    assert_eq!((properties.device_type.as_raw(), properties.flags.bits()), (77, 1 << 30));
    assert_eq!((properties.timer, properties.max_eus()), (None, None));
    assert_eq!(device.compute_properties().unwrap().sub_group_sizes.len(), 8);
}

#[test]
fn an_unknown_code_is_kept() {
    let (sim, device) = only_device(DeviceSpec::dg2());
    sim.inject(Fault::result("zeDeviceGetStatus", 0x7123_4567));
    let message = device.status().unwrap_err().to_string();
    assert_eq!(message, "zeDeviceGetStatus returned unknown (0x71234567)");
}

#[test]
fn an_endless_version_text_is_refused() {
    let spec = DriverSpec::gpu().device(DeviceSpec::dg2()).version_string("9".repeat(100_000));
    let (_sim, driver) = only_driver(spec);
    assert!(matches!(driver.intel_version(), Err(Error::InvalidReply { .. })));
}
