//! Allocation, IPC, residency and advice.

use crate::{Rig, is_busy, is_invalid};
use ze::{Advice, Context, Error, IpcFlags, Order, ResultCode, Submission, sys::*};
use ze_sim::{Fault, Preset};

#[test]
fn each_place_is_allocated_as_such_and_the_host_sees_zeros() {
    let Rig { context, device, sim, .. } = &Rig::new();
    let host = context.host_buffer::<u16>(3).unwrap();
    let shared = context.shared_buffer::<u16>(*device, 5).unwrap();
    let own = context.device_buffer::<u16>(*device, 7).unwrap();
    let allocated = Vec::from_iter(sim.allocations().iter().map(|it| (it.memory_type, it.size)));
    let types = [ZE_MEMORY_TYPE_HOST, ZE_MEMORY_TYPE_SHARED, ZE_MEMORY_TYPE_DEVICE];
    assert_eq!(allocated, Vec::from_iter(types.into_iter().zip([6, 10, 14])));
    assert_eq!((&*host.read().unwrap(), &*shared.read().unwrap()), (&[0; 3][..], &[0; 5][..]));
    assert_eq!((host.device(), own.device()), (None, Some(*device)));
    let start = own.as_raw().addr();
    assert_eq!(own.properties().unwrap().addresses, start..start + 14);
}

#[test]
fn empty_buffers_work_and_impossible_ones_are_refused() {
    let rig = Rig::on(Preset::IgpuNpu);
    let empty = rig.context.device_buffer::<u64>(rig.device, 0).unwrap();
    let mut queue = rig.context.queue(rig.device, Submission::Batched).unwrap();
    queue.fill(&empty, 1).unwrap();
    assert_eq!(queue.read(&empty).unwrap(), []);

    let npu = rig.sim.loader().drivers().unwrap()[1].devices().unwrap()[0];
    assert!(is_invalid(rig.context.device_buffer::<u8>(npu, 1)));
    assert!(is_invalid(rig.context.host_buffer::<u64>(usize::MAX / 4)));
    rig.sim.inject(Fault::result("zeMemAllocHost", ZE_RESULT_SUCCESS));
    assert!(matches!(rig.context.host_buffer::<u8>(1), Err(Error::InvalidReply { .. })));
}

#[test]
fn an_exported_buffer_is_the_same_memory_in_another_context() {
    let rig = Rig::new();
    assert!(rig.device.driver().ipc_flags().unwrap().contains(IpcFlags::MEMORY));
    let buffer = rig.context.device_buffer::<u32>(rig.device, 3).unwrap();
    rig.context.queue(rig.device, Submission::Batched).unwrap().write(&[1, 2, 3], &buffer).unwrap();
    let export = buffer.export().unwrap();

    let other = Context::new(rig.device.driver()).unwrap();
    // SAFETY: the simulator keeps opened memory alive, and refuses a stale handle.
    let open = |bytes, len| unsafe { other.open_ipc_buffer::<u32>(rig.device, bytes, len) };
    let bytes = export.to_bytes();
    assert!(is_invalid(open(bytes, 4)));
    let opened = open(bytes, 2).unwrap();
    let mut queue = other.queue(rig.device, Submission::Immediate).unwrap();
    assert_eq!(queue.read(&opened).unwrap(), [1, 2]);
    queue.fill(&opened, 8).unwrap();
    drop((opened, queue));
    let mut queue = rig.context.queue(rig.device, Submission::Batched).unwrap();
    assert_eq!(queue.read(&buffer).unwrap(), [8, 8, 3]);

    assert_eq!(rig.sim.allocations()[0].ipc_handles, 1);
    drop(export);
    assert_eq!(rig.sim.allocations()[0].ipc_handles, 0);
    assert_eq!(open(bytes, 2).unwrap_err().code(), Some(ResultCode::INVALID_ARGUMENT));
}

#[test]
fn an_export_keeps_its_buffer_even_where_it_cannot_be_put_back() {
    for preset in [Preset::Bmg, Preset::OldDriver] {
        let rig = Rig::on(preset);
        let export = rig.context.device_buffer::<u8>(rig.device, 1).unwrap().export().unwrap();
        assert_eq!(rig.sim.allocations().len(), 1);
        drop(export);
        assert_eq!(rig.sim.allocations(), []);
    }
}

#[test]
fn a_resident_buffer_is_not_evicted_under_work() {
    let rig = Rig::new();
    let is_resident = || rig.sim.allocations()[0].resident;
    let buffer = rig.context.device_buffer::<u8>(rig.device, 16).unwrap();
    buffer.make_resident(rig.device).unwrap();
    let mut queue = rig.context.queue(rig.device, Submission::Immediate).unwrap();
    queue.hold(&buffer).unwrap();
    assert!(is_busy(buffer.evict(rig.device)) && is_resident());
    queue.finish().unwrap();
    buffer.evict(rig.device).unwrap();
    assert!(!is_resident());
}

#[test]
fn each_piece_of_advice_reaches_the_driver() {
    let rig = Rig::new();
    let buffer = rig.context.shared_buffer::<u32>(rig.device, 8).unwrap();
    let mut list = rig.context.immediate_list(rig.engine, Order::InOrder).unwrap();
    for advice in
        [Advice::ReadMostly, Advice::PreferDevice, Advice::NonAtomicMostly, Advice::Cached]
    {
        // SAFETY: no other thread uses this device.
        unsafe { list.advise(&buffer, 2.., advice(true)) }.unwrap();
        // SAFETY: no other thread uses this device.
        unsafe { list.advise(&buffer, ..8, advice(false)) }.unwrap();
    }
    list.prefetch(&buffer, 4..).unwrap();
    assert!(is_invalid(list.prefetch(&buffer, 4..9)));
    list.wait().unwrap();
    let expected = [
        ZE_MEMORY_ADVICE_SET_READ_MOSTLY,
        ZE_MEMORY_ADVICE_CLEAR_READ_MOSTLY,
        ZE_MEMORY_ADVICE_SET_PREFERRED_LOCATION,
        ZE_MEMORY_ADVICE_CLEAR_PREFERRED_LOCATION,
        ZE_MEMORY_ADVICE_SET_NON_ATOMIC_MOSTLY,
        ZE_MEMORY_ADVICE_CLEAR_NON_ATOMIC_MOSTLY,
        ZE_MEMORY_ADVICE_BIAS_CACHED,
        ZE_MEMORY_ADVICE_BIAS_UNCACHED,
    ];
    assert_eq!(rig.sim.allocations()[0].advice, expected);
    assert_eq!(rig.sim.call_count("zeCommandListAppendMemoryPrefetch"), 1);
}
