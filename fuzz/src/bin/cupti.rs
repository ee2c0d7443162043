//! Any buffer from CUPTI is read within each record's bounds.

#![no_main]

use cupti::activity::{Kind, Record, Session};
use cupti::{Library, sys};
use gpu_fuzz::{Texts, fenced, first_word, mock_definitions, mock_function, read, read_with_raw};
use std::ffi::c_int;
use std::mem::offset_of;
use std::ptr;
use std::sync::{LazyLock, Mutex};

static DELIVERED: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Mock {
    library: Library,
    session: Session,
    return_buffer: unsafe extern "C" fn(*const u8, usize, c_int),
}

static MOCK: LazyLock<Mutex<Mock>> = LazyLock::new(|| {
    let file = gpu_tests::nvidia::mock_tracing_cupti(&mock_definitions());
    // SAFETY: the mock behaves as CUPTI does, and has this function.
    let (library, return_buffer) =
        unsafe { (Library::open(&file).unwrap(), mock_function(&file, c"mock_return")) };
    let session = Session::builder(library).start(|record: Record<'_>| {
        fenced(record.as_bytes(), || read_all(record));
        DELIVERED.lock().unwrap().extend(record.as_bytes());
    });
    Mutex::new(Mock { library, session: session.unwrap(), return_buffer })
});

fn read_all(record: Record<'_>) {
    read!(record: kind, clone);
    match record {
        Record::Kernel(it) => read_with_raw!(it in record: name, name_lossy, times, work, grid,
            block, registers_per_thread, static_shared_bytes, dynamic_shared_bytes),
        Record::Memcpy(it) => {
            read_with_raw!(it in record: times, work, bytes, copy_kind, source, destination)
        }
        Record::PeerMemcpy(it) => read_with_raw!(it in record: times, work, bytes, copy_kind,
            source, destination, source_device, destination_device),
        Record::Memset(it) => read_with_raw!(it in record: times, work, bytes, value, destination),
        Record::Call(it) => {
            read_with_raw!(it in record: function, times, thread_id, correlation_id, return_value);
            let times = it.times();
            read!(times: duration);
        }
        Record::Synchronization(it) => read_with_raw!(it in record: synchronization_kind, times,
            correlation_id, context, stream),
        Record::Overhead(it) => read_with_raw!(it in record: overhead_kind, times, thread_id),
        Record::ExternalCorrelation(it) => {
            read_with_raw!(it in record: external_kind, external_id, correlation_id)
        }
        Record::Marker(it) => {
            read_with_raw!(it in record: id, is_start, is_end, timestamp, thread_id, name, domain)
        }
        Record::Other(it) => {
            assert_eq!((it.kind(), it.as_bytes()), (record.kind(), record.as_bytes()))
        }
        _ => panic!("add the accessors of {record:?}"),
    }
}

/// Where the library says that records start.
fn starts(library: Library, buffer: &mut [u8]) -> Vec<usize> {
    let next = library.functions().cuptiActivityGetNextRecord.unwrap();
    let (start, mut record, mut starts) = (buffer.as_mut_ptr(), ptr::null_mut(), Vec::new());
    // SAFETY: the buffer is this long, and `record` is null or the last answer.
    while unsafe { next(start, buffer.len(), &mut record) } == sys::CUPTI_SUCCESS {
        starts.push(record.addr() - start.addr());
    }
    starts
}

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&MOCK), |input: &[u8]| {
    let (mock, texts, mut buffer) = (MOCK.lock().unwrap(), Texts::new(input), input.to_vec());
    let starts = starts(mock.library, &mut buffer);
    for &start in &starts {
        let record = &mut buffer[start..];
        match first_word(record).map(Kind::from_raw) {
            Some(Kind::KERNEL | Kind::SERIAL_KERNEL) => {
                texts.point(record, offset_of!(sys::CUpti_ActivityKernel8, name));
            }
            Some(Kind::MARKER) => {
                texts.point(record, offset_of!(sys::CUpti_ActivityMarker2, name));
                texts.point(record, offset_of!(sys::CUpti_ActivityMarker2, domain));
            }
            _ => {}
        }
    }

    let before = mock.session.statistics();
    // SAFETY: the buffer is this long, and its texts outlast the call, which delivers it.
    unsafe { (mock.return_buffer)(buffer.as_ptr(), buffer.len(), 1) };
    let after = mock.session.statistics();
    let dropped = after.dropped - before.dropped;
    assert_eq!(after.delivered - before.delivered + dropped, starts.len() as u64);
    assert!(dropped <= 1, "only the last record can be cut short");
    assert!(buffer.starts_with(DELIVERED.lock().unwrap().drain(..).as_slice()));
});
