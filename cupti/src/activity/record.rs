//! Gives a type to the bytes of one record.

use super::{Call, ExternalCorrelation, Kind, Marker, Overhead, Synchronization};
use super::{Kernel, Memcpy, Memset, PeerMemcpy};
use std::ffi::{CStr, c_char};
use std::fmt;

/// One activity record, borrowed from CUPTI's buffer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(alias = "CUpti_Activity")]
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
    /// CUPTI or the driver took time for itself.
    Overhead(Overhead<'a>),
    /// A call was made under an external id.
    ExternalCorrelation(ExternalCorrelation<'a>),
    /// An NVTX mark, or one end of an NVTX range.
    Marker(Marker<'a>),
    /// A kind that has no type here. A later version of this crate may give it one, so
    /// [`Record::kind`] and [`Record::as_bytes`] are the lasting way to read it.
    Other(Raw<'a>),
}

impl<'a> Record<'a> {
    /// Gives `None` for a record that is misaligned, or too short for its kind.
    ///
    /// # Safety
    /// CUPTI wrote the bytes, so the text that they point to is valid for `'a`.
    #[inline]
    pub(super) unsafe fn decode(bytes: &'a [u8]) -> Option<Self> {
        let kind = Kind::from_raw(u32::from_ne_bytes(*bytes.first_chunk()?));
        let raw = Raw { kind, bytes };
        Some(match kind {
            Kind::CONCURRENT_KERNEL | Kind::KERNEL => Self::Kernel(Kernel::new(raw)?),
            Kind::RUNTIME | Kind::DRIVER => Self::Call(Call::new(raw)?),
            Kind::MEMCPY => Self::Memcpy(Memcpy::new(raw)?),
            Kind::PEER_MEMCPY => Self::PeerMemcpy(PeerMemcpy::new(raw)?),
            Kind::MEMSET => Self::Memset(Memset::new(raw)?),
            Kind::SYNCHRONIZATION => Self::Synchronization(Synchronization::new(raw)?),
            Kind::OVERHEAD => Self::Overhead(Overhead::new(raw)?),
            Kind::EXTERNAL_CORRELATION => Self::ExternalCorrelation(ExternalCorrelation::new(raw)?),
            Kind::MARKER => Self::Marker(Marker::new(raw)?),
            _ => Self::Other(raw),
        })
    }

    /// Its kind.
    #[inline]
    pub fn kind(self) -> Kind {
        self.raw().kind
    }

    /// All of it, in the layout of the loaded library's version, aligned to 8 bytes.
    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        self.raw().bytes
    }

    #[inline]
    fn raw(self) -> Raw<'a> {
        match self {
            Self::Kernel(it) => it.raw,
            Self::Memcpy(it) => it.raw,
            Self::PeerMemcpy(it) => it.raw,
            Self::Memset(it) => it.raw,
            Self::Call(it) => it.raw,
            Self::Synchronization(it) => it.raw,
            Self::Overhead(it) => it.raw,
            Self::ExternalCorrelation(it) => it.raw,
            Self::Marker(it) => it.raw,
            Self::Other(raw) => raw,
        }
    }
}

/// A record as CUPTI wrote it.
#[derive(Clone, Copy)]
pub struct Raw<'a> {
    kind: Kind,
    bytes: &'a [u8],
}

impl<'a> Raw<'a> {
    /// Its kind.
    pub fn kind(self) -> Kind {
        self.kind
    }

    /// All of it, in the layout of the loaded library's version, aligned to 8 bytes.
    pub fn as_bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// # Safety
    /// Any bytes are a valid `T`.
    #[inline]
    pub(super) unsafe fn prefix<T>(self) -> Option<&'a T> {
        let start = self.bytes.as_ptr().cast::<T>();
        // SAFETY: the bytes cover one aligned `T`.
        (self.bytes.len() >= size_of::<T>() && start.is_aligned()).then(|| unsafe { &*start })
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

/// When something happened, in nanoseconds on [CUPTI's clock](crate::Library::timestamp).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Times {
    /// The start, or 0 if CUPTI could not time it.
    pub start: u64,
    /// The end, or 0 if CUPTI could not time it.
    pub end: u64,
}

impl Times {
    /// The length, unless a time is missing or the two are reversed.
    #[inline]
    pub fn duration(self) -> Option<u64> {
        self.end.checked_sub(self.start).filter(|_| self.start != 0)
    }
}

/// Defines a view of a record through the oldest C structure for its kind, with the methods that
/// `Debug` shows.
macro_rules! view {
    ($(#[$attribute:meta])* $name:ident($fields:ident) shows $($shown:ident),*) => {
        $(#[$attribute])*
        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            pub(super) raw: Raw<'a>,
            fields: &'a $fields,
        }

        impl<'a> $name<'a> {
            #[inline]
            pub(super) fn new(raw: Raw<'a>) -> Option<Self> {
                // SAFETY: CUPTI's structures hold only integers and raw pointers.
                Some(Self { raw, fields: unsafe { raw.prefix() }? })
            }

            /// The C fields that every release since 11.8 has.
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
