//! A card's PCI link.

use crate::{
    Reading,
    api::{
        arguments::{Array, Pointer},
        dispatch::{Outcome, Request},
    },
    raw::*,
    sysman::Card,
};

fn speed(card: &Card) -> zes_pci_speed_t {
    let (gen_, width, maxBandwidth) = card.hardware.spec.product.pci_speed;
    zes_pci_speed_t { gen_, width, maxBandwidth }
}

pub(super) fn properties(
    call: &Request,
    card: &Card,
    out: Pointer<zes_pci_properties_t>,
) -> Outcome {
    out.check(call)?;
    let [domain, bus, device, function] =
        card.hardware.pci_address().ok_or(ZE_RESULT_ERROR_UNINITIALIZED)?;
    let properties = zes_pci_properties_t {
        address: zes_pci_address_t { domain, bus, device, function },
        maxSpeed: speed(card),
        haveBandwidthCounters: (!card.is_integrated()).into(),
        ..Default::default()
    };
    out.store(call, properties)
}

pub(super) fn state(call: &Request, card: &Card, out: Pointer<zes_pci_state_t>) -> Outcome {
    let status = ZES_PCI_LINK_STATUS_GOOD;
    out.answer(call, zes_pci_state_t { status, speed: speed(card), ..Default::default() })
}

pub(super) fn bars(
    call: &Request,
    card: &Card,
    count: Pointer<u32>,
    out: Array<zes_pci_bar_properties_t>,
) -> Outcome {
    let spec = &card.hardware.spec;
    let memory = spec.product.memory.bytes.saturating_mul(spec.tiles as u64);
    let windows = [(ZES_PCI_BAR_TYPE_MMIO, 0, 16 << 20), (ZES_PCI_BAR_TYPE_MEM, 2, memory)];
    let bars = windows.map(|(type_, index, size)| zes_pci_bar_properties_t {
        type_,
        index,
        base: (card.hardware.serial as u64 * 4 + 1 + u64::from(index)) << 40,
        size,
        ..Default::default()
    });
    out.answer_bars(call, count, &bars[..if card.is_integrated() { 1 } else { 2 }])
}

pub(super) fn traffic(call: &Request, card: &Card, out: Pointer<zes_pci_stats_t>) -> Outcome {
    if card.is_integrated() {
        return Err(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
    }
    let (rxCounter, txCounter, timestamp) = match call.scripted(card.index) {
        Some(Reading::PciTraffic { received_bytes, sent_bytes, micros }) => {
            (received_bytes, sent_bytes, micros)
        }
        _ => {
            let now = call.sample_micros();
            (now.wrapping_mul(800), now.wrapping_mul(200), now)
        }
    };
    let speed = speed(card);
    out.write(
        call,
        zes_pci_stats_t { timestamp, rxCounter, txCounter, speed, ..Default::default() },
    )
}
