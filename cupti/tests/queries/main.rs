//! Searches and queries, over C mocks and NVIDIA's real libraries.

mod devices;
mod real_libraries;
mod search;
mod versions;

use cupti::{Driver, Library};
use gpu_tests::nvidia::{mock_cupti, mock_driver};

fn driver(definitions: &[&str]) -> Driver {
    // SAFETY: the mock behaves as the driver does.
    unsafe { Driver::open(mock_driver(definitions)) }.unwrap()
}

fn library(definitions: &[&str]) -> Library {
    // SAFETY: the mock behaves as CUPTI does.
    unsafe { Library::open(mock_cupti("libcupti.so.13", definitions)) }.unwrap()
}
