//! Asks each adapter in turn, and numbers the devices.

use crate::adapters::LevelZero;
use crate::{Adapter, AdapterReport, Composite, Device, DeviceId, Inventory};

/// An ordered set of adapters.
#[derive(Default)]
#[must_use]
pub struct Registry {
    adapters: Vec<Box<dyn Adapter>>,
}

impl Registry {
    /// A registry with no adapter.
    pub fn new() -> Self {
        Self::default()
    }

    /// The built-in adapters. Nothing is loaded yet.
    pub fn system() -> Self {
        Self::new().register(LevelZero::new())
    }

    /// Adds an adapter at the end, or in the place of one with the same name.
    pub fn register(mut self, adapter: impl Adapter + 'static) -> Self {
        match self.adapters.iter_mut().find(|known| known.name() == adapter.name()) {
            Some(known) => *known = Box::new(adapter),
            None => self.adapters.push(Box::new(adapter)),
        }
        self
    }

    /// Asks every adapter. One that fails is reported, and hides no other.
    pub fn discover(&self) -> Inventory {
        let mut inventory =
            Inventory { schema: 1, adapters: vec![], devices: vec![], composites: vec![] };
        for adapter in &self.adapters {
            let mut found = adapter.discover();
            let backend = DeviceId { backend: adapter.backend().to_owned(), path: vec![] };
            number(&mut found.devices, &backend, adapter.name());
            for (name, indices) in found.composites {
                let tiles = indices.iter().filter_map(|&index| found.devices.get(index));
                let components = tiles.map(|tile| tile.id.clone()).collect();
                inventory.composites.push(Composite { name, components });
            }
            inventory.devices.extend(found.devices);
            inventory.adapters.push(AdapterReport {
                name: adapter.name().to_owned(),
                status: found.status,
                library: found.library,
                reason: found.reason,
                advice: found.advice,
                warnings: found.warnings,
                searched: found.searched,
            });
        }
        inventory
    }
}

fn number(devices: &mut [Device], parent: &DeviceId, adapter: &str) {
    for (device, index) in devices.iter_mut().zip(0..) {
        device.id = parent.child(index);
        device.adapter = adapter.to_owned();
        number(&mut device.sub_devices, &device.id, adapter);
    }
}
