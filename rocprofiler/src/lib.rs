//! Safe bindings to the tracing API of rocprofiler-sdk, AMD's successor to roctracer.
//!
//! ```ignore-windows,ignore-apple
//! # let mock = gpu_tests::rocprofiler::Mock::for_example();
//! let library = rocprofiler::Library::system()?;
//! println!("rocprofiler-sdk {}", library.version()?);
//! for agent in library.agents()? {
//!     println!("{} at {:?}", agent.name, agent.pci_address);
//! }
//! # assert_eq!(library.agents()?.len(), 3);
//! # Ok::<(), rocprofiler::Error>(())
//! ```
//!
//! The examples in this documentation run on mock libraries, where `run_kernel` and `run_program`
//! stand for your own GPU work, and `library` is [`Library::system`].
//!
//! [`activity`] records kernels, copies, HIP's calls and ROCTX ranges. **It must
//! [join](Library::join) the SDK before the process first calls HIP.**
//!
//! The crate builds with nothing but Rust, and opens the library at run time, so one binary serves
//! ROCm 6.2 to 7 and machines with no ROCm. `ROCPROFILER_LIBRARY` can name its file. For HIP's own
//! devices and versions, use the `roctracer` crate.
//!
//! [`Library`] is `Copy`, `Send` and `Sync`, and has no lifetime. Queries return owned values in
//! which "unknown" is `None`. The crate prints nothing, sets no variable of its own, unloads
//! nothing, and never panics on what a library says.
//!
//! # What is tested
//!
//! Debian, conda-forge and PyPI lack the SDK. The tests run a mock that keeps the rules of the SDK's source,
//! in the layouts of 0.4 and of 1.x, and the real rocprofiler-register. Outside the tests, the crate
//! was checked on a build of SDK 1.0's source, with HIP 7.2 over a mock kernel driver. Nothing has
//! run on an AMD GPU.

pub mod activity;
mod agent;
mod call;
mod error;
mod function;
mod library;
mod result_code;
mod runtimes;
mod search;

pub use agent::{Agent, AgentId, AgentKind};
pub use error::{Error, Result};
pub use function::Function;
pub use gpu_load_support::{Attempt, NotFound, Outcome, ParsePciAddressError, PciAddress};
pub use library::{Library, Version};
pub use result_code::ResultCode;
/// The raw declarations, for use with [`Library::functions`].
pub use rocprofiler_sys::pinned as sys;
/// The raw declarations that [`sys`] lacks, for use with [`Library::written_functions`].
pub use rocprofiler_sys::written;
pub use runtimes::hip_registers;
