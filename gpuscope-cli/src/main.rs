//! The `gpuscope` command.

mod cli;
mod device_list;
mod devices;
mod doctor;
mod terminal;
#[cfg(target_os = "linux")]
mod trace;
mod versions;

use clap::{CommandFactory, Parser};
use cli::{Cli, Command, DevicesArgs};
use gpuscope::{Registry, Selector};
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::time::Duration;

const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut out = BufWriter::new(io::stdout());
    match run(cli, &mut out).and_then(|status| out.flush().map(|()| status)) {
        Ok(status) => status,
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gpuscope: cannot write the output: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli, out: &mut dyn Write) -> io::Result<ExitCode> {
    match cli.command.unwrap_or(Command::Devices(cli.devices)) {
        Command::Devices(args) if cli.device_list => {
            device_list::print(out, &args.registry().only("level_zero").discover())?;
        }
        Command::Devices(args) => return list_devices(out, &args),
        Command::Versions { json: true } => terminal::json(out, &Registry::system().versions())?,
        Command::Versions { json: false } => {
            terminal::table(out, &versions::rows(&Registry::system().versions()))?;
        }
        Command::Doctor { probe: Some(backend), .. } => doctor::probe(out, &backend)?,
        Command::Doctor { timeout, .. } => doctor::print(out, Duration::from_secs(timeout.into()))?,
        #[cfg(target_os = "linux")]
        Command::Trace(args) => return Ok(trace::run(&mut io::stdout(), &args)),
        #[cfg(not(target_os = "linux"))]
        Command::Trace(_) => {
            eprintln!("gpuscope: trace works only on Linux");
            return Ok(BAD_USAGE.into());
        }
        Command::Completions { shell } => {
            // Into memory, since the generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "gpuscope", &mut script);
            out.write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list_devices(out: &mut dyn Write, args: &DevicesArgs) -> io::Result<ExitCode> {
    let (source, selector) = match &args.select {
        Some(text) => ("--select", text.parse()),
        None => (Selector::VARIABLE, Selector::from_env()),
    };
    let inventory = match selector {
        Ok(selector) => args.registry().select(selector).discover(),
        Err(error) => {
            eprintln!("gpuscope: {source}: {error}");
            return Ok(BAD_USAGE.into());
        }
    };
    for warning in &inventory.warnings {
        eprintln!("gpuscope: {source}: {warning}");
    }
    if args.json {
        terminal::json(out, &inventory)?;
    } else {
        devices::print(out, &inventory, args.verbose)?;
    }
    Ok(ExitCode::SUCCESS)
}
