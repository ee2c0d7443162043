//! Holds the declarations that have no header to Intel's real libraries.

use gpu_tests::pti::Release;
use std::ffi::CStr;
use std::ptr;
use xpupti::sys::*;
use xpupti::{Library, ResultCode, sys_later as later};

/// How far `ptiViewGetNextRecord` steps over a record of this kind.
fn real_size(library: Library, kind: pti_view_kind) -> usize {
    // Wherever the step ends, it finds a record of the same kind.
    let mut buffer = [u64::from(kind); 128];
    let (start, length) = (buffer.as_mut_ptr().cast::<u8>(), size_of_val(&buffer));
    let next = library.functions().ptiViewGetNextRecord.unwrap();
    let mut record = ptr::null_mut();
    for _ in 0..2 {
        // SAFETY: the buffer is aligned and this long, and `record` is null or within it.
        let code = unsafe { next(start, length, &mut record) };
        assert_eq!(ResultCode::from_raw(code), ResultCode::SUCCESS);
    }
    record.addr() - start.addr()
}

fn declared_sizes(release: Release) -> Vec<(pti_view_kind, usize)> {
    let mut sizes =
        vec![(PTI_VIEW_EXTERNAL_CORRELATION, size_of::<pti_view_record_external_correlation>())];
    if release < Release::V0_17 {
        sizes.extend([
            (PTI_VIEW_COLLECTION_OVERHEAD, size_of::<pti_view_record_overhead>()),
            (PTI_VIEW_SYCL_RUNTIME_CALLS, size_of::<pti_view_record_sycl_runtime>()),
        ]);
    } else {
        use later::*;
        sizes.extend([
            (PTI_VIEW_COLLECTION_OVERHEAD, size_of::<later::pti_view_record_overhead>()),
            (PTI_VIEW_RUNTIME_API, size_of::<pti_view_record_api>()),
            (PTI_VIEW_DRIVER_API, size_of::<pti_view_record_api>()),
            (PTI_VIEW_DEVICE_SYNCHRONIZATION, size_of::<pti_view_record_synchronization>()),
        ]);
    }
    if release < Release::V1_2 {
        sizes.extend([
            (PTI_VIEW_DEVICE_GPU_KERNEL, size_of::<pti_view_record_kernel>()),
            (PTI_VIEW_DEVICE_GPU_MEM_COPY, size_of::<pti_view_record_memory_copy>()),
            (PTI_VIEW_DEVICE_GPU_MEM_COPY_P2P, size_of::<pti_view_record_memory_copy_p2p>()),
            (PTI_VIEW_DEVICE_GPU_MEM_FILL, size_of::<pti_view_record_memory_fill>()),
        ]);
    } else {
        use later::*;
        sizes.extend([
            (PTI_VIEW_DEVICE_GPU_KERNEL, size_of::<pti_view_record_kernel_v2>()),
            (PTI_VIEW_DEVICE_GPU_MEM_COPY, size_of::<pti_view_record_memory_copy_v2>()),
            (PTI_VIEW_DEVICE_GPU_MEM_COPY_P2P, size_of::<pti_view_record_memory_copy_p2p_v2>()),
            (PTI_VIEW_DEVICE_GPU_MEM_FILL, size_of::<pti_view_record_memory_fill_v2>()),
            (PTI_VIEW_COMMUNICATION, size_of::<pti_view_record_comms>()),
        ]);
    }
    sizes
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn every_record_is_as_long_as_each_real_library_thinks() {
    for release in Release::WHEELS {
        release.machine("pvc").run(|| {
            let library = Library::system().unwrap();
            for (kind, size) in declared_sizes(release) {
                assert_eq!(real_size(library, kind), size, "kind {kind} in {release:?}");
            }
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn real_libraries_name_an_api_id_by_its_group() {
    for release in [Release::V0_17, Release::V1_2] {
        release.machine("pvc").run(|| {
            let get = Library::system().unwrap().later_functions().ptiViewGetApiIdName.unwrap();
            for (group, prefix) in
                [(later::PTI_API_GROUP_LEVELZERO, "ze"), (later::PTI_API_GROUP_SYCL, "ur")]
            {
                let mut name = ptr::null();
                // SAFETY: the pointer is to one writable pointer.
                assert_eq!(unsafe { get(group, 1, &mut name) }, PTI_SUCCESS);
                // SAFETY: on success the name is a static C string.
                let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap();
                assert!(name.starts_with(prefix), "{name}");
            }
        });
    }
}
