//! Builds, reflection and the state of a launch.

use crate::{Rig, build, is_invalid, live, load};
use std::sync::mpsc;
use ze::{CachePreference, Code, Error, Events, IndirectAccess, Module, Order};
use ze::{ResultCode, Submission, sys};
use ze_sim::{Fault, KernelSpec, ObjectKind, Preset, SpirV};

#[test]
fn a_failed_build_gives_its_log_as_text() {
    let rig = Rig::new();
    let log = "a.cl:3: error: \x1b[2Jno such type\n1 error";
    rig.sim.fail_next_build(log);
    let error = build(&rig.context, rig.device, "scale").unwrap_err();
    assert!(matches!(&error, Error::Build { log: own, .. } if own == log), "{error:?}");
    assert_eq!(error.code(), Some(ResultCode::MODULE_BUILD_FAILURE));
    assert!(error.to_string().ends_with("\na.cl:3: error:  [2Jno such type\n1 error"));
    assert_eq!(live(&rig.sim), [ObjectKind::Context]);

    rig.sim.warn_in_next_build(*b"unused \xff");
    assert_eq!(build(&rig.context, rig.device, "scale").unwrap().build_log(), "unused \u{fffd}");
}

#[test]
fn a_log_that_cannot_be_read_does_not_hide_the_failure() {
    let rig = Rig::new();
    rig.sim.fail_next_build("lost");
    rig.sim.inject(Fault::count("zeModuleBuildLogGetString", u32::MAX));
    let error = build(&rig.context, rig.device, "scale").unwrap_err();
    assert_eq!(error.code(), Some(ResultCode::MODULE_BUILD_FAILURE));
}

#[test]
fn no_cut_of_a_module_gets_a_violation_from_the_simulator() {
    let rig = Rig::new();
    let whole = SpirV::new().kernel("scale").constant(1, 1_u64).to_bytes();
    let accepted = (0..=whole.len()).filter_map(|len| Code::spirv(&whole[..len]).ok());
    let modules = Vec::from_iter(accepted.map(|code| load(&rig.context, rig.device, &code)));
    assert!(modules.len() < whole.len() / 8 && modules.iter().all(Result::is_ok));
    assert_eq!(modules.last().unwrap().as_ref().unwrap().kernel_names().unwrap(), ["scale"]);
    assert!(is_invalid(Code::spirv(b"kernel void scale(global uint *values) {}   ")));
}

/// Runs a kernel that has no arguments.
fn run(rig: &Rig, module: &Module, name: &str) {
    let mut queue = rig.context.queue(rig.device, Submission::Batched).unwrap();
    // SAFETY: the kernel touches only its module's memory.
    unsafe { queue.launch(&mut module.kernel(name).unwrap(), [1; 3]) }.unwrap();
    queue.finish().unwrap();
}

#[test]
fn specialisation_and_options_reach_the_build_and_survive_in_a_native_binary() {
    let (rig, (seen, constants)) = (Rig::new(), mpsc::channel());
    let report = KernelSpec::new(move |it| {
        seen.send((it.constant::<u8>(1), it.constant::<f32>(2), it.constant::<i64>(9))).unwrap();
    });
    rig.sim.define_kernel("report", report);
    let spirv = SpirV::new().kernel("report").constant(1, 7_u8).constant(2, 0.5_f32);
    let spirv = spirv.constant(9, 0_i64).to_bytes();
    let plain = Code::spirv(&spirv).unwrap();
    let special = plain.clone().specialize(2, 2.5_f32).specialize(9, i64::MIN + 1);
    let special = load(&rig.context, rig.device, &special.options("-g").options("-O0")).unwrap();
    let binary = special.native_binary().unwrap();
    let native = Code::native(&binary).unwrap();

    run(&rig, &load(&rig.context, rig.device, &plain).unwrap(), "report");
    run(&rig, &special, "report");
    run(&rig, &load(&rig.context, rig.device, &native).unwrap(), "report");
    let changed = (7, 2.5, i64::MIN + 1);
    assert_eq!(Vec::from_iter(constants.try_iter()), [(7, 0.5, 0), changed, changed]);
    assert_eq!(rig.sim.builds()[0].options, "-g -O0");

    assert!(is_invalid(load(&rig.context, rig.device, &plain.clone().options("a\0b"))));
    let unknown = load(&rig.context, rig.device, &plain.specialize(3, 0_u8)).unwrap_err();
    assert!(unknown.to_string().contains("constant 3"), "{unknown}");
    let other = Rig::on(Preset::Dg2);
    let foreign = load(&other.context, other.device, &native).unwrap_err();
    assert_eq!(foreign.code(), Some(ResultCode::INVALID_NATIVE_BINARY));
}

