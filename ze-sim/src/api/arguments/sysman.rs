//! Sysman's structures, and the caller's pointers that they hold.

use std::mem::offset_of;

use super::{Array, Outcome, Pointer, Request, Tagged, tagged};
use crate::{Patchable, fault::sealed::Sealed, raw::*};

macro_rules! filled_in {
    (tagged { $($tagged:ty,)* } plain { $($plain:ty,)* }) => {
        tagged!($($tagged),*);
        filled_in!($($tagged,)* $($plain,)*);
    };
    ($($name:ty,)*) => {$(
        impl Sealed for $name {
            const IS_SYSMAN: bool = true;
        }
        impl Patchable for $name {}
    )*};
}

filled_in! {
    tagged {
        zes_device_ecc_properties_t,
        zes_device_ext_properties_t,
        zes_device_properties_t,
        zes_device_state_t,
        zes_engine_properties_t,
        zes_fan_config_t,
        zes_fan_properties_t,
        zes_firmware_properties_t,
        zes_freq_properties_t,
        zes_freq_state_t,
        zes_mem_properties_t,
        zes_mem_state_t,
        zes_pci_bar_properties_1_2_t,
        zes_pci_bar_properties_t,
        zes_pci_properties_t,
        zes_pci_state_t,
        zes_power_ext_properties_t,
        zes_power_limit_ext_desc_t,
        zes_power_properties_t,
        zes_process_state_t,
        zes_ras_properties_t,
        zes_ras_state_t,
        zes_subdevice_exp_properties_t,
        zes_temp_properties_t,
    }
    plain {
        zes_freq_range_t,
        zes_ras_state_exp_t,
    }
}

impl Pointer<zes_power_ext_properties_t> {
    /// Fills the structure, and the limit that the caller made it point to.
    pub(in crate::api) fn store_with_limit(
        &self,
        call: &Request,
        domain: zes_power_domain_t,
        limit: zes_power_limit_ext_desc_t,
    ) -> Outcome {
        // The caller need not have initialised the rest.
        let at = offset_of!(zes_power_ext_properties_t, defaultLimit);
        let defaultLimit = Pointer(self.0.wrapping_byte_add(at).cast()).read(call)?;
        let mut given = zes_power_ext_properties_t { defaultLimit, ..Default::default() };
        given.set_header(self.header(call)?);
        if !given.defaultLimit.is_null() {
            Pointer(given.defaultLimit).answer(call, limit)?;
        }
        let domain = call.patched(zes_power_ext_properties_t { domain, ..given }).domain;
        self.write(call, zes_power_ext_properties_t { domain, ..given })
    }
}

impl Array<zes_pci_bar_properties_t> {
    /// Each element may chain the structure that says whether it can be resized.
    pub(in crate::api) fn answer_bars(
        &self,
        call: &Request,
        count: Pointer<u32>,
        bars: &[zes_pci_bar_properties_t],
    ) -> Outcome {
        self.fill_with(call, count, bars, |slot, bar| {
            slot.check_type(call, &[])?;
            if let Some(more) = slot.extension(call)? {
                let zes_pci_bar_properties_t { type_, index, base, size, .. } = bar;
                let resizable = (type_ == ZES_PCI_BAR_TYPE_MEM).into();
                let properties = zes_pci_bar_properties_1_2_t {
                    type_,
                    index,
                    base,
                    size,
                    resizableBarSupported: resizable,
                    resizableBarEnabled: resizable,
                    ..Default::default()
                };
                more.store(call, properties)?;
            }
            slot.store(call, bar)
        })
    }
}

impl Array<zes_process_state_t> {
    /// Like Intel's driver, refuses a buffer that is too small and says how large it should be.
    pub(in crate::api) fn answer_all_or_refuse(
        &self,
        call: &Request,
        count: Pointer<u32>,
        processes: &[zes_process_state_t],
    ) -> Outcome {
        if (1..processes.len()).contains(&(count.read(call)? as usize)) {
            count.write(call, processes.len() as u32)?;
            return Err(ZE_RESULT_ERROR_INVALID_SIZE);
        }
        self.answer(call, count, processes)
    }
}
