//! The `gpuscope` command.

mod device_list;
mod devices;
mod terminal;

use clap::{Args, Parser, Subcommand};
use gpuscope::Registry;
use gpuscope::adapters::LevelZero;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use ze_sim::{Hierarchy, Preset};

/// Finds every GPU on this machine, and says exactly what it is.
#[derive(Parser)]
#[command(name = "gpuscope", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    devices: DevicesArgs,
    /// List Level Zero's GPUs in unitrace's layout
    #[arg(long, conflicts_with_all = ["json", "verbose"])]
    device_list: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices, and say why an adapter has none (the default)
    Devices(DevicesArgs),
}

#[derive(Args)]
struct DevicesArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print every property, and why a query failed
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    machine: MachineArgs,
}

#[derive(Args)]
struct MachineArgs {
    /// Show a simulated Intel machine instead: pvc, dg2, bmg, igpu-npu or old-driver
    #[arg(long, value_name = "PRESET")]
    simulate: Option<Preset>,
    /// How the simulated driver shows cards and tiles: composite, flat or combined
    #[arg(long, value_name = "MODE", requires = "simulate", default_value = "composite")]
    #[arg(value_parser = |mode: &str| mode.to_uppercase().parse::<Hierarchy>())]
    hierarchy: Hierarchy,
}

impl MachineArgs {
    fn registry(&self) -> Registry {
        let Some(preset) = self.simulate else { return Registry::system() };
        let sim = ze_sim::Builder::from(preset).hierarchy(self.hierarchy).build();
        Registry::new().register(LevelZero::new().with_loader(sim.loader()))
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut out = BufWriter::new(io::stdout());
    match run(cli, &mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("gpuscope: cannot write the output: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(cli: Cli, out: &mut dyn Write) -> io::Result<()> {
    if cli.device_list {
        return device_list::print(out, &cli.devices.machine.registry().discover());
    }
    match cli.command.unwrap_or(Command::Devices(cli.devices)) {
        Command::Devices(args) => {
            let inventory = args.machine.registry().discover();
            if args.json {
                terminal::json(out, &inventory)
            } else {
                devices::print(out, &inventory, args.verbose)
            }
        }
    }
}
