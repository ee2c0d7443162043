//! The command line.

use clap::{Args, Parser, Subcommand};
use gpuscope::Registry;
use gpuscope::adapters::LevelZero;
use ze_sim::{Hierarchy, Preset};

/// Finds every GPU on this machine, and says exactly what it is.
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
    },
    /// Say what was searched and found, why a backend is unusable, and what to do
    Doctor {
        /// How long each backend may take
        #[arg(long, value_name = "SECONDS", default_value_t = 30)]
        timeout: u32,
        /// Examine this backend in this process
        #[arg(long, hide = true)]
        probe: Option<String>,
    },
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
}

impl DevicesArgs {
    pub(crate) fn registry(&self) -> Registry {
        let Some(preset) = self.simulate else { return Registry::system() };
        let sim = ze_sim::Builder::from(preset).hierarchy(self.hierarchy).build();
        Registry::new().register_level_zero(LevelZero::new().with_loader(sim.loader()))
    }
}
