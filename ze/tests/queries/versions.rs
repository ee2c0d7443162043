use crate::only_driver;
use ze::{ApiVersion, IpVersion, LoaderVersion};
use ze_sim::{Builder, DeviceSpec, DriverSpec, Preset, Sim};

fn gpu() -> DriverSpec {
    DriverSpec::gpu().device(DeviceSpec::dg2())
}

#[test]
fn only_intels_gpu_driver_number_is_unpacked() {
    let (_sim, driver) = only_driver(gpu().version(0x0106_80c1));
    assert_eq!(driver.version().unwrap().to_string(), "1.6.32961");
    let npu = DriverSpec::npu().device(DeviceSpec::npu()).version(0x0106_80c1);
    let (_sim, driver) = only_driver(npu);
    let version = driver.version().unwrap();
    assert_eq!((version.unpack(), version.to_string()), (None, "17203393".to_owned()));
    assert!(driver.intel_version().unwrap_err().is_unsupported());
}

#[test]
fn intels_text_is_read_leniently_and_kept() {
    let api = Some(ApiVersion::new(1, 6));
    for (text, parts) in [
        ("1.6.32961+5", (api, Some(32961), Some(5))),
        ("1.6.32961.500000", (api, Some(32961), None)),
        ("nightly", (None, None, None)),
    ] {
        let (_sim, driver) = only_driver(gpu().version_string(text));
        let version = driver.intel_version().unwrap();
        assert_eq!(version.as_str(), text);
        assert_eq!((version.api(), version.build(), version.hotfix()), parts);
    }
}

#[test]
fn a_future_api_version_prints_and_compares_as_numbers() {
    let (_sim, driver) = only_driver(gpu().api_version(1, 99));
    let version = driver.api_version().unwrap();
    assert_eq!(version.to_string(), "1.99");
    assert!(version > ApiVersion::new(1, 10));
}

#[test]
fn an_extension_function_gets_the_drivers_own_handle() {
    let sim = Sim::builder().driver(gpu().version_string("1.2.3")).wrap_handles(true).build();
    assert_eq!(sim.loader().drivers().unwrap()[0].intel_version().unwrap().as_str(), "1.2.3");
}

#[test]
fn the_loader_version_comes_from_either_function() {
    let machine = || Builder::from(Preset::Dg2).loader_version(1, 21, 2);
    let (new, old) = (machine().build(), machine().without_symbol("zelGetLoaderVersion").build());
    assert_eq!(new.loader().version(), Ok(LoaderVersion::new(1, 21, 2)));
    assert_eq!(new.call_count("zeInitDrivers"), 0);
    assert_eq!(old.loader().version(), Ok(LoaderVersion::new(1, 21, 2)));
}

#[test]
fn the_ip_version_needs_its_extension() {
    assert_eq!(IpVersion::new(12, 55, 8), IpVersion::from_raw(0x030d_c008));
    let sim = Sim::preset(Preset::OldDriver);
    assert!(crate::all_devices(sim.loader())[0].ip_version().unwrap_err().is_unsupported());
}
