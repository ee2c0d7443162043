//! A session's versions, and its behaviour in a fork and as it stops.

use super::*;

#[test]
fn the_runtimes_version_is_given_only_if_the_program_loaded_it() {
    alone(|| {
        let versions =
            || serde_json::to_string(&trace(&[], |_| {}).source.unwrap().versions).unwrap();
        assert_eq!(versions(), r#"{"cuda_driver_version":13000,"cupti_version":130001}"#);
        // SAFETY: the mock behaves as the runtime does.
        unsafe { cupti::Runtime::open(nvidia::mock_runtime(12080)) }.unwrap();
        assert!(versions().contains(r#""cuda_runtime_version":12080"#));
    });
}

#[test]
fn a_forked_child_gives_the_sink_nothing() {
    alone(|| {
        let (mock, log) = (Mock::new(&[]), Log::default());
        let mut session = Some(start(&mock, &log));
        mock.launch(c"parent");
        in_fork(|| session.take().unwrap().stop().is_ok() && log.take().source.is_none());
        drop(session);
        assert_eq!(log.take().names(), ["cudaLaunchKernel", "parent"]);
    });
}

#[test]
fn threads_that_race_the_stop_cause_no_false_message() {
    alone(|| {
        let mock = Mock::new(&[]);
        let races: [fn(&Mock); 3] = [Mock::start_lending, |it| it.start_launches(3), |_| {}];
        for race in races {
            let seen = trace_with(&mock, &Options::default(), race);
            assert_eq!((seen.untimed().len(), seen.dropped, seen.warnings.len()), (0, 0, 0));
        }
    });
}
