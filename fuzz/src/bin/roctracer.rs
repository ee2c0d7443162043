//! Any buffer from roctracer gives all its whole records.

#![no_main]

use gpu_fuzz::{Texts, first_word, mock_definitions, mock_function, read};
use gpu_tests::amd;
use roctracer::activity::{Kind, Record, Session};
use roctracer::sys::{self, activity_record_t};
use roctracer::{Hip, Library};
use std::mem::offset_of;
use std::sync::{LazyLock, Mutex};

const RECORD_BYTES: usize = size_of::<activity_record_t>();
const BUFFER_BYTES: usize = 4096;

static DELIVERED: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Mock {
    /// It is never freed, and must stay reachable for the leak checker.
    _hip: Hip,
    session: Session,
    send: unsafe extern "C" fn(*const u8, *const u8),
}

static MOCK: LazyLock<Mutex<Mock>> = LazyLock::new(|| {
    let file = amd::roctracer_mock(&mock_definitions());
    // SAFETY: the mocks behave as HIP and roctracer do, and the latter has this function.
    let (_hip, library, send) = unsafe {
        (
            Hip::open(amd::running_hip_mock(&[])).unwrap(),
            Library::open(&file).unwrap(),
            mock_function(&file, c"mock_send"),
        )
    };
    let builder = Session::builder(library).kinds(Kind::DEVICE_WORK).buffer_bytes(BUFFER_BYTES);
    let session = builder.start(|record: Record<'_>| {
        read_all(record);
        DELIVERED.lock().unwrap().extend(record.as_bytes());
    });
    Mutex::new(Mock { _hip, session: session.unwrap(), send })
});

fn read_all(record: Record<'_>) {
    read!(record: kind, clone);
    match record {
        Record::Kernel(it) => read!(it: name, name_lossy, times, work),
        Record::Memcpy(it) => read!(it: times, work, bytes, copy_kind),
        Record::Memset(it) => read!(it: times, work, bytes),
        Record::Barrier(it) => read!(it: times, work),
        Record::Call(it) => {
            read!(it: function, times, process_id, thread_id, correlation_id);
            let times = it.times();
            read!(times: duration);
        }
        Record::ExternalCorrelation(it) => read!(it: external_id, correlation_id),
        Record::Marker(it) => read!(it: id, is_start, is_end, timestamp, thread_id, name),
        Record::Other(it) => {
            assert_eq!((it.kind(), it.as_bytes()), (record.kind(), record.as_bytes()))
        }
        _ => panic!("add the accessors of {record:?}"),
    }
}

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&MOCK), |input: &[u8]| {
    // The session copies names, so some must be longer than one of its buffers.
    let texts = Texts::new(&[&[b'x'; BUFFER_BYTES], input].concat());
    let (mut mock, mut buffer) = (MOCK.lock().unwrap(), input.to_vec());
    for record in buffer.chunks_exact_mut(RECORD_BYTES) {
        let kind = first_word(record).zip(first_word(&record[offset_of!(activity_record_t, op)..]));
        if kind == Some((sys::ACTIVITY_DOMAIN_HIP_OPS, sys::HIP_OP_ID_DISPATCH)) {
            texts.point(record, offset_of!(activity_record_t, __bindgen_anon_3.kernel_name));
        }
    }

    let (before, range) = (mock.session.statistics(), buffer.as_ptr_range());
    // SAFETY: the range is the buffer's, and its texts outlast the call.
    unsafe { (mock.send)(range.start, range.end) };
    mock.session.flush().unwrap();
    let (whole, cut) = buffer.split_at(buffer.len() - buffer.len() % RECORD_BYTES);
    assert_eq!(DELIVERED.lock().unwrap().drain(..).as_slice(), whole);
    assert_eq!(mock.session.statistics().dropped - before.dropped, u64::from(!cut.is_empty()));
});
