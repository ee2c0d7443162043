use ze::{Device, Driver};

pub(crate) fn with_descendants(devices: Vec<Device>) -> Vec<Device> {
    let family = |device: Device| [vec![device], with_descendants(device.sub_devices().unwrap())];
    devices.into_iter().flat_map(family).flatten().collect()
}

/// Every device that a driver leads to: the listed ones, their parts, then unlisted cards.
pub(crate) fn reachable(driver: Driver) -> Vec<Device> {
    let mut devices = with_descendants(driver.devices().unwrap());
    for tile in devices.clone() {
        let card = tile.root_device().ok().flatten();
        devices.extend(card.filter(|card| !devices.contains(card)));
    }
    devices
}

/// How a driver's devices relate, with handles replaced by positions in [`reachable`].
pub(crate) fn shape(driver: Driver) -> Vec<String> {
    let all = reachable(driver);
    let position = |device: Device| all.iter().position(|other| *other == device).unwrap();
    let positions = |devices: Vec<Device>| devices.into_iter().map(position).collect::<Vec<_>>();
    let mut lines = vec![
        format!("listed {:?}", positions(driver.devices().unwrap())),
        format!("composites {:?}", positions(driver.composite_devices().unwrap())),
    ];
    for &device in &all {
        let properties = device.properties().unwrap();
        let peers = all.iter().map(|&peer| {
            (device.can_access_peer(peer).unwrap(), device.peer_properties(peer).unwrap().bits())
        });
        lines.push(format!(
            "{:?} id {:?} root {:?} parts {:?} peers {:?}",
            properties.flags,
            properties.sub_device_id,
            device.root_device().map(|root| root.map(position)),
            positions(device.sub_devices().unwrap()),
            peers.collect::<Vec<_>>(),
        ));
    }
    lines
}
