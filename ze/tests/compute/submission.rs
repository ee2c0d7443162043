//! `Queue`, on both of its paths.

use crate::{Rig, WAYS, aim, is_busy, take_calls};
use ze::{Submission, Submission::*};
use ze_sim::{Builder, Preset};

/// Each step needs the one before it, so any other order gives other data.
fn pipeline(rig: &Rig, way: Submission) -> Vec<u32> {
    let (mut queue, mut scale) = (rig.context.queue(rig.device, way).unwrap(), rig.scale());
    let first = rig.context.device_buffer::<u32>(rig.device, 6).unwrap();
    let second = rig.context.shared_buffer::<u32>(rig.device, 6).unwrap();
    queue.write(&[1, 2, 3, 4, 5, 6], &first).unwrap();
    queue.fill(first.slice(4..).unwrap(), 7).unwrap();
    for (range, factor) in [(0..6, 10), (1..5, 3)] {
        let groups = aim(&mut scale, first.slice(range).unwrap(), factor).unwrap();
        // SAFETY: there is one work-item for each element.
        unsafe { queue.launch(&mut scale, groups) }.unwrap();
    }
    queue.copy(&first, &second).unwrap();
    queue.read(&second).unwrap()
}

const RESULT: [u32; 6] = [10, 60, 90, 120, 210, 70];

#[test]
fn both_paths_give_the_same_data_on_every_recent_machine() {
    for preset in [Preset::Pvc, Preset::Dg2, Preset::Bmg, Preset::IgpuNpu] {
        for way in WAYS {
            assert_eq!(pipeline(&Rig::on(preset), way), RESULT, "{preset} {way:?}");
        }
    }
}

#[test]
fn a_driver_that_ignores_the_in_order_flag_still_runs_in_order() {
    let rig = Rig::on(Builder::from(Preset::Bmg).map_drivers(|it| it.api_version(1, 6)));
    for way in WAYS {
        assert_eq!(pipeline(&rig, way), RESULT, "{way:?}");
    }
}

#[test]
fn an_old_driver_batches_and_refuses_an_immediate_queue() {
    let rig = Rig::on(Preset::OldDriver);
    assert_eq!(pipeline(&rig, Batched), RESULT);
    assert!(rig.context.queue(rig.device, Immediate).unwrap_err().is_unsupported());
}

/// The calls that create a queue, that each of two rounds of work makes, and that drop it.
fn calls_of(way: Submission) -> [Vec<&'static str>; 4] {
    let Rig { context, device, sim, .. } = &Rig::new();
    let buffer = context.host_buffer::<u8>(4).unwrap();
    sim.clear_calls();
    let mut queue = context.queue(*device, way).unwrap();
    let created = take_calls(sim);
    let [first, second] = [1, 2].map(|value| {
        queue.fill(&buffer, value).and_then(|()| queue.finish()).unwrap();
        assert_eq!(*buffer.read().unwrap(), [value; 4]);
        take_calls(sim)
    });
    drop(queue);
    [created, first, second, take_calls(sim)]
}

#[test]
fn a_batch_is_a_list_that_is_closed_executed_fenced_and_reset() {
    let [created, first, second, dropped] = calls_of(Batched);
    let round = |fence| {
        [
            "zeCommandListAppendBarrier",
            "zeCommandListAppendMemoryFill",
            "zeCommandListClose",
            fence,
            "zeCommandQueueExecuteCommandLists",
            "zeFenceHostSynchronize",
            "zeCommandListReset",
        ]
    };
    assert_eq!(created, ["zeCommandQueueCreate", "zeCommandListCreate"]);
    assert_eq!(first, round("zeFenceCreate"));
    assert_eq!(second, round("zeFenceReset"));
    assert_eq!(dropped, ["zeFenceDestroy", "zeCommandListDestroy", "zeCommandQueueDestroy"]);
}

/// With no barrier, only the in-order flag can give `pipeline` its right data.
#[test]
fn an_immediate_queue_is_one_list_with_no_queue_fence_or_barrier() {
    let [created, first, second, dropped] = calls_of(Immediate);
    let wait = "zeCommandListHostSynchronize";
    assert_eq!(created, ["zeCommandListCreateImmediate", wait]);
    assert_eq!(first, ["zeCommandListAppendMemoryFill", wait]);
    assert_eq!(second, first);
    assert_eq!(dropped, [wait, "zeCommandListDestroy"]);
}

#[test]
fn the_host_and_the_queue_take_turns_on_a_buffer() {
    let rig = Rig::new();
    for way in WAYS {
        let mut queue = rig.context.queue(rig.device, way).unwrap();
        let mut buffer = rig.context.host_buffer::<u8>(2).unwrap();
        let guard = buffer.read().unwrap();
        assert!(is_busy(queue.fill(&buffer, 1)));
        drop(guard);
        queue.fill(&buffer, 2).unwrap();
        assert!(is_busy(buffer.read()) && is_busy(buffer.write()));
        queue.finish().unwrap();
        assert_eq!(*buffer.write().unwrap(), [2, 2]);
    }
}

#[test]
fn dropping_a_queue_runs_its_work_on_a_buffer_and_kernel_that_were_dropped_first() {
    let rig = Rig::new();
    for way in WAYS {
        let mut queue = rig.context.queue(rig.device, way).unwrap();
        let (source, mut scale) = (rig.context.host_buffer_from(&[3_u32, 4]).unwrap(), rig.scale());
        let result = rig.context.host_buffer(2).unwrap();
        let groups = aim(&mut scale, &source, 2).unwrap();
        // SAFETY: there is one work-item for each element.
        unsafe { queue.launch(&mut scale, groups) }.unwrap();
        queue.copy(&source, &result).unwrap();
        drop((source, scale, queue));
        assert_eq!(*result.read().unwrap(), [6, 8]);
    }
}

#[test]
fn threads_share_a_context_with_a_queue_each() {
    let rig = Rig::new();
    std::thread::scope(|threads| {
        for way in WAYS.repeat(3) {
            let rig = &rig;
            threads.spawn(move || assert_eq!(pipeline(rig, way), RESULT));
        }
    });
}

#[test]
fn a_queue_on_a_copy_engine_reads_into_a_slice_of_the_same_length() {
    for way in WAYS {
        let sim = ze_sim::Sim::preset(ze_sim::Preset::Pvc);
        let device = sim.loader().drivers().unwrap()[0].devices().unwrap()[0];
        let context = ze::Context::new(device.driver()).unwrap();
        let mut queue = context.queue_on(device.copy_engine().unwrap(), way).unwrap();
        let buffer = context.device_buffer(device, 3).unwrap();
        queue.write(&[4_u8, 5, 6], &buffer).unwrap();
        let mut values = [0; 3];
        let too_short = queue.read_into(&buffer, &mut values[1..]).unwrap_err();
        assert!(too_short.to_string().contains("differ in length"), "{too_short}");
        queue.read_into(&buffer, &mut values).unwrap();
        assert_eq!(values, [4, 5, 6]);
    }
}
