//! The table getters, called as a loader calls them.

use std::{ffi::c_void, ptr};

use ze_sim::raw::*;
use ze_sim_driver::{zeGetDeviceProcAddrTable, zeGetGlobalProcAddrTable};

type Getter = unsafe extern "C" fn(ze_api_version_t, *mut *mut c_void) -> ze_result_t;

/// The length of the part of a table that `getter` writes to.
fn extent(getter: Getter, version: ze_api_version_t) -> Result<usize, ze_result_t> {
    let untouched = ptr::dangling_mut();
    let mut table = [untouched; 64];
    // SAFETY: the table is longer than that of any version.
    match unsafe { getter(version, table.as_mut_ptr()) } {
        ZE_RESULT_SUCCESS => Ok(table.iter().rposition(|slot| *slot != untouched).unwrap() + 1),
        failure => Err(failure),
    }
}

#[test]
fn the_shorter_tables_of_an_old_loader_are_not_overrun() {
    assert_eq!(extent(zeGetGlobalProcAddrTable, ZE_API_VERSION_1_9), Ok(1));
    assert_eq!(extent(zeGetGlobalProcAddrTable, ZE_API_VERSION_1_10), Ok(2));
    assert_eq!(extent(zeGetDeviceProcAddrTable, ZE_API_VERSION_1_0), Ok(14));
    assert_eq!(extent(zeGetDeviceProcAddrTable, ZE_API_VERSION_1_4), Ok(18));
    assert_eq!(extent(zeGetDeviceProcAddrTable, ZE_API_VERSION_1_7), Ok(19));
}

#[test]
fn another_major_version_is_refused() {
    assert_eq!(extent(zeGetGlobalProcAddrTable, 2 << 16), Err(ZE_RESULT_ERROR_UNSUPPORTED_VERSION));
}
