//! Contexts.

use std::ffi::c_char;

use super::this::This;
use crate::{
    api::{
        arguments::Pointer,
        dispatch::{LAST_ERROR, Outcome, Request},
    },
    compute::object::Context,
    raw::*,
    topology::Driver,
};

pub(super) fn create(
    call: &Request,
    driver: &Driver,
    desc: Pointer<ze_context_desc_t>,
    out: Pointer<ze_context_handle_t>,
) -> Outcome {
    call.check_flags(desc.read_descriptor(call)?.flags, ZE_CONTEXT_FLAG_TBD)?;
    let target = &call.machine.topology.drivers[driver.target.driver].target;
    call.create(&mut call.lock()?.objects, (target, None), Context { lost: false }, out).map(drop)
}

pub(super) fn status(_: &Request, this: This<Context>) -> Outcome {
    this.check_not_lost()
}

pub(super) fn last_error(call: &Request, _: &Driver, out: Pointer<*const c_char>) -> Outcome {
    out.write(call, LAST_ERROR.with(|text| text.as_ptr().cast_const().cast()))
}
