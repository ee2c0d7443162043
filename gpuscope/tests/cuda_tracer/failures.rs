//! Unsuitable libraries, refusals, takeovers, faults, and work that never arrives.

use super::*;

#[test]
fn an_unsuitable_cupti_is_named_in_a_warning() {
    alone(|| {
        let mock = Mock::new(&["NO_KERNELS", "VERSION=26"]);
        let seen = trace_with(&mock, &Options::default(), |mock| mock.launch(c"unseen"));
        let [warning] = &seen.warnings[..] else { panic!("{:?}", seen.warnings) };
        for words in ["no kernel", mock.cupti.path(), "CUPTI 12.8", "CUDA 13.0"] {
            assert!(warning.contains(words), "{warning}");
        }
        let seen = trace(&["VERSION=150000"], |mock| mock.launch(c"seen"));
        assert!(seen.warnings[0].contains("newer") && seen.names().contains(&"seen"));
    });
}

#[test]
fn a_refusal_has_its_kind_and_gives_the_sink_nothing() {
    alone(|| {
        for (definition, kind) in [
            ("REGISTER_RESULT=39", ErrorKind::Busy),
            ("REGISTER_RESULT=35", ErrorKind::Denied),
            ("REGISTER_RESULT=15", ErrorKind::Unavailable),
            ("REFUSED_KIND=12", ErrorKind::Failed),
        ] {
            let (mock, log) = (Mock::new(&[definition]), Log::default());
            let error = tracer(&mock).start(&Options::default(), Box::new(log.clone())).err();
            let error = error.unwrap();
            assert_eq!(error.kind(), kind);
            let cause = std::error::Error::source(&error).unwrap().downcast_ref::<cupti::Error>();
            assert!(error.to_string().starts_with(&cause.unwrap().to_string()));
            let seen = log.take();
            assert!(seen.source.is_none() && seen.end.is_none() && mock.enabled() == 0);
        }
    });
}

#[test]
fn a_takeover_ends_the_sink_as_incomplete() {
    alone(|| {
        let (mock, log) = (Mock::new(&[]), Log::default());
        let mut session = start(&mock, &log);
        mock.launch(c"ours");
        session.flush().unwrap();
        mock.take_over();
        assert_eq!(session.flush().unwrap_err().kind(), ErrorKind::Busy);
        assert_eq!(session.stop().unwrap_err().kind(), ErrorKind::Busy);
        let seen = log.take();
        assert_eq!(seen.names(), ["cudaLaunchKernel", "ours"]);
        assert!(seen.end.unwrap().unwrap().contains("its own profiler"));
    });
}

const LAUNCH: u32 = sys::CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;

#[test]
fn only_a_launch_that_succeeded_outside_a_capture_owes_a_kernel() {
    const BEGIN: u32 = sys::CUPTI_RUNTIME_TRACE_CBID_cudaStreamBeginCapture_v10000;
    const END: u32 = sys::CUPTI_RUNTIME_TRACE_CBID_cudaStreamEndCapture_v10000;
    const REFUSED: u32 = sys::CUDA_ERROR_INVALID_VALUE;
    alone(|| {
        let seen = trace(&[], |mock| {
            mock.launch_graph();
            mock.call(BEGIN, REFUSED);
            mock.call(LAUNCH, 0);
            mock.call(LAUNCH, REFUSED);
            mock.call(sys::CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000, 0);
            mock.call(sys::CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020, 0);
            for result in [0, sys::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED] {
                mock.call(BEGIN, 0);
                std::thread::scope(|scope| drop(scope.spawn(|| mock.call(LAUNCH, 0))));
                mock.call(END, result);
            }
            mock.call(LAUNCH, 0);
        });
        assert_eq!(seen.untimed(), [3, 13].map(|id| ("unknown", Kind::Kernel, id)));
    });
}

#[test]
fn correlation_ids_count_on_past_32_bits() {
    alone(|| {
        let seen = trace(&[], |mock| {
            mock.call(LAUNCH, 0);
            for _ in 0..4 {
                mock.skip_ids((1 << 30) - 1);
                mock.launch(c"k");
            }
        });
        assert_eq!(seen.events[8].1.correlation, (1 << 32) + 1);
        assert_eq!(seen.untimed(), [("unknown", Kind::Kernel, 1)]);
    });
}

#[test]
fn a_device_fault_is_named_and_keeps_the_finished_kernels() {
    const WAIT: u32 = sys::CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020;
    alone(|| {
        let mock = Mock::new(&[]);
        // SAFETY: the mock behaves as the driver does.
        let faulted =
            unsafe { cupti::Driver::open(nvidia::mock_driver(&["DEVICES=2", "FAULT=700"])) };
        for (driver, calls, reason) in [
            (mock.driver, Calls::Work, Some("a device fault (ASSERT, code 710)")),
            (faulted.unwrap(), Calls::None, Some("a device fault (ILLEGAL_ADDRESS, code 700)")),
            (mock.driver, Calls::None, None),
        ] {
            let (log, options) = (Log::default(), Options::default().with_calls(calls));
            let session = tracer(&mock).with_driver(driver).start(&options, Box::new(log.clone()));
            (0..100).for_each(|_| mock.launch(c"finished"));
            mock.fault();
            mock.call(WAIT, sys::CUDA_ERROR_ASSERT);
            session.unwrap().stop().unwrap();
            let seen = log.take();
            assert!(matches!(seen.untimed()[..], [("faulty", ..)]));
            assert_eq!(seen.names().iter().filter(|&&it| it == "finished").count(), 100);
            let end = seen.end.unwrap();
            assert_eq!(end.as_ref().map(|it| it.split(" ended").next().unwrap()), reason);
            assert_eq!(mock.enabled(), 0);
        }
    });
}
