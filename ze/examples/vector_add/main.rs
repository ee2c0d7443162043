//! Adds two vectors on a GPU, through both ways of submitting work, and checks every sum.
//!
//! ```sh
//! cargo run -p ze --example vector_add                  # on the first GPU
//! cargo run -p ze --example vector_add -- --simulate    # on ze-sim, with the kernel in Rust
//! cargo run -p ze --example vector_add -- FILE.spv      # with another build of vector_add.cl
//! ```

use std::{env, error::Error, ffi::OsString, fs, io, process::ExitCode};
use ze::{Code, Context, Device, DeviceType, Loader, Submission};
use ze_sim::{KernelSpec, Preset, Sim};

const SPIRV: &[u8] = include_bytes!("vector_add.spv");
const LEN: u32 = 1 << 14;
const USAGE: &str = "usage: vector_add [--simulate] [FILE.spv]";

fn add(
    device: Device,
    spirv: &[u8],
    way: Submission,
    a: &[f32],
    b: &[f32],
) -> ze::Result<Vec<f32>> {
    let context = Context::new(device.driver())?;
    // SAFETY: the code is a compiler's output for vector_add.cl.
    let module = unsafe { context.module(device, &Code::spirv(spirv)?) }?;
    let mut kernel = module.kernel("vector_add")?;
    let group = kernel.suggest_group_size([LEN, 1, 1])?;
    kernel.set_group_size(group)?;

    let allocate = || context.device_buffer::<f32>(device, LEN as usize);
    let (on_a, on_b, on_sum) = (allocate()?, allocate()?, allocate()?);
    let mut queue = context.queue(device, way)?;
    queue.write(a, &on_a)?;
    queue.write(b, &on_b)?;
    // SAFETY: the kernel takes three arrays of floats, and each of its LEN work-items touches only
    // its own element of them.
    unsafe {
        kernel.set_buffer(0, &on_a)?;
        kernel.set_buffer(1, &on_b)?;
        kernel.set_buffer(2, &on_sum)?;
        queue.launch(&mut kernel, [LEN / group[0], 1, 1])?;
    }
    queue.read(&on_sum)
}

fn simulator() -> Sim {
    let kernel = KernelSpec::new(|launch| {
        let [a, b, sum] = [0, 1, 2].map(|index| launch.buffer::<f32>(index));
        for [i, _, _] in launch.global_ids() {
            sum.set(i, a.get(i) + b.get(i));
        }
    });
    let sim = Sim::preset(Preset::Bmg);
    sim.define_kernel("vector_add", kernel.buffer().buffer().buffer());
    sim
}

fn first_gpu(loader: Loader) -> Result<Device, Box<dyn Error>> {
    for driver in loader.drivers()? {
        for device in driver.devices()? {
            if device.properties()?.device_type == DeviceType::GPU {
                return Ok(device);
            }
        }
    }
    Err("no driver has a GPU".into())
}

pub(crate) fn run(
    arguments: impl Iterator<Item = OsString>,
    out: &mut impl io::Write,
) -> Result<(), Box<dyn Error>> {
    let (mut sim, mut spirv) = (None, SPIRV.to_vec());
    for argument in arguments {
        if argument == "--simulate" {
            sim = Some(simulator());
        } else if argument.as_encoded_bytes().ends_with(b".spv") {
            spirv = fs::read(&argument).map_err(|error| format!("{argument:?}: {error}"))?;
        } else {
            return Err(USAGE.into());
        }
    }
    let device = first_gpu(sim.as_ref().map_or_else(Loader::system, |sim| Ok(sim.loader()))?)?;
    writeln!(out, "{}", device.properties()?.name.escape_debug())?;

    // Floats hold these sums exactly.
    let (a, b): (Vec<_>, Vec<_>) = (1..=LEN).map(|i| (i as f32, i as f32 * 0.5)).unzip();
    let mut wrong_in_all = 0;
    for way in [Submission::Batched, Submission::Immediate] {
        let sums = match add(device, &spirv, way, &a, &b) {
            Err(error) if error.is_unsupported() && way == Submission::Immediate => {
                writeln!(out, "{way:?}: {error}")?;
                continue;
            }
            sums => sums?,
        };
        let right = (0..sums.len()).filter(|&i| sums[i] == a[i] + b[i]).count();
        writeln!(out, "{way:?}: {right} of {LEN} sums are right")?;
        wrong_in_all += LEN as usize - right;
    }
    if wrong_in_all == 0 { Ok(()) } else { Err("the device gave wrong sums".into()) }
}

fn main() -> ExitCode {
    if let Err(error) = run(env::args_os().skip(1), &mut io::stdout()) {
        eprintln!("vector_add: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
