//! Finds a copy's true direction and size, and gives it Kineto's name.
//!
//! HIP's record is right only for pageable memory. Any other copy is made as one between devices,
//! and a small one is reported so, even if one side is pinned. A large one is relabelled, which
//! loses its size, and that label can also be left over from an earlier copy in the queue.

use crate::backend::hip::tracer::names;
use roctracer::activity::{Arguments, CopyKind, Memory};

/// What a copy's call says of it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Asked {
    bytes: Option<u64>,
    source: Option<Memory>,
    destination: Option<Memory>,
}

impl Asked {
    #[inline]
    pub(super) fn of(call: Arguments<'_>) -> Self {
        Self { bytes: call.bytes(), source: call.source(), destination: call.destination() }
    }

    /// Whether HIP must report the copy. It makes one between host buffers itself, with no record.
    #[inline]
    pub(super) fn needs_device(self) -> bool {
        self.bytes.is_some() && [self.source, self.destination].contains(&Some(Memory::Device))
    }

    /// The name and the size of the copy for which HIP reported this kind and size.
    #[inline]
    pub(super) fn describe(
        self,
        kind: CopyKind,
        bytes: Option<u64>,
    ) -> (&'static str, Option<u64>) {
        use Memory::{Device, Host};
        let sides = match kind {
            CopyKind::HTOA => return ("Memcpy HtoA (Host -> Array)", bytes),
            CopyKind::ATOH => return ("Memcpy AtoH (Array -> Host)", bytes),
            CopyKind::ATOA => return ("Memcpy AtoA (Array -> Array)", bytes),
            CopyKind::ATOD => return ("Memcpy Unknown (Array -> Unknown)", bytes),
            CopyKind::DTOA => return ("Memcpy Unknown (Unknown -> Array)", bytes),
            CopyKind::HTOD | CopyKind::HTOD_2D if bytes.is_some() => {
                Some((Host, self.destination.unwrap_or(Device)))
            }
            CopyKind::DTOH | CopyKind::DTOH_2D if bytes.is_some() => {
                Some((self.source.unwrap_or(Device), Host))
            }
            _ => self.source.zip(self.destination),
        };
        (names::of_copy(sides), bytes.or(self.bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Memory::{Device, Host};

    #[test]
    fn a_label_counts_only_where_it_cannot_be_wrong() {
        let asked = |from, to| Asked { bytes: Some(9), source: Some(from), destination: Some(to) };
        for (asked, kind, bytes, expected) in [
            (asked(Host, Device), CopyKind::DTOD, Some(9), ("HtoD", Some(9))),
            (asked(Device, Host), CopyKind::DTOH, None, ("DtoH", Some(9))),
            (asked(Device, Device), CopyKind::HTOD, None, ("DtoD", Some(9))),
            (asked(Device, Host), CopyKind::HTOD, Some(9), ("HtoH", Some(9))),
            (Asked::default(), CopyKind::DTOH_2D, Some(4), ("DtoH", Some(4))),
            (Asked::default(), CopyKind::DTOD, Some(4), ("Unknown", Some(4))),
            (Asked::default(), CopyKind::HTOD, None, ("Unknown", None)),
            (Asked::default(), CopyKind::HTOA, None, ("HtoA", None)),
        ] {
            let (name, size) = asked.describe(kind, bytes);
            assert_eq!((name.split(' ').nth(1).unwrap(), size), expected, "{asked:?} {kind:?}");
        }
    }
}
