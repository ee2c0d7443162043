//! The OpenCL adapter, over a mock loader and over PoCL. The loader is opened once, so each case
//! runs in a child.

#![cfg(target_os = "linux")]

use gpu_tests::mock::Mock;
use gpu_tests::{child, environ, stdout_of, vendor};
use gpuscope::adapters::OpenCl;
use gpuscope::{DeviceType, Inventory, Memory, Registry, Status};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

fn discover() -> Inventory {
    Registry::new().register(OpenCl::new()).discover()
}

/// A folder with the mock under the versioned name alone.
fn mock_folder() -> PathBuf {
    Mock::new("opencl.c").library("libOpenCL.so.1").parent().unwrap().to_owned()
}

fn with_platforms(letters: &str, check: impl FnOnce(Inventory)) {
    let variables = [("LD_LIBRARY_PATH", mock_folder()), ("MOCK_OPENCL", letters.into())];
    let output = child::with_env(variables, || check(discover()));
    assert!(output.is_none_or(|output| output.stderr.is_empty()));
}

fn verdict(inventory: &Inventory) -> (Status, &str) {
    (inventory.adapters[0].status, inventory.adapters[0].reason.as_deref().unwrap())
}

#[test]
fn devices_are_numbered_across_platforms_and_a_failing_platform_is_a_warning() {
    with_platforms("kfev", |inventory| {
        let listed = inventory.devices.iter().map(|device| {
            let name = device.name.as_deref().unwrap();
            format!("{} {name} on {}", device.id, device.details["platform"]["index"])
        });
        assert_eq!(
            Vec::from_iter(listed),
            [
                "opencl:0 Khronos GPU on 0",
                "opencl:1 Old CPU on 0",
                "opencl:2 NVIDIA GPU on 3",
                "opencl:3 AMD GPU on 3"
            ]
        );
        assert!(inventory.devices.iter().all(|device| device.errors.is_empty()));
        let report = &inventory.adapters[0];
        assert_eq!(
            report.warnings,
            ["platform 1 (Mock platform): clGetDeviceIDs returned CL_OUT_OF_HOST_MEMORY (-6)"]
        );
        assert!(report.library.as_ref().unwrap().ends_with("/libOpenCL.so.1"));
    });
}

#[test]
fn identity_and_memory_come_from_whichever_extension_a_device_has() {
    with_platforms("kv", |inventory| {
        let [khronos, cpu, nvidia, amd] = &inventory.devices[..] else { panic!("four devices") };
        let addresses = [khronos, nvidia, amd].map(|it| it.pci.unwrap().address.to_string());
        assert_eq!(addresses, ["0001:3a:02.3", "0002:db:04.1", "0000:c3:05.2"]);
        assert_eq!((nvidia.notes.len(), amd.notes.len()), (0, 1));
        assert_eq!(khronos.uuid.unwrap().to_string(), "00010203-0405-0607-0809-0a0b0c0d0e0f");
        assert_eq!((cpu.pci, cpu.uuid, cpu.device_type), (None, None, Some(DeviceType::Cpu)));
        assert_eq!(khronos.device_type, Some(DeviceType::Gpu));
        assert_eq!(khronos.memory, Some(Memory::new(16 << 30, false)));
        assert!(cpu.memory.unwrap().shared_with_host && amd.memory.unwrap().shared_with_host);
        assert_eq!(khronos.driver_version.as_deref(), Some("1.10"));
    });
}

#[test]
fn floating_point_flags_are_mapped_by_name_and_half_needs_its_extension() {
    with_platforms("k", |inventory| {
        let [gpu, cpu] = [0, 1].map(|index| inventory.devices[index].fp.unwrap());
        assert_eq!(gpu.half.names(), ["denorm", "soft_float"]);
        assert_eq!(gpu.single.names(), ["correctly_rounded_divide_sqrt", "0x100"]);
        assert_eq!(gpu.double.bits(), 0x5e);
        assert_eq!(cpu.single.names(), ["round_to_nearest", "inf_nan"]);
        assert!(cpu.half.is_empty() && cpu.double.is_empty());
    });
}

