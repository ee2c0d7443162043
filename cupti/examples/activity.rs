//! Traces a few fills on the first GPU, in three sessions one after another.
//!
//! The `cupti` crate submits no work, so this calls the driver through functions of its own.

use cupti::activity::{ExternalId, ExternalKind, Kind, Record, Session};
use cupti::callback::{Site, Subscriber};
use cupti::{Api, Driver, Library};
use gpu_load_support::Search;
use std::error::Error;
use std::ffi::{CStr, c_void};
use std::{mem, ptr};

fn main() -> Result<(), Box<dyn Error>> {
    let (cupti, gpu) = (Library::system()?, Gpu::open()?);
    println!("CUPTI {} at {}", cupti.version()?, cupti.path());

    for round in 1..=3 {
        let fills = cupti.named_functions(Api::Driver).filter(|it| it.1.starts_with("cuMemset"));
        let session = Session::builder(cupti)
            .kinds(Kind::DEVICE_WORK)
            .kinds([Kind::EXTERNAL_CORRELATION])
            .functions(fills.map(|(function, _)| function))
            .start(|record: Record<'_>| println!("  {record:?}"))?;
        let id = ExternalId::push(cupti, ExternalKind::CUSTOM2, round)?;
        gpu.fill();
        id.pop()?;
        println!("session {round}: {:?}", session.stop()?);
    }

    let subscriber = Subscriber::new(cupti, |call| {
        if call.site() == Site::Enter {
            println!("entering {:?}", call.function_name().unwrap_or_default());
        }
    })?;
    subscriber.set_api(Api::Driver, true)?;
    gpu.fill();
    Ok(subscriber.unsubscribe()?)
}

/// A little memory on the first device, whose context is current.
struct Gpu {
    driver: gpu_load_support::Library,
    memory: u64,
}

impl Gpu {
    const BYTES: usize = 4096;

    fn open() -> Result<Self, Box<dyn Error>> {
        let driver = Driver::system()?;
        let device = driver.devices()?.first().ok_or("there is no GPU")?.as_raw();
        let search = Search::new("CUDA driver", "CUDA_DRIVER_LIBRARY", c"cuCtxSetCurrent");
        // SAFETY: the file is the driver, which is already loaded.
        let mut gpu = Self { driver: unsafe { search.file(driver.path()).open() }?, memory: 0 };
        let (mut context, mut memory) = (ptr::null_mut::<c_void>(), 0);
        // SAFETY: the types are those in `cuda.h`, and the pointers are to writable values.
        let results = unsafe {
            let retain: unsafe extern "C" fn(*mut *mut c_void, i32) -> u32 =
                gpu.function(c"cuDevicePrimaryCtxRetain");
            let bind: unsafe extern "C" fn(*mut c_void) -> u32 = gpu.function(c"cuCtxSetCurrent");
            let allocate: unsafe extern "C" fn(*mut u64, usize) -> u32 =
                gpu.function(c"cuMemAlloc_v2");
            [retain(&mut context, device), bind(context), allocate(&mut memory, Self::BYTES)]
        };
        assert_eq!(results, [0; 3]);
        gpu.memory = memory;
        Ok(gpu)
    }

    fn fill(&self) {
        // SAFETY: the types are those in `cuda.h`, and the memory has that size.
        let results = unsafe {
            let fill: unsafe extern "C" fn(u64, u8, usize) -> u32 = self.function(c"cuMemsetD8_v2");
            let wait: unsafe extern "C" fn() -> u32 = self.function(c"cuCtxSynchronize");
            [fill(self.memory, 1, Self::BYTES), wait()]
        };
        assert_eq!(results, [0; 2]);
    }

    /// # Safety
    /// `F` is the function's pointer type.
    unsafe fn function<F>(&self, name: &CStr) -> F {
        let address = self.driver.symbol(name);
        assert!(!address.is_null(), "the driver has no {name:?}");
        // SAFETY: the caller vouches for the type.
        unsafe { mem::transmute_copy(&address) }
    }
}
