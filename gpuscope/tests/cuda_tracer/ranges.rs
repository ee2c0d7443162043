//! NVTX's ranges and Rust's spans.

use super::*;

#[test]
fn ranges_join_in_either_order_and_endless_ones_take_bounded_memory() {
    const MARK: u32 = 1;
    const START: u32 = 2;
    const END: u32 = 4;
    alone(|| {
        let seen = trace(&[], |mock| {
            mock.marker(MARK, 1, Some(c"mark"));
            mock.marker(END, 2, None);
            mock.marker(START, 2, Some(c"reversed"));
            mock.marker(START, 3, Some(c"endless"));
            mock.marker(END, 4, None);
        });
        assert_eq!(seen.names(), ["mark", "reversed", "endless"]);
        assert_eq!(seen.named("mark").span.unwrap().duration(), 0);
        assert!(seen.named("endless").span.unwrap().end() > seen.named("mark").span.unwrap().end());

        let (mock, log) = (Mock::new(&[]), Log::counting());
        let mut session = start(&mock, &log);
        let before = live_bytes();
        (0..200_000).for_each(|id| mock.marker(START, id, Some(c"endless")));
        session.flush().unwrap();
        assert!(live_bytes() - before < 8 << 20);
        session.stop().unwrap();
        assert_eq!(log.take().count, 200_000);
    });
}

#[test]
fn a_span_that_outlasts_a_session_is_in_each_one_with_that_sessions_work() {
    alone(|| {
        let (mock, mut span) = (Mock::new(&[]), None);
        for _ in 0..3 {
            let seen = trace_with(&mock, &Options::default(), |mock| {
                span.get_or_insert_with(|| trace::span("long"));
                mock.launch(c"k");
            });
            assert_eq!(seen.names(), ["cudaLaunchKernel", "k", "long", "long"]);
            let [on_thread, on_stream] = [2, 3].map(|index| seen.events[index].1);
            let kernel = seen.named("k");
            assert_eq!((on_stream.place, on_stream.range_id), (kernel.place, on_thread.range_id));
            assert_eq!(on_stream.span.unwrap().duration(), kernel.span.unwrap().duration() + 2);
        }
    });
}