#[test]
fn reflection_describes_a_kernel() {
    let rig = Rig::new();
    let tiled = KernelSpec::new(|_| ()).buffer().local().value::<u16>().local_memory(128);
    rig.sim.define_kernel("tiled", tiled.required_group_size([8, 4, 1]).required_subgroup_size(16));
    let spirv = SpirV::new().kernel("scale").kernel("tiled").to_bytes();
    let module = load(&rig.context, rig.device, &Code::spirv(&spirv).unwrap()).unwrap();
    assert_eq!(module.kernel_names().unwrap(), ["scale", "tiled"]);
    assert_eq!(module.kernel("x").unwrap_err().code(), Some(ResultCode::INVALID_KERNEL_NAME));
    assert_eq!(module.has_imports(), Ok(false));

    let (free, mut tiled) = (module.kernel("scale").unwrap(), module.kernel("tiled").unwrap());
    let describe = |it: ze::KernelProperties| {
        (it.arguments, it.required_group_size, it.required_sub_group_size, it.local_memory_bytes)
    };
    assert_eq!(describe(free.properties().unwrap()), (2, None, None, 0));
    assert_eq!(describe(tiled.properties().unwrap()), (3, Some([8, 4, 1]), Some(16), 128));
    assert_eq!(
        (tiled.name().unwrap(), free.source_attributes().unwrap()),
        ("tiled".into(), "".into())
    );
    assert!(tiled.source_attributes().unwrap().ends_with(" reqd_work_group_size(8,4,1)"));
    let refused = tiled.set_group_size([4, 8, 1]).unwrap_err();
    assert_eq!(refused.code(), Some(ResultCode::INVALID_GROUP_SIZE_DIMENSION));

    tiled.set_cache_preference(CachePreference::LocalMemory).unwrap();
    tiled.set_indirect_access(IndirectAccess::SHARED).unwrap();
    assert_eq!(tiled.indirect_access(), Ok(IndirectAccess::SHARED));
}

#[test]
fn absurd_reflection_is_survived() {
    let rig = Rig::new();
    let module = build(&rig.context, rig.device, "scale").unwrap();
    rig.sim.inject(Fault::count("zeModuleGetKernelNames", 3));
    assert_eq!(module.kernel_names().unwrap(), ["scale"]);
    rig.sim.patch(|it: &mut sys::ze_kernel_properties_t| it.numKernelArgs = u32::MAX);
    assert!(matches!(module.kernel("scale"), Err(Error::InvalidReply { .. })));
}

#[test]
fn a_launch_has_its_sizes_offset_and_every_sort_of_argument() {
    let (rig, (seen, launches)) = (Rig::new(), mpsc::channel());
    let report = KernelSpec::new(move |it| {
        let arguments = (it.buffer::<u8>(0).len(), it.local_size(1), it.value_bytes(2).to_vec());
        let ids = (it.global_ids().next().unwrap(), it.global_ids().last().unwrap());
        seen.send((it.group_count(), it.group_size(), ids, arguments)).unwrap();
    });
    rig.sim.define_kernel("report", report.buffer().local().value::<[u8; 3]>());
    let mut kernel = build(&rig.context, rig.device, "report").unwrap().kernel("report").unwrap();
    let size = kernel.suggest_group_size([2, 3, 4]).unwrap();
    kernel.set_group_size(size).unwrap();
    kernel.set_global_offset([10, 20, 30]).unwrap();
    assert!(kernel.max_cooperative_groups().unwrap() >= 6);
    let mut list = rig.context.immediate_list(rig.engine, Order::InOrder).unwrap();
    // SAFETY: these are the kernel's types, and it touches no memory.
    unsafe {
        assert!(is_invalid(kernel.set_value(3, 0_u8)));
        kernel.set_value(0, 0_usize).unwrap();
        kernel.set_local_memory(1, 256).unwrap();
        kernel.set_value(2, [1_u8, 2, 3]).unwrap();
        list.launch_cooperative(&mut kernel, [3, 2, 1], Events::NONE).unwrap();
    }
    list.wait().unwrap();
    let (ids, arguments) = (([10, 20, 30], [15, 25, 33]), (0, 256, vec![1, 2, 3]));
    assert_eq!(launches.try_recv(), Ok(([3, 2, 1], [2, 3, 4], ids, arguments)));
    assert_eq!(rig.sim.call_count("zeCommandListAppendLaunchCooperativeKernel"), 1);
}

#[test]
fn a_global_variable_is_shared_with_kernels_and_keeps_its_module() {
    let rig = Rig::new();
    let count = KernelSpec::new(|launch| {
        let runs = launch.global::<u32>("runs");
        runs.set(0, runs.get(0) + 1);
    });
    rig.sim.define_kernel("count", count.global("runs", &[40_u32]));
    let module = build(&rig.context, rig.device, "count").unwrap();
    assert_eq!(module.global("x").unwrap_err().code(), Some(ResultCode::INVALID_GLOBAL_NAME));
    let runs = module.global("runs").unwrap();
    run(&rig, &module, "count");
    drop(module);
    let mut queue = rig.context.queue(rig.device, Submission::Immediate).unwrap();
    assert_eq!(queue.read(runs.slice(..).unwrap().cast::<u32>().unwrap()).unwrap(), [41]);
}

#[test]
fn the_driver_describes_this_threads_last_failure() {
    let rig = Rig::new();
    let driver = rig.device.driver();
    assert_eq!(driver.last_error(), Ok(None));
    // SAFETY: the simulator refuses a null handle.
    unsafe { driver.loader().functions().zeContextGetStatus.unwrap()(std::ptr::null_mut()) };
    assert_eq!(rig.sim.take_violations().len(), 1);
    assert!(driver.last_error().unwrap().unwrap().contains("is null"));
    assert_eq!(std::thread::spawn(move || driver.last_error()).join().unwrap(), Ok(None));
}
