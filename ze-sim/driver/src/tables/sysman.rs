//! The tables of the sysman API.

use super::getters;

getters! {
    // Older loaders reject a driver that lacks any of these, but accept empty tables.
    zesGetDeviceProcAddrTable => &[],
    zesGetDiagnosticsProcAddrTable => &[],
    zesGetDriverProcAddrTable => &[],
    zesGetEngineProcAddrTable => &[],
    zesGetFabricPortProcAddrTable => &[],
    zesGetFanProcAddrTable => &[],
    zesGetFirmwareProcAddrTable => &[],
    zesGetFrequencyProcAddrTable => &[],
    zesGetLedProcAddrTable => &[],
    zesGetMemoryProcAddrTable => &[],
    zesGetPerformanceFactorProcAddrTable => &[],
    zesGetPowerProcAddrTable => &[],
    zesGetPsuProcAddrTable => &[],
    zesGetRasProcAddrTable => &[],
    zesGetSchedulerProcAddrTable => &[],
    zesGetStandbyProcAddrTable => &[],
    zesGetTemperatureProcAddrTable => &[],
}
