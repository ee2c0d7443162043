use super::*;
use std::collections::BTreeSet;

#[test]
fn devices_are_unified_by_vendor_and_uuid() {
    let folder = tempfile::tempdir().unwrap();
    let recording = recording(folder.path().join("t.json"));
    for (vendor, index, uuid) in [
        (Vendor::Nvidia, 0, 1),
        (Vendor::Nvidia, 5, 2),
        (Vendor::Nvidia, 0, 2),
        (Vendor::Amd, 0, 1),
    ] {
        let mut sink = begin(&recording, vendor, 4000 + index, None);
        sink.device(&device(index, uuid));
        sink.event(&event(Kind::Kernel, "k", Place::Queue(Queue::new(index, 7)), 0, 1));
        sink.end(None);
    }
    let trace = load(&recording.finish().files[0]);
    assert_eq!(column(&trace, "kernel", "/args/device"), json!([0, 5, 5, 1]));
    assert_eq!(column(&trace, "kernel", "/tid"), json!([7, 1_000_007, 2_000_007, 3_000_007]));
    assert_eq!(trace["deviceProperties"].as_array().unwrap().len(), 3);
    assert_eq!(trace["deviceProperties"][2]["name"], "card 2");
    assert!(trace["cupti_version"].is_u64() && trace["roctracer_version"].is_string());
}

#[test]
fn concurrent_sources_keep_their_flows_apart() {
    let folder = tempfile::tempdir().unwrap();
    let recording = recording(folder.path().join("t.json.gz"));
    std::thread::scope(|scope| {
        for pid in 4000..4008 {
            let recording = &recording;
            scope.spawn(move || {
                let mut sink = begin(recording, Vendor::Nvidia, pid, None);
                sink.device(&device(0, 1));
                (1..=300).for_each(|n| launch(&mut *sink, "cudaLaunchKernel", n, n * 7000));
                sink.end(None);
            });
        }
    });
    let report = recording.finish();
    assert_eq!((report.sources, report.events), (8, 4800));
    let trace = load(&report.files[0]);
    let distinct = |phase, key: &str| -> BTreeSet<_> {
        events(&trace, "ph", phase).iter().map(|event| event[key].as_u64().unwrap()).collect()
    };
    assert_eq!((distinct("s", "id").len(), distinct("f", "tid").len()), (2400, 8));
    assert_eq!(distinct("s", "id"), distinct("f", "id"));
}

#[test]
fn a_process_and_a_device_with_one_number_get_separate_rows() {
    let folder = tempfile::tempdir().unwrap();
    let recording = recording(folder.path().join("t.json"));
    let mut sink = begin(&recording, Vendor::Nvidia, 1, None);
    sink.event(&event(Kind::Range, "step", THREAD, 0, 1));
    sink.event(&event(Kind::Kernel, "k", Place::Queue(Queue::new(1, 7)), 0, 1));
    let trace = load(&recording.finish().files[0]);
    assert_ne!(column(&trace, "kernel", "/pid"), column(&trace, "user_annotation", "/pid"));
    assert_eq!(column(&trace, "kernel", "/args/device"), json!([1]));
}
