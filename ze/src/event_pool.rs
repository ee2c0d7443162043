//! The slots that events live in.

use crate::call::{flags, function};
use crate::object::{Object, destroyed_by, imported};
use crate::sync::Mutex;
use crate::sys::*;
use crate::{Context, Error, Event, Ownership, Result};
use alloc::{sync::Arc, vec::Vec};
use core::ptr;
use core::sync::atomic::{AtomicBool, Ordering};

const MOST_EVENTS: u32 = 1 << 20;

flags! {
    /// What a pool's events can do, besides being seen by the host.
    #[doc(alias = "ze_event_pool_flags_t")]
    pub struct EventPoolFlags {
        /// They time the command that signals them. See [`Event::timing`].
        const KERNEL_TIMESTAMP = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    }
}

/// A fixed number of slots for [`Event`]s. A clone is the same pool.
#[derive(Clone, Debug)]
#[doc(alias("ze_event_pool_handle_t", "zeEventPoolDestroy"))]
pub struct EventPool(Arc<Object<_ze_event_pool_handle_t, Shared>>);

struct Shared {
    context: Context,
    flags: EventPoolFlags,
    /// The lock also keeps calls to `zeEventCreate` apart.
    free_slots: Mutex<Vec<u32>>,
}

/// An event's place, which is free again once the event is destroyed.
pub(crate) struct Slot {
    pool: EventPool,
    index: u32,
    pub(crate) is_reusable: AtomicBool,
}

impl Drop for Slot {
    fn drop(&mut self) {
        if self.is_reusable.load(Ordering::Relaxed) {
            self.pool.0.parent.free_slots.lock().push(self.index);
        }
    }
}

fn check(capacity: u32, flags: EventPoolFlags) -> Result<()> {
    Error::require(EventPoolFlags::all().contains(flags), "the pool has unknown flags")?;
    Error::require((1..=MOST_EVENTS).contains(&capacity), "a pool holds 1 to 1,048,576 events")
}

impl Context {
    /// Creates a pool for up to `capacity` events at once, which the host and every device see.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] unless `capacity` is from 1 to 2²⁰, or the driver's failure.
    #[doc(alias = "zeEventPoolCreate")]
    #[inline]
    pub fn event_pool(&self, capacity: u32, flags: EventPoolFlags) -> Result<EventPool> {
        check(capacity, flags)?;
        let description = ze_event_pool_desc_t {
            flags: flags.bits() | ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
            count: capacity,
            ..Default::default()
        };
        // SAFETY: the context is live, the description is tagged, and no device means all.
        let handle = function!(self.loader(), zeEventPoolCreate).create(|create, out| unsafe {
            create(self.as_raw(), &description, 0, ptr::null_mut(), out)
        })?;
        // SAFETY: the driver has just made it so.
        unsafe { EventPool::from_raw(self, capacity, flags, handle.as_ptr(), Ownership::Owned) }
    }
}

impl EventPool {
    /// Wraps a pool from other code.
    ///
    /// # Errors
    ///
    /// As [`Context::event_pool`], or [`Error::InvalidArgument`] for null.
    ///
    /// # Safety
    ///
    /// `raw` must be null or a live, host-visible pool of `context` with these flags, whose first
    /// `capacity` slots are free, and `ownership` must hold. No other code may create events in it.
    #[inline]
    pub unsafe fn from_raw(
        context: &Context,
        capacity: u32,
        flags: EventPoolFlags,
        raw: ze_event_pool_handle_t,
        ownership: Ownership,
    ) -> Result<Self> {
        check(capacity, flags)?;
        let free_slots = Mutex::new((0..capacity).rev().collect());
        let (handle, shared) =
            (imported(raw)?, Shared { context: context.clone(), flags, free_slots });
        let destroy = destroyed_by!(context.loader(), zeEventPoolDestroy);
        // SAFETY: the caller vouches for the handle.
        Ok(Self(Arc::new(unsafe { Object::new(handle, ownership, destroy, shared) })))
    }

    /// The C handle, lent for as long as the pool lives.
    #[inline]
    pub fn as_raw(&self) -> ze_event_pool_handle_t {
        self.0.as_raw()
    }

    /// Gives the C handle away. Destroy it after its clones and events, and before its context.
    #[must_use]
    #[inline]
    pub fn into_raw(self) -> ze_event_pool_handle_t {
        self.0.disown()
    }

    /// Creates an event that is not yet signalled.
    ///
    /// # Errors
    ///
    /// [`Error::Busy`] if every slot holds an event, or the driver's failure. A dropped event
    /// keeps its slot until the lists that name it have let go of it.
    #[doc(alias = "zeEventCreate")]
    #[inline]
    pub fn event(&self) -> Result<Event> {
        let Shared { context, flags, free_slots } = &*self.0.parent;
        let mut free_slots = free_slots.lock();
        let index = *free_slots.last().ok_or(Error::Busy { problem: "the event pool is full" })?;
        // The widest scope: whoever sees the signal also sees what the command wrote.
        let scope = ZE_EVENT_SCOPE_FLAG_HOST;
        let description =
            ze_event_desc_t { index, signal: scope, wait: scope, ..Default::default() };
        // SAFETY: the pool is live, the slot is free, and the lock keeps other threads out.
        let handle = function!(context.loader(), zeEventCreate)
            .create(|create, out| unsafe { create(self.as_raw(), &description, out) })?;
        free_slots.pop();
        drop(free_slots);
        let slot = Slot { pool: self.clone(), index, is_reusable: AtomicBool::new(true) };
        // SAFETY: the driver has just made it in this slot.
        Ok(unsafe { Event::new(context, Some(slot), *flags, handle, Ownership::Owned) })
    }
}
