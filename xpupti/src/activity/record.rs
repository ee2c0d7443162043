//! Gives a type to the bytes of one record.

use super::{Call, ExternalCorrelation, Kind, Overhead, Synchronization};
use super::{Kernel, Memcpy, Memset, PeerMemcpy};
use crate::Version;
use std::ffi::{CStr, c_char};
use std::fmt;

/// One record, borrowed from PTI's buffer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(alias = "pti_view_record_base")]
pub enum Record<'a> {
    /// A kernel ran.
    Kernel(Kernel<'a>),
    /// Memory was copied.
    Memcpy(Memcpy<'a>),
    /// Memory was copied between devices.
    PeerMemcpy(PeerMemcpy<'a>),
    /// Memory was filled.
    Memset(Memset<'a>),
    /// A thread called the runtime or the driver.
    Call(Call<'a>),
    /// Something waited.
    Synchronization(Synchronization<'a>),
    /// PTI took time for itself.
    Overhead(Overhead<'a>),
    /// A call was made under an external id.
    ExternalCorrelation(ExternalCorrelation<'a>),
    /// A kind that has no type here, or whose layout in the loaded release is unknown. A later
    /// version of this crate may give it a type: read it through [`Record::as_bytes`].
    Other(Raw<'a>),
}

/// The sets of layouts that PTI has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layouts {
    V0_10,
    /// The layout of its calls is unknown.
    V0_11,
    V0_12,
    V1,
    /// Another major version, which may move any field.
    Unknown,
}

impl Layouts {
    pub(super) fn of(version: Version) -> Self {
        match (version.major, version.minor) {
            (0, 10) => Self::V0_10,
            (0, 11) => Self::V0_11,
            (0, 12..) => Self::V0_12,
            (1, _) => Self::V1,
            _ => Self::Unknown,
        }
    }
}

impl<'a> Record<'a> {
    /// Gives `None` for a record that is misaligned, or too short for its kind.
    ///
    /// # Safety
    /// A PTI with these layouts wrote the bytes, so the text that they point to is valid for `'a`.
    #[inline]
    pub(super) unsafe fn decode(bytes: &'a [u8], layouts: Layouts) -> Option<Self> {
        let raw =
            Raw { kind: Kind::from_raw(u32::from_ne_bytes(*bytes.first_chunk()?)), layouts, bytes };
        let has_numbered_calls = layouts >= Layouts::V0_12;
        Some(match raw.kind {
            _ if layouts == Layouts::Unknown => Self::Other(raw),
            Kind::KERNEL => Self::Kernel(Kernel::new(raw)?),
            Kind::MEMCPY => Self::Memcpy(Memcpy::new(raw)?),
            Kind::PEER_MEMCPY => Self::PeerMemcpy(PeerMemcpy::new(raw)?),
            Kind::MEMSET => Self::Memset(Memset::new(raw)?),
            Kind::RUNTIME | Kind::DRIVER if has_numbered_calls => Self::Call(Call::numbered(raw)?),
            Kind::RUNTIME if layouts == Layouts::V0_10 => Self::Call(Call::named(raw)?),
            Kind::SYNCHRONIZATION if has_numbered_calls => {
                Self::Synchronization(Synchronization::new(raw)?)
            }
            Kind::OVERHEAD => Self::Overhead(Overhead::new(raw)?),
            Kind::EXTERNAL_CORRELATION => Self::ExternalCorrelation(ExternalCorrelation::new(raw)?),
            _ => Self::Other(raw),
        })
    }

    /// Its kind.
    #[inline]
    pub fn kind(self) -> Kind {
        self.raw().kind
    }

    /// All of it, in the layout of the loaded release, aligned to 8 bytes.
    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        self.raw().bytes
    }

    #[inline]
    fn raw(self) -> Raw<'a> {
        match self {
            Self::Kernel(Kernel { raw, .. })
            | Self::Memcpy(Memcpy { raw, .. })
            | Self::PeerMemcpy(PeerMemcpy { raw, .. })
            | Self::Memset(Memset { raw, .. })
            | Self::Call(Call { raw, .. })
            | Self::Synchronization(Synchronization { raw, .. })
            | Self::Overhead(Overhead { raw, .. })
            | Self::ExternalCorrelation(ExternalCorrelation { raw, .. })
            | Self::Other(raw) => raw,
        }
    }
}

/// A record as PTI wrote it.
#[derive(Clone, Copy)]
pub struct Raw<'a> {
    kind: Kind,
    layouts: Layouts,
    bytes: &'a [u8],
}

impl<'a> Raw<'a> {
    /// Its kind.
    pub fn kind(self) -> Kind {
        self.kind
    }

    /// All of it, in the layout of the loaded release, aligned to 8 bytes.
    pub fn as_bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// # Safety
    /// Any bytes are a valid `T`.
    #[inline]
    pub(super) unsafe fn prefix<T>(self) -> Option<&'a T> {
        let start = self.bytes.get(..size_of::<T>())?.as_ptr().cast::<T>();
        // SAFETY: the bytes cover one aligned `T`.
        start.is_aligned().then(|| unsafe { &*start })
    }

    /// The longer form that a record has from PTI 1.0.
    ///
    /// # Safety
    /// As for `prefix`.
    #[inline]
    pub(super) unsafe fn extended<T>(self) -> Option<&'a T> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.prefix() }.filter(|_| self.layouts == Layouts::V1)
    }

    /// # Safety
    /// The pointer is one of this record's text fields.
    #[inline]
    pub(super) unsafe fn text(self, field: *const c_char) -> Option<&'a CStr> {
        // SAFETY: only `Record::decode` makes a `Raw`, and its caller vouches for the text.
        (!field.is_null()).then(|| unsafe { CStr::from_ptr(field) })
    }
}

impl fmt::Debug for Raw<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} bytes", self.kind, self.bytes.len())
    }
}

/// When something happened, in nanoseconds on [PTI's clock](crate::Library::timestamp).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Times {
    /// The start, or 0 if PTI could not time it.
    pub start: u64,
    /// The end, or 0 if PTI could not time it.
    pub end: u64,
}

impl Times {
    /// The length, unless a time is missing or the two are reversed.
    #[inline]
    pub fn duration(self) -> Option<u64> {
        self.end.checked_sub(self.start).filter(|_| self.start != 0)
    }
}

/// Defines a view of a record through a C structure, with the methods that `Debug` shows.
macro_rules! view {
    ($(#[$attribute:meta])* $name:ident($fields:ty) shows $($shown:ident),*) => {
        $(#[$attribute])*
        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            pub(super) raw: Raw<'a>,
            fields: &'a $fields,
        }

        impl<'a> $name<'a> {
            #[inline]
            pub(super) fn new(raw: Raw<'a>) -> Option<Self> {
                // SAFETY: PTI's structures hold only integers and raw pointers.
                Some(Self { raw, fields: unsafe { raw.prefix() }? })
            }

            /// The C fields that every release with this kind has.
            #[inline]
            pub fn as_raw(self) -> &'a $fields {
                self.fields
            }
        }

        impl std::fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name))
                    $(.field(stringify!($shown), &self.$shown()))*
                    .finish_non_exhaustive()
            }
        }
    };
}

pub(super) use view;
