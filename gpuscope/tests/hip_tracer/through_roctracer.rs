//! Sessions that use roctracer.

use super::*;

#[test]
fn a_program_gives_kinetos_events_on_the_unix_clock() {
    on_mocks(&[], |mock| {
        let (roctx, before) = (Roctx::load(&[]), unix_now());
        let trace = trace(|| {
            let _id = ExternalId::push(mock.library, 42).unwrap();
            roctx.push(c"step");
            mock.run_program();
            roctx.pop();
        });
        let expected = "step, hipMalloc, Memcpy HtoD (Host -> Device), hipMemcpy, Memset (Device), \
            hipMemset, _Z5scalePf, hipLaunchKernel, Memcpy DtoH (Device -> Host), hipMemcpy, \
            hipDeviceSynchronize, step";
        assert_eq!(trace.names.join(", "), expected);
        assert_eq!(trace.keys, ["hip_driver_version", "hip_runtime_version", "roctracer_version"]);
        assert_eq!(trace.devices[0].properties["numSms"], 304);
        assert_eq!((trace.warnings.as_str(), &trace.incomplete), ("", &None));

        for [work, call] in trace.events[2..10].as_chunks().0 {
            assert!(work.correlation != 0 && work.correlation == call.correlation && call.submits);
            assert_eq!([work.external_id, call.external_id], [Some(42); 2]);
        }
        assert_eq!(trace.named("Memset (Device)").bytes, Some(512));
        assert_eq!(trace.queue_of("Memset (Device)"), Queue::new(0, 1));
        assert!(!trace.named("hipDeviceSynchronize").submits);
        let slack = 1_000_000;
        let run = before - slack..unix_now() + slack;
        assert!(trace.events.iter().all(|it| run.contains(&it.span.unwrap().start())));
    });
}

#[test]
fn work_keeps_its_correlation_whichever_calls_are_shown() {
    on_mocks(&[], |mock| {
        for (calls, count) in [(Calls::None, 4), (Calls::Work, 10), (Calls::All, 11)] {
            let trace = trace_with(tracer(), calls, |_| mock.run_program());
            assert_eq!(trace.names.len(), count, "{:?}", trace.names);
            assert!(trace.events.iter().all(|it| it.correlation != 0));
        }
    });
}

fn launch_on_each(mock: &Mock, cpus: u32, withheld: &[u32], devices: u32) -> Trace {
    let root = tempfile::tempdir().unwrap();
    write_topology(root.path(), cpus, 8, withheld);
    let tracer = HipTracer::new().with_host(Host::rooted_at(root.path()));
    trace_with(tracer, Calls::None, |_| {
        for device in 0..devices {
            assert_eq!(mock.set_device(device as i32), 0);
            mock.launch(&std::ffi::CString::new(device.to_string()).unwrap(), 1);
        }
    })
}

#[test]
fn agents_become_hips_devices_with_no_fixed_offset() {
    for (cpus, visible, devices) in [(2, "", 8), (1, "", 8), (2, "5,0,3", 3), (1, "7", 1)] {
        let (cpus_set, visible_set) =
            (format!("env:MOCK_CPUS={cpus}"), format!("env:HIP_VISIBLE_DEVICES={visible}"));
        let settings = ["env:MOCK_GPUS=8", &cpus_set, &visible_set];
        on_mocks(&settings[..if visible.is_empty() { 2 } else { 3 }], |mock| {
            let trace = launch_on_each(mock, cpus, &[], devices);
            assert_eq!((trace.devices.len() as u32, trace.warnings.as_str()), (devices, ""));
            (0..devices).for_each(|it| assert_eq!(trace.queue_of(&it.to_string()).device, it));
        });
    }
}

