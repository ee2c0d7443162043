//! The socket to the command.

use rustix::net::{SendFlags, send, sockopt};
use std::io::{self, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone)]
pub(crate) struct Connection(Arc<UnixStream>);

impl Connection {
    /// Once the command has gone, anyone can take its socket's name. Only its user is believed.
    pub(crate) fn open(name: &str) -> io::Result<Self> {
        let stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
        if sockopt::socket_peercred(&stream)?.uid != rustix::process::geteuid() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(Self(Arc::new(stream)))
    }

    /// Waits for at most `time`. The command says that it wants no more by closing its side.
    pub(crate) fn is_closed_within(&self, time: Duration) -> bool {
        use io::ErrorKind::{Interrupted, WouldBlock};
        let timeout = self.0.set_read_timeout(Some(time.max(Duration::from_millis(1))));
        let answer = timeout.and_then(|()| (&*self.0).read(&mut [0]));
        !answer.is_err_and(|error| matches!(error.kind(), WouldBlock | Interrupted))
    }
}

impl Write for Connection {
    /// A plain write would kill the program with SIGPIPE if the command had gone.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(send(&self.0, bytes, SendFlags::NOSIGNAL)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
