//! The Level Zero adapter, over the simulator.

use gpuscope::adapters::LevelZero;
use gpuscope::{DeviceType, FpFlags, Host, Inventory, Registry, Status};
use std::fs;
use std::path::Path;
use ze_sim::{Builder, DeviceSpec, DriverSpec, Fault, Hierarchy, Preset, Sim, Target, raw};

fn adapter(sim: &Sim) -> LevelZero {
    LevelZero::new().with_loader(sim.loader())
}

fn discover(adapter: LevelZero) -> Inventory {
    Registry::new().register(adapter).discover()
}

#[test]
fn one_failing_driver_does_not_hide_the_other() {
    let sim = Sim::preset(Preset::IgpuNpu);
    sim.inject(Fault::result("zeDeviceGet", raw::ZE_RESULT_ERROR_UNKNOWN).on(Target::driver(0)));
    let inventory = discover(adapter(&sim));
    let types: Vec<_> = inventory.devices.iter().map(|device| device.device_type).collect();
    assert_eq!(types, [Some(DeviceType::Npu)]);
    assert_eq!(inventory.adapters[0].warnings, ["driver 0: zeDeviceGet returned UNKNOWN"]);
}

#[test]
fn a_failed_query_leaves_a_null_and_its_reason() {
    let sim = Builder::from(Preset::Pvc).hierarchy(Hierarchy::Composite).build();
    let lost = Fault::result("zeDeviceGetProperties", raw::ZE_RESULT_ERROR_DEVICE_LOST);
    sim.inject(lost.on(Target::device(0, [0])));
    let json = serde_json::to_value(discover(adapter(&sim))).unwrap();
    let [lost, fine] = &json["devices"].as_array().unwrap()[..] else { panic!("two cards") };
    assert!(lost["name"].is_null());
    assert_eq!(lost["errors"]["name"], "zeDeviceGetProperties returned DEVICE_LOST");
    assert_eq!(lost["pci"]["address"], "0000:3a:00.0");
    assert_eq!(fine["errors"], serde_json::json!({}));
    assert_eq!(fine["sub_devices"][1]["id"], "level_zero:1.1");
}

#[test]
fn floating_point_flags_are_mapped_by_name() {
    let spec = DeviceSpec::dg2().fp_flags(0x01, 0x140, 0xbf);
    let sim = Sim::builder().driver(DriverSpec::gpu().device(spec)).build();
    let fp = discover(adapter(&sim)).devices[0].fp.unwrap();
    assert_eq!(fp.half, FpFlags::DENORM);
    assert_eq!(fp.single.names(), ["correctly_rounded_divide_sqrt", "0x100"]);
    assert_eq!(fp.double.bits(), 0xfe);
}

#[test]
fn forced_doubles_carry_a_note() {
    let sim = Sim::preset(Preset::Bmg);
    let notes = |forced| discover(adapter(&sim).with_fp64_override(forced)).devices[0].notes.len();
    assert_eq!((notes(false), notes(true)), (0, 1));
}

#[test]
fn a_device_carries_its_level_zero_object() {
    let sim = Sim::preset(Preset::Dg2);
    let listed = sim.loader().drivers().unwrap()[0].devices().unwrap();
    assert_eq!(discover(adapter(&sim)).devices[0].native::<ze::Device>(), listed.first());
}

fn why_none(sim: &Sim, root: &Path) -> (Status, String) {
    let report = discover(adapter(sim).with_host(Host::rooted_at(root))).adapters.remove(0);
    (report.status, report.reason.unwrap())
}

fn write(root: &Path, file: &str, text: &str) {
    fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
    fs::write(root.join(file), text).unwrap();
}

#[test]
fn no_device_and_no_driver_are_told_apart() {
    let (sim, root) = (Sim::builder().build(), tempfile::tempdir().unwrap());
    let (status, reason) = why_none(&sim, root.path());
    assert_eq!(status, Status::NoDevice);
    assert_eq!(reason, "no Intel device (zeInit returned UNINITIALIZED, 0x78000001)");

    write(root.path(), "sys/bus/pci/devices/0000:03:00.0/vendor", "0x8086\n");
    write(root.path(), "sys/bus/pci/devices/0000:03:00.0/class", "0x030000\n");
    assert_eq!(why_none(&sim, root.path()).0, Status::NotInstalled);
}

#[test]
fn success_with_no_drivers_is_no_device() {
    let (sim, root) = (Sim::preset(Preset::Dg2), tempfile::tempdir().unwrap());
    sim.inject(Fault::count("zeInitDrivers", 0));
    assert_eq!(why_none(&sim, root.path()).0, Status::NoDevice);
}

#[test]
#[cfg(target_os = "linux")]
fn an_unreadable_render_node_is_named() {
    use std::os::unix::fs::PermissionsExt;
    unsafe extern "C" {
        safe fn setfsuid(user: u32) -> i32;
    }
    let (sim, root) = (Sim::builder().build(), tempfile::tempdir().unwrap());
    write(root.path(), "dev/dri/renderD128", "");
    for (file, mode) in [("", 0o755), ("dev/dri/renderD128", 0)] {
        fs::set_permissions(root.path().join(file), fs::Permissions::from_mode(mode)).unwrap();
    }
    // Root may open anything, so this thread stops being root for a moment.
    let user = setfsuid(65534);
    let (status, reason) = why_none(&sim, root.path());
    setfsuid(user as u32);
    assert_eq!(status, Status::Failed);
    assert!(reason.starts_with("no permission to open") && reason.contains("renderD128"));
}
