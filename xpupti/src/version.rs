gpu_load_support::dotted_version! {
    /// A release of PTI, such as 1.2.0.
    #[doc(alias = "pti_version")]
    pub struct Version { major, minor, patch }
}
