//! What is destroyed, and what must be left, when wrappers go.

use crate::{Rig, WAYS, aim, is_busy, live, take_calls};
use std::{any::Any, mem};
use ze::{EventPoolFlags, Events, Order, ResultCode, Submission, sys};
use ze_sim::{Fault, ObjectKind::*};

/// One wrapper of each sort, with work in flight that uses them all.
fn everything(rig: &Rig) -> Vec<Box<dyn Any>> {
    let Rig { context, engine, device, .. } = rig;
    let (mut scale, buffer) = (rig.scale(), context.device_buffer::<u32>(*device, 1).unwrap());
    let pool = context.event_pool(1, EventPoolFlags::empty()).unwrap();
    let (mut event, queue) = (pool.event().unwrap(), context.command_queue(*engine).unwrap());
    let mut list = context.command_list(*engine, Order::InOrder).unwrap();
    let groups = aim(&mut scale, &buffer, 2).unwrap();
    // SAFETY: there is one work-item for each element.
    unsafe { list.launch(&mut scale, groups, Events::NONE.signal(&mut event)) }.unwrap();
    let mut list = list.close().unwrap();
    _ = queue.submit(&mut list).unwrap();
    let (module, export) = (scale.module().clone(), buffer.export().unwrap());
    vec![
        Box::new(module),
        Box::new(scale),
        Box::new(buffer),
        Box::new(export),
        Box::new(pool),
        Box::new(event),
        Box::new(queue),
        Box::new(list),
    ]
}

#[test]
fn whichever_wrapper_goes_last_keeps_its_parents() {
    let kept_by_each: [&[_]; 8] = [
        &[Context, Module],
        &[Context, Memory, Module, Kernel],
        &[Context, Memory],
        &[Context, Memory],
        &[Context, EventPool],
        &[Context, EventPool, Event],
        &[Context, Queue],
        &[Context, Memory, Queue, List, Fence, EventPool, Event, Module, Kernel],
    ];
    for (index, kept) in kept_by_each.into_iter().enumerate() {
        let rig = Rig::new();
        let last = everything(&rig).swap_remove(index);
        drop(rig.context);
        assert_eq!(live(&rig.sim), kept);
        drop(last);
        assert_eq!(live(&rig.sim), []);
    }
}

#[test]
fn nothing_is_called_once_the_loader_is_torn_down() {
    let rig = Rig::new();
    let buffer = rig.context.host_buffer::<u8>(1).unwrap();
    let queues = WAYS.map(|way| {
        let mut queue = rig.context.queue(rig.device, way).unwrap();
        queue.fill(&buffer, 1).map(|()| queue).unwrap()
    });
    let idle = rig.context.device_buffer::<u8>(rig.device, 1).unwrap();
    let wrappers = (everything(&rig), queues, buffer, idle, rig.context);
    rig.sim.begin_teardown();
    rig.sim.clear_calls();
    drop(wrappers);
    assert_eq!(take_calls(&rig.sim), [""; 0]);
}

#[test]
fn a_forgotten_queue_leaks_its_buffer_and_keeps_it_from_the_host() {
    let rig = Rig::new();
    let [used, unused] = [(); 2].map(|()| rig.context.host_buffer::<u8>(1).unwrap());
    let mut queue = rig.context.queue(rig.device, Submission::Immediate).unwrap();
    queue.fill(&used, 1).unwrap();
    mem::forget(queue);
    assert!(is_busy(used.read()));
    drop((used, unused, rig.context));
    assert_eq!(live(&rig.sim), [Context, Memory, List]);
    rig.sim.accept_leaks();
}

#[test]
fn a_failed_destroy_leaks_the_object_and_its_parents_only() {
    let rig = Rig::new();
    rig.sim.inject(Fault::result("zeEventDestroy", sys::ZE_RESULT_ERROR_UNKNOWN));
    drop((everything(&rig), rig.context));
    assert_eq!(live(&rig.sim), [Context, EventPool, Event]);
    rig.sim.accept_leaks();
}

#[test]
fn a_failed_last_wait_leaks_all_that_the_work_uses() {
    let rig = Rig::new();
    let wrappers = everything(&rig);
    let before = live(&rig.sim);
    rig.sim.inject(Fault::result("zeFenceHostSynchronize", sys::ZE_RESULT_ERROR_UNKNOWN));
    drop((wrappers, rig.context));
    assert_eq!(live(&rig.sim), before);
    rig.sim.accept_leaks();
}

#[test]
fn a_lost_device_gives_buffers_back_and_leaks_nothing() {
    for (way, wait) in
        WAYS.into_iter().zip(["zeFenceHostSynchronize", "zeCommandListHostSynchronize"])
    {
        let rig = Rig::new();
        let _in_flight = everything(&rig);
        let buffer = rig.context.host_buffer::<u8>(1).unwrap();
        let mut queue = rig.context.queue(rig.device, way).unwrap();
        queue.fill(&buffer, 1).unwrap();
        rig.sim.inject(Fault::result(wait, sys::ZE_RESULT_ERROR_DEVICE_LOST).nth(1));
        assert_eq!(queue.finish().unwrap_err().code(), Some(ResultCode::DEVICE_LOST));
        assert_eq!(*buffer.read().unwrap(), [0], "{way:?}");
        assert_eq!(rig.context.status().unwrap_err().code(), Some(ResultCode::DEVICE_LOST));
    }
}
