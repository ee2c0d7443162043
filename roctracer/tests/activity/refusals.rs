//! Each case in which roctracer would end the process, or record nothing.

use super::*;
use gpu_tests::amd::{self, hip_mock, roctracer_mock};
use gpu_tests::child;
use roctracer::{Function, Hip, Library, ResultCode, RoctracerResult};
use std::path::Path;
use std::{env, fs};

fn start(library: Library) -> Result<Session, Error> {
    Session::builder(library).kinds(Kind::DEVICE_WORK).start(ignore)
}

fn with_hip(file: &Path, body: impl FnOnce(Library)) {
    let variables = [("HIP_LIBRARY", file), ("ROCTRACER_LIBRARY", &roctracer_mock(&[]))];
    child::with_env(variables, || body(Library::system().unwrap()));
}

fn assert_untraceable(result: Result<Session, Error>, words: &str) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Untraceable { .. }), "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn hip_is_loaded_before_roctracer_looks_for_it() {
    with_hip(&amd::running_hip_mock(&[]), |library| {
        assert_eq!(Hip::in_process(), None);
        let session = Session::builder(library).kinds([Kind::RUNTIME]).start(ignore).unwrap();
        Hip::in_process().unwrap().devices().unwrap();
        assert_eq!(session.stop().unwrap().delivered, 1);
    });
}

#[test]
fn a_missing_or_renamed_hip_is_an_error() {
    with_hip(Path::new("/no/such/hip"), |library| {
        assert!(matches!(start(library), Err(Error::LibraryNotFound(_))));
    });
    let folder = tempfile::tempdir().unwrap();
    fs::copy(hip_mock(6, &[]), folder.path().join("other.so")).unwrap();
    with_hip(&folder.path().join("other.so"), |library| {
        assert_untraceable(start(library), &env::var("HIP_LIBRARY").unwrap());
    });
}

#[test]
fn an_old_hip_is_refused_even_when_a_new_one_is_loaded_after_it() {
    with_hip(&hip_mock(6, &[]), |library| {
        // SAFETY: the mock behaves as HIP does.
        unsafe { Hip::open(hip_mock(5, &[])) }.unwrap();
        Hip::system().unwrap();
        assert_untraceable(start(library), "libamdhip64.so.5 cannot be traced: it lacks the hooks");
    });
}

#[test]
fn a_hip_that_is_newer_than_roctracer_is_refused() {
    on_mocks(&["NEWER"], |mock| assert_untraceable(start(mock.library), "ROCTRACER_LIBRARY"));
}

#[test]
fn a_hip_5_with_the_hooks_is_refused_by_a_roctracer_for_hip_6() {
    on_mocks(&["NO_R0600"], |mock| assert_untraceable(start(mock.library), "older than roctracer"));
}

#[test]
fn an_old_roctx_is_refused() {
    on_mocks(&[], |mock| {
        Roctx::load(&["NO_HOOK"]);
        assert_untraceable(builder(mock).kinds([Kind::MARKER]).start(ignore), "libroctx64");
        assert_eq!(mock.enabled(), 0);
    });
}

#[test]
fn a_second_session_and_another_profiler_are_told_apart() {
    on_mocks(&[], |mock| {
        let first = start(mock.library).unwrap();
        assert!(matches!(start(mock.library), Err(Error::Busy { is_another_tool: false, .. })));
        drop(first);
        mock.start_rival();
        let rivals = mock.enabled();
        assert!(matches!(start(mock.library), Err(Error::Busy { is_another_tool: true, .. })));
        assert_eq!(mock.enabled(), rivals);
    });
}

#[test]
fn a_profiler_that_starts_later_is_reported_and_keeps_its_records() {
    on_mocks(&[], |mock| {
        let session = builder(mock).start(ignore).unwrap();
        mock.start_rival();
        assert_eq!(session.stop(), Err(Error::TakenOver));
        mock.launch(c"theirs", 1);
        assert_eq!(mock.produced(), 1);
    });
}

#[test]
fn a_failed_start_switches_everything_off_and_frees_the_slot() {
    on_mocks(&["REFUSES=2"], |mock| {
        assert!(builder(mock).kinds([Kind::BARRIER]).start(ignore).unwrap_err().is_unsupported());
        let unknown = builder(mock).functions([107, 9999].map(Function::new)).start(ignore);
        assert_eq!(
            unknown.unwrap_err().code(),
            Some(ResultCode::Roctracer(RoctracerResult::INVALID_ARGUMENT))
        );
        assert_eq!(mock.enabled(), 0);
        start(mock.library).unwrap().stop().unwrap();
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn the_real_hip_5_2_is_refused_and_6_3_is_accepted() {
    for release in amd::Hip::ALL {
        release.run(|| {
            // SAFETY: the mock behaves as roctracer does.
            let library = unsafe { Library::open(roctracer_mock(&["VENDOR_HEADERS"])) }.unwrap();
            if release == amd::Hip::V5_2 {
                return assert_untraceable(start(library), "lacks the hooks");
            }
            let (session, hip) = (start(library).unwrap(), library.hip().unwrap());
            assert_eq!(hip.function_name(Function::new(107)), Some("hipLaunchKernel"));
            assert!(hip.named_functions().count() > 300);
            assert_eq!(session.stop().unwrap().delivered, 0);
        });
    }
}