#[test]
fn a_container_numbers_only_the_gpus_that_it_was_given() {
    // With the first two GPUs withheld, HSA calls the third agent 2: the mock's 0 CPUs plus 2.
    on_mocks(&["env:MOCK_GPUS=8", "env:MOCK_CPUS=0", "env:HIP_VISIBLE_DEVICES=3,2"], |mock| {
        let trace = launch_on_each(mock, 2, &[0, 1], 2);
        assert_eq!([trace.queue_of("0").device, trace.queue_of("1").device], [0, 1]);
    });
}

#[test]
fn an_agent_that_cannot_be_placed_gets_its_own_device_and_a_warning() {
    on_mocks(&["env:MOCK_GPUS=2"], |mock| {
        let trace = trace(|| mock.launch(c"k", 2));
        assert_eq!((trace.queue_of("k").device, trace.devices.len()), (2, 3));
        assert_eq!(trace.warnings.matches("agent 2 could not be matched").count(), 1);
    });
}

#[test]
fn a_machine_with_no_gpu_or_another_profiler_is_refused() {
    on_mocks(&[], |mock| {
        let root = tempfile::tempdir().unwrap();
        write_topology(root.path(), 2, 1, &[0]);
        let kind = |it: HipTracer| it.start(&Options::default(), Box::new(Counter)).err().unwrap();
        let bare = HipTracer::new().with_host(Host::rooted_at(root.path()));
        assert_eq!(kind(bare).kind(), ErrorKind::NoDevice);
        mock.start_rival();
        assert_eq!(kind(tracer()).kind(), ErrorKind::Busy);
    });
}

#[test]
fn bad_times_are_untimed_and_close_or_overlapping_ones_are_kept() {
    on_mocks(&[], |mock| {
        let now = mock.library.timestamp().unwrap().unwrap();
        let times = [(0, 0), (now, 0), (now, now - 1), (now - 99, now - 50), (now - 77, now - 1)];
        let trace = trace(|| {
            times.iter().for_each(|&(start, end)| mock.kernel(c"k", start, end));
        });
        let spans: Vec<_> = trace.events.iter().map(|it| it.span).collect();
        let [None, None, None, Some(first), Some(second)] = spans[..] else { panic!("{spans:?}") };
        assert_eq!((first.duration(), first.end() - second.start()), (49, 27));
    });
}

#[test]
fn the_clocks_drift_is_followed() {
    on_mocks(&[], |mock| {
        let mut bracket = 0..0;
        let trace = trace_with(tracer(), Calls::None, |session| {
            // The mock's clock gains 50 µs meanwhile.
            std::thread::sleep(Duration::from_secs(1));
            let readings = (0..20).map(|_| (unix_now(), mock.library.timestamp(), unix_now()));
            let (before, now, after) = readings.min_by_key(|it| it.2 - it.0).unwrap();
            bracket = before - 15_000..after + 15_000;
            let now = now.unwrap().unwrap();
            mock.kernel(c"k", now, now);
            session.flush().unwrap();
        });
        assert!(bracket.contains(&trace.named("k").span.unwrap().start()));
    });
}

#[test]
fn kernels_that_never_arrive_are_untimed_and_a_graph_does_not_hide_them() {
    on_mocks(&["HOLDS_BACK"], |mock| {
        assert_eq!(trace(|| mock.launch(c"k", 2)).incomplete, None);
        let trace = trace_with(tracer().wait_for_devices(false), Calls::None, |_| {
            mock.launch_graph();
            mock.run_program();
            mock.launch(c"k", 2);
        });
        assert_eq!(trace.untimed(), 2);
    });
}

#[test]
fn a_window_whose_work_is_held_back_gives_the_cure() {
    on_mocks(&["HOLDS_BACK"], |mock| {
        let (sender, trace) = channel();
        let sink = Box::new(Keeper(Trace::default(), sender));
        let session = tracer().wait_for_devices(false).start(&Options::default(), sink).unwrap();
        mock.launch(c"k", 1);
        session.stop_after_work(Duration::ZERO).unwrap();
        let trace = trace.recv().unwrap();
        assert_eq!((trace.untimed(), trace.warnings.contains("synchronise before")), (1, true));
    });
}

