//! Safe calls that would crash Intel's driver, were they passed on as they are.

#[cfg(target_os = "linux")]
mod exit;
#[cfg(target_os = "linux")]
mod limits;
mod outliving;

#[cfg(target_os = "linux")]
fn open() -> (ze::Context, ze::Device) {
    let driver = ze::drivers().unwrap()[0];
    (ze::Context::new(driver).unwrap(), driver.devices().unwrap()[0])
}
