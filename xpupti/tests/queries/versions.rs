//! Version queries. The mock aborts in every function that would start the real collector.

use gpu_tests::mock::Mock;
use gpu_tests::pti::mock;
use xpupti::{Error, Library, Version};

fn open(mock: Mock) -> Library {
    // SAFETY: the mock has PTI's signatures.
    unsafe { Library::open(mock.library("libpti_view.so")) }.unwrap()
}

fn with_text(expression: &str) -> Library {
    open(mock([1, 2, 0]).define(&format!("VERSION_TEXT={expression}")))
}

#[test]
fn versions_come_as_numbers_and_as_text_without_starting_the_collector() {
    let (old, new) = (open(mock([0, 10, 2])), open(mock([1, 2, 0])));
    assert_eq!((old.version(), new.version()), (Version::new(0, 10, 2), Version::new(1, 2, 0)));
    assert_eq!(old.version_text().unwrap(), "0.10.2");
    assert!(Version::new(0, 9, 9) < old.version() && old.version() < new.version());
}

#[test]
fn a_missing_function_fails_alone_and_by_name() {
    let library = open(mock([0, 10, 2]).define("WITHOUT_TEXT"));
    let error = library.version_text().unwrap_err();
    assert!(error.is_unsupported());
    assert_eq!((error.function(), error.code()), (Some("ptiVersionString"), None));
    assert_eq!(library.version().to_string(), "0.10.2");
    assert!(library.later_functions().ptiViewEnableDriverApi.is_none());
    assert!(open(mock([0, 11, 0])).later_functions().ptiViewEnableDriverApi.is_some());
}

#[test]
fn null_empty_and_overlong_text_is_refused() {
    for expression in ["NULL", "\"\"", &format!("\"{}\"", "1".repeat(257))] {
        let error = with_text(expression).version_text().unwrap_err();
        assert!(matches!(error, Error::InvalidReply { .. }), "{error}");
    }
}

#[test]
fn odd_text_stays_text() {
    assert_eq!(with_text(r#""1.2\"\n\xff""#).version_text().unwrap(), "1.2\"\n\u{fffd}");
}
