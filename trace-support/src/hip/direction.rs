//! The direction that a program states for a copy.

use super::Memory::{self, Device, Host};

/// Where a copying function's direction is stated.
#[derive(Clone, Copy, Debug)]
pub enum Direction {
    /// In the `hipMemcpyKind` that starts this 8-byte word of its arguments.
    At(usize),
    /// In its name: the source, and then the destination.
    Fixed(Memory, Memory),
}

impl Direction {
    /// The source and the destination, unless the program left them to HIP. `kind_at` reads a word.
    #[inline]
    pub fn stated(self, kind_at: impl FnOnce(usize) -> Option<u32>) -> Option<[Memory; 2]> {
        match self {
            Self::Fixed(source, destination) => Some([source, destination]),
            Self::At(index) => match kind_at(index)? {
                0 => Some([Host, Host]),
                1 => Some([Host, Device]),
                2 => Some([Device, Host]),
                3 | 1024 => Some([Device, Device]),
                _ => None,
            },
        }
    }
}
