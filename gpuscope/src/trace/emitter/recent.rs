//! Remembers something about recent ids in fixed memory, such as each call's external id.

/// A map for ids that count upwards. An entry lasts until an id that is greater by a multiple of
/// the capacity replaces it, so any number of later records can look it up.
#[derive(Debug)]
pub(crate) struct Recent<V> {
    capacity: usize,
    /// Empty until the first insertion, since most programs make none.
    slots: Vec<Option<(u64, V)>>,
}

impl<V: Copy> Recent<V> {
    /// The capacity is rounded up to a power of two.
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity: capacity.next_power_of_two(), slots: Vec::new() }
    }

    #[inline]
    pub(crate) fn insert(&mut self, id: u64, value: V) {
        self.slots.resize(self.capacity, None);
        self.slots[id as usize & (self.capacity - 1)] = Some((id, value));
    }

    #[inline]
    pub(crate) fn get(&self, id: u64) -> Option<V> {
        let (stored, value) = (*self.slots.get(id as usize & (self.capacity - 1))?)?;
        (stored == id).then_some(value)
    }

    #[cfg(feature = "rocprofiler")]
    #[inline]
    pub(crate) fn get_mut(&mut self, id: u64) -> Option<&mut V> {
        let (stored, value) = self.slots.get_mut(id as usize & (self.capacity - 1))?.as_mut()?;
        (*stored == id).then_some(value)
    }
}
