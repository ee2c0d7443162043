use crate::list::inner::List;
use crate::object::{FOREVER, is_ready, nanos};
use crate::{Result, sys};
use core::{fmt, time::Duration};

/// The end of one run of a list, from [`CommandQueue::submit`](crate::CommandQueue::submit).
///
/// Once a wait has seen that end, the host can use the list's buffers again. Until the fence is
/// gone, the list can be neither reset nor submitted:
///
/// ```compile_fail,E0505
/// # fn f(queue: ze::CommandQueue, mut list: ze::CommandList<ze::state::Closed>) -> ze::Result<()> {
/// let fence = queue.submit(&mut list)?;
/// list.reset()?;
/// fence.wait()
/// # }
/// ```
#[must_use = "the list's buffers stay busy until its fence is waited for"]
#[doc(alias("ze_fence_handle_t", "zeFenceDestroy"))]
pub struct Fence<'list>(pub(crate) &'list mut List);

impl Fence<'_> {
    /// Waits for the list to finish.
    ///
    /// # Errors
    ///
    /// The driver's failure. The buffers then stay busy, unless the device was lost.
    #[doc(alias("zeFenceHostSynchronize", "zeCommandQueueSynchronize"))]
    #[inline]
    pub fn wait(self) -> Result<()> {
        self.0.wait(FOREVER)
    }

    /// Waits for at most `timeout`, and tells whether the list has finished.
    ///
    /// # Errors
    ///
    /// As [`wait`](Self::wait).
    #[inline]
    pub fn wait_timeout(&mut self, timeout: Duration) -> Result<bool> {
        is_ready(self.0.wait(nanos(timeout)))
    }

    /// Whether the list has finished.
    ///
    /// # Errors
    ///
    /// As [`wait`](Self::wait).
    #[doc(alias = "zeFenceQueryStatus")]
    #[inline]
    pub fn is_signaled(&mut self) -> Result<bool> {
        is_ready(self.0.wait(0))
    }

    /// The C handle, to wait on. It is lent until the list is next submitted or dropped.
    #[inline]
    pub fn as_raw(&self) -> sys::ze_fence_handle_t {
        self.0.raw_fence()
    }
}

impl fmt::Debug for Fence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fence").field(&self.as_raw()).finish()
    }
}
