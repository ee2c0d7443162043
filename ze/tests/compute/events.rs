//! Events, and the times of commands.

use crate::{Rig, aim, is_busy, is_invalid, scale_spec};
use std::{thread, time::Duration};
use ze::{Event, EventPoolFlags, Events, Order, Timing};
use ze_sim::{Builder, Preset};

fn event(rig: &Rig, flags: EventPoolFlags) -> Event {
    rig.context.event_pool(1, flags).unwrap().event().unwrap()
}

#[test]
fn an_event_orders_a_copy_engine_after_a_compute_engine() {
    let rig = Rig::new();
    let mut filled = event(&rig, EventPoolFlags::empty());
    let device = rig.context.device_buffer::<u8>(rig.device, 2).unwrap();
    let host = rig.context.host_buffer::<u8>(2).unwrap();
    let engines = [rig.engine, rig.device.copy_engine().unwrap()];
    let [mut filler, mut copier] =
        engines.map(|engine| rig.context.immediate_list(engine, Order::Concurrent).unwrap());
    filler.fill(&device, 9, Events::NONE.signal(&mut filled)).unwrap();
    copier.copy(&device, &host, Events::NONE.after(&[&filled])).unwrap();
    copier.wait().unwrap();
    assert_eq!(*host.read().unwrap(), [9, 9]);
}

#[test]
fn work_waits_for_a_signal_from_another_thread() {
    let rig = Rig::new();
    let [gate, mut done] = [(); 2].map(|()| event(&rig, EventPoolFlags::empty()));
    let buffer = rig.context.host_buffer::<u8>(1).unwrap();
    let mut list = rig.context.immediate_list(rig.engine, Order::Concurrent).unwrap();
    list.wait_for_events(&[&gate]).unwrap();
    list.fill(&buffer, 1, Events::NONE.signal(&mut done)).unwrap();

    let moment = Duration::from_millis(2);
    assert_eq!([list.is_finished(), list.wait_timeout(moment)], [Ok(false), Ok(false)]);
    assert_eq!([done.is_signaled(), done.wait_timeout(moment)], [Ok(false), Ok(false)]);
    thread::scope(|threads| {
        threads.spawn(|| {
            thread::sleep(moment);
            gate.signal().unwrap();
        });
        done.wait().unwrap();
    });
    assert!(is_busy(buffer.read()), "only a wait for the list gives its buffers back");
    assert_eq!(list.wait_timeout(Duration::MAX), Ok(true));
    assert_eq!(*buffer.read().unwrap(), [1]);
}

#[test]
fn a_replayed_list_resets_its_own_gate() {
    let rig = Rig::new();
    let [mut gate, mut done] = [(); 2].map(|()| event(&rig, EventPoolFlags::empty()));
    let queue = rig.context.command_queue(rig.engine).unwrap();
    let mut list = rig.context.command_list(rig.engine, Order::InOrder).unwrap();
    list.barrier(Events::NONE.after(&[&gate])).unwrap();
    list.reset_event(&mut gate).unwrap();
    list.signal_event(&mut done).unwrap();
    let mut list = list.close().unwrap();
    for _ in 0..2 {
        let mut fence = queue.submit(&mut list).unwrap();
        assert_eq!(fence.wait_timeout(Duration::from_micros(1)), Ok(false));
        assert_eq!(done.is_signaled(), Ok(false));
        gate.signal().unwrap();
        fence.wait().unwrap();
        assert_eq!([gate.is_signaled(), done.is_signaled()], [Ok(false), Ok(true)]);
        done.reset().unwrap();
    }
}

#[test]
fn a_slot_is_reused_only_when_no_list_names_its_event() {
    let rig = Rig::new();
    let pool = rig.context.event_pool(2, EventPoolFlags::empty()).unwrap();
    let (_kept, mut dropped) = (pool.event().unwrap(), pool.event().unwrap());
    let mut list = rig.context.immediate_list(rig.engine, Order::InOrder).unwrap();
    list.signal_event(&mut dropped).unwrap();
    drop(dropped);
    assert!(is_busy(pool.event()));
    list.wait().unwrap();
    assert_eq!(pool.event().unwrap().is_signaled(), Ok(false));
}

fn time_kernel(rig: &Rig, duration: Duration) -> Timing {
    rig.sim.define_kernel("scale", scale_spec().duration(duration));
    let (mut scale, mut done) = (rig.scale(), event(rig, EventPoolFlags::KERNEL_TIMESTAMP));
    let buffer = rig.context.device_buffer::<u32>(rig.device, 1).unwrap();
    let mut list = rig.context.command_list(rig.engine, Order::InOrder).unwrap();
    let groups = aim(&mut scale, &buffer, 1).unwrap();
    // SAFETY: there is one work-item for each element.
    unsafe { list.launch(&mut scale, groups, Events::NONE.signal(&mut done)) }.unwrap();
    assert_eq!(done.timing(), Ok(None));
    let queue = rig.context.command_queue(rig.engine).unwrap();
    queue.submit(&mut list.close().unwrap()).unwrap().wait().unwrap();
    done.timing().unwrap().unwrap()
}

#[test]
fn a_kernel_is_timed_across_a_wrap_of_any_width() {
    // At 4 GHz, even a counter of 64 bits wraps within the range of the simulator's clock.
    for bits in [32, 36, 64] {
        let machine = Builder::from(Preset::Bmg);
        let rig = Rig::on(machine.map_devices(|it| it.timer(4_000_000_000, 64, bits)));
        rig.sim.advance_clock(Duration::from_nanos((1 << (bits - 2)) - 4));
        let timing = time_kernel(&rig, Duration::from_nanos(8));
        assert_eq!((timing.start_ticks, timing.end_ticks), ((u64::MAX >> (64 - bits)) - 15, 16));
        assert_eq!([timing.elapsed, timing.active], [Duration::from_nanos(8); 2]);
    }
}

#[test]
fn a_second_of_a_timer_whose_tick_is_no_whole_nanosecond_is_a_second() {
    let timing = time_kernel(&Rig::new(), Duration::from_secs(1));
    assert_eq!(timing.end_ticks - timing.start_ticks, 19_200_000);
    assert_eq!(timing.elapsed, Duration::from_secs(1));
}

#[test]
fn timing_needs_a_timestamp_pool_and_a_command() {
    let rig = Rig::new();
    let mut untimed = event(&rig, EventPoolFlags::empty());
    let mut list = rig.context.immediate_list(rig.engine, Order::InOrder).unwrap();
    list.barrier(Events::NONE.signal(&mut untimed)).unwrap();
    assert!(is_invalid(untimed.timing()));
    assert!(is_invalid(event(&rig, EventPoolFlags::KERNEL_TIMESTAMP).timing()));
}

#[test]
fn a_written_timestamp_is_of_when_the_command_ran() {
    let rig = Rig::on(Preset::Pvc);
    let stamps = rig.context.host_buffer::<u64>(2).unwrap();
    let mut list = rig.context.immediate_list(rig.engine, Order::InOrder).unwrap();
    list.write_timestamp(stamps.slice(1..).unwrap(), Events::NONE).unwrap();
    rig.sim.advance_clock(Duration::from_secs(2));
    list.wait().unwrap();
    assert_eq!(*stamps.read().unwrap(), [0, 25_000_000]);
}
