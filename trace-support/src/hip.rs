//! What the wrappers of AMD's two tracers both know of HIP, HSA and ROCTX.

mod allocations;
mod direction;
mod hsa;
mod range_call;

pub use allocations::{ALLOCATING_FUNCTIONS, AllocationKind, AllocationSize, manages_memory};
pub use direction::Direction;
pub use hsa::{Hsa, Memory};
pub use range_call::RangeCall;
