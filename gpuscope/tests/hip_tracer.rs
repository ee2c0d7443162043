//! The HIP tracer, over mocks of HIP and roctracer, and over the real ones.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use gpu_tests::amd::{RUNTIMES, write_topology};
use gpu_tests::fork::in_fork;
use gpu_tests::heap::{allocations, heap_bytes};
use gpu_tests::rocm::Rocm;
use gpu_tests::rocprofiler::on_rocm;
use gpu_tests::roctracer::{Mock, Roctx, on_mocks, on_real_runtime};
use gpu_trace_support::wait_until;
use gpuscope::Host;
use gpuscope::trace::{Calls, ErrorKind, Event, HipTracer, Kind, Options, Place, Queue, Session};
use gpuscope::trace::{Sink, Source, TracedDevice, Tracer};
use roctracer::activity::{self, ExternalId, Record};
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, SystemTime};

#[global_allocator]
static ALLOCATOR: gpu_tests::heap::Counting = gpu_tests::heap::Counting;

#[derive(Default)]
struct Trace {
    keys: Vec<String>,
    devices: Vec<TracedDevice>,
    names: Vec<String>,
    /// Without their names.
    events: Vec<Event<'static>>,
    warnings: String,
    incomplete: Option<String>,
}

impl Trace {
    fn named(&self, name: &str) -> Event<'static> {
        self.events[self.names.iter().position(|it| it == name).unwrap()]
    }

    fn untimed(&self) -> usize {
        self.events.iter().filter(|it| it.span.is_none()).count()
    }

    fn queue_of(&self, name: &str) -> Queue {
        let Place::Queue(queue) = self.named(name).place else { panic!("{name} is on a thread") };
        queue
    }
}

/// Sends the trace at its end.
struct Keeper(Trace, Sender<Trace>);

impl Sink for Keeper {
    fn begin(&mut self, source: &Source) {
        self.0.keys.extend(source.versions.found.keys().map(ToString::to_string));
    }

    fn device(&mut self, device: &TracedDevice) {
        assert_eq!(device.index as usize, self.0.devices.len());
        self.0.devices.push(device.clone());
    }

    fn event(&mut self, it: &Event<'_>) {
        if it.kind == Kind::ThreadName {
            return;
        }
        assert!(!self.0.keys.is_empty());
        let mut copy = Event::new(it.kind, "", it.place, it.span);
        (copy.correlation, copy.external_id) = (it.correlation, it.external_id);
        (copy.submits, copy.bytes) = (it.submits, it.bytes);
        self.0.events.push(copy);
        self.0.names.push(it.name.into());
    }

    fn warning(&mut self, text: &str) {
        self.0.warnings += text;
    }

    fn end(&mut self, incomplete: Option<&str>) {
        self.0.incomplete = incomplete.map(String::from);
        self.1.send(std::mem::take(&mut self.0)).unwrap();
    }
}

static COUNTED: AtomicU64 = AtomicU64::new(0);

struct Counter;

impl Sink for Counter {
    fn event(&mut self, event: &Event<'_>) {
        COUNTED.fetch_add((event.kind != Kind::ThreadName).into(), Relaxed);
    }
}

/// A tracer that cannot see the topology of the machine that runs the tests.
fn tracer() -> HipTracer {
    HipTracer::new().with_host(Host::rooted_at("/no/such/root"))
}

fn counting() -> Box<dyn Session> {
    tracer().start(&Options::default(), Box::new(Counter)).unwrap()
}

fn trace_with(tracer: HipTracer, calls: Calls, program: impl FnOnce(&mut dyn Session)) -> Trace {
    let (sender, trace) = channel();
    let sink = Box::new(Keeper(Trace::default(), sender));
    let mut session = tracer.start(&Options::default().with_calls(calls), sink).unwrap();
    program(&mut *session);
    let failure = session.stop().err();
    let trace = trace.recv().unwrap();
    assert_eq!(failure, None);
    trace
}

fn trace(program: impl FnOnce()) -> Trace {
    trace_with(tracer(), Calls::Work, |_| program())
}

fn unix_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64
}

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

