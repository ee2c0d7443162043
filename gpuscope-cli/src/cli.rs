//! The command line.

use crate::children::ChildrenArgs;
use clap::{Args, Parser, Subcommand};
use gpuscope::adapters::LevelZero;
use gpuscope::trace::wire::Trigger;
use gpuscope::{Isolation, Registry};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;
use ze_sim::{Hierarchy, Preset};

/// Finds every GPU on this machine, says exactly what it is, and traces what it does.
#[derive(Parser)]
#[command(name = "gpuscope", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) devices: DevicesArgs,
    /// List Level Zero's GPUs in unitrace's layout
    #[arg(long, conflicts_with_all = ["json", "verbose", "select"])]
    pub(crate) device_list: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the devices, and say why an adapter has none (the default)
    Devices(DevicesArgs),
    /// Print the versions of the vendors' software
    Versions {
        /// Print one flat JSON object, with Kineto's keys
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        children: ChildrenArgs,
    },
    /// Say what was searched and found, why a backend is unusable, and what to do
    Doctor {
        /// How long each backend may take
        #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
        timeout: Duration,
        /// Examine this backend in this process
        #[arg(long, hide = true)]
        probe: Option<String>,
    },
    /// Watch the GPUs: a live view in a terminal, and plain tables when piped
    Top(crate::top::TopArgs),
    /// Run a command, and record what it and its children do on GPUs
    Trace(TraceArgs),
    /// Say where the time in a trace went
    Report(crate::analysis::ReportArgs),
    /// Say what became slower, faster, new or gone between two traces
    Diff(crate::analysis::DiffArgs),
    /// Open a window of a running `trace --capture manual`, and return once it is recording
    Start(ControlArgs),
    /// Close that window, and return once its files are finished. Their names are printed
    Stop(ControlArgs),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(crate) struct DevicesArgs {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Print every property, and why a query failed
    #[arg(short, long)]
    pub(crate) verbose: bool,
    /// List only these devices, such as 'cuda:0' or '*:gpu;!hip:*' [default: $ONEAPI_DEVICE_SELECTOR]
    #[arg(long, value_name = "SELECTOR")]
    pub(crate) select: Option<String>,
    /// Show a simulated Intel machine instead: pvc, dg2, bmg, igpu-npu or old-driver
    #[arg(long, value_name = "PRESET")]
    simulate: Option<Preset>,
    /// How the simulated driver shows cards and tiles: composite, flat or combined
    #[arg(long, value_name = "MODE", requires = "simulate", default_value = "composite")]
    #[arg(value_parser = |mode: &str| mode.to_uppercase().parse::<Hierarchy>())]
    hierarchy: Hierarchy,
    #[command(flatten)]
    children: ChildrenArgs,
}

impl DevicesArgs {
    pub(crate) fn registry(&self, isolation: Isolation) -> Registry {
        let Some(preset) = self.simulate else { return self.children.registry(isolation) };
        let sim = ze_sim::Builder::from(preset).hierarchy(self.hierarchy).build();
        Registry::new().register_level_zero(LevelZero::new().with_loader(sim.loader()))
    }
}

#[derive(Args)]
pub(crate) struct ControlArgs {
    /// The process id of `gpuscope trace`
    #[arg(value_parser = clap::value_parser!(i32).range(1..))]
    pub(crate) pid: i32,
}

