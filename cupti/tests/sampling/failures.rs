//! Each reason for having no counters, on the mock.

use crate::{BYTES, INTERVAL, builder, profiler};
use cupti::sampling::{Error, Profiler};
use cupti::{Library, sys};
use gpu_tests::sampling::{Mock, mock_cupti, mock_host_library};
use gpu_tests::{child, nvidia};
use std::time::Duration;
use std::{env, fs};

#[track_caller]
fn assert_says(error: &Error, words: &str) {
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn no_privilege_and_a_busy_card_are_told_at_any_step_and_leave_nothing_behind() {
    Mock::run(&[], |mock| {
        for function in [
            c"cuptiProfilerInitialize",
            c"cuptiPmSamplingGetCounterAvailability",
            c"cuptiPmSamplingEnable",
            c"cuptiPmSamplingSetConfig",
            c"cuptiPmSamplingGetCounterDataSize",
            c"cuptiPmSamplingStart",
        ] {
            mock.fail(function, sys::CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
            let error = builder(0).start().unwrap_err();
            assert!(matches!(error, Error::Denied { .. }));
            assert_says(&error, "NVreg_RestrictProfilingToAdminUsers=0");
            assert_says(&error, function.to_str().unwrap());

            mock.fail(function, sys::CUPTI_ERROR_HARDWARE_BUSY);
            let error = builder(0).start().unwrap_err();
            assert!(matches!(error, Error::Busy { code: Some(_), .. }));
            assert_says(&error, "dcgmi profile --pause");
            assert_eq!(mock.live_objects(), 0);
        }
    });
}

#[test]
fn success_with_no_answer_is_an_invalid_reply() {
    Mock::run(&[], |mock| {
        for function in [
            c"cuptiDeviceGetChipName",
            c"cuptiPmSamplingGetCounterAvailability",
            c"cuptiProfilerHostInitialize",
            c"cuptiProfilerHostGetConfigImageSize",
            c"cuptiPmSamplingEnable",
            c"cuptiPmSamplingGetCounterDataSize",
        ] {
            mock.fail(function, 0);
            let error = builder(0).start().unwrap_err();
            assert!(matches!(error, Error::Cupti(cupti::Error::InvalidReply { .. })), "{error}");
        }
    });
}

#[test]
fn a_failed_stop_still_frees_the_counters() {
    Mock::run(&[], |mock| {
        mock.fail(c"cuptiPmSamplingStop", sys::CUPTI_ERROR_UNKNOWN);
        assert!(builder(0).start().unwrap().stop(|_| {}).is_err());
    });
}

#[test]
fn after_a_failed_disable_cupti_can_still_read_what_it_was_lent() {
    Mock::run(&[], |mock| {
        mock.fail(c"cuptiPmSamplingDisable", sys::CUPTI_ERROR_UNKNOWN);
        assert!(builder(0).start().unwrap().stop(|_| {}).is_err());
        drop(builder(1).start().unwrap());
        assert_eq!(mock.live_objects(), 2);
        mock.shut_down();
    });
}

#[test]
fn an_old_cupti_is_told_with_its_version() {
    // SAFETY: the mock behaves as CUPTI does.
    let old = unsafe { Library::open(nvidia::mock_cupti("libcupti.so.12", &["VERSION=22"])) };
    let error = Profiler::new(old.unwrap()).unwrap_err();
    assert_says(&error, "CUPTI 12.4 is too old to sample counters; set CUPTI_LIBRARY");
}

#[test]
fn a_missing_host_library_is_told() {
    let absent = gpu_tests::cache("empty").join("libnvperf_host.so");
    child::with_env([("CUPTI_LIBRARY", mock_cupti(&[])), ("CUPTI_NVPERF_LIBRARY", absent)], || {
        let error = Profiler::new(Library::system().unwrap()).unwrap_err();
        assert!(matches!(error, Error::HostLibraryNotFound(_)));
        assert_says(&error, "nvidia-cuda-cupti");
    });
}

#[test]
fn the_host_library_is_found_beside_cupti_before_a_toolkits() {
    let root = tempfile::tempdir().unwrap();
    let [own, toolkit] = ["own", "lib64"].map(|name| root.path().join(name));
    for folder in [&own, &toolkit] {
        fs::create_dir(folder).unwrap();
        fs::copy(mock_host_library(), folder.join("libnvperf_host.so")).unwrap();
    }
    fs::copy(mock_cupti(&[]), own.join("libcupti.so.13")).unwrap();
    for (cupti, folder) in [(own.join("libcupti.so.13"), own), (mock_cupti(&[]), toolkit)] {
        let variables =
            [("CUPTI_LIBRARY", cupti), ("CUDA_HOME", root.path().into()), ("EXPECTED", folder)];
        let launch = |program: &std::path::Path| {
            let mut command = child::command(program);
            // No Python environment or conda prefix of this machine may answer first.
            command.env_clear().env("PATH", "/usr/bin:/bin").envs(variables);
            command
        };
        child::run(launch, || {
            let path = profiler().host_library_path();
            assert!(path.starts_with(&env::var("EXPECTED").unwrap()), "{path}");
            assert_eq!(profiler().chip_names().unwrap(), ["GA100", "GH100"]);
        });
    }
}

#[test]
fn bad_metrics_and_settings_are_refused() {
    Mock::run(&[], |_| {
        let error = builder(0).metrics(["lts__hit_rate.ratio"]).start().unwrap_err();
        assert!(matches!(error, Error::SeveralPasses { passes: 2, .. }));
        for bad in ["nothing.sum", "dram__bytes_read", "", "a\0b"] {
            let error = builder(0).metrics([bad, BYTES]).start().unwrap_err();
            assert!(matches!(error, Error::UnknownMetric { name, .. } if name == bad));
        }
        for settings in [
            builder(0).interval(Duration::ZERO),
            builder(0).interval(Duration::MAX),
            builder(0).interval(INTERVAL / 20_000),
            builder(0).decode_period(Duration::ZERO),
            builder(0).decode_period(Duration::MAX),
            builder(0).buffer_bytes(0),
            builder(0).buffer_bytes(usize::MAX),
        ] {
            assert!(matches!(settings.start(), Err(Error::InvalidSetting { .. })));
        }
        let chip = profiler().chip("GH100").unwrap();
        assert!(matches!(chip.passes([""; 0]), Err(Error::InvalidSetting { .. })));
    });
}

#[test]
fn a_card_that_is_newer_than_cupti_is_named() {
    Mock::run(&["CHIP=\"GZ100\""], |_| {
        assert_says(&builder(0).start().unwrap_err(), "`GZ100`");
    });
}

#[test]
fn memory_is_not_released_under_another_thread() {
    Mock::run(&[], |_| {
        let released = std::thread::spawn(|| profiler().release_unused_memory());
        assert_eq!(released.join().unwrap(), Ok(false));
    });
}
