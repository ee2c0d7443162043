//! The few ways in which C functions are called.

use crate::{Error, HipError, HipResult, ResultCode, sys};
use gpu_load_support::exit;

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

/// Calls a roctracer function and checks its result. It needs an `unsafe` block.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::call::function!($library, $name).invoke(|function| function($($argument),*))
    };
}

pub(crate) use {call, function, hip_call};

impl<F> Function<F> {
    pub(crate) fn get<Code>(self) -> Result<F, Error<Code>> {
        self.pointer.ok_or(Error::MissingSymbol { function: self.name })
    }

    /// `roctracer_error_string` is not asked: each call leaks a copy of the text.
    pub(crate) fn invoke(
        self,
        call: impl FnOnce(F) -> sys::roctracer_status_t,
    ) -> Result<(), Error> {
        let function = self.name;
        match ResultCode::from_raw(call(self.get()?)) {
            ResultCode::SUCCESS => Ok(()),
            code @ ResultCode::NOT_IMPLEMENTED => Err(Error::UnsupportedFeature { function, code }),
            code => Err(Error::Call { function, code }),
        }
    }

    pub(crate) fn invoke_hip(
        self,
        call: impl FnOnce(F) -> sys::hipError_t,
    ) -> Result<(), HipError> {
        let function = self.name;
        let pointer = self.get()?;
        let raw = exit::unless_exiting(|| call(pointer)).unwrap_or(sys::hipErrorDeinitialized);
        match HipResult::from_raw(raw) {
            HipResult::SUCCESS => Ok(()),
            code @ HipResult::NOT_SUPPORTED => Err(Error::UnsupportedFeature { function, code }),
            code => Err(Error::Call { function, code }),
        }
    }
}

/// HIP writes 0 or -1 for a quantity that it does not know.
pub(crate) fn known<T: Default + PartialEq>(raw: impl TryInto<T>) -> Option<T> {
    raw.try_into().ok().filter(|value| *value != T::default())
}