#[test]
fn a_pinned_copy_gets_its_size_from_its_call_and_is_missed_if_it_never_arrives() {
    on_mocks(&["HOLDS_BACK"], |mock| {
        let trace = trace(|| mock.upload_pinned(1 << 20));
        assert_eq!(trace.named("Memcpy HtoD (Host -> Device)").bytes, Some(1 << 20));
        let hasty = tracer().wait_for_devices(false);
        let trace = trace_with(hasty, Calls::None, |_| mock.upload_pinned(1 << 20));
        assert_eq!(Vec::from_iter(trace.events.iter().map(|it| it.span)), [None]);
    });
}

#[test]
fn a_fill_that_never_arrives_is_missed_unless_it_has_no_bytes() {
    for (bytes, missed) in [(8, 1), (0, 0)] {
        on_mocks(&["HOLDS_BACK"], |mock| {
            let hasty = tracer().wait_for_devices(false);
            assert_eq!(trace_with(hasty, Calls::None, |_| mock.fill(bytes)).untimed(), missed);
        });
    }
}

#[test]
fn launches_that_are_captured_are_not_missed() {
    on_mocks(&[], |mock| {
        let trace = trace(|| {
            mock.begin_capture();
            mock.launch(c"k", 5);
            mock.end_capture();
            mock.launch_graph();
        });
        assert_eq!((trace.named("node").kind, trace.incomplete), (Kind::Kernel, None));
    });
}

#[test]
fn a_tracer_that_leaves_hip_alone_describes_the_devices_at_the_first_event() {
    on_mocks(&[], |mock| {
        let trace = trace_with(tracer().start_hip(false), Calls::None, |_| mock.launch(c"k", 1));
        assert_eq!(trace.devices[0].properties["numSms"], 304);
        assert_eq!((trace.queue_of("k").device, trace.warnings.as_str()), (0, ""));
    });
}

#[test]
fn an_old_roctx_costs_only_the_ranges() {
    on_mocks(&[], |mock| {
        let late = trace_with(tracer(), Calls::Work, |session| {
            Roctx::load(&["NO_HOOK"]);
            session.flush().unwrap();
            mock.launch(c"k", 1);
        });
        for trace in [late, trace(|| mock.launch(c"k", 1))] {
            assert_eq!(trace.named("k").kind, Kind::Kernel);
            assert!(trace.incomplete.unwrap().starts_with("ROCTX ranges were not recorded"));
        }
    });
}

#[test]
fn a_roctx_that_is_loaded_late_makes_only_that_session_incomplete() {
    let check = || {
        let program = || {
            let roctx = Roctx::load(&[]);
            roctx.push(c"step");
            roctx.pop();
        };
        let [late, next] = [trace(program), trace(program)];
        assert!(late.incomplete.unwrap().contains("libroctx64.so was loaded after tracing began"));
        assert_eq!((next.named("step").kind, next.incomplete), (Kind::Range, None));
    };
    on_mocks(&[], |_| check());
    on_rocm(Rocm::NEW, &[], |_| check());
}

#[test]
fn a_forked_child_neither_hangs_nor_touches_the_parents_trace() {
    on_mocks(&[], |mock| {
        let mut session = Some(counting());
        mock.launch(c"parent", 3);
        // So that no other thread is inside HIP at the fork.
        session.as_mut().unwrap().flush().unwrap();
        in_fork(|| {
            mock.launch(c"child", 20_000);
            let mut session = session.take().unwrap();
            session.flush().is_ok() && session.stop().is_ok() && COUNTED.load(Relaxed) == 6
        });
        mock.launch(c"parent", 1);
        session.unwrap().stop().unwrap();
        assert_eq!(COUNTED.load(Relaxed), 8);
        in_fork(|| {
            let session = counting();
            mock.launch(c"child", 10_000);
            session.stop().is_ok() && COUNTED.load(Relaxed) == 20_008
        });
    });
}

