//! What calls and device work become: their names, details, times and ids.

use super::*;

#[test]
fn each_choice_of_calls_gives_its_events_under_kinetos_names() {
    let device = [
        "add",
        "direct",
        "Memcpy HtoD (Pageable -> Device)",
        "Memcpy PtoP (Device -> Device)",
        "Memset (Device)",
    ];
    // The range is on its thread, and on its stream.
    let work = [
        "cudaLaunchKernel",
        "cuLaunchKernel",
        "cudaMemcpyAsync",
        "cudaDeviceSynchronize",
        "step",
        "step",
    ];
    let rest = ["cudaGetDevice", "Context Sync", "Buffer Flush"];
    alone(|| {
        for mock in [Mock::new(&["VERSION=18"]), Mock::new(&[])] {
            for (calls, mut expected) in [
                (Calls::None, device.to_vec()),
                (Calls::Work, [&device[..], &work].concat()),
                (Calls::All, [&device[..], &work, &rest].concat()),
            ] {
                let options = Options::default().with_calls(calls);
                let seen = trace_with(&mock, &options, Mock::run_program);
                let mut names = seen.names();
                names.sort();
                expected.sort();
                assert_eq!((names, seen.warnings.len(), seen.dropped), (expected, 0, 0));
            }
        }
    });
}

#[test]
fn events_carry_their_details_and_devices_are_described() {
    alone(|| {
        let seen = trace(&[], |mock| {
            let _id = ExternalId::push(mock.cupti, ExternalKind::CUSTOM0, 77).unwrap();
            mock.run_program();
        });
        let (call, kernel) = (seen.named("cudaLaunchKernel"), seen.named("add"));
        assert_eq!((call.place, call.submits), (Place::Thread(thread_id().into()), true));
        assert_eq!((call.correlation, kernel.correlation, kernel.external_id), (2, 2, Some(77)));
        let launch = kernel.launch.unwrap();
        assert_eq!(
            (launch.grid, launch.block, launch.shared_bytes),
            ([2, 3, 4], [32, 5, 6], Some(128))
        );
        assert!(!seen.named("cudaDeviceSynchronize").submits);
        assert_eq!(seen.named("cuLaunchKernel").kind, Kind::DriverCall);
        let copy = seen.named("Memcpy PtoP (Device -> Device)");
        assert_eq!((copy.bytes, copy.peer), (Some(2048), Some(Peer { from: 0, to: 1 })));
        let (range, call) = (seen.named("step").span.unwrap(), call.span.unwrap());
        assert!(range.start() <= call.start() && call.end() <= range.end());
        assert_eq!(seen.devices[1].properties["name"], "Mock GPU 1");
        assert_eq!(seen.devices[1].properties["numSms"], 132);
    });
}

#[test]
fn times_are_exact_or_absent() {
    alone(|| {
        let at = 1_800_000_000_000_000_000;
        let times =
            [(0, 0), (at, 0), (at, at - 1), (at, at + 100), (at + 1, at + 2), (at + 73, at + 99)];
        let seen = trace(&[], |mock| times.iter().for_each(|&it| mock.kernel(Some(c"k"), it)));
        let spans =
            Vec::from_iter(seen.events.iter().map(|it| it.1.span.map(|s| (s.start(), s.end()))));
        assert_eq!(spans, [None, None, None, Some(times[3]), Some(times[4]), Some(times[5])]);
    });
}

#[test]
fn a_clock_that_counts_from_boot_becomes_unix_time() {
    alone(|| {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
        let before = now();
        let seen = trace(&["BOOT_CLOCK"], |mock| mock.launch(c"k"));
        assert!((before..now()).contains(&seen.named("k").span.unwrap().start()));
    });
}

#[test]
fn awkward_names_arrive_as_text() {
    alone(|| {
        let long = "x".repeat(64 << 10);
        let seen = trace(&[], |mock| {
            let long = CString::new(&*long).unwrap();
            for name in [Some(c"\"\\\n"), Some(c"\xff\xfe"), Some(&long), None] {
                mock.kernel(name, (1, 2));
            }
        });
        assert_eq!(seen.names(), ["\"\\\n", "\u{fffd}\u{fffd}", &long, "unknown"]);
    });
}

#[test]
fn a_graphs_kernels_share_their_launchs_ids() {
    alone(|| {
        let seen = trace(&[], |mock| {
            let _id = ExternalId::push(mock.cupti, ExternalKind::CUSTOM0, 5).unwrap();
            mock.launch_graph();
        });
        let ids = seen
            .events
            .iter()
            .map(|(_, it)| (it.correlation, it.external_id, it.graph.map(|it| it.node)));
        assert_eq!(
            Vec::from_iter(ids),
            [None, Some(1), Some(2), Some(3)].map(|node| (1, Some(5), node))
        );
    });
}

#[test]
fn only_the_programs_own_chosen_calls_are_recorded() {
    alone(|| {
        let seen = trace(&["BUSY", "CUDA_STARTED", "NAMES_KERNELS"], |mock| mock.launch(c"k"));
        assert_eq!(seen.names(), ["cudaLaunchKernel", "k"]);
        let (mock, all) =
            (Mock::new(&["NAMES_KERNELS"]), Options::default().with_calls(Calls::All));
        assert_eq!(
            trace_with(&mock, &all, |it| it.launch(c"k")).names(),
            ["cudaLaunchKernel", "k"]
        );
    });
}
