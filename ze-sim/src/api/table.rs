//! Turns a list of C signatures and safe handlers into C functions.

use std::ffi::c_void;

/// The C functions of one module.
pub(super) struct Table {
    /// Those that take no handle.
    pub(super) globals: &'static [&'static str],
    pub(super) methods: &'static [&'static str],
    pub(super) address: fn(&str) -> Option<*mut c_void>,
}

/// Defines the functions and a `TABLE` of them, which belongs in `api::TABLES`.
///
/// Each group names the function that checks its first argument, a handle, and passes the handler
/// what that handle stands for. The first group takes no handle.
macro_rules! entry_points {
    (
        $global_dispatch:ident {
            $($global:ident($($argument:ident: $type:ty),*) => $handler:path;)*
        }
        $($dispatch:ident($handle:ty) {
            $($method:ident($($method_argument:ident: $method_type:ty),*) => $method_handler:path;)*
        })*
        $(@by_hand { $($by_hand:ident,)* })?
    ) => {
        $(unsafe extern "C" fn $global($($argument: $type),*) -> $crate::raw::ze_result_t {
            $(
                // SAFETY: the caller's pointers are valid as the C function requires.
                let $argument = unsafe { $crate::api::arguments::FromC::from_c($argument) };
            )*
            $global_dispatch(stringify!($global), |call| $handler(call, $($argument),*))
        })*

        $($(unsafe extern "C" fn $method(
            handle: $handle,
            $($method_argument: $method_type),*
        ) -> $crate::raw::ze_result_t {
            $(
                let $method_argument =
                    // SAFETY: the caller's pointers are valid as the C function requires.
                    unsafe { $crate::api::arguments::FromC::from_c($method_argument) };
            )*
            $dispatch(stringify!($method), handle, |call, object| {
                $method_handler(call, object, $($method_argument),*)
            })
        })*)*

        pub(super) const TABLE: $crate::api::table::Table = $crate::api::table::Table {
            globals: &[$(stringify!($global),)* $($(stringify!($by_hand),)*)?],
            methods: &[$($(stringify!($method),)*)*],
            address: |name| match name {
                $(stringify!($global) => Some($global as *mut _),)*
                $($(stringify!($method) => Some($method as *mut _),)*)*
                $($(stringify!($by_hand) => Some($by_hand as *mut _),)*)?
                _ => None,
            },
        };

        // Compiles only if every signature is the one in the bindings.
        const _: fn(&mut $crate::raw::Functions) = |table| {
            $(table.$global = Some($global);)*
            $($(table.$method = Some($method);)*)*
            $($(table.$by_hand = Some($by_hand);)*)?
        };
    };
}

pub(super) use entry_points;
