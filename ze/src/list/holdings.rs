//! What a list's commands use, kept alive until the device has finished with it.

use crate::buffer::allocation::{Allocation, User};
use crate::object::Object;
use crate::{Context, Device, Result};
use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::{mem, ptr};

/// This many objects of each sort are held with no allocation. Later growth is kept.
const ROOM: usize = 64;
/// How far back to look for an object that another list has held since.
const RECENT: usize = 32;

pub(crate) trait Held: Send + Sync {
    fn last_holder(&self) -> &AtomicUsize;
}

impl<H, Parent: Send + Sync> Held for Object<H, Parent> {
    fn last_holder(&self) -> &AtomicUsize {
        &self.last_holder
    }
}

impl Held for Allocation {
    fn last_holder(&self) -> &AtomicUsize {
        &self.last_holder
    }
}

/// Each object notes the id of the holdings that took it last, so that naming it again costs one
/// load. Only these holdings write their id, and they erase it before they let go.
pub(crate) struct Holdings {
    /// Its address is the id, which therefore stays unique even if the list is leaked.
    identity: Box<u8>,
    memory: Vec<Arc<Allocation>>,
    objects: Vec<Arc<dyn Held>>,
    /// Whether the device has a turn on all of `memory`.
    has_turns: bool,
    /// Whether commands take their turns as they are given, rather than at submission.
    is_eager: bool,
}

impl Holdings {
    pub(crate) fn new(is_eager: bool) -> Self {
        let (memory, objects) = (Vec::with_capacity(ROOM), Vec::with_capacity(ROOM));
        Self { identity: Box::new(0), memory, objects, has_turns: is_eager, is_eager }
    }

    #[inline]
    fn id(&self) -> usize {
        ptr::from_ref(&*self.identity).addr()
    }

    #[inline]
    pub(crate) fn has(&self, last_holder: &AtomicUsize) -> bool {
        last_holder.load(Relaxed) == self.id()
    }

    #[cold]
    pub(crate) fn add_memory(
        &mut self,
        memory: &Arc<Allocation>,
        context: &Context,
        device: Device,
    ) -> Result<()> {
        if !is_recent(&self.memory, Arc::as_ptr(memory)) {
            context.check_same(memory.context())?;
            memory.check_reach(device)?;
            self.memory.reserve(1);
            if self.has_turns {
                memory.begin(User::Device)?;
            }
            self.memory.push(memory.clone());
        }
        memory.last_holder.store(self.id(), Relaxed);
        Ok(())
    }

    #[cold]
    pub(crate) fn add_object(&mut self, object: Arc<dyn Held>) {
        if !is_recent(&self.objects, Arc::as_ptr(&object)) {
            self.objects.push(object.clone());
        }
        object.last_holder().store(self.id(), Relaxed);
    }

    /// Takes the device's turn on every buffer, or on none.
    pub(crate) fn begin_turns(&mut self) -> Result<()> {
        if !self.has_turns {
            for (index, memory) in self.memory.iter().enumerate() {
                if let Err(busy) = memory.begin(User::Device) {
                    // SAFETY: the turns before this one have just begun, and nothing has run.
                    unsafe { end(&self.memory[..index]) };
                    return Err(busy);
                }
            }
            self.has_turns = true;
        }
        Ok(())
    }

    /// # Safety
    /// The device has finished the list.
    pub(crate) unsafe fn end_turns(&mut self) {
        if mem::take(&mut self.has_turns) {
            // SAFETY: the turns had begun, and the caller vouches for the device.
            unsafe { end(&self.memory) };
        }
    }

    /// # Safety
    /// The device has finished the list, and will not run its commands again.
    pub(crate) unsafe fn release(&mut self) {
        // SAFETY: the caller's promise covers it.
        unsafe { self.end_turns() };
        let id = self.id();
        let erase =
            |held: &dyn Held| _ = held.last_holder().compare_exchange(id, 0, Relaxed, Relaxed);
        self.objects.drain(..).for_each(|object| erase(&*object));
        self.memory.drain(..).for_each(|memory| erase(&*memory));
        self.has_turns = self.is_eager;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.memory.is_empty() && self.objects.is_empty()
    }
}

fn is_recent<T: ?Sized>(held: &[Arc<T>], wanted: *const T) -> bool {
    held.iter().rev().take(RECENT).any(|it| ptr::addr_eq(Arc::as_ptr(it), wanted))
}

/// # Safety
/// The device has a turn on each, and has finished with it.
unsafe fn end(memory: &[Arc<Allocation>]) {
    for allocation in memory {
        // SAFETY: the caller's promise is the same.
        unsafe { allocation.end(User::Device) };
    }
}
