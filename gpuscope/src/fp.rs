//! Floating-point support, in one form for every vendor.

use serde::{Serialize, Serializer};

bitflags::bitflags! {
    /// What a device can do with one floating-point type. Empty means that it lacks the type.
    ///
    /// The bits are Unified Runtime's. In JSON it is a list of lower-case names.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FpFlags: u32 {
        /// Division and square root that round as IEEE 754 says.
        const CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 0;
        /// Rounding to the nearest even.
        const ROUND_TO_NEAREST = 1 << 1;
        /// Rounding towards zero.
        const ROUND_TO_ZERO = 1 << 2;
        /// Rounding towards either infinity.
        const ROUND_TO_INF = 1 << 3;
        /// Infinities and quiet NaNs.
        const INF_NAN = 1 << 4;
        /// Subnormal numbers.
        const DENORM = 1 << 5;
        /// Fused multiply-add.
        const FMA = 1 << 6;
        /// Arithmetic is done in software.
        const SOFT_FLOAT = 1 << 7;
    }
}

impl FpFlags {
    /// The lower-case names of the flags that are set.
    pub fn names(self) -> Vec<String> {
        lower_case_names(&self)
    }
}

/// Bits that have no name come last, as one hexadecimal number.
pub(crate) fn lower_case_names<F: bitflags::Flags<Bits = u32>>(flags: &F) -> Vec<String> {
    let unknown = flags.bits() & !F::all().bits();
    let names = flags.iter_names().map(|(name, _)| name.to_lowercase());
    names.chain((unknown != 0).then(|| format!("{unknown:#x}"))).collect()
}

impl Serialize for FpFlags {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.names())
    }
}

/// What a device can do with each floating-point type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct FpConfig {
    /// 16 bits.
    pub half: FpFlags,
    /// 32 bits.
    pub single: FpFlags,
    /// 64 bits.
    pub double: FpFlags,
}

impl FpConfig {
    /// Joins the flags of the three types.
    pub const fn new(half: FpFlags, single: FpFlags, double: FpFlags) -> Self {
        Self { half, single, double }
    }
}
