//! Allocations, the counter of device memory, and migrations.

use super::*;

const PINNED: u32 = sys::CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
const DEVICE: u32 = sys::CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
const MANAGED: u32 = sys::CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;

#[test]
fn allocations_have_their_calls_and_only_a_devices_own_memory_is_counted() {
    alone(|| {
        let seen = trace(&[], |mock| {
            mock.change_memory(false, DEVICE, 1, 0x1000, 300);
            mock.change_memory(false, DEVICE, 0, 0x2000, 20);
            mock.change_memory(false, PINNED, 0, 0x3000, 4000);
            mock.change_memory(false, MANAGED, u32::MAX, 0x4000, 50_000);
            mock.change_memory(false, DEVICE, 1, 0x5000, 1);
            mock.change_memory(true, DEVICE, 1, 0x1000, 300);
            // This one is older than the session.
            mock.change_memory(true, DEVICE, 1, 0x9000, 7);
        });
        let on = |device| Place::Queue(Queue::new(device, Queue::MEMORY));
        let samples = seen.events.iter().filter(|it| it.0 == "device memory");
        let samples = Vec::from_iter(samples.map(|(_, it)| (it.place, it.value.unwrap().get())));
        assert_eq!(samples, [(on(1), 300.0), (on(0), 20.0), (on(1), 301.0), (on(1), 1.0)]);
        let (block, call) = (seen.named("Device"), seen.named("cudaMalloc"));
        assert_eq!(
            (block.kind, block.bytes, block.address),
            (Kind::Allocation, Some(300), Some(0x1000))
        );
        assert_eq!((block.correlation, call.submits), (call.correlation, false));
        assert_eq!(["Pinned", "Managed"].map(|it| seen.named(it).place), [call.place; 2]);
        let frees = seen.events.iter().filter(|it| it.1.kind == Kind::Free);
        assert_eq!(Vec::from_iter(frees.map(|it| it.1.bytes)), [Some(300), Some(7)]);
        assert_eq!(seen.devices.len(), 2);
    });
}

#[test]
fn migrations_are_copies_even_for_a_tracer_that_starts_before_the_driver() {
    alone(|| {
        for is_early in [false, true] {
            let (mock, log) = (Mock::new(&[]), Log::default());
            let tracer = tracer(&mock).before_cuda_starts(is_early);
            let session = tracer.start(&Options::default(), Box::new(log.clone())).unwrap();
            mock.await_migrations();
            [(1, 9, 1), (2, 0, 9), (8, 0, 1)]
                .into_iter()
                .for_each(|it| mock.migrate(it.0, it.1, it.2));
            session.stop().unwrap();
            let seen = log.take();
            let found =
                ["HtoD", "DtoH", "PtoP"].map(|it| seen.named(&format!("Memcpy {it} (Migration)")));
            let on = |device| Place::Queue(Queue::new(device, Queue::MEMORY));
            assert_eq!(found.map(|it| it.place), [on(1), on(0), on(1)]);
            assert_eq!(found.map(|it| (it.kind, it.bytes)), [(Kind::Copy, Some(64 << 10)); 3]);
            assert_eq!(
                (found[2].peer, seen.end, mock.enabled()),
                (Some(Peer { from: 0, to: 1 }), Some(None), 0)
            );
        }
    });
}

#[test]
fn a_refused_kind_of_memory_loses_nothing_else_and_matters_only_to_a_program_that_uses_it() {
    alone(|| {
        for (refused, memory, reason) in [
            ("REFUSED_KIND=49", None, None),
            ("REFUSED_KIND=49", Some(DEVICE), Some("allocations")),
            ("REFUSED_KIND=25", Some(DEVICE), None),
            ("REFUSED_KIND=25", Some(MANAGED), Some("migrations")),
        ] {
            let (mock, log) = (Mock::new(&[refused]), Log::default());
            let session = start(&mock, &log);
            memory.inspect(|&kind| mock.change_memory(false, kind, 0, 0x1000, 8));
            mock.launch(c"k");
            session.stop().unwrap();
            let seen = log.take();
            assert!(seen.names().contains(&"k") && seen.warnings.is_empty() && mock.enabled() == 0);
            let end = seen.end.unwrap();
            assert_eq!(end.is_some(), reason.is_some(), "{end:?}");
            assert!(end.zip(reason).is_none_or(|(end, reason)| end.contains(reason)));
        }
    });
}

#[test]
fn stopping_waits_for_idle_migrations_only_if_cupti_is_to_be_finalized() {
    alone(|| {
        for (finalizes, stalls) in [(false, 0), (true, 2)] {
            let mock = Mock::new(&[]);
            for _ in 0..2 {
                let (tracer, log) = (tracer(&mock).before_finalizing(finalizes), Log::default());
                let session = tracer.start(&Options::default(), Box::new(log.clone())).unwrap();
                mock.launch(c"k");
                session.stop().unwrap();
                assert_eq!((log.take().end, mock.enabled()), (Some(None), 0));
            }
            assert_eq!(mock.stalls(), stalls);
        }
    });
}

#[test]
fn migrations_that_were_left_on_reach_the_next_session_which_switches_them_off() {
    alone(|| {
        let (mock, log) = (Mock::new(&[]), Log::default());
        start(&mock, &Log::default()).stop().unwrap();
        let session = start(&mock, &log);
        mock.change_memory(false, MANAGED, 0, 0x1000, 8);
        mock.launch(c"k");
        mock.migrate(1, 9, 0);
        session.stop().unwrap();
        let seen = log.take();
        assert_eq!(seen.named("Memcpy HtoD (Migration)").bytes, Some(64 << 10));
        assert_eq!((seen.end, mock.enabled(), mock.stalls()), (Some(None), 0, 0));
    });
}
