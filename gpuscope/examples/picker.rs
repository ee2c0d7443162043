//! Chooses a device as a runtime would, on any machine, and says why.
//!
//! ```sh
//! cargo run -p gpuscope --example picker -- --simulate igpu-npu --doubles
//! ```
//!
//! `--select` overrides `ONEAPI_DEVICE_SELECTOR`, and `--doubles` demands 64-bit floating point.

use gpuscope::adapters::{LevelZero, LevelZeroVersion, NativeCpu};
use gpuscope::{Device, DeviceType, FpSupport, Registry, Selector, Status};
use std::cmp::Reverse;
use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use ze_sim::{Preset, Sim};

const USAGE: &str = "usage: picker [--doubles] [--select SELECTOR] [--simulate PRESET]";

fn main() -> ExitCode {
    let arguments = std::env::args_os().skip(1).map(|it| it.display().to_string());
    match run(arguments, &mut io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("picker: {error}");
            ExitCode::FAILURE
        }
    }
}

pub(crate) fn run(
    mut arguments: impl Iterator<Item = String>,
    out: &mut dyn Write,
) -> Result<(), Box<dyn Error>> {
    let (mut needs_doubles, mut selector, mut sim) = (false, None, None);
    while let Some(option) = arguments.next() {
        let mut value = || arguments.next().ok_or(USAGE);
        match option.as_str() {
            "--doubles" => needs_doubles = true,
            "--select" => selector = Some(value()?.parse()?),
            "--simulate" => sim = Some(Sim::preset(value()?.parse::<Preset>()?)),
            _ => return Err(USAGE.into()),
        }
    }
    let registry = match &sim {
        None => Registry::system(),
        Some(sim) => Registry::new()
            .register_level_zero(LevelZero::new().with_loader(sim.loader()))
            .register(NativeCpu::new()),
    };
    let inventory = registry.select(selector.map_or_else(Selector::from_env, Ok)?).discover();
    for adapter in inventory.adapters.iter().filter(|it| it.status == Status::Failed) {
        let reason = adapter.reason.as_deref().unwrap_or_default();
        writeln!(out, "{} failed: {reason:?}", adapter.name)?;
    }
    inventory.warnings.iter().try_for_each(|warning| writeln!(out, "{warning}"))?;

    let mut candidates = Vec::new();
    for device in inventory.distinct_devices() {
        let name = device.name.as_deref().unwrap_or_default();
        let lacks_doubles = needs_doubles && !has_doubles(device);
        let verdict = if lacks_doubles { ", ruled out: no native doubles" } else { "" };
        writeln!(out, "{:14} {name:?}: {}{verdict}", device.id, Class::of(device).name())?;
        candidates.extend((!lacks_doubles).then_some(device));
    }
    candidates.sort_by_key(|device| (Class::of(device), Reverse(memory_bytes(device))));
    let (chosen, others) = candidates.split_first().ok_or("no device meets the requirements")?;
    writeln!(out, "chose {}: {}", chosen.id, reason(chosen, others.first().copied()))?;

    if let (Some(adapter), Some(&device)) =
        (LevelZeroVersion::of(chosen), chosen.native::<ze::Device>())
    {
        let queue = ze::Context::new(device.driver())?.queue(device, adapter.submission())?;
        writeln!(out, "opened a queue as {} does: {:?}", adapter.name(), queue.submission())?;
    }
    Ok(())
}

/// Best first. An NPU runs only compiled graphs, so it is chosen when nothing else is selected.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    DiscreteGpu,
    IntegratedGpu,
    Cpu,
    Npu,
    Other,
}

impl Class {
    fn of(device: &Device) -> Self {
        let has_own_memory = device.memory.is_some_and(|memory| !memory.shared_with_host);
        match device.device_type {
            Some(DeviceType::Gpu) if has_own_memory => Self::DiscreteGpu,
            Some(DeviceType::Gpu) => Self::IntegratedGpu,
            Some(DeviceType::Cpu) => Self::Cpu,
            Some(DeviceType::Npu) => Self::Npu,
            _ => Self::Other,
        }
    }

    fn name(self) -> &'static str {
        ["a discrete GPU", "an integrated GPU", "a CPU", "an NPU", "another device"][self as usize]
    }
}

fn has_doubles(device: &Device) -> bool {
    device.fp.is_some_and(|fp| fp.double.support() == FpSupport::Reported)
}

fn memory_bytes(device: &Device) -> Option<u64> {
    device.memory.map(|memory| memory.total_bytes)
}

fn reason(chosen: &Device, runner_up: Option<&Device>) -> String {
    match runner_up {
        None => "it is the only candidate".to_owned(),
        Some(next) if Class::of(chosen) != Class::of(next) => {
            format!("{} goes before {}", Class::of(chosen).name(), Class::of(next).name())
        }
        Some(next) if memory_bytes(chosen) != memory_bytes(next) => {
            format!("it has more memory than {}", next.id)
        }
        Some(next) => format!("it is as good as {}, and listed first", next.id),
    }
}