#[test]
fn odd_answers_cost_only_their_own_fields() {
    with_platforms("o", |inventory| {
        let device = serde_json::to_value(&inventory.devices[0]).unwrap();
        assert_eq!(device["name"], "\"odd\"\n\u{fffd}");
        assert_eq!((&device["type"], &device["memory"]), (&json!("fpga"), &json!(null)));
        assert_eq!(
            device["errors"],
            json!({
                "driver_version": "clGetDeviceInfo gave a size above 1048576",
                "uuid": "clGetDeviceInfo gave 4 bytes instead of 16",
                "pci": "clGetDeviceInfo returned CL_INVALID_VALUE (-30)",
                "fp": "clGetDeviceInfo returned CL_INVALID_VALUE (-30)",
            })
        );
    });
}

#[test]
fn no_platform_no_device_and_failure_are_told_apart() {
    for (letters, status, reason) in [
        ("", Status::NoDevice, "the OpenCL loader has no platform"),
        ("e", Status::NoDevice, "no device was found"),
        ("h", Status::Failed, "platform 0 (Mock platform): clGetDeviceIDs gave a size above 4096"),
    ] {
        with_platforms(letters, |inventory| assert_eq!(verdict(&inventory), (status, reason)));
    }
}

#[test]
fn a_broken_loader_is_a_failure_that_names_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("libOpenCL.so.1"), "not a library").unwrap();
    let other_library = Mock::new("answer.c").define("ANSWER=0").library("libOpenCL.so.1");
    for (variable, value, cause) in [
        ("LD_LIBRARY_PATH", folder.path(), "libOpenCL.so.1"),
        ("OPENCL_DYLIB_PATH", &other_library, "has no clGetPlatformIDs"),
        ("OPENCL_DYLIB_PATH", Path::new(""), "OPENCL_DYLIB_PATH is empty"),
    ] {
        child::with_env([(variable, value)], || {
            let inventory = discover();
            let adapter = &inventory.adapters[0];
            // A machine that has a loader of its own uses that, and names the broken one.
            let told = match adapter.library {
                Some(_) => [&adapter.warnings[..], &adapter.searched].concat().join("\n"),
                None => {
                    assert_eq!(adapter.status, Status::Failed);
                    verdict(&inventory).1.to_owned()
                }
            };
            assert!(told.contains(cause), "{adapter:?}");
        });
    }
}

#[test]
fn the_variable_lists_files_to_try_before_the_systems_loader() {
    let mock = mock_folder().join("libOpenCL.so.1").display().to_string();
    let folder = mock_folder().display().to_string();
    let impostor = Mock::new("answer.c").define("ANSWER=0").library("libOpenCL.so.1");
    for (files, system_path) in [
        (format!("/no/such/file;{mock}"), ""),
        (format!("{};{mock}", impostor.display()), ""),
        ("/no/such/file".into(), &folder),
    ] {
        let variables = [
            ("OPENCL_DYLIB_PATH", &*files),
            ("LD_LIBRARY_PATH", system_path),
            ("MOCK_OPENCL", "k"),
        ];
        child::with_env(variables, || {
            assert_eq!(discover().devices[0].name.as_deref(), Some("Khronos GPU"));
        });
    }
}

