//! Numbers streams from 1, in order of use.
//!
//! A record gives only its queue's place in a list, which moves up when an earlier queue is
//! destroyed. So work is placed by the stream that its call named, and by its queue only where
//! that does not settle it.

use foldhash::HashMap;

const DEFAULT: u64 = 0;
const LEGACY: u64 = 1;
const PER_THREAD: u64 = 2;
/// Past this, a stream is forgotten: the oldest destroyed one, if there is one.
const MOST_STREAMS: usize = 1024;

/// The stream that a call named.
#[derive(Clone, Copy, Debug)]
pub(super) struct Named {
    /// Unlike a handle, it is never used again.
    identity: u64,
    /// Whether all the call's work runs there. A graph has branches on queues of its own, and a
    /// program can be built so that its default stream is each thread's own.
    is_exact: bool,
    is_per_thread: bool,
}

impl Named {
    /// Whether a stream that the program created rules out the work of that call.
    fn excludes(self, other: Self) -> bool {
        self.is_exact && !self.is_per_thread && self.identity != other.identity
    }
}

struct Stream {
    number: u64,
    device: u32,
    /// Where it was last seen, or is thought to have moved. A destroyed stream has none.
    queue: Option<u64>,
    /// Whether no queue has been destroyed since it was last seen.
    is_in_place: bool,
    named: Option<Named>,
}

impl Stream {
    fn is_named(&self, identity: u64) -> bool {
        self.named.is_some_and(|it| it.identity == identity)
    }

    fn is_exact(&self) -> bool {
        self.named.is_some_and(|it| it.is_exact)
    }
}

#[derive(Default)]
pub(super) struct Streams {
    /// By handle, and for [`PER_THREAD`] by thread.
    identities: HashMap<(u64, u32), u64>,
    last_identity: u64,
    streams: Vec<Stream>,
    last_number: u64,
}

impl Streams {
    #[inline]
    pub(super) fn name(&mut self, handle: u64, thread: u32, is_graph: bool) -> Named {
        if matches!(handle, DEFAULT | LEGACY) {
            return Named { identity: 0, is_exact: false, is_per_thread: false };
        }
        let key = (handle, if handle == PER_THREAD { thread } else { 0 });
        let identity = *self.identities.entry(key).or_insert_with(|| {
            self.last_identity += 1;
            self.last_identity
        });
        Named { identity, is_exact: !is_graph, is_per_thread: handle == PER_THREAD }
    }

    /// Later calls with this handle name another stream.
    pub(super) fn release_handle(&mut self, handle: u64) {
        self.identities.remove(&(handle, 0));
    }

    /// Notes that a stream, or some of a graph's queues, went after the work that has come so far.
    pub(super) fn note_destroyed(&mut self, named: Option<Named>) {
        let identity = named.filter(|it| it.is_exact).map(|it| it.identity);
        let is_it = |it: &&mut Stream| it.is_exact() && identity.is_some_and(|id| it.is_named(id));
        let freed = self.streams.iter_mut().find(is_it).map(|it| (it.device, it.queue.take()));
        for stream in &mut self.streams {
            stream.is_in_place = false;
            if let (Some((device, Some(freed))), Some(queue)) = (freed, &mut stream.queue) {
                *queue -= u64::from(device == stream.device && *queue > freed);
            }
        }
    }

    #[inline]
    pub(super) fn number(&mut self, device: u32, queue: u64, named: Option<Named>) -> u64 {
        let mut found = self.find(device, queue, named);
        let owner = found.and_then(|index| self.streams[index].named);
        // Work that is reported during a destruction has its new place, before that call is seen.
        if owner.zip(named).is_some_and(|(owner, named)| owner.excludes(named)) {
            self.note_destroyed(None);
            found = self.find(device, queue, named);
        }
        let index = found.unwrap_or_else(|| self.add(device));
        if self.streams[index].queue != Some(queue) {
            self.note_move(index, queue);
        }
        let stream = &mut self.streams[index];
        stream.is_in_place |= named.is_some();
        if stream.named.is_none() || named.is_some_and(|it| it.is_exact) {
            stream.named = named;
        }
        stream.number
    }

    #[inline]
    fn find(&self, device: u32, queue: u64, named: Option<Named>) -> Option<usize> {
        let all = || self.streams.iter().enumerate().rev().filter(|(_, it)| it.device == device);
        let here = || all().filter(|(_, it)| it.queue == Some(queue));
        let in_place = || here().find(|(_, it)| it.is_in_place);
        let found = match named {
            Some(Named { identity, is_exact: true, .. }) => {
                let known = all().find(|(_, it)| it.is_exact() && it.is_named(identity));
                known.or_else(|| in_place().filter(|(_, it)| !it.is_exact()))
            }
            Some(Named { identity, is_exact: false, .. }) => in_place().or_else(|| {
                let moved = all().filter(|(_, it)| !it.is_in_place && it.is_named(identity));
                moved.min_by_key(|(_, it)| it.queue.map_or(u64::MAX, |it| it.abs_diff(queue)))
            }),
            None => in_place().or_else(|| here().next()),
        };
        found.map(|(index, _)| index)
    }

