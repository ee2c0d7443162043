//! Sessions in a process whose HIP registers with rocprofiler-sdk.

use super::*;

#[test]
fn the_sdk_gives_external_ids_to_work_and_starts_again_after_hip_has() {
    for rocm in Rocm::BOTH {
        on_rocm(rocm, &[], |mock| {
            let _ = tracer().prepared();
            mock.launch(c"early", 1);
            for _ in 0..2 {
                let before = unix_now();
                let trace = trace(|| {
                    let _id = rocprofiler::activity::ExternalId::push(42);
                    mock.launch(c"early", 1);
                });
                assert_eq!(trace.keys[2], "rocprofiler-sdk_version");
                assert_eq!((trace.warnings.as_str(), &trace.incomplete), ("", &None));
                let [kernel, call] = ["early", "hipLaunchKernel"].map(|it| trace.named(it));
                assert_eq!([kernel.external_id, call.external_id], [Some(42); 2]);
                assert!((before..unix_now()).contains(&kernel.span.unwrap().start()));
            }
        });
    }
}

#[test]
fn a_tracer_that_comes_too_late_for_the_sdk_uses_roctracer_or_fails() {
    let roctracer = gpu_tests::amd::roctracer_mock(&[]);
    on_rocm(Rocm::NEW, &[("ROCTRACER_LIBRARY", roctracer.to_str().unwrap())], |mock| {
        mock.count_devices();
        let trace = trace(|| _ = mock.launch(c"late", 1));
        assert_eq!(
            (trace.keys[2].as_str(), trace.named("late").kind),
            ("roctracer_version", Kind::Kernel)
        );
        assert!(trace.warnings.contains("in place of rocprofiler-sdk: HIP has started already"));
    });
    on_rocm(Rocm::NEW, &[], |mock| {
        mock.count_devices();
        let error = tracer().start(&Options::default(), Box::new(Counter)).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        let text = error.to_string();
        assert!(
            text.contains("/no/roctracer.so") && text.contains("HIP has started already"),
            "{text}"
        );
    });
}

#[test]
fn the_sdk_misses_no_call_of_which_any_work_never_arrives() {
    for rocm in Rocm::BOTH {
        for (call, pieces) in [("fill", 1), ("odd fill", 2), ("graph", 3), ("large copy", 2)] {
            let all_but_one = (pieces - 1).to_string();
            let variables =
                [("MOCK_PROMPT_RECORDS", &*all_but_one), ("MOCK_MISSED_FLUSHES", "1000000")];
            on_rocm(rocm, &variables, |mock| {
                let trace = trace_with(tracer(), Calls::None, |_| match call {
                    "fill" => mock.fill(8),
                    "odd fill" => mock.fill(9),
                    "graph" => mock.launch_graph(),
                    _ => mock.upload(40 << 20),
                });
                assert_eq!((trace.events.len(), trace.untimed()), (pieces, 1), "{call}");
            });
        }
    }
}

#[test]
fn the_sdk_does_not_miss_a_copy_that_the_host_makes() {
    on_rocm(Rocm::NEW, &[("MOCK_MANAGED_MEMORY", "1")], |mock| {
        let trace = trace(|| mock.upload(4096));
        assert_eq!((trace.untimed(), trace.names), (0, vec!["hipMemcpy".to_owned()]));
    });
}

#[test]
fn work_that_another_threads_call_took_from_a_shared_queue_makes_the_trace_incomplete() {
    on_rocm(Rocm::NEW, &[], |mock| {
        for (stream, overlaps, is_noticed) in
            [(64, true, true), (64, false, false), (0, true, false)]
        {
            let take_both =
                || std::thread::scope(|it| _ = it.spawn(|| mock.fill_on(stream, 2, || {})));
            let trace = trace(|| {
                mock.launch(c"k", 1);
                mock.fill_on(0, 0, || _ = overlaps.then(take_both));
                (!overlaps).then(take_both);
            });
            let names_remedy = trace.incomplete.map(|it| it.contains("GPU_MAX_HW_QUEUES"));
            assert_eq!(names_remedy, is_noticed.then_some(true), "{stream}, {overlaps}");
        }
    });
}

#[test]
fn a_window_waits_for_all_of_a_graphs_kernels() {
    on_rocm(Rocm::NEW, &[("MOCK_PROMPT_RECORDS", "1"), ("MOCK_MISSED_FLUSHES", "30")], |mock| {
        let (sender, trace) = channel();
        let options = Options::default().with_calls(Calls::None);
        let session = tracer().start(&options, Box::new(Keeper(Trace::default(), sender))).unwrap();
        mock.launch_graph();
        session.stop_after_work(Duration::from_secs(60)).unwrap();
        let trace = trace.recv().unwrap();
        assert_eq!((trace.names, trace.incomplete), (vec!["node".to_owned(); 3], None));
    });
}

#[test]
fn a_hip_that_registered_unseen_before_the_sdk_was_joined_makes_the_trace_incomplete() {
    on_rocm(Rocm::OLD, &[], |mock| {
        mock.call_with_no_device();
        let trace = trace(|| _ = mock.launch(c"k", 1));
        assert_eq!(trace.names, ["k"]);
        assert!(trace.incomplete.unwrap().starts_with("HIP's calls were not recorded"));
    });
}

#[test]
fn the_sdks_events_cost_no_allocation() {
    on_rocm(Rocm::NEW, &[], |mock| {
        let mut session = counting();
        let mut run = || {
            let before = allocations();
            mock.launch(c"scale", 5000);
            session.flush().unwrap();
            allocations() - before
        };
        run();
        let made = run();
        assert_eq!(COUNTED.load(Relaxed), 20_000);
        assert!(made < 200, "{made}");
    });
}
