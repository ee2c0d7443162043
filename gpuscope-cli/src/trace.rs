//! `trace`: runs a command with the agent injected, and writes what the agent sends.

mod agent_file;
mod collector;
mod command;
mod report;

use crate::BAD_USAGE;
use crate::cli::TraceArgs;
use crate::terminal::visible;
use agent_file::Agent;
use collector::Collector;
use gpuscope::trace::wire::Settings;
use gpuscope::trace::{Calls, Options, Recording};
use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::SystemTime;

pub(crate) fn run(out: &mut dyn Write, args: &TraceArgs) -> ExitCode {
    let (recording, collector, mut command) = match prepare(args) {
        Ok(prepared) => prepared,
        Err(error) => {
            eprintln!("gpuscope: {}", visible(error));
            return BAD_USAGE.into();
        }
    };
    match collector.collect_while(&recording, || command::run(&mut command)) {
        Ok(status) => {
            report::print(out, args, &recording.finish());
            command::exit_like(status)
        }
        Err(error) => {
            eprintln!("gpuscope: cannot run {}: {error}", visible(args.command[0].display()));
            // A shell's codes.
            ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
        }
    }
}

/// Does everything that can fail, before the program starts.
fn prepare(args: &TraceArgs) -> Result<(Recording, Collector, Command), Box<dyn Error>> {
    let mut recording = Recording::builder()
        .include_kernels(args.include_kernels.clone())
        .exclude_kernels(args.exclude_kernels.clone());
    let wants_tables = args.device_timing || args.host_timing;
    if let Some(file) =
        args.output.as_deref().or((!wants_tables).then_some(Path::new("trace.json")))
    {
        recording = recording.file(file);
    }
    let recording = recording.build()?;
    let Agent { general: agent, for_hsa } = agent_file::install()?;
    let collector = Collector::new().map_err(|error| format!("cannot open a socket: {error}"))?;

    let calls = match (args.kernels_only, args.all_calls) {
        (true, _) => Calls::None,
        (_, true) => Calls::All,
        _ => Calls::Work,
    };
    let memory_cap = (args.memory_cap as usize).saturating_mul(1 << 20);
    let start_at = SystemTime::now() + args.delay;
    let settings = Settings {
        socket: collector.name().to_owned(),
        options: Options::default().with_calls(calls).with_memory_cap_bytes(memory_cap),
        start_at,
        stop_at: args.duration.map(|duration| start_at + duration),
    };

    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).env(Settings::VARIABLE, serde_json::to_string(&settings)?);
    let hooks = ["CUDA_INJECTION64_PATH"].into_iter();
    for hook in hooks.chain((calls != Calls::None).then_some("NVTX_INJECTION64_PATH")) {
        if env::var_os(hook).is_some_and(|other| !other.is_empty() && other != agent) {
            eprintln!("gpuscope: {hook} names another tool, which will not be loaded");
        }
        command.env(hook, &agent);
    }
    command.env("HSA_TOOLS_LIB", appended("HSA_TOOLS_LIB", &for_hsa));
    // Without this, HSA ignores that list once a rocprofiler-sdk tool is present, as PyTorch's is.
    let both_kinds = "HSA_TOOLS_ROCPROFILER_V1_TOOLS";
    command.env(both_kinds, env::var_os(both_kinds).unwrap_or("1".into()));
    if !args.no_preload {
        command.env("LD_PRELOAD", appended("LD_PRELOAD", &agent));
        // AddressSanitizer refuses to start behind any preloaded library, in case that one
        // replaces its functions. The agent does not. Later options win, so the user's stand.
        let mut options = OsString::from("verify_asan_link_order=0:");
        options.push(env::var_os("ASAN_OPTIONS").unwrap_or_default());
        command.env("ASAN_OPTIONS", options);
    }
    Ok((recording, collector, command))
}

/// The list in `variable`, with the agent at its end after a space.
fn appended(variable: &str, agent: &Path) -> OsString {
    let mut list = env::var_os(variable).unwrap_or_default();
    let mut entries = list.as_bytes().split(|byte| b" :".contains(byte));
    if !entries.any(|entry| entry == agent.as_os_str().as_bytes()) {
        list.push(if list.is_empty() { "" } else { " " });
        list.push(agent);
    }
    list
}
