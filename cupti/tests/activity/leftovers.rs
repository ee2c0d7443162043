//! What a stopped session leaves in CUPTI, as later sessions and other profilers find it.

use crate::{builder, collect, ignore, kernel_name};
use cupti::activity::{Record, hand_over};
use gpu_tests::{child::alone, cupti::Mock, fork::in_fork};

fn mock_with_migrations_left_on() -> Mock {
    let mock = Mock::new(&[]);
    let mut session = builder(&mock).leave_idle_migrations_on(true).start(ignore).unwrap();
    session.record_migrations().unwrap();
    session.stop().unwrap();
    mock
}

#[test]
fn a_session_loses_nothing_to_threads_that_take_buffers_while_it_starts() {
    alone(|| {
        for is_lending in [false, true] {
            let mock = mock_with_migrations_left_on();
            mock.migrate(1, 9, 0);
            if is_lending {
                mock.start_lending()
            } else {
                mock.start_launches(1)
            }
            let (session, seen) = collect(builder(&mock), kernel_name);
            mock.launch(c"k");
            let totals = session.stop().unwrap();
            assert_eq!((totals.dropped, totals.damaged_buffers), (0, 0));
            assert_eq!(Vec::from_iter(seen), ["k"]);
        }
    });
}

#[test]
fn only_a_session_that_asks_sees_the_migrations_and_either_switches_busy_ones_off() {
    alone(|| {
        for asks in [false, true] {
            let mock = mock_with_migrations_left_on();
            let pick = |it: Record<'_>| matches!(it, Record::Migration(_)).then_some(());
            let (mut session, seen) = collect(builder(&mock), pick);
            asks.then(|| session.record_migrations().unwrap());
            mock.migrate(1, 9, 0);
            session.stop().unwrap();
            assert_eq!((seen.iter().count(), mock.enabled(), mock.stalls()), (asks.into(), 0, 0));
        }
    });
}

#[test]
fn handing_over_switches_idle_migrations_off_once_and_leaves_a_running_session_alone() {
    alone(|| {
        let mock = mock_with_migrations_left_on();
        let session = builder(&mock).start(ignore).unwrap();
        hand_over(mock.cupti).unwrap();
        session.stop().unwrap();
        assert_eq!(mock.stalls(), 0);
        (0..2).for_each(|_| hand_over(mock.cupti).unwrap());
        mock.migrate(1, 9, 0);
        assert_eq!((mock.stalls(), mock.produced()), (1, 0));
    });
}

#[test]
fn a_forked_child_has_nothing_to_hand_over() {
    alone(|| {
        let mock = mock_with_migrations_left_on();
        in_fork(|| hand_over(mock.cupti).is_ok() && mock.stalls() == 0);
    });
}