    #[cold]
    fn add(&mut self, device: u32) -> usize {
        if self.streams.len() == MOST_STREAMS {
            self.streams.remove(self.streams.iter().position(|it| it.queue.is_none()).unwrap_or(0));
        }
        self.last_number += 1;
        let number = self.last_number;
        self.streams.push(Stream { number, device, queue: None, is_in_place: true, named: None });
        self.streams.len() - 1
    }

    /// HIP also destroys queues unasked, as when a thread ends. That shows only here.
    #[cold]
    fn note_move(&mut self, index: usize, queue: u64) {
        let Stream { device, queue: before, is_in_place, .. } = self.streams[index];
        let is_taken =
            |it: &Stream| it.is_in_place && (it.device, it.queue) == (device, Some(queue));
        if is_in_place && before.is_some() || self.streams.iter().any(is_taken) {
            self.note_destroyed(None);
        }
        // A destroyed stream's last work can come late, and does not bring it back.
        if is_in_place || before.is_some() {
            self.streams[index].queue = Some(queue);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// HIP's list of one device's queues, by their streams' handles.
    struct Device(Vec<u64>, Streams);

    impl Device {
        fn run(&mut self, handle: u64, is_named: bool) -> u64 {
            let queue = self.0.iter().position(|&it| it == handle).unwrap() as u64;
            let named = is_named.then(|| self.1.name(handle, 1, false));
            self.1.number(0, queue, named)
        }

        fn destroy(&mut self, handle: u64) {
            let named = self.1.name(handle, 1, false);
            self.1.release_handle(handle);
            self.0.retain(|&it| it != handle);
            self.1.note_destroyed(Some(named));
        }
    }

    #[test]
    fn a_stream_keeps_a_number_of_its_own_however_others_come_and_go() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let mut device = Device(Vec::new(), Streams::default());
            let (mut numbers, mut last) = (HashMap::default(), 0);
            for _ in 0..60 {
                let handle = [DEFAULT, 64, 128, 192, 256][random.usize(..5)];
                if !device.0.contains(&handle) {
                    device.0.push(handle);
                } else if handle != DEFAULT && random.u8(..3) == 0 {
                    device.destroy(handle);
                    numbers.remove(&handle);
                } else {
                    let expected = *numbers.entry(handle).or_insert(last + 1);
                    last = expected.max(last);
                    assert_eq!(device.run(handle, true), expected);
                }
            }
        }
    }

    #[test]
    fn work_whose_call_names_no_stream_follows_its_queue_as_that_moves() {
        let mut device = Device(vec![64, 128, 192], Streams::default());
        assert_eq!([64, 128, 192].map(|it| device.run(it, it != 192)), [1, 2, 3]);
        device.destroy(64);
        device.0.push(64);
        assert_eq!([128, 192, 64].map(|it| device.run(it, false)), [2, 3, 4]);
        assert_eq!(device.run(64, true), 4);
    }

    #[test]
    fn the_default_streams_work_that_is_reported_during_a_destruction_stays_on_it() {
        let mut device = Device(vec![64, 128, DEFAULT], Streams::default());
        assert_eq!([64, 128, DEFAULT].map(|it| device.run(it, true)), [1, 2, 3]);
        device.0.remove(0);
        assert_eq!(device.run(DEFAULT, true), 3);
        device.destroy(64);
        assert_eq!([DEFAULT, 128, DEFAULT].map(|it| device.run(it, true)), [3, 2, 3]);
    }

    #[test]
    fn one_name_can_stand_for_several_queues() {
        let mut streams = Streams::default();
        let mut run = |handle, thread, is_graph, device, queue| {
            let named = streams.name(handle, thread, is_graph);
            streams.number(device, queue, Some(named))
        };
        assert_eq!([0, 1, 0].map(|device| run(DEFAULT, 1, false, device, 0)), [1, 2, 1]);
        assert_eq!([1, 2, 1].map(|queue| run(64, 1, true, 0, queue)), [3, 4, 3]);
        assert_eq!(run(64, 1, false, 0, 1), 3);
        // Each thread ends before the next begins, and takes its queue with it.
        assert_eq!([7, 8].map(|thread| run(PER_THREAD, thread, false, 0, 3)), [5, 6]);
    }

    #[test]
    fn endless_streams_take_bounded_memory_and_spare_one_that_lasts() {
        let mut device = Device(vec![128], Streams::default());
        for number in 2..2 * MOST_STREAMS as u64 {
            device.0.push(64);
            assert_eq!([128, 64].map(|it| device.run(it, true)), [1, number]);
            device.destroy(64);
        }
        assert_eq!((device.1.streams.len(), device.1.identities.len()), (MOST_STREAMS, 1));
    }
}