#[test]
fn a_record_costs_no_allocation() {
    on_mocks(&[], |mock| {
        let (roctx, mut session) = (Roctx::load(&[]), counting());
        let mut allocations = |count| {
            let before = allocations();
            for _ in 0..count {
                roctx.push(c"step");
                mock.run_program();
                roctx.pop();
            }
            session.flush().unwrap();
            allocations() - before
        };
        allocations(1);
        // The tables of ranges double a few times.
        let count = allocations(5000);
        assert!(count < 80, "{count}");
        session.stop().unwrap();
        assert_eq!(COUNTED.load(Relaxed), 5001 * 12);
    });
}

#[test]
fn a_thousand_sessions_lose_no_record_and_leak_nothing() {
    on_mocks(&["env:MALLOC_ARENA_MAX=1"], |mock| {
        let count = |folder| fs::read_dir(folder).unwrap().count();
        // One more than now: the pool's.
        let threads = count("/proc/self/task") + 1;
        let cycles = |cycles| {
            for _ in 0..cycles {
                let session = counting();
                mock.run_program();
                session.stop().unwrap();
            }
            assert!(wait_until(Duration::from_secs(30), || count("/proc/self/task") == threads));
            (heap_bytes(), count("/proc/self/fd"))
        };
        let (before, after) = (cycles(50), cycles(1000));
        assert_eq!((COUNTED.load(Relaxed), mock.produced()), (1050 * 10, 1050 * 10));
        assert!(after.0 < before.0 + 16_000, "{before:?} grew to {after:?}");
        assert_eq!((after.1, mock.enabled()), (before.1, 0));
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn sessions_in_a_process_with_the_real_runtime_get_just_their_own_work() {
    for runtime in RUNTIMES {
        on_real_runtime(runtime, |program| {
            let trace = |steps| trace_with(HipTracer::new(), Calls::None, |_| program.run(steps));
            // The first session starts before HIP, and stopping is what waits for the work.
            let first = trace("copy:pd:64:1 device:1 fill:512 launch:a");
            assert_eq!((first.warnings.as_str(), &first.incomplete), ("", &None));
            assert_eq!((first.devices.len(), first.events.len()), (2, 3));
            assert_eq!(first.named("Memcpy HtoD (Host -> Device)").bytes, Some(64));
            assert_eq!(first.named("Memset (Device)").bytes, Some(512));
            assert_eq!(first.queue_of("a").device, 1);

            program.run("launch:a sync");
            let second = trace("threads fork join launch:b");
            assert_eq!((second.events.len(), &second.incomplete), (201, &None));
            assert_eq!(["b", "c", "d"].map(|it| second.queue_of(it).device), [1, 0, 1]);
            assert!(second.events.iter().all(|it| it.span.is_some() && it.correlation != 0));
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_gpu_that_a_container_withholds_leaves_no_gap_in_the_real_hsas_numbers() {
    for runtime in RUNTIMES {
        on_real_runtime(&format!("--withhold 0 {runtime}"), |program| {
            let (sender, agents) = channel();
            let handler = move |record: Record<'_>| {
                if let Record::Kernel(kernel) = record {
                    sender.send(kernel.work().agent).unwrap();
                }
            };
            let builder = activity::Session::builder(roctracer::Library::system().unwrap());
            let mut session = builder.kinds([activity::Kind::KERNEL]).start(handler).unwrap();
            program.run("launch:a sync");
            let has_come = || session.flush().is_ok() && session.statistics().delivered == 1;
            assert!(wait_until(Duration::from_secs(60), has_come));
            let gpus = Vec::from_iter(roctracer::Topology::system().unwrap().gpus());
            let [(agent, address)] = gpus[..] else { panic!("{gpus:?}") };
            assert_eq!((agents.recv(), address.bus), (Ok(agent), 4));
        });
    }
}
