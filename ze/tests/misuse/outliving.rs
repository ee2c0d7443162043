//! Intel's driver reads an immediate list through the events that the list has changed.

use ze::{CommandList, Context, Event, EventPoolFlags, Events, Order, state::Immediate};
use ze_sim::{Fault, ObjectKind, Preset, Sim, raw};

type Change = fn(&mut CommandList<Immediate>, &mut Event) -> ze::Result<()>;

const CHANGES: [Change; 3] = [
    |list, event| list.signal_event(event),
    |list, event| list.reset_event(event),
    |list, event| list.barrier(Events::NONE.signal(event)),
];

/// Gives an event that lists have changed, once those lists have been dropped.
fn changed_event(sim: &Sim, changes: &[Change]) -> Event {
    let device = sim.loader().drivers().unwrap()[0].devices().unwrap()[0];
    let (context, engine) = (Context::new(device.driver()).unwrap(), device.compute_engine());
    let mut event = context.event_pool(1, EventPoolFlags::empty()).unwrap().event().unwrap();
    for change in changes {
        let mut list = context.immediate_list(engine.clone().unwrap(), Order::InOrder).unwrap();
        change(&mut list, &mut event).unwrap();
    }
    event
}

fn live_lists(sim: &Sim) -> usize {
    sim.live_objects().iter().filter(|object| object.kind == ObjectKind::List).count()
}

#[test]
fn an_event_keeps_every_immediate_list_that_changed_it_until_it_is_dropped() {
    let sim = Sim::preset(Preset::Bmg);
    let event = changed_event(&sim, &CHANGES);
    assert_eq!((event.is_signaled(), live_lists(&sim)), (Ok(true), 3));
    drop(event);
    assert_eq!(sim.live_objects(), []);
}

#[test]
fn only_a_reset_that_succeeds_lets_the_lists_go() {
    let sim = Sim::preset(Preset::Bmg);
    let mut event = changed_event(&sim, &CHANGES[..1]);
    sim.inject(Fault::result("zeEventHostReset", raw::ZE_RESULT_ERROR_UNKNOWN).nth(1));
    assert_eq!((event.reset().is_ok(), live_lists(&sim)), (false, 1));
    assert_eq!((event.reset().is_ok(), live_lists(&sim)), (true, 0));
}

#[test]
fn a_list_that_only_waited_for_an_event_is_not_kept() {
    let sim = Sim::preset(Preset::Bmg);
    let wait: Change = |list, event| event.signal().and_then(|()| list.wait_for_events(&[event]));
    let _event = changed_event(&sim, &[wait]);
    assert_eq!(live_lists(&sim), 0);
}
