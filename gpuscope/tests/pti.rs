//! PTI's version keys.

#![cfg(target_os = "linux")]

use gpu_tests::child;
use gpu_tests::mock::Mock;
use gpu_tests::pti::{Release, mock};
use gpuscope::adapters::Pti;
use gpuscope::{VersionSource, Versions};
use serde_json::json;

fn versions_of(mock: Mock) -> Versions {
    // SAFETY: the mock has PTI's signatures.
    let library = unsafe { xpupti::Library::open(mock.library("libpti_view.so.1")) }.unwrap();
    Pti::new().with_library(library).versions()
}

#[test]
fn both_keys_are_written_as_strings() {
    let json = serde_json::to_value(versions_of(mock([1, 10, 0]))).unwrap();
    assert_eq!(json, json!({"pti_version": "1.10.0", "xpupti_version": "1.10.0"}));
}

#[test]
fn a_failed_query_omits_both_keys_and_keeps_its_reason() {
    let versions = versions_of(mock([1, 2, 0]).define("VERSION_TEXT=NULL"));
    assert!(versions.found.is_empty());
    assert_eq!(
        Vec::from_iter(versions.missing.values()),
        ["ptiVersionString gave a null pointer"; 2]
    );
}

#[test]
fn a_missing_library_is_the_reason() {
    child::with_env([("PTI_LIBRARY", gpu_tests::cache("empty").join("absent.so"))], || {
        let reason = &Pti::new().versions().missing["xpupti_version"];
        assert!(reason.starts_with("no usable PTI library") && reason.contains("absent.so"));
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn each_real_release_gives_its_version() {
    for release in Release::ALL {
        child::with_env([("PTI_LIBRARY", release.library())], || {
            assert_eq!(Pti::new().versions().found["pti_version"].to_string(), release.version());
        });
    }
}
