//! Lists of commands, regular and immediate.

pub(crate) mod commands;
mod holdings;
pub(crate) mod inner;
mod launch;
pub(crate) mod region;

use self::inner::{List, Progress};
use self::state::{Closed, Immediate, Open, Recording, State};
use crate::call::function;
use crate::object::{FOREVER, imported, is_ready, nanos};
use crate::sys::*;
use crate::{ApiVersion, Context, Engine, Fence, Ownership, Result};
use core::{fmt, marker::PhantomData, time::Duration};

/// What a [`CommandList`] can do now.
pub mod state {
    /// A regular list that records commands, and runs nothing.
    #[derive(Debug)]
    pub enum Open {}
    /// A regular list that can be submitted, any number of times.
    #[derive(Debug)]
    pub enum Closed {}
    /// A list that starts each command as it is given.
    #[derive(Debug)]
    pub enum Immediate {}

    /// Any of the three.
    pub trait State: sealed::Sealed {}
    /// A state that takes commands.
    pub trait Recording: State {}

    impl State for Open {}
    impl State for Closed {}
    impl State for Immediate {}
    impl Recording for Open {}
    impl Recording for Immediate {}

    pub(super) mod sealed {
        pub trait Sealed {
            const IS_IMMEDIATE: bool = false;
        }

        impl Sealed for super::Open {}
        impl Sealed for super::Closed {}
        impl Sealed for super::Immediate {
            const IS_IMMEDIATE: bool = true;
        }
    }
}

/// How the commands of one list wait for each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// Each starts after the one before it has ended. On a driver too old to do that itself,
    /// barriers go between them.
    #[default]
    InOrder,
    /// They may overlap, except where barriers and events say otherwise.
    Concurrent,
}

/// Commands for one engine. [`Queue`](crate::Queue) is simpler to use.
///
/// A list keeps alive every buffer, event and kernel that its commands name: a regular list until
/// it is reset, and an immediate one until it is waited for. Dropping a list waits for it. If
/// that wait fails, or the list is leaked, they are all leaked with it. If a command waits for an
/// event that nothing will signal, so does the drop.
///
/// A closed list takes no command:
///
/// ```compile_fail,E0599
/// # fn f(mut list: ze::CommandList<ze::state::Closed>) {
/// list.barrier(ze::Events::NONE);
/// # }
/// ```
#[doc(alias("ze_command_list_handle_t", "zeCommandListDestroy"))]
pub struct CommandList<S> {
    pub(crate) inner: List,
    state: PhantomData<S>,
}

impl Context {
    /// Creates a list to record once, and to submit to a [`CommandQueue`](crate::CommandQueue).
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) for another driver's engine, or
    /// the driver's failure.
    #[doc(alias = "zeCommandListCreate")]
    #[inline]
    pub fn command_list(&self, engine: Engine, order: Order) -> Result<CommandList<Open>> {
        let is_native = self.orders_natively(engine, order, ApiVersion::new(1, 9))?;
        let description = ze_command_list_desc_t {
            commandQueueGroupOrdinal: engine.group().ordinal,
            flags: if is_native { ZE_COMMAND_LIST_FLAG_IN_ORDER } else { 0 },
            ..Default::default()
        };
        let device = engine.device().as_raw();
        // SAFETY: the handles are live, and the description is tagged and names a real group.
        let handle = function!(self.loader(), zeCommandListCreate)
            .create(|create, out| unsafe { create(self.as_raw(), device, &description, out) })?;
        // SAFETY: the driver has just made it.
        let list =
            unsafe { CommandList::from_raw(self, engine, handle.as_ptr(), Ownership::Owned) };
        Ok(list?.with_barriers(order == Order::InOrder && !is_native))
    }

    /// Creates a list that starts each command as it is given.
    ///
    /// # Errors
    ///
    /// As [`command_list`](Self::command_list), or one that
    /// [is unsupported](crate::Error::is_unsupported) before API 1.6, which cannot wait for one.
    #[doc(alias = "zeCommandListCreateImmediate")]
    #[inline]
    pub fn immediate_list(&self, engine: Engine, order: Order) -> Result<CommandList<Immediate>> {
        let is_native = self.orders_natively(engine, order, ApiVersion::new(1, 7))?;
        let flags = if is_native { ZE_COMMAND_QUEUE_FLAG_IN_ORDER } else { 0 };
        let (device, description) = (engine.device().as_raw(), engine.description(flags));
        // SAFETY: the handles are live, and the description is tagged and names a real engine.
        let handle = function!(self.loader(), zeCommandListCreateImmediate)
            .create(|create, out| unsafe { create(self.as_raw(), device, &description, out) })?;
        // SAFETY: the driver has just made it.
        let mut list = unsafe {
            CommandList::<Immediate>::from_raw(self, engine, handle.as_ptr(), Ownership::Owned)
        }?;
        // Find out now, while it holds nothing, whether the driver can wait for it.
        if let Err(error) = list.is_finished() {
            list.inner.progress = Progress::Idle;
            return Err(error.of_optional_function());
        }
        Ok(list.with_barriers(order == Order::InOrder && !is_native))
    }

    /// An old driver ignores the flag that asks for order, so its version has to decide.
    fn orders_natively(&self, engine: Engine, order: Order, since: ApiVersion) -> Result<bool> {
        self.check_device(engine.device())?;
        Ok(order == Order::InOrder && self.driver().api_version()? >= since)
    }
}

