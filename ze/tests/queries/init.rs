use crate::all_devices;
use ze::{DeviceType, Error, ResultCode, sys};
use ze_sim::{Builder, DeviceSpec, DriverSpec, Fault, Preset, Sim};

fn types(sim: &Sim) -> Vec<DeviceType> {
    all_devices(sim.loader()).iter().map(|it| it.properties().unwrap().device_type).collect()
}

fn npu_first() -> Builder {
    Sim::builder()
        .driver(DriverSpec::npu().device(DeviceSpec::npu()))
        .driver(DriverSpec::gpu().device(DeviceSpec::lnl()))
}

#[test]
fn drivers_start_once_and_the_legacy_calls_are_left_alone() {
    let sim = Sim::preset(Preset::IgpuNpu);
    let first = sim.loader().drivers().unwrap();
    let calls = sim.call_count("zeInitDrivers");
    assert_eq!(sim.loader().drivers().unwrap(), first);
    assert_eq!(sim.call_count("zeInitDrivers"), calls);
    assert_eq!((sim.call_count("zeInit"), sim.call_count("zeDriverGet")), (0, 0));
}

#[test]
fn an_old_loader_lists_devices_and_each_missing_function_fails_by_name() {
    let old = Builder::from(Preset::Dg2).without_symbol("zeInitDrivers");
    let sim = old.without_symbol("zeDevicePciGetPropertiesExt").build();
    assert_eq!(types(&sim), [DeviceType::GPU]);
    let error = all_devices(sim.loader())[0].pci_properties().unwrap_err();
    assert!(matches!(error, Error::MissingSymbol { function: "zeDevicePciGetPropertiesExt", .. }));
    assert!(error.is_unsupported());
}

#[test]
fn a_refused_init_drivers_falls_back_to_init() {
    let sim = Sim::preset(Preset::IgpuNpu);
    sim.inject(Fault::result("zeInitDrivers", sys::ZE_RESULT_ERROR_UNSUPPORTED_FEATURE));
    assert_eq!(types(&sim), [DeviceType::GPU, DeviceType::NPU]);
    assert_eq!(sim.call_count("zeInit"), 1);
}

#[test]
fn no_driver_is_a_typed_error_with_the_raw_code() {
    let sim = Sim::preset(Preset::Dg2);
    for function in ["zeInitDrivers", "zeInit"] {
        sim.inject(Fault::result(function, 0x7800_0001));
    }
    let error = sim.loader().drivers().unwrap_err();
    assert!(matches!(error, Error::NoDriver { function: "zeInit", .. }));
    assert_eq!(error.code().map(ResultCode::as_raw), Some(0x7800_0001));
    assert_eq!(sim.loader().drivers(), Err(error));
    assert_eq!(sim.call_count("zeInitDrivers"), 1);
}

#[test]
fn a_count_of_zero_is_never_passed_back() {
    let sim = Sim::preset(Preset::Dg2);
    sim.inject(Fault::count("zeInitDrivers", 0));
    assert_eq!(sim.loader().drivers().unwrap(), []);
    assert_eq!(sim.call_count("zeInitDrivers"), 1);
}

#[test]
fn a_host_that_asked_only_for_the_npu_does_not_hide_the_gpu() {
    let sim = npu_first().build();
    sim.host_init(sys::ZE_INIT_FLAG_VPU_ONLY);
    assert_eq!(types(&sim), [DeviceType::NPU, DeviceType::GPU]);
}

#[test]
fn the_fallback_latches_no_filter_on_the_host() {
    let sim = npu_first().without_symbol("zeInitDrivers").build();
    assert_eq!(types(&sim), [DeviceType::NPU, DeviceType::GPU]);
    sim.host_init(sys::ZE_INIT_FLAG_VPU_ONLY);
    assert_eq!(all_devices(ze::Loader::from_resolver(sim.resolver())).len(), 2);
}

#[test]
fn after_teardown_queries_are_errors() {
    let sim = Sim::preset(Preset::Dg2);
    let device = all_devices(sim.loader())[0];
    assert!(!sim.loader().is_torn_down());
    sim.begin_teardown();
    assert!(sim.loader().is_torn_down());
    assert_eq!(device.properties().unwrap_err().code(), Some(ResultCode::UNINITIALIZED));
}

#[test]
fn devices_outlive_their_list_and_cross_threads() {
    let sim = Sim::preset(Preset::Pvc);
    let loader = sim.loader();
    let threads: Vec<_> =
        (0..4).map(|n| std::thread::spawn(move || all_devices(loader)[n])).collect();
    let devices: Vec<_> = threads.into_iter().map(|thread| thread.join().unwrap()).collect();
    assert_eq!(devices, all_devices(loader));
}

#[test]
fn raw_handles_go_out_and_come_back() {
    let sim = Sim::preset(Preset::Dg2);
    let device = all_devices(sim.loader())[0];
    // SAFETY: the handles are this loader's, or null.
    unsafe {
        let driver = ze::Driver::from_raw(sim.loader(), device.driver().as_raw()).unwrap();
        assert_eq!(ze::Device::from_raw(driver, device.as_raw()), Some(device));
        assert_eq!(ze::Device::from_raw(driver, std::ptr::null_mut()), None);
    }
}

#[test]
fn a_wrongly_named_loader_is_an_error_that_names_the_file() {
    gpu_tests::child::with_env([("ZE_LOADER_LIBRARY", "/no/such/loader.so")], || {
        let Err(Error::LibraryNotFound(miss)) = ze::drivers() else { panic!("it was found") };
        assert!(miss.to_string().contains("/no/such/loader.so"), "{miss}");
    });
}
