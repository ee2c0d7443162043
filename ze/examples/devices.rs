//! Lists every Level Zero device with its double-precision flags, its address and its card.

use std::process::ExitCode;

fn main() -> ExitCode {
    if let Err(error) = list() {
        eprintln!("devices: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn list() -> ze::Result<()> {
    for driver in ze::drivers()? {
        for device in driver.devices()? {
            println!("{} {:?}", device.properties()?.name, device.fp_config()?.double);
            match device.pci_properties() {
                Ok(pci) => println!("  at {}", pci.address),
                Err(e) => println!("  no address: {e}"),
            }
            match device.root_device() {
                Ok(Some(card)) => println!("  a tile of {:?}", card.as_raw()),
                Ok(None) => {}
                Err(e) if e.is_unsupported() => println!("  {e}"),
                Err(e) => return Err(e),
            }
        }
    }
    Ok(())
}
