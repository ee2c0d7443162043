//! The few ways in which C functions are called.

use crate::{Error, HipError, HipResultCode, sys};

/// A C function that the library may lack.
#[derive(Clone, Copy)]
pub(crate) struct Function<F> {
    pub(crate) name: &'static str,
    pub(crate) pointer: Option<F>,
}

macro_rules! function {
    ($library:expr, $name:ident) => {
        $crate::call::Function { name: stringify!($name), pointer: $library.functions().$name }
    };
}

/// Calls a HIP function and checks its result. It needs an `unsafe` block.
macro_rules! hip_call {
    ($hip:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::call::function!($hip, $name).invoke_hip(|function| function($($argument),*))
    };
}

pub(crate) use {function, hip_call};

impl<F> Function<F> {
    pub(crate) fn get<Code>(self) -> Result<F, Error<Code>> {
        self.pointer.ok_or(Error::MissingSymbol { function: self.name })
    }

    pub(crate) fn invoke_hip(
        self,
        call: impl FnOnce(F) -> sys::hipError_t,
    ) -> Result<(), HipError> {
        let function = self.name;
        match HipResultCode::from_raw(call(self.get()?)) {
            HipResultCode::SUCCESS => Ok(()),
            code @ HipResultCode::NOT_SUPPORTED => {
                Err(Error::UnsupportedFeature { function, code })
            }
            code => Err(Error::Call { function, code }),
        }
    }
}

/// HIP writes 0 or -1 for a quantity that it does not know.
pub(crate) fn known<T: Default + PartialEq>(raw: impl TryInto<T>) -> Option<T> {
    raw.try_into().ok().filter(|value| *value != T::default())
}

/// Gives a wrapper of a leaked library its identity, and prints it as its path.
macro_rules! library_traits {
    ($name:ident) => {
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self.0, other.0)
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            fn hash<S: std::hash::Hasher>(&self, state: &mut S) {
                std::ptr::hash(self.0, state);
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.path()).finish()
            }
        }
    };
}

pub(crate) use library_traits;