impl<S: State> CommandList<S> {
    /// The C handle, lent for as long as the list lives.
    #[inline]
    pub fn as_raw(&self) -> ze_command_list_handle_t {
        self.inner.as_raw()
    }

    /// Gives the C handle away. Destroy it before its context.
    ///
    /// What the list still keeps alive is leaked, so wait for it or reset it first.
    #[must_use]
    #[inline]
    pub fn into_raw(self) -> ze_command_list_handle_t {
        self.inner.into_raw()
    }

    /// The context that it belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        self.inner.context()
    }

    /// The engine that it was made for.
    #[inline]
    pub fn engine(&self) -> Engine {
        self.inner.engine
    }

    pub(crate) fn with_barriers(mut self, needs_barriers: bool) -> Self {
        self.inner.needs_barriers = needs_barriers;
        self
    }

    fn into_state<Next>(self) -> CommandList<Next> {
        CommandList { inner: self.inner, state: PhantomData }
    }
}

impl<S: Recording> CommandList<S> {
    /// Wraps an open or an immediate list from other code, such as SYCL's `get_native`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) for null.
    ///
    /// # Safety
    ///
    /// `raw` must be null or a live list of this context, engine and state, and `ownership` must
    /// hold. No other code may use it during a call on the wrapper. Other code may run the
    /// commands given here only while the wrapper lives and the host has no guard of their buffers.
    /// A borrowed immediate list must outlive the events that it signals or resets.
    #[inline]
    pub unsafe fn from_raw(
        context: &Context,
        engine: Engine,
        raw: ze_command_list_handle_t,
        ownership: Ownership,
    ) -> Result<Self> {
        let handle = imported(raw)?;
        // SAFETY: the caller vouches for the handle.
        let inner = unsafe { List::new(context, engine, handle, ownership, S::IS_IMMEDIATE) };
        Ok(Self { inner, state: PhantomData })
    }
}

impl CommandList<Open> {
    /// Ends the recording.
    ///
    /// # Errors
    ///
    /// The driver's failure, which destroys the list.
    #[doc(alias = "zeCommandListClose")]
    #[inline]
    pub fn close(mut self) -> Result<CommandList<Closed>> {
        self.inner.close().map(|()| self.into_state())
    }
}

impl CommandList<Closed> {
    /// The fence of its last run, unless a wait has already seen that end.
    #[inline]
    pub fn fence(&mut self) -> Option<Fence<'_>> {
        (self.inner.progress != Progress::Idle).then_some(Fence(&mut self.inner))
    }

    /// Waits for its last run, and empties it for a new recording.
    ///
    /// # Errors
    ///
    /// The driver's failure, which drops the list.
    #[doc(alias = "zeCommandListReset")]
    #[inline]
    pub fn reset(mut self) -> Result<CommandList<Open>> {
        self.inner.reset().map(|()| self.into_state())
    }
}

impl CommandList<Immediate> {
    /// Waits for every command so far, and gives their buffers back to the host.
    ///
    /// # Errors
    ///
    /// The driver's failure. The buffers then stay busy, unless the device was lost.
    #[doc(alias = "zeCommandListHostSynchronize")]
    #[inline]
    pub fn wait(&mut self) -> Result<()> {
        self.inner.wait(FOREVER)
    }

    /// Waits for at most `timeout`, and tells whether every command has finished.
    ///
    /// # Errors
    ///
    /// As [`wait`](Self::wait).
    #[inline]
    pub fn wait_timeout(&mut self, timeout: Duration) -> Result<bool> {
        is_ready(self.inner.wait(nanos(timeout)))
    }

    /// Whether every command has finished. If so, their buffers are the host's again.
    ///
    /// # Errors
    ///
    /// As [`wait`](Self::wait).
    #[inline]
    pub fn is_finished(&mut self) -> Result<bool> {
        is_ready(self.inner.wait(0))
    }
}

impl<S> fmt::Debug for CommandList<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CommandList").field(&self.inner.as_raw()).finish()
    }
}
