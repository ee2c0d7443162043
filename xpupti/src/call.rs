//! The one way in which PTI's functions are called.

/// Calls a C function of a table and checks its result. It needs an `unsafe` block.
macro_rules! call {
    ($table:expr, $name:ident($($argument:expr),*)) => {
        match $table.$name {
            Some(function) => {
                $crate::ResultCode::from_raw(function($($argument),*)).check(stringify!($name))
            }
            None => Err($crate::Error::MissingSymbol { function: stringify!($name) }),
        }
    };
}

pub(crate) use call;
