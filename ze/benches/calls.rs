//! Times `ze` beside the same calls from C, on Intel's real driver. Needs `tests/fetch-vendor`.
//!
//! Both run in one process on the same objects, in alternating batches.

use gpu_tests::intel::{self, Loader, Machine};
use gpu_tests::mock::Mock;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{OsString, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, error::Error, fs, hint::black_box, time::Instant};
use ze::{Code, CommandList, Context, DeviceBuffer, Events, Kernel, Order, state::Open, sys};

const CALLS: u32 = 200;
const ROUNDS: usize = 1001;

struct Counting(AtomicUsize);

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.store(self.0.load(Relaxed) + 1, Relaxed);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATIONS: Counting = Counting(AtomicUsize::new(0));

#[repr(C)]
struct Objects {
    device: sys::ze_device_handle_t,
    list: sys::ze_command_list_handle_t,
    kernel: sys::ze_kernel_handle_t,
    from: *mut c_void,
    to: *mut c_void,
    bytes: usize,
}

struct Bench {
    baseline: libloading::Library,
    objects: Objects,
    list: Option<CommandList<Open>>,
    kernel: Kernel,
}

impl Bench {
    fn compare(
        &mut self,
        name: &str,
        mut call: impl FnMut(&mut CommandList<Open>, &mut Kernel) -> ze::Result<()>,
    ) -> Result<(), Box<dyn Error>> {
        type Repeat = unsafe extern "C" fn(*const Objects, u32) -> sys::ze_result_t;
        // SAFETY: every function in calls.c has this type.
        let in_c = *unsafe { self.baseline.get::<Repeat>(name) }?;
        let (mut nanos, mut allocations) = ([Vec::new(), Vec::new()], 0);
        for round in 0..ROUNDS {
            for side in [round % 2, 1 - round % 2] {
                let mut list = self.list.take().ok_or("no list")?;
                let (allocated, start) = (ALLOCATIONS.0.load(Relaxed), Instant::now());
                if side == 0 {
                    // SAFETY: the objects are live, and the list is open and is never run.
                    assert_eq!(unsafe { in_c(&self.objects, CALLS) }, sys::ZE_RESULT_SUCCESS);
                } else {
                    (0..CALLS).try_for_each(|_| call(&mut list, &mut self.kernel))?;
                }
                let elapsed = start.elapsed();
                allocations += ALLOCATIONS.0.load(Relaxed) - allocated;
                nanos[side].push(elapsed.as_nanos() as f64 / f64::from(CALLS));
                self.list = Some(list.close()?.reset()?);
            }
        }
        let [c, rust] = nanos.map(|mut batches| {
            batches.sort_by(f64::total_cmp);
            batches[ROUNDS / 2]
        });
        let each = allocations as f64 / ROUNDS as f64 / f64::from(CALLS);
        println!("  {name:18} {c:8.1} {rust:8.1} {:6.3} {each:12}", rust / c);
        Ok(())
    }
}

fn measure(baseline: &OsString, spirv: &[u8]) -> Result<(), Box<dyn Error>> {
    let device = ze::drivers()?[0].devices()?[0];
    let context = Context::new(device.driver())?;
    let from: DeviceBuffer<f32> = context.device_buffer(device, 1024)?;
    let to: DeviceBuffer<f32> = context.device_buffer(device, 1024)?;
    // SAFETY: Intel's compiler has just made this SPIR-V.
    let mut kernel = unsafe { context.module(device, &Code::spirv(spirv)?) }?.kernel("scale")?;
    // SAFETY: the kernel takes a pointer and a float.
    let set =
        |it: &mut Kernel| unsafe { it.set_buffer(0, &to).and_then(|()| it.set_value(1, 2_f32)) };
    let launch = |list: &mut CommandList<Open>, kernel: &mut Kernel| {
        // SAFETY: the list is never run.
        unsafe { list.launch(kernel, [4, 1, 1], Events::NONE) }
    };
    set(&mut kernel)?;
    kernel.set_group_size([32, 1, 1])?;
    let list = context.command_list(device.compute_engine()?, Order::Concurrent)?;
    let objects = Objects {
        device: device.as_raw(),
        list: list.as_raw(),
        kernel: kernel.as_raw(),
        from: from.as_raw().cast(),
        to: to.as_raw().cast(),
        bytes: 4096,
    };
    // SAFETY: the library is calls.c, which has no initialiser.
    let baseline = unsafe { libloading::Library::new(baseline) }?;
    let mut bench = Bench { baseline, objects, list: Some(list), kernel };
    println!("  {:18} {:>8} {:>8} {:>6} {:>12}", "median", "C ns", "ze ns", "ratio", "allocations");
    bench.compare("properties", |_, _| device.properties().map(|it| _ = black_box(&it)))?;
    bench.compare("module_properties", |_, _| {
        device.module_properties().map(|it| _ = black_box(&it))
    })?;
    bench.compare("copy", |list, _| list.copy(&from, &to, Events::NONE))?;
    bench.compare("launch", launch)?;
    bench.compare("set_and_launch", |list, kernel| set(kernel).and_then(|()| launch(list, kernel)))
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args_os().collect();
    if let [_, baseline, spirv] = &arguments[..] {
        return measure(baseline, &fs::read(spirv)?);
    }
    let source = Mock::new(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/calls.c")).argument("-O2");
    let linked = source.include(intel::newest_headers()).argument(Loader::V1_33.library());
    let files = [linked.library("libcalls.so"), intel::spirv("scale")];
    for product in ["pvc", "bmg"] {
        let mut child = Machine::new(product).command(&arguments[0]);
        print!("{product}\n{}", gpu_tests::stdout_of(child.args(&files)));
    }
    Ok(())
}
