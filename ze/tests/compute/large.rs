//! Buffers above a device's limit.

use crate::{Rig, aim, build, load, simulate};
use ze::{Code, Context, Error, ResultCode, Submission};
use ze_sim::{Builder, Preset};

const GIB: usize = 1 << 30;
const OPTION: &str = "-ze-opt-greater-than-4GB-buffer-required";

#[test]
fn the_error_states_the_limit_and_how_to_lift_it() {
    let Rig { context, device, .. } = &Rig::on(Preset::Dg2);
    let limit = device.properties().unwrap().max_allocation_bytes.unwrap();
    for error in [
        context.device_buffer::<u8>(*device, 5 * GIB).unwrap_err(),
        context.shared_buffer::<u8>(*device, 5 * GIB).unwrap_err(),
        context.host_buffer::<u8>(5 * GIB).unwrap_err(),
    ] {
        let Error::TooLarge { bytes, limit_bytes, .. } = error else { panic!("{error}") };
        assert_eq!((bytes, limit_bytes), (5 << 30, limit));
        let text = error.to_string();
        assert!(text.contains(&limit.to_string()) && text.contains("large_allocations"), "{text}");
    }
    context.device_buffer::<u8>(*device, limit as usize).unwrap();
}

#[test]
fn one_option_covers_the_allocation_and_the_build() {
    let (sim, device) = simulate(Preset::Dg2);
    let context = Context::builder(device.driver()).large_allocations(true).build().unwrap();
    let buffer = context.device_buffer::<u32>(device, 5 * GIB / 4).unwrap();
    let built = build(&context, device, "scale").unwrap();
    let cached = load(&context, device, &Code::native(&built.native_binary().unwrap()).unwrap());
    let mut queue = context.queue(device, Submission::Immediate).unwrap();
    queue.fill(&buffer, 3).unwrap();
    for module in [built, cached.unwrap()] {
        let mut scale = module.kernel("scale").unwrap();
        let groups = aim(&mut scale, buffer.slice(buffer.len() - 1..).unwrap(), 2).unwrap();
        // SAFETY: there is one work-item for each element.
        unsafe { queue.launch(&mut scale, groups) }.unwrap();
    }
    assert_eq!(queue.read(buffer.slice(buffer.len() - 2..).unwrap()).unwrap(), [3, 12]);

    build(&Context::new(device.driver()).unwrap(), device, "scale").unwrap();
    let builds = sim.builds().into_iter().map(|build| (build.native, build.options));
    let expected = [(false, OPTION.into()), (true, String::new()), (false, String::new())];
    assert_eq!(Vec::from_iter(builds), expected);
}

#[test]
fn the_option_covers_host_and_shared_memory() {
    let small = Builder::from(Preset::Dg2).map_devices(|device| device.allocation_limit(100));
    let (_sim, device) = simulate(small);
    for allowed in [false, true] {
        let context = Context::builder(device.driver()).large_allocations(allowed).build().unwrap();
        assert_eq!(context.host_buffer::<u8>(101).is_ok(), allowed);
        assert_eq!(context.shared_buffer::<u8>(device, 101).is_ok(), allowed);
    }
}

#[test]
fn the_option_gives_no_more_memory_than_there_is() {
    let (_sim, device) = simulate(Preset::Dg2);
    let context = Context::builder(device.driver()).large_allocations(true).build().unwrap();
    let allocate = |gibibytes| context.device_buffer::<u8>(device, gibibytes * GIB);
    assert!(matches!(allocate(17), Err(Error::Call { code: ResultCode::UNSUPPORTED_SIZE, .. })));
    let _first = allocate(9).unwrap();
    assert_eq!(allocate(9).unwrap_err().code(), Some(ResultCode::OUT_OF_DEVICE_MEMORY));
}

#[test]
fn a_driver_without_the_extension_refuses_the_option() {
    let (_sim, device) = simulate(Preset::OldDriver);
    let refused = Context::builder(device.driver()).large_allocations(true).build();
    assert!(refused.unwrap_err().is_unsupported());
}