#[derive(Args)]
pub(crate) struct TraceArgs {
    /// The trace: .json, .json.gz or .pftrace. %p or %r in its name gives a file for each process
    /// or rank [default: trace.json, or none with only a timing table]
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    /// Print the time of each kernel, copy and fill
    #[arg(short, long)]
    pub(crate) device_timing: bool,
    /// Print the time of each recorded call
    #[arg(long, conflicts_with = "kernels_only")]
    pub(crate) host_timing: bool,
    /// Record only kernels, copies and fills, and no calls
    #[arg(long, conflicts_with = "all_calls")]
    pub(crate) kernels_only: bool,
    /// Record every call, and not only those that launch, copy, fill, wait or allocate
    #[arg(long)]
    pub(crate) all_calls: bool,
    /// Keep only the kernels whose names contain one of these. A comma in brackets is the name's
    #[arg(long, value_name = "TEXT,...")]
    pub(crate) include_kernels: Vec<String>,
    /// Leave out the kernels whose names contain one of these
    #[arg(long, value_name = "TEXT,...")]
    pub(crate) exclude_kernels: Vec<String>,
    /// Start recording this long after the command starts
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    pub(crate) delay: Duration,
    /// Stop recording after this long; the command goes on
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) duration: Option<Duration>,
    /// Record only in windows, each with a file such as trace.window1.json. The trigger is
    /// profiler-api (cudaProfilerStart and Stop), range:NAME, or manual (gpuscope start and stop)
    #[arg(long, value_name = "TRIGGER", value_parser = trigger, conflicts_with_all = ["delay", "duration"])]
    pub(crate) capture: Option<Trigger>,
    /// Record only the first N windows that each process opens
    #[arg(long, value_name = "N", requires = "capture", value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) windows: Option<u32>,
    /// Take CUPTI out of the program after each window. That ends its cost, but can crash CUDA graphs
    /// before CUDA 12.6
    #[arg(long, requires = "capture")]
    pub(crate) detach: bool,
    /// Go on in a new file at this size, such as 500MB: trace.part1.json, trace.part2.json, ...
    #[arg(long, value_name = "SIZE", value_parser = part_size)]
    pub(crate) rotate: Option<u64>,
    /// Sample the GPUs' hardware counters, power and clocks, so that `report` can say what limits
    /// each kernel
    #[arg(long)]
    pub(crate) counters: bool,
    /// Sample these too, by the vendor's names, such as lts__t_sectors.sum or XVE_STALL
    #[arg(long, value_name = "NAME,...", requires = "counters", value_delimiter = ',')]
    pub(crate) counter_metrics: Vec<String>,
    /// The time that each sample covers [default: 500]
    #[arg(long, value_name = "MICROSECONDS", requires = "counters", value_parser = interval)]
    pub(crate) counter_interval: Option<Duration>,
    /// Of several GPUs, sample all from the start, and not each from its first work
    #[arg(long, requires = "counters")]
    pub(crate) counter_all_devices: bool,
    /// The most memory that records may wait in, in each process
    #[arg(long, value_name = "MIB", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) memory_cap: u32,
    /// Leave LD_PRELOAD alone. Intel's GPUs are then not traced, and AMD's only by roctracer
    #[arg(long)]
    pub(crate) no_preload: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    pub(crate) command: Vec<OsString>,
}

fn trigger(text: &str) -> Result<Trigger, &'static str> {
    match (text, text.strip_prefix("range:")) {
        ("profiler-api", _) => Ok(Trigger::ProfilerApi),
        ("manual", _) => Ok(Trigger::Manual),
        (_, Some(name)) if !name.is_empty() => Ok(Trigger::Range(name.to_owned())),
        _ => Err("expected profiler-api, range:NAME or manual"),
    }
}

/// The lower limit catches a size that lacks its unit, which would give a file for each event.
fn part_size(text: &str) -> Result<u64, &'static str> {
    let bytes = text.parse().ok().map(|size: bytesize::ByteSize| size.as_u64());
    bytes
        .filter(|&it| it >= 64_000)
        .ok_or("expected a size of at least 64KB, such as 500MB or 1GiB")
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok().filter(|microseconds| (10..=1_000_000).contains(microseconds));
    number.map(Duration::from_micros).ok_or("expected a number of microseconds from 10 to 1000000")
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    number.map(Duration::from_secs_f64).ok_or("expected a number of seconds, such as 2.5")
}
