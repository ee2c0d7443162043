//! Any text is refused with a sound error, or survives printing and selects.

#![no_main]

use gpuscope::{Adapter, Device, DeviceType, Discovery, Registry, Selector};

struct Fixed {
    name: &'static str,
    device: Device,
    /// Lets the registry skip it more often.
    tells_its_type: bool,
}

impl Adapter for Fixed {
    fn name(&self) -> &str {
        self.name
    }

    fn may_have(&self, kind: DeviceType) -> bool {
        !self.tells_its_type || self.device.device_type == Some(kind)
    }

    fn discover(&self) -> Discovery {
        Discovery::found(vec![self.device.clone(); 2])
    }
}

fn halved(kind: DeviceType, times: u32) -> Device {
    let mut device = Device::default();
    device.device_type = Some(kind);
    if times > 0 {
        device.sub_devices = vec![halved(kind, times - 1); 2];
    }
    device
}

fn selected(selector: &Selector, tells_its_type: bool) -> Vec<String> {
    let machine = [
        ("level_zero", halved(DeviceType::Gpu, 2)),
        ("opencl", halved(DeviceType::Cpu, 1)),
        ("cuda", halved(DeviceType::Gpu, 0)),
    ];
    let registry = machine.into_iter().fold(Registry::new(), |registry, (name, device)| {
        registry.register(Fixed { name, device, tells_its_type })
    });
    let devices = registry.select(selector.clone()).discover().devices;
    devices.iter().map(|device| device.id.to_string()).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    match text.parse::<Selector>() {
        Ok(selector) => {
            assert_eq!(selected(&selector, true), selected(&selector, false));
            assert_eq!(selector.to_string().parse(), Ok(selector));
        }
        Err(error) => {
            assert_eq!(&text[error.span()], error.term());
            assert!(!error.to_string().contains(char::is_control));
            if let Some(meant) = error.suggestion() {
                meant.parse::<Selector>().unwrap();
            }
        }
    }
});
