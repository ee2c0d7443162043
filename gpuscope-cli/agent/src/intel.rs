//! Level Zero has no way to inject a tool, so the agent is preloaded and stands in for functions.
//!
//! The loader fills its dispatch tables by calling its own exported getters, which the dynamic
//! linker lets a preloaded library replace. That works however the program reached the loader.
//! The hooks go on creating a context, which comes after the drivers have started and before any
//! work, and on creating a command list, for programs that use the driver's default context.
//!
//! A loader that was linked with `-Bsymbolic` keeps those calls to itself, so the agent also stands
//! in for the hooked functions themselves. That catches the programs which link the loader.

mod callers;
mod precedence;

use crate::supervisor::{self, Slot};
use gpu_load_support::tracing::wait_until;
use precedence::SecondInLine;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::time::Duration;
use std::{mem, process, ptr};

/// `ZE_RESULT_ERROR_UNINITIALIZED`.
const UNINITIALIZED: u32 = 0x7800_0001;

/// How long a thread waits for another to start the tracer, which may need a lock that it holds.
const PATIENCE: Duration = Duration::from_secs(5);

type Address = *mut c_void;

/// Defines a getter that puts hooks in the given slots of its table, and the slots' own functions.
macro_rules! hooked_table {
    ($getter:ident { $($slot:literal: $function:ident($($argument:ident: $type:ty),*),)* }) => {
        /// # Safety
        /// As for the loader's function of this name.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $getter(version: u32, table: *mut Address) -> u32 {
            type Getter = unsafe extern "C" fn(u32, *mut Address) -> u32;
            // The hooks can serve one library. A second copy of the loader is left alone.
            static HOOKED: OnceLock<usize> = OnceLock::new();
            let address = callers::hidden_function(stringify!($getter));
            let is_hooked = *HOOKED.get_or_init(|| address.addr()) == address.addr();
            // SAFETY: that is the type of the loader's function, and null becomes `None`.
            let real = unsafe { mem::transmute::<Address, Option<Getter>>(address) };
            // SAFETY: the caller's promise is the same.
            let result = real.map_or(UNINITIALIZED, |real| unsafe { real(version, table) });
            $({
                static REAL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
                unsafe extern "C" fn hook($($argument: $type),*) -> u32 {
                    attach();
                    type Function = unsafe extern "C" fn($($type),*) -> u32;
                    let real = REAL.load(Ordering::Acquire);
                    // SAFETY: `REAL` was in this slot, and was stored before the hook replaced it.
                    unsafe { mem::transmute::<Address, Function>(real)($($argument),*) }
                }
                if result == 0 && is_hooked {
                    // SAFETY: the table was filled, and has had this slot since Level Zero 1.1.
                    unsafe { replace(&mut *table.add($slot), hook as Address, &REAL) };
                }
            })*
            result
        }

        $(
            /// # Safety
            /// As for the loader's function of this name.
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $function($($argument: $type),*) -> u32 {
                type Function = unsafe extern "C" fn($($type),*) -> u32;
                static REAL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
                let mut address = REAL.load(Ordering::Acquire);
                if address.is_null() {
                    address = callers::hidden_function(stringify!($function));
                    REAL.store(address, Ordering::Release);
                }
                // SAFETY: that is the type of the loader's function, and null becomes `None`.
                let real = unsafe { mem::transmute::<Address, Option<Function>>(address) };
                real.map_or(UNINITIALIZED, |real| {
                    attach();
                    // SAFETY: the caller's promise is the same.
                    unsafe { real($($argument),*) }
                })
            }
        )*
    };
}

hooked_table!(zeGetContextProcAddrTable {
    0: zeContextCreate(driver: Address, descriptor: Address, context: Address),
    8: zeContextCreateEx(
        driver: Address, descriptor: Address, count: u32, devices: Address, context: Address
    ),
});

hooked_table!(zeGetCommandListProcAddrTable {
    0: zeCommandListCreate(context: Address, device: Address, descriptor: Address, list: Address),
    1: zeCommandListCreateImmediate(
        context: Address, device: Address, descriptor: Address, list: Address
    ),
});

fn replace(slot: &mut Address, hook: Address, real: &AtomicPtr<c_void>) {
    // A loader may fill one table twice, and leave a slot as it finds it.
    if !slot.is_null() && *slot != hook {
        real.store(*slot, Ordering::Release);
        *slot = hook;
    }
}

/// Returns once the tracer has started, or will not.
fn attach() {
    const DONE: u32 = u32::MAX;
    static SLOT: Slot = Slot::new();
    /// 0, then the process that is attaching, then `DONE`.
    static PROGRESS: AtomicU32 = AtomicU32::new(0);
    thread_local! {
        /// PTI creates a context as it starts.
        static IS_ATTACHING: Cell<bool> = const { Cell::new(false) };
    }

    if PROGRESS.load(Ordering::Acquire) == DONE || IS_ATTACHING.get() {
        return;
    }
    let process = process::id();
    if PROGRESS.compare_exchange(0, process, Ordering::AcqRel, Ordering::Acquire).is_ok() {
        IS_ATTACHING.set(true);
        precedence::give_way_if_called_by_pti();
        supervisor::attach(&SLOT, || Box::new(SecondInLine));
    } else {
        wait_until(PATIENCE, || PROGRESS.load(Ordering::Acquire) != process);
    }
    PROGRESS.store(DONE, Ordering::Release);
}
