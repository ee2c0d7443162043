//! Notices work that the SDK has credited to another thread's call.
//!
//! Streams can share a hardware queue. The SDK gives all that is waiting there to the call that next
//! signals the queue. Then one call has no work, while another thread's call has too much.

use crate::trace::emitter::functions::Role;
use rocprofiler::activity::Times;
use std::collections::VecDeque;

pub(super) const MISCREDITED: &str = "some work has another thread's call, range and stream, as \
    the two streams share a hardware queue; set GPU_MAX_HW_QUEUES to the number of streams or more";

/// Threads' records come in batches, so the two calls need not be neighbours.
const REMEMBERED: usize = 256;

#[derive(Default)]
pub(super) struct Mismatches {
    /// The latest launches, copies and fills that queued nothing.
    without_work: VecDeque<Times>,
    /// The latest that queued more than one piece, and other calls that queued any.
    with_extra_work: VecDeque<Times>,
    open_captures: u32,
    /// Whether a call of each of those two lists ran at the same time.
    pub(super) have_overlapped: bool,
}

impl Mismatches {
    /// Notes a call that succeeded, or that ended a capture.
    #[inline]
    pub(super) fn note(&mut self, role: Role, times: Times, submitted: u32) {
        if self.have_overlapped {
            return;
        }
        let (own, others) = match role {
            Role::BeginsCapture => return self.open_captures += 1,
            Role::EndsCapture => return self.open_captures = self.open_captures.saturating_sub(1),
            _ if submitted > role.submits_work().into() => {
                (&mut self.with_extra_work, &self.without_work)
            }
            // A call that a graph captures has no work either.
            _ if submitted == 0 && role.submits_work() && self.open_captures == 0 => {
                (&mut self.without_work, &self.with_extra_work)
            }
            _ => return,
        };
        self.have_overlapped = others.iter().any(|it| it.start < times.end && times.start < it.end);
        if own.len() == REMEMBERED {
            own.pop_front();
        }
        own.push_back(times);
    }
}