#[test]
fn the_sdk_gives_external_ids_to_work_and_starts_again_after_hip_has() {
    for rocm in Rocm::BOTH {
        on_rocm(rocm, &[], |mock| {
            let _ = tracer().prepared();
            mock.launch(c"early", 1);
            for _ in 0..2 {
                let before = unix_now();
                let trace = trace(|| {
                    let _id = rocprofiler::activity::ExternalId::push(42);
                    mock.launch(c"early", 1);
                });
                assert_eq!(trace.keys[2], "rocprofiler-sdk_version");
                assert_eq!((trace.warnings.as_str(), &trace.incomplete), ("", &None));
                let [kernel, call] = ["early", "hipLaunchKernel"].map(|it| trace.named(it));
                assert_eq!([kernel.external_id, call.external_id], [Some(42); 2]);
                assert!((before..unix_now()).contains(&kernel.span.unwrap().start()));
            }
        });
    }
}

#[test]
fn a_tracer_that_comes_too_late_for_the_sdk_uses_roctracer_or_fails() {
    let roctracer = gpu_tests::amd::roctracer_mock(&[]);
    on_rocm(Rocm::NEW, &[("ROCTRACER_LIBRARY", roctracer.to_str().unwrap())], |mock| {
        mock.count_devices();
        let trace = trace(|| _ = mock.launch(c"late", 1));
        assert_eq!(
            (trace.keys[2].as_str(), trace.named("late").kind),
            ("roctracer_version", Kind::Kernel)
        );
        assert!(trace.warnings.contains("in place of rocprofiler-sdk: HIP has started already"));
    });
    on_rocm(Rocm::NEW, &[], |mock| {
        mock.count_devices();
        let error = tracer().start(&Options::default(), Box::new(Counter)).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        let text = error.to_string();
        assert!(
            text.contains("/no/roctracer.so") && text.contains("HIP has started already"),
            "{text}"
        );
    });
}

#[test]
fn the_sdk_misses_no_call_of_which_any_work_never_arrives() {
    for rocm in Rocm::BOTH {
        for (call, pieces) in [("fill", 1), ("odd fill", 2), ("graph", 3), ("large copy", 2)] {
            let all_but_one = (pieces - 1).to_string();
            let variables =
                [("MOCK_PROMPT_RECORDS", &*all_but_one), ("MOCK_MISSED_FLUSHES", "1000000")];
            on_rocm(rocm, &variables, |mock| {
                let trace = trace_with(tracer(), Calls::None, |_| match call {
                    "fill" => mock.fill(8),
                    "odd fill" => mock.fill(9),
                    "graph" => mock.launch_graph(),
                    _ => mock.upload(40 << 20),
                });
                assert_eq!((trace.events.len(), trace.untimed()), (pieces, 1), "{call}");
            });
        }
    }
}

#[test]
fn the_sdk_does_not_miss_a_copy_that_the_host_makes() {
    on_rocm(Rocm::NEW, &[("MOCK_MANAGED_MEMORY", "1")], |mock| {
        let trace = trace(|| mock.upload(4096));
        assert_eq!((trace.untimed(), trace.names), (0, vec!["hipMemcpy".to_owned()]));
    });
}

#[test]
fn a_window_waits_for_all_of_a_graphs_kernels() {
    on_rocm(Rocm::NEW, &[("MOCK_PROMPT_RECORDS", "1"), ("MOCK_MISSED_FLUSHES", "30")], |mock| {
        let (sender, trace) = channel();
        let options = Options::default().with_calls(Calls::None);
        let session = tracer().start(&options, Box::new(Keeper(Trace::default(), sender))).unwrap();
        mock.launch_graph();
        session.stop_after_work(Duration::from_secs(60)).unwrap();
        let trace = trace.recv().unwrap();
        assert_eq!((trace.names, trace.incomplete), (vec!["node".to_owned(); 3], None));
    });
}

#[test]
fn a_hip_that_registered_unseen_before_the_sdk_was_joined_makes_the_trace_incomplete() {
    on_rocm(Rocm::OLD, &[], |mock| {
        mock.call_with_no_device();
        let trace = trace(|| _ = mock.launch(c"k", 1));
        assert_eq!(trace.names, ["k"]);
        assert!(trace.incomplete.unwrap().starts_with("HIP's calls were not recorded"));
    });
}

#[test]
fn the_sdks_events_cost_no_allocation() {
    on_rocm(Rocm::NEW, &[], |mock| {
        let mut session = counting();
        let mut run = || {
            let before = allocations();
            mock.launch(c"scale", 5000);
            session.flush().unwrap();
            allocations() - before
        };
        run();
        let made = run();
        assert_eq!(COUNTED.load(Relaxed), 20_000);
        assert!(made < 200, "{made}");
    });
}
