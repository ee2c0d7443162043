//! Metrics, samples and losses, on the mock.

use crate::{ACTIVE, BYTES, INTERVAL, builder, profiler};
use cupti::sampling::{Error, MetricKind, Sample, Sampler};
use cupti::{Driver, sys};
use gpu_tests::sampling::Mock;
use std::time::Duration;

/// Reads once, and gives each sample's number and the loss before it.
fn read(sampler: &mut Sampler) -> Vec<(u64, u64)> {
    let mut seen = Vec::new();
    sampler.read(|sample| seen.push((number(sample), sample.lost_before))).unwrap();
    seen
}

fn number(sample: Sample<'_>) -> u64 {
    let number = (sample.end_ns - 10u64.pow(18)) / INTERVAL.as_nanos() as u64;
    assert_eq!(u128::from(sample.end_ns - sample.start_ns), INTERVAL.as_nanos());
    assert_eq!(sample.values, [(10 * number + 1) as f64, (10 * number) as f64]);
    number
}

#[test]
fn a_chip_lists_its_metrics_with_what_is_known_of_each() {
    Mock::run(&[], |_| {
        let chip = profiler().chip("gh100").unwrap();
        let metrics = chip.metrics().unwrap();
        let rows: Vec<_> = metrics
            .iter()
            .map(|it| (&*it.name, it.kind, it.unit.as_deref(), it.description.as_deref()))
            .collect();
        let expected = [
            ("dram__bytes_read", MetricKind::COUNTER, Some("byte"), Some("bytes read")),
            ("lts__hit_rate", MetricKind::RATIO, None, None),
            ("sm__cycles_active", MetricKind::THROUGHPUT, Some("percent"), Some("busy cycles")),
        ];
        assert_eq!(rows, expected);
        assert_eq!(chip.metric("lts__hit_rate").unwrap(), metrics[1]);
        assert_eq!(chip.full_names("dram__bytes_read").unwrap(), [BYTES]);
    });
}

#[test]
fn every_sample_but_the_first_comes_once_and_in_order() {
    // The others are CUPTI 12.6, and a chip that has no timer.
    for definitions in [&[][..], &["VERSION=24", "CHIP=\"GA100\""]] {
        Mock::run(definitions, |mock| {
            let mut sampler = builder(1).start().unwrap();
            assert!(sampler.metrics().iter().map(|it| &it.name).eq([ACTIVE, BYTES]));
            assert_eq!(read(&mut sampler), []);
            mock.take_samples(3);
            assert_eq!(read(&mut sampler), [(2, 0), (3, 0)]);
            assert!(sampler.due_in() > INTERVAL);

            mock.take_samples(100);
            assert_eq!(read(&mut sampler).len(), 22);
            assert_eq!(sampler.due_in(), Duration::ZERO);
            let mut rest = Vec::new();
            let totals = sampler.stop(|sample| rest.push(number(sample))).unwrap();
            assert_eq!(rest, Vec::from_iter(26..=103));
            assert_eq!((totals.delivered, totals.lost, totals.merged), (102, 0, 0));
        });
    }
}

#[test]
fn sampling_goes_on_after_an_overflow_and_counts_the_loss() {
    for definitions in [&[][..], &["OVERFLOW_FLAG=1"]] {
        Mock::run(definitions, |mock| {
            let mut sampler = builder(0).start().unwrap();
            mock.take_samples(2);
            assert_eq!(read(&mut sampler), [(2, 0)]);
            mock.take_samples(500);
            assert_eq!(read(&mut sampler), []);
            mock.take_samples(3);
            assert_eq!(read(&mut sampler), [(504, 501), (505, 0)]);
            let totals = sampler.stop(|_| {}).unwrap();
            assert_eq!((totals.delivered, totals.lost, totals.overflows), (3, 501, 1));
        });
    }
}

#[test]
fn a_sampler_recovers_from_failed_reads_and_counts_what_they_cost() {
    Mock::run(&[], |mock| {
        let mut sampler = builder(0).start().unwrap();
        mock.take_samples(2);
        read(&mut sampler);
        mock.take_samples(5);
        mock.fail(c"cuptiProfilerHostEvaluateToGpuValues", sys::CUPTI_ERROR_UNKNOWN);
        assert!(matches!(sampler.read(|_| {}), Err(Error::Cupti(_))));

        mock.take_samples(200);
        mock.fail(c"cuptiPmSamplingEnable", sys::CUPTI_ERROR_HARDWARE_BUSY);
        assert!(matches!(sampler.read(|_| {}), Err(Error::Busy { .. })));
        mock.recover();
        assert_eq!(read(&mut sampler), []);
        mock.take_samples(2);
        assert_eq!(read(&mut sampler), [(209, 206)]);
    });
}

#[test]
fn the_default_buffer_is_13_mib() {
    Mock::run(&[], |mock| {
        let device = Driver::system().unwrap().devices().unwrap()[0];
        let _sampler = profiler().sampler(device).metrics([BYTES]).start().unwrap();
        assert_eq!(mock.buffer_bytes(), 13 << 20);
    });
}

#[test]
fn each_device_has_one_sampler_which_any_thread_can_drop() {
    Mock::run(&[], |_| {
        let (first, _other) = (builder(0).start().unwrap(), builder(1).start().unwrap());
        assert!(matches!(builder(0).start(), Err(Error::Busy { code: None, .. })));
        std::thread::spawn(|| drop(first)).join().unwrap();
        builder(0).start().unwrap();
    });
}

#[test]
fn a_forked_child_that_drops_the_sampler_never_enters_cupti() {
    Mock::run(&[], |mock| {
        let sampler = builder(0).start().unwrap();
        // SAFETY: the only other thread is the harness's, which holds no lock as it waits.
        let child = unsafe { libc::fork() };
        if child == 0 {
            drop(sampler);
            // SAFETY: it takes no pointer.
            unsafe { libc::_exit(mock.live_objects() as i32) };
        }
        let mut status = 0;
        // SAFETY: the pointer is to one writable integer.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 2 << 8, "the child should have left both of CUPTI's objects alone");
    });
}
