//! Any buffer from PTI is read within each record's bounds.

#![no_main]

use gpu_fuzz::{Texts, fenced, first_word, mock_definitions, mock_function, read, read_with_raw};
use gpu_tests::pti;
use std::mem::offset_of;
use std::sync::{LazyLock, Mutex};
use std::{env, ptr};
use xpupti::activity::{Kind, Record, Session};
use xpupti::{Library, sys};

static DELIVERED: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Mock {
    library: Library,
    session: Session,
    return_buffer: unsafe extern "C" fn(*const u8, usize),
}

static MOCK: LazyLock<Mutex<Mock>> = LazyLock::new(|| {
    // SAFETY: no other thread has started yet.
    unsafe { env::set_var("ZE_LOADER_LIBRARY", pti::mock_loader(1)) };
    let file = pti::mock_tracing(&mock_definitions());
    // SAFETY: the mock behaves as PTI does, and has this function.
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
        Record::Kernel(it) => {
            read_with_raw!(it in record: name, name_lossy, times, work, sycl_queue)
        }
        Record::Memcpy(it) => read_with_raw!(it in record: times, work, bytes, source, destination),
        Record::PeerMemcpy(it) => read_with_raw!(it in record: times, work, bytes, source,
            destination, source_device, destination_device),
        Record::Memset(it) => read_with_raw!(it in record: times, work, bytes, destination),
        Record::Call(it) => {
            read!(it: function, name, times, thread_id, correlation_id, return_value);
            let times = it.times();
            read!(times: duration);
        }
        Record::Synchronization(it) => read_with_raw!(it in record: synchronization_kind, times,
            thread_id, correlation_id, queue),
        Record::Overhead(it) => read_with_raw!(it in record: overhead_kind, times, thread_id),
        Record::ExternalCorrelation(it) => {
            read_with_raw!(it in record: external_kind, external_id, correlation_id)
        }
        Record::Other(it) => {
            assert_eq!((it.kind(), it.as_bytes()), (record.kind(), record.as_bytes()))
        }
        _ => panic!("add the accessors of {record:?}"),
    }
}

/// Where the library says that records start.
fn starts(library: Library, buffer: &mut [u8]) -> Vec<usize> {
    let next = library.functions().ptiViewGetNextRecord.unwrap();
    let (start, mut record, mut starts) = (buffer.as_mut_ptr(), ptr::null_mut(), Vec::new());
    // SAFETY: the buffer is this long, and `record` is null or a record whose kind is all there.
    while unsafe { next(start, buffer.len(), &mut record) } == sys::PTI_SUCCESS {
        let at = record.addr() - start.addr();
        starts.push(at);
        if at + size_of::<u32>() > buffer.len() {
            break;
        }
    }
    starts
}

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&MOCK), |input: &[u8]| {
    let (mut mock, texts, mut buffer) = (MOCK.lock().unwrap(), Texts::new(input), input.to_vec());
    let version = mock.library.version();
    let starts = starts(mock.library, &mut buffer);
    for &start in &starts {
        let record = &mut buffer[start..];
        match first_word(record).map(Kind::from_raw) {
            Some(Kind::KERNEL) => texts.point(record, offset_of!(sys::pti_view_record_kernel, _name)),
            Some(Kind::RUNTIME) if (version.major, version.minor) == (0, 10) => {
                texts.point(record, offset_of!(sys::pti_view_record_sycl_runtime, _name));
            }
            _ => {}
        }
    }

    let before = mock.session.statistics();
    // SAFETY: the buffer is this long, its texts outlast the flush, and no thread makes records.
    unsafe {
        (mock.return_buffer)(buffer.as_ptr(), buffer.len());
        mock.session.flush().unwrap();
    }
    let after = mock.session.statistics();
    let lost = after.dropped + after.damaged_buffers - before.dropped - before.damaged_buffers;
    assert_eq!(after.delivered - before.delivered + lost, starts.len() as u64);
    assert!(lost <= 1, "only the last record can be cut short, or of no known kind");
    assert!(buffer.starts_with(DELIVERED.lock().unwrap().drain(..).as_slice()));
});