#[test]
fn a_mask_that_crashes_intels_driver_is_refused_only_beside_an_intel_gpu() {
    let folder = mock_folder().display().to_string();
    let variables =
        [("LD_LIBRARY_PATH", &*folder), ("MOCK_OPENCL", "k"), ("ZE_AFFINITY_MASK", "x")];
    child::with_env(variables, || {
        let root = tempfile::tempdir().unwrap();
        let adapter = OpenCl::new().with_host(gpuscope::Host::rooted_at(root.path()));
        let registry = Registry::new().register(adapter);
        assert_eq!(registry.discover().devices.len(), 2);

        let card = root.path().join("sys/bus/pci/devices/0000:00:02.0");
        fs::create_dir_all(&card).unwrap();
        fs::write(card.join("vendor"), "0x8086\n").unwrap();
        fs::write(card.join("class"), "0x030000\n").unwrap();
        assert!(verdict(&registry.discover()).1.starts_with("ZE_AFFINITY_MASK=\"x\" would crash"));
    });
}

#[test]
fn the_working_folder_is_not_searched() {
    let launch = |program: &Path| {
        let mut command = child::command(program);
        command.current_dir(mock_folder()).env("MOCK_OPENCL", "k").env_remove("LD_LIBRARY_PATH");
        command
    };
    child::run(launch, || {
        let inventory = discover();
        match &inventory.adapters[0].library {
            None => assert_eq!(verdict(&inventory).0, Status::NotInstalled),
            // This machine has a loader of its own.
            Some(file) => assert!(!Path::new(file).starts_with(mock_folder()), "{file}"),
        }
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_real_loader_with_no_driver_has_no_platform() {
    let no_drivers = ("OCL_ICD_VENDORS", gpu_tests::cache("empty"));
    let output =
        child::with_env([("LD_LIBRARY_PATH", vendor::path("pocl/lib")), no_drivers], || {
            assert_eq!(
                verdict(&discover()),
                (Status::NoDevice, "the OpenCL loader has no platform")
            );
        });
    assert!(output.unwrap().stderr.is_empty());
}

fn with_pocl(body: impl FnOnce()) {
    let variables = [
        ("LD_LIBRARY_PATH", vendor::path("pocl/lib")),
        ("OCL_ICD_VENDORS", vendor::path("pocl/vendors")),
        ("POCL_CACHE_DIR", gpu_tests::cache("pocl")),
    ];
    child::with_env(variables, body);
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn pocl_does_no_harm_to_a_reader_of_the_environment() {
    with_pocl(|| {
        environ::assert_set_with_no_harm_to_readers("HWLOC_PLUGINS_PATH", || drop(discover()));
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn pocl_is_described_as_clinfo_describes_it() {
    with_pocl(|| {
        let listing = stdout_of(child::command(vendor::path("pocl/bin/clinfo")).arg("--json"));
        let listing: Value = serde_json::from_str(&listing).unwrap();
        let said = &listing["devices"][0]["online"][0];
        let inventory = discover();
        let [device] = &inventory.devices[..] else { panic!("{inventory:?}") };
        assert_eq!((device.device_type, device.errors.len()), (Some(DeviceType::Cpu), 0));
        assert_eq!(json!(device.name), said["CL_DEVICE_NAME"]);
        assert_eq!(json!(device.driver_version), said["CL_DRIVER_VERSION"]);
        assert_eq!(device.details["platform"]["name"], listing["platforms"][0]["CL_PLATFORM_NAME"]);

        let fp = device.fp.unwrap();
        assert!(!fp.single.is_empty() && !fp.double.is_empty());
        for (kind, flags) in [("HALF", fp.half), ("SINGLE", fp.single), ("DOUBLE", fp.double)] {
            let config = &said[format!("CL_DEVICE_{kind}_FP_CONFIG")];
            let words = config["config"].as_array().into_iter().flatten();
            let mut names: BTreeSet<String> =
                words.map(|word| word.as_str().unwrap()["CL_FP_".len()..].to_lowercase()).collect();
            // clinfo names this bit only for single precision, and PoCL sets it for double too.
            if config["raw"].as_u64().is_some_and(|bits| bits & 0x80 != 0) {
                names.insert("correctly_rounded_divide_sqrt".into());
            }
            assert_eq!(BTreeSet::from_iter(flags.names()), names, "{kind}");
        }
    });
}
