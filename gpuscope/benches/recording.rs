//! Feeds a launch storm to each format, beside a recording that writes no file.
//!
//! usage: cargo bench -p gpuscope --bench recording [-- LAUNCHES]

use gpuscope::trace::*;
use serde_json::json;
use std::error::Error;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

const SYMBOL: &str = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_21CUDAFunctorOnSelf_\
                      addIfEESt5arrayIPcLm2EEEEviT0_T1_";
/// Each case runs in a process of its own, so that its peak memory is its own.
const CASE: &str = "RECORDING_BENCH_CASE";

fn main() -> Result<(), Box<dyn Error>> {
    let launches = env::args().find_map(|word| word.parse().ok()).unwrap_or(1_000_000_u64);
    if let Some((names, format)) = env::var(CASE).unwrap_or_default().split_once(' ') {
        return measure(format, names == "distinct", launches);
    }
    println!("format   names        events/s  bytes/launch  MiB added");
    for names in ["one", "distinct"] {
        for format in ["none", "pftrace", "json", "json.gz"] {
            let mut case = Command::new(env::current_exe()?);
            case.arg(launches.to_string()).env(CASE, format!("{names} {format}"));
            assert!(case.status()?.success());
        }
    }
    Ok(())
}

fn measure(format: &str, has_distinct_names: bool, launches: u64) -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let (memory_before, started) = (peak_mib(), Instant::now());
    let recording = match format {
        "none" => Recording::builder(),
        _ => Recording::builder().file(folder.path().join(format!("storm.{format}"))),
    };
    let recording = recording.build()?;
    storm(&mut *recording.sink(), has_distinct_names, launches)?;
    let report = recording.finish();
    let rate = report.events as f64 / started.elapsed().as_secs_f64();
    assert_eq!((report.events, report.incomplete), (2 * launches, vec![]));

    let bytes = report.files.first().map(fs::metadata).transpose()?.map_or(0, |file| file.len());
    let per_launch = bytes as f64 / launches as f64;
    let added = peak_mib() - memory_before;
    let names = if has_distinct_names { "distinct" } else { "one" };
    println!("{format:8} {names:8} {rate:12.0} {per_launch:13.1} {added:10.1}");
    Ok(())
}

fn storm(sink: &mut dyn Sink, has_distinct_names: bool, launches: u64) -> serde_json::Result<()> {
    sink.begin(&Source::this_process(Vendor::Nvidia, Default::default()));
    let h100 = json!({
        "computeMajor": 9, "computeMinor": 0, "numSms": 132, "warpSize": 32,
        "maxThreadsPerMultiprocessor": 2048, "regsPerMultiprocessor": 65536,
        "sharedMemPerMultiprocessor": 233_472,
    });
    sink.device(&TracedDevice::new(0, None, serde_json::from_value(h100)?));
    let mut shape = Launch::new([1, 1, 1], [128, 1, 1]);
    (shape.registers, shape.shared_bytes) = (Some(32), Some(0));
    for n in 1..=launches {
        let start = 1_800_000_000_000_000_000 + n * 7_013;
        let span = |delay| Span::new(start + delay, start + delay + 2_000 + n % 997);
        let mut call = Event::new(Kind::RuntimeCall, "cudaLaunchKernel", Place::Thread(1), span(0));
        (call.correlation, call.submits, call.function_id) = (5 * n, true, Some(211));
        sink.event(&call);

        let own_name = has_distinct_names.then(|| format!("generated_kernel_{n:0100}"));
        let name = own_name.as_deref().unwrap_or(SYMBOL);
        let mut kernel =
            Event::new(Kind::Kernel, name, Place::Queue(Queue::new(0, 7)), span(5_000));
        (kernel.correlation, kernel.launch) = (5 * n, Some(shape));
        sink.event(&kernel);
    }
    sink.end(None);
    Ok(())
}

/// Not a number where the system does not say.
fn peak_mib() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
    kib.and_then(|kib| kib.parse().ok()).unwrap_or(f64::NAN) / 1024.0
}
