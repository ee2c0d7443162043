//! Sessions and subscribers, over the mock CUPTI.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod buffers;
mod leftovers;
mod records;
mod sessions;
mod subscriber;

use cupti::activity::{Builder, Kind, Record, Session};
use gpu_tests::cupti::Mock;
use std::sync::mpsc::{Receiver, channel};

#[global_allocator]
static ALLOCATOR: gpu_tests::heap::Counting = gpu_tests::heap::Counting;

fn builder(mock: &Mock) -> Builder {
    Session::builder(mock.cupti).kinds(Kind::DEVICE_WORK)
}

/// Starts a session that keeps what `pick` makes of each record.
fn collect<T: Send + 'static>(
    builder: Builder,
    pick: impl Fn(Record<'_>) -> Option<T> + Send + 'static,
) -> (Session, Receiver<T>) {
    let (sender, receiver) = channel();
    let handler =
        move |record: Record<'_>| pick(record).into_iter().for_each(|it| drop(sender.send(it)));
    (builder.start(handler).unwrap(), receiver)
}

fn kernel_name(record: Record<'_>) -> Option<String> {
    if let Record::Kernel(kernel) = record { Some(kernel.name_lossy().into()) } else { None }
}

fn ignore(_: Record<'_>) {}
