//! The tables of the sysman API.

use ze_sim::raw::*;

use super::{Slot, getters};

const GLOBAL: &[Slot] = &[(0, ZE_API_VERSION_1_5, c"zesInit")];

const DRIVER: &[Slot] = &[
    (2, ZE_API_VERSION_1_5, c"zesDriverGet"),
    (3, ZE_API_VERSION_1_8, c"zesDriverGetExtensionProperties"),
];

const DRIVER_EXP: &[Slot] = &[(0, ZE_API_VERSION_1_9, c"zesDriverGetDeviceByUuidExp")];

const DEVICE: &[Slot] = &[
    (0, ZE_API_VERSION_1_0, c"zesDeviceGetProperties"),
    (1, ZE_API_VERSION_1_0, c"zesDeviceGetState"),
    (3, ZE_API_VERSION_1_0, c"zesDeviceProcessesGetState"),
    (4, ZE_API_VERSION_1_0, c"zesDevicePciGetProperties"),
    (5, ZE_API_VERSION_1_0, c"zesDevicePciGetState"),
    (6, ZE_API_VERSION_1_0, c"zesDevicePciGetBars"),
    (7, ZE_API_VERSION_1_0, c"zesDevicePciGetStats"),
    (9, ZE_API_VERSION_1_0, c"zesDeviceEnumEngineGroups"),
    (12, ZE_API_VERSION_1_0, c"zesDeviceEnumFans"),
    (13, ZE_API_VERSION_1_0, c"zesDeviceEnumFirmwares"),
    (14, ZE_API_VERSION_1_0, c"zesDeviceEnumFrequencyDomains"),
    (16, ZE_API_VERSION_1_0, c"zesDeviceEnumMemoryModules"),
    (18, ZE_API_VERSION_1_0, c"zesDeviceEnumPowerDomains"),
    (21, ZE_API_VERSION_1_0, c"zesDeviceEnumRasErrorSets"),
    (24, ZE_API_VERSION_1_0, c"zesDeviceEnumTemperatureSensors"),
    (25, ZE_API_VERSION_1_4, c"zesDeviceEccAvailable"),
    (26, ZE_API_VERSION_1_4, c"zesDeviceEccConfigurable"),
    (27, ZE_API_VERSION_1_4, c"zesDeviceGetEccState"),
    (29, ZE_API_VERSION_1_5, c"zesDeviceGet"),
];

const DEVICE_EXP: &[Slot] = &[(0, ZE_API_VERSION_1_9, c"zesDeviceGetSubDevicePropertiesExp")];

const ENGINE: &[Slot] = &[
    (0, ZE_API_VERSION_1_0, c"zesEngineGetProperties"),
    (1, ZE_API_VERSION_1_0, c"zesEngineGetActivity"),
];

const FAN: &[Slot] = &[
    (0, ZE_API_VERSION_1_0, c"zesFanGetProperties"),
    (1, ZE_API_VERSION_1_0, c"zesFanGetConfig"),
    (5, ZE_API_VERSION_1_0, c"zesFanGetState"),
];

const FIRMWARE: &[Slot] = &[(0, ZE_API_VERSION_1_0, c"zesFirmwareGetProperties")];

const FREQUENCY: &[Slot] = &[
    (0, ZE_API_VERSION_1_0, c"zesFrequencyGetProperties"),
    (1, ZE_API_VERSION_1_0, c"zesFrequencyGetAvailableClocks"),
    (2, ZE_API_VERSION_1_0, c"zesFrequencyGetRange"),
    (4, ZE_API_VERSION_1_0, c"zesFrequencyGetState"),
    (5, ZE_API_VERSION_1_0, c"zesFrequencyGetThrottleTime"),
];

const MEMORY: &[Slot] = &[
    (0, ZE_API_VERSION_1_0, c"zesMemoryGetProperties"),
    (1, ZE_API_VERSION_1_0, c"zesMemoryGetState"),
    (2, ZE_API_VERSION_1_0, c"zesMemoryGetBandwidth"),
];

const POWER: &[Slot] = &[
    (0, ZE_API_VERSION_1_0, c"zesPowerGetProperties"),
    (1, ZE_API_VERSION_1_0, c"zesPowerGetEnergyCounter"),
    (6, ZE_API_VERSION_1_4, c"zesPowerGetLimitsExt"),
    (8, ZE_API_VERSION_1_17, c"zesPowerGetUsage"),
];

const RAS: &[Slot] =
    &[(0, ZE_API_VERSION_1_0, c"zesRasGetProperties"), (3, ZE_API_VERSION_1_0, c"zesRasGetState")];

const RAS_EXP: &[Slot] = &[(0, ZE_API_VERSION_1_7, c"zesRasGetStateExp")];

const TEMPERATURE: &[Slot] = &[
    (0, ZE_API_VERSION_1_0, c"zesTemperatureGetProperties"),
    (3, ZE_API_VERSION_1_0, c"zesTemperatureGetState"),
];

getters! {
    zesGetGlobalProcAddrTable => GLOBAL,
    zesGetDriverProcAddrTable => DRIVER,
    zesGetDriverExpProcAddrTable => DRIVER_EXP,
    zesGetDeviceProcAddrTable => DEVICE,
    zesGetDeviceExpProcAddrTable => DEVICE_EXP,
    zesGetEngineProcAddrTable => ENGINE,
    zesGetFanProcAddrTable => FAN,
    zesGetFirmwareProcAddrTable => FIRMWARE,
    zesGetFrequencyProcAddrTable => FREQUENCY,
    zesGetMemoryProcAddrTable => MEMORY,
    zesGetPowerProcAddrTable => POWER,
    zesGetRasProcAddrTable => RAS,
    zesGetRasExpProcAddrTable => RAS_EXP,
    zesGetTemperatureProcAddrTable => TEMPERATURE,

    // Older loaders reject a driver that lacks any of these, but accept empty tables.
    zesGetDiagnosticsProcAddrTable => &[],
    zesGetFabricPortProcAddrTable => &[],
    zesGetLedProcAddrTable => &[],
    zesGetPerformanceFactorProcAddrTable => &[],
    zesGetPsuProcAddrTable => &[],
    zesGetSchedulerProcAddrTable => &[],
    zesGetStandbyProcAddrTable => &[],
}
