//! Keeps the agent loaded once it is, since it leaves a thread and exit hooks behind.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        // A preloaded `libgcc_s` would take the place of a newer one that the program brings.
        if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|library| library == "gnu") {
            println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
        }
    }
}
