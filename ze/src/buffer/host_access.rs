//! The host's view of a buffer.

use super::allocation::{Turn, User};
use super::{Buffer, place::HostVisible};
use crate::{Plain, Result};
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;
use core::{fmt, marker::PhantomData};

/// A buffer's elements, which no work can use while this lives.
///
/// The driver's exit hook takes its memory away, so an exit waits a second for guards. If one is
/// still held, or was leaked, the process ends with its status but without its remaining hooks.
/// That needs glibc, and a driver that this process started after `main` began. Otherwise, join any
/// thread that keeps a guard.
///
/// ```compile_fail,E0505
/// # fn f(buffer: ze::HostBuffer<u8>) -> ze::Result<u8> {
/// let values = buffer.read()?;
/// drop(buffer);
/// Ok(values[0])
/// # }
/// ```
pub struct ReadGuard<'a, T> {
    /// Not a reference, which would claim to be valid until a `drop(guard)` has returned.
    values: NonNull<[T]>,
    _turn: Turn<'a>,
}

/// A buffer's elements, which nothing else can use while this lives.
///
/// ```compile_fail,E0502
/// # fn f(queue: &mut ze::Queue, mut buffer: ze::HostBuffer<u8>) -> ze::Result<()> {
/// let mut values = buffer.write()?;
/// queue.fill(&buffer, 1)?;
/// values[0] = 2;
/// # Ok(()) }
/// ```
pub struct WriteGuard<'a, T>(ReadGuard<'a, T>, PhantomData<&'a mut [T]>);

// SAFETY: it stands for a reference to elements that are `Send` and `Sync`.
unsafe impl<T: Plain> Send for ReadGuard<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Plain> Sync for ReadGuard<'_, T> {}

impl<T: Plain, P: HostVisible> Buffer<T, P> {
    /// Lets the host read the elements.
    ///
    /// # Errors
    ///
    /// [`Error::Busy`](crate::Error::Busy) if work that uses the buffer was not waited for, or
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) once the process is exiting.
    #[inline]
    pub fn read(&self) -> Result<ReadGuard<'_, T>> {
        self.guard(User::Reader)
    }

    /// Lets the host change the elements.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    #[inline]
    pub fn write(&mut self) -> Result<WriteGuard<'_, T>> {
        self.guard(User::Writer).map(|guard| WriteGuard(guard, PhantomData))
    }

    fn guard(&self, user: User) -> Result<ReadGuard<'_, T>> {
        // SAFETY: an allocation's address is never null.
        let first = unsafe { NonNull::new_unchecked(self.as_raw()) };
        let values = NonNull::slice_from_raw_parts(first, self.len);
        Ok(ReadGuard { values, _turn: self.allocation.turn(user)? })
    }
}

impl<T> Deref for ReadGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are initialised, and the turn keeps every other writer away.
        unsafe { self.values.as_ref() }
    }
}

impl<T> Deref for WriteGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for WriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: a writer's turn keeps every other user away.
        unsafe { self.0.values.as_mut() }
    }
}

impl<T: fmt::Debug> fmt::Debug for ReadGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for WriteGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
