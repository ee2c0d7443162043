//! Power domains.

use crate::{
    Reading,
    api::{
        arguments::{Array, Pointer},
        dispatch::{Outcome, Request},
    },
    raw::*,
    sysman::Component,
};

fn tiles_in(call: &Request, domain: &Component) -> u64 {
    if domain.tile.is_some() { 1 } else { call.card_of(domain).hardware.spec.tiles as u64 }
}

/// A whole board draws a fifth more than its tiles do.
fn watts(call: &Request, domain: &Component) -> u64 {
    let tiles = call.card_of(domain).profile.tile_watts * tiles_in(call, domain);
    if domain.kind == ZES_POWER_DOMAIN_CARD { tiles + tiles / 5 } else { tiles }
}

/// Only a whole card has limits.
fn sustained_limit(call: &Request, domain: &Component) -> zes_power_limit_ext_desc_t {
    let watts = call.card_of(domain).profile.tile_limit_watts * tiles_in(call, domain);
    zes_power_limit_ext_desc_t {
        level: ZES_POWER_LEVEL_SUSTAINED,
        limitUnit: ZES_LIMIT_UNIT_POWER,
        enabled: 1,
        interval: 28,
        limit: if domain.tile.is_some() { -1 } else { watts as i32 * 1000 },
        ..Default::default()
    }
}

pub(super) fn properties(
    call: &Request,
    domain: &Component,
    out: Pointer<zes_power_properties_t>,
) -> Outcome {
    out.check_type(call, &[])?;
    let limit = sustained_limit(call, domain);
    if let Some(more) = out.extension::<zes_power_ext_properties_t>(call)? {
        more.store_with_limit(call, domain.kind, limit)?;
    }
    let properties = zes_power_properties_t {
        onSubdevice: domain.on_tile(),
        subdeviceId: domain.tile_id(),
        defaultLimit: limit.limit,
        minLimit: -1,
        maxLimit: limit.limit,
        ..Default::default()
    };
    out.store(call, properties)
}

pub(super) fn energy(
    call: &Request,
    domain: &Component,
    out: Pointer<zes_power_energy_counter_t>,
) -> Outcome {
    let (energy, timestamp) = match call.scripted(domain.index) {
        Some(Reading::Energy { microjoules, micros }) => (microjoules, micros),
        _ => {
            let now = call.sample_micros();
            (now.wrapping_mul(watts(call, domain)), now)
        }
    };
    out.write(call, zes_power_energy_counter_t { energy, timestamp })
}

pub(super) fn usage(
    call: &Request,
    domain: &Component,
    instant: Pointer<u32>,
    average: Pointer<u32>,
) -> Outcome {
    let milliwatts = watts(call, domain) as u32 * 1000;
    instant.write(call, milliwatts + 500)?;
    average.write(call, milliwatts)
}

pub(super) fn limits(
    call: &Request,
    domain: &Component,
    count: Pointer<u32>,
    out: Array<zes_power_limit_ext_desc_t>,
) -> Outcome {
    // As Intel's driver gives it: a current, with no window, and locked so not marked as enabled.
    let peak = zes_power_limit_ext_desc_t {
        level: ZES_POWER_LEVEL_PEAK,
        limitUnit: ZES_LIMIT_UNIT_CURRENT,
        enabledStateLocked: 1,
        limit: 40_000,
        ..Default::default()
    };
    let limits = [sustained_limit(call, domain), peak];
    out.answer(call, count, if domain.tile.is_some() { &[] } else { &limits })
}
