//! Numbers streams from 1, in order of use.
//!
//! A record names a hardware queue, which several streams can share, and a copy's names none. So work
//! is placed by the stream that its call named, and by its queue only if the call named none.

use foldhash::HashMap;
use std::collections::VecDeque;

const PER_THREAD: u64 = 2;
/// A destroyed stream's last work can come late, so this many are remembered.
const MOST_DESTROYED: usize = 1024;

/// The stream that a call named. Unlike a handle, it is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Identity(u64);

#[derive(Default)]
pub(super) struct Streams {
    /// By handle, and for [`PER_THREAD`] by thread.
    identities: HashMap<(u64, u32), Identity>,
    last_identity: u64,
    destroyed: VecDeque<Identity>,
    /// The default stream has one number on each device.
    numbers: HashMap<(u32, Identity), u64>,
    /// The stream that last ran on each device's queue.
    by_queue: HashMap<(u32, Option<u64>), u64>,
    last_number: u64,
    /// Whether two streams have used one hardware queue.
    pub(super) share_a_queue: bool,
}

impl Streams {
    #[inline]
    pub(super) fn name(&mut self, handle: u64, thread: u32) -> Identity {
        let key = match handle {
            // `hipStreamLegacy` is the default stream.
            ..PER_THREAD => (0, 0),
            PER_THREAD => (handle, thread),
            _ => (handle, 0),
        };
        *self.identities.entry(key).or_insert_with(|| {
            self.last_identity += 1;
            Identity(self.last_identity)
        })
    }

    /// Later calls with this handle name another stream.
    pub(super) fn destroy(&mut self, handle: u64) {
        if handle > PER_THREAD {
            self.destroyed.extend(self.identities.remove(&(handle, 0)));
        }
        if self.destroyed.len() > 2 * MOST_DESTROYED {
            let forgotten = Vec::from_iter(self.destroyed.drain(..MOST_DESTROYED));
            self.numbers.retain(|(_, identity), _| !forgotten.contains(identity));
        }
    }

    #[inline]
    pub(super) fn number(
        &mut self,
        device: u32,
        queue: Option<u64>,
        named: Option<Identity>,
    ) -> u64 {
        let next = || {
            self.last_number += 1;
            self.last_number
        };
        let Some(identity) = named else {
            return *self.by_queue.entry((device, queue)).or_insert_with(next);
        };
        let number = *self.numbers.entry((device, identity)).or_insert_with(next);
        let earlier = self.by_queue.insert((device, queue), number);
        self.share_a_queue |= queue.is_some() && earlier.is_some_and(|it| it != number);
        number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(streams: &mut Streams, handle: u64, thread: u32, device: u32) -> u64 {
        let named = streams.name(handle, thread);
        streams.number(device, Some(40), Some(named))
    }

    #[test]
    fn streams_that_share_a_queue_have_numbers_of_their_own() {
        let it = &mut Streams::default();
        assert_eq!([0, 64, 1, 128, 64].map(|handle| run(it, handle, 7, 0)), [1, 2, 1, 3, 2]);
        assert_eq!([7, 8, 7].map(|thread| run(it, PER_THREAD, thread, 0)), [4, 5, 4]);
        assert_eq!([1, 0].map(|device| run(it, 0, 7, device)), [6, 1]);
        assert_eq!([Some(40), Some(41), None].map(|queue| it.number(0, queue, None)), [1, 7, 8]);
    }

    #[test]
    fn endless_streams_take_bounded_memory_and_late_work_keeps_its_stream() {
        let it = &mut Streams::default();
        for number in 2..5 * MOST_DESTROYED as u64 {
            assert_eq!([128, 64].map(|handle| run(it, handle, 7, 0)), [1, number]);
            let destroyed = it.name(64, 7);
            it.destroy(64);
            assert_eq!(it.number(0, None, Some(destroyed)), number);
        }
        assert!(it.numbers.len() <= 2 * MOST_DESTROYED + 1);
    }
}
