//! Turns kinds and single functions on and off, and remembers how to undo it.

use super::buffers::Cupti;
use super::{Kind, Record};
use crate::call::{call, refuse_negative};
use crate::{Api, CuptiResult, CuptiVersion, Error, Function, Library, Result, ResultCode};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const FIRST_TO_SWITCH_LATE: CuptiVersion = CuptiVersion::from_raw(130_500);

/// The records that CUPTI makes although the handler did not ask for them.
pub(super) struct Filter {
    calls: [[AtomicBool; Function::ID_LIMIT as usize]; 2],
    pub(super) devices: AtomicBool,
    /// Set while they are on only because an earlier session left them so.
    pub(super) migrations: AtomicBool,
}

impl Filter {
    pub(super) fn new(hides_migrations: bool) -> Self {
        let calls = [const { [const { AtomicBool::new(false) }; Function::ID_LIMIT as usize] }; 2];
        Self { calls, devices: false.into(), migrations: hides_migrations.into() }
    }

    #[inline]
    pub(super) fn hides(&self, record: Record<'_>) -> bool {
        match record {
            Record::Call(call) => self.flag(call.function()).is_some_and(|it| it.load(Relaxed)),
            Record::Other(raw) => raw.kind() == Kind::DEVICE && self.devices.load(Relaxed),
            Record::Migration(_) => self.migrations.load(Relaxed),
            _ => false,
        }
    }

    #[inline]
    fn flag(&self, function: Function) -> Option<&AtomicBool> {
        self.calls[function.api as usize].get(function.id as usize)
    }

    fn hide_all(&self, api: Api, hidden: bool) {
        self.calls[api as usize].iter().for_each(|flag| flag.store(hidden, Relaxed));
    }
}

/// What a session has switched on.
#[derive(Debug, Default)]
pub(super) struct Switches {
    kinds: Vec<Kind>,
    functions: BTreeSet<Function>,
    has_moved_times_to_host: bool,
    pub(super) has_migrations: bool,
}

impl Switches {
    pub(super) fn set_kind(&mut self, cupti: &Cupti, kind: Kind, on: bool) -> Result<()> {
        switch_kind(cupti.library, kind, on)?;
        self.kinds.retain(|&it| it != kind);
        if on {
            self.kinds.push(kind);
            cupti.filter.devices.fetch_and(kind != Kind::DEVICE, Relaxed);
            cupti.filter.migrations.fetch_and(kind != Kind::UNIFIED_MEMORY, Relaxed);
            let api = [Api::Runtime, Api::Driver].into_iter().find(|&api| kind_of(api) == kind);
            api.inspect(|&api| cupti.filter.hide_all(api, false));
        }
        Ok(())
    }

    pub(super) fn set_function(&mut self, cupti: &Cupti, it: Function, on: bool) -> Result<()> {
        let known = cupti.filter.flag(it).filter(|_| cupti.library.function_name(it).is_some());
        let code = ResultCode::Cupti(CuptiResult::INVALID_PARAMETER);
        let hidden = known.ok_or(Error::Call { function: "cuptiGetCallbackName", code })?;
        match switch_function(cupti.library, it, on) {
            Ok(()) if on => {
                self.functions.insert(it);
                hidden.store(false, Relaxed);
            }
            Ok(()) => drop(self.functions.remove(&it)),
            Err(Error::MissingSymbol { .. }) => {
                if on && !self.kinds.contains(&kind_of(it.api)) {
                    cupti.filter.hide_all(it.api, true);
                    switch_kind(cupti.library, kind_of(it.api), true)?;
                    self.kinds.push(kind_of(it.api));
                }
                hidden.store(!on, Relaxed);
            }
            // CUPTI knows the function but the driver is too old for it, so it is never called.
            Err(error) if error.code() == Some(code) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Once CUDA has started, CUPTI 12.9 and 13.0 accept a function's switch but record nothing
    /// unless its kind is on. So this switches the kind on, and the other functions off.
    pub(super) fn prepare_late(&mut self, cupti: &Cupti, api: Api) -> Result<()> {
        let library = cupti.library;
        let has_switches = library.functions().cuptiActivityEnableRuntimeApi.is_some();
        let is_ready = !has_switches || self.kinds.contains(&kind_of(api));
        if is_ready || library.version()? >= FIRST_TO_SWITCH_LATE {
            return Ok(());
        }
        // Other threads' calls are recorded until their functions are off.
        cupti.filter.hide_all(api, true);
        let chosen = self.functions.iter().filter_map(|&it| cupti.filter.flag(it));
        chosen.for_each(|hidden| hidden.store(false, Relaxed));
        switch_kind(library, kind_of(api), true)?;
        self.kinds.push(kind_of(api));
        for (function, _) in library.named_functions(api) {
            if !self.functions.contains(&function) {
                // It refuses those that the driver lacks.
                let _ = switch_function(library, function, false);
            }
        }
        Ok(())
    }

    /// A device that refuses, as under confidential computing, is still traced.
    pub(super) fn move_times_to_host(&mut self, library: Library) {
        self.has_moved_times_to_host = swap_times_on_host(library, true) == Ok(false);
    }

    /// Switches off all but migrations, and gives the first failure. The order is the reverse of the
    /// start's, so that calls stop being recorded before their work does.
    pub(super) fn undo(self, library: Library) -> Result<()> {
        if self.has_moved_times_to_host {
            let _ = swap_times_on_host(library, false);
        }
        let functions = self.functions.into_iter().map(|it| switch_function(library, it, false));
        let kinds = self.kinds.into_iter().rev().map(|kind| switch_kind(library, kind, false));
        functions.chain(kinds).fold(Ok(()), Result::and)
    }
}

/// Chooses where devices write their work's times, and gives the earlier choice.
fn swap_times_on_host(library: Library, on: bool) -> Result<bool> {
    use crate::sys::CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED as ON_HOST;
    let (functions, mut size, mut old, mut new) = (library.functions(), 1, 0_u8, u8::from(on));
    // SAFETY: the attribute is one byte, and the pointers are to a writable size and byte.
    unsafe {
        call!(functions, cuptiActivityGetAttribute(ON_HOST, &mut size, (&raw mut old).cast()))?;
        call!(functions, cuptiActivitySetAttribute(ON_HOST, &mut size, (&raw mut new).cast()))?;
    }
    Ok(old != 0)
}

fn kind_of(api: Api) -> Kind {
    match api {
        Api::Runtime => Kind::RUNTIME,
        Api::Driver => Kind::DRIVER,
    }
}

pub(super) fn switch_kind(library: Library, kind: Kind, on: bool) -> Result<()> {
    refuse_negative(
        if on { "cuptiActivityEnable" } else { "cuptiActivityDisable" },
        kind.as_raw(),
    )?;
    // SAFETY: neither takes a pointer, the kind is not negative, and CUPTI checks the upper bound.
    unsafe {
        match on {
            true => call!(library.functions(), cuptiActivityEnable(kind.as_raw())),
            false => call!(library.functions(), cuptiActivityDisable(kind.as_raw())),
        }
    }
}

fn switch_function(library: Library, function: Function, on: bool) -> Result<()> {
    let (functions, id, on) = (library.functions(), function.id, on.into());
    // SAFETY: neither takes a pointer, and CUPTI has a name for the number.
    unsafe {
        match function.api {
            Api::Runtime => call!(functions, cuptiActivityEnableRuntimeApi(id, on)),
            Api::Driver => call!(functions, cuptiActivityEnableDriverApi(id, on)),
        }
    }
}
