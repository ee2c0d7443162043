//! The memory cap, and what long runs and many sessions take from the heap.

use super::*;

#[test]
fn records_past_the_cap_are_counted() {
    alone(|| {
        for version in ["VERSION=26", "VERSION=27"] {
            let options = Options::default().with_memory_cap_bytes(4096);
            let seen = trace_with(&Mock::new(&[version]), &options, |mock| {
                (0..5_000).for_each(|_| mock.launch(c"k"));
            });
            assert!(seen.dropped > 0);
            assert_eq!(seen.count + seen.dropped, 10_000);
        }
    });
}

#[test]
fn a_long_run_allocates_nothing_for_its_events() {
    alone(|| {
        let (mock, log) = (Mock::new(&[]), Log::counting());
        let mut session = start(&mock, &log);
        let _id = ExternalId::push(mock.cupti, ExternalKind::CUSTOM0, 5).unwrap();
        mock.run_program();
        session.flush().unwrap();
        let before = allocations();
        for _ in 0..100 {
            (0..1_000).for_each(|_| mock.launch_graph());
            (0..10).for_each(|_| mock.run_program());
            session.flush().unwrap();
        }
        // The tables of ranges double a few times.
        assert!(allocations() - before < 60);
        session.stop().unwrap();
        assert_eq!(log.take().count, 411_011);
    });
}

#[test]
fn a_thousand_sessions_lose_nothing_and_leak_nothing() {
    alone(|| {
        let mock = Mock::new(&[]);
        let cycle =
            || assert_eq!(trace_with(&mock, &Options::default(), Mock::run_program).count, 11);
        cycle();
        let before = live_bytes();
        (1..1_000).for_each(|_| cycle());
        // The last session's threads may still be on their way out.
        assert!(live_bytes() - before < 16 << 10);
        assert_eq!(mock.enabled(), 0);
    });
}

#[test]
fn spans_past_the_cap_are_counted() {
    alone(|| {
        let options = Options::default().with_memory_cap_bytes(64 << 10);
        let seen = trace_with(&Mock::new(&[]), &options, |_| {
            (0..5_000).for_each(|_| drop(trace::span("one of many")));
        });
        assert!(seen.dropped > 0);
        assert_eq!(seen.count + seen.dropped, 5_000);
    });
}
