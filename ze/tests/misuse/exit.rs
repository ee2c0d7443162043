//! A process that exits while other threads use Intel's driver.

use crate::open;
use gpu_tests::intel::Machine;
use std::sync::{Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use ze::{EventPoolFlags, ResultCode};

/// Over the mock kernel, an event that nothing signals is waited for without end.
const CARD: &str = "0x56a0";

/// Runs `check` after `ze`'s exit hook and before the driver goes. A panic there aborts.
fn at_exit(check: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> i32;
    }
    assert_eq!(atexit(check), 0);
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn an_endless_wait_leaves_the_driver_before_it_goes() {
    static WAITER: Mutex<Option<JoinHandle<ze::Result<()>>>> = Mutex::new(None);
    extern "C" fn check() {
        let (waiter, start) = (WAITER.lock().unwrap().take().unwrap(), Instant::now());
        while !waiter.is_finished() {
            assert!(start.elapsed().as_secs() < 5, "the thread is still inside the driver");
            thread::yield_now();
        }
        assert_eq!(waiter.join().unwrap().unwrap_err().code(), Some(ResultCode::UNINITIALIZED));
    }
    Machine::new(CARD).run(|| {
        at_exit(check);
        let event = open().0.event_pool(1, EventPoolFlags::empty()).unwrap().event().unwrap();
        *WAITER.lock().unwrap() = Some(thread::spawn(move || event.wait()));
        thread::sleep(Duration::from_millis(50));
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_wait_of_several_steps_lasts_as_long_as_was_asked() {
    Machine::new(CARD).run(|| {
        let event = open().0.event_pool(1, EventPoolFlags::empty()).unwrap().event().unwrap();
        let (timeout, start) = (Duration::from_millis(700), Instant::now());
        assert_eq!(event.wait_timeout(timeout), Ok(false));
        assert!(start.elapsed() >= timeout);
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn the_exit_waits_for_a_guard_and_then_gives_no_other() {
    static BUFFER: Mutex<Option<ze::HostBuffer<u8>>> = Mutex::new(None);
    static IS_GUARDED: Mutex<bool> = Mutex::new(true);
    extern "C" fn check() {
        assert!(!*IS_GUARDED.lock().unwrap(), "the exit did not wait");
        let refused = BUFFER.lock().unwrap().as_ref().unwrap().read().unwrap_err();
        assert_eq!(refused.to_string(), "the process is exiting");
    }
    Machine::new(CARD).run(|| {
        at_exit(check);
        let (buffer, (started, running)) = (open().0.host_buffer(1).unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut kept = BUFFER.lock().unwrap();
            let _guard = kept.insert(buffer).write().unwrap();
            started.send(()).unwrap();
            thread::sleep(Duration::from_millis(100));
            *IS_GUARDED.lock().unwrap() = false;
        });
        running.recv().unwrap();
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_guard_that_outlasts_the_wait_keeps_its_memory() {
    // As this card, the driver keeps small buffers in a pool that it unmaps at exit.
    Machine::new("0xe20b").run(|| {
        let (mut buffer, (started, running)) = (open().0.host_buffer(1).unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut values = buffer.write().unwrap();
            started.send(()).unwrap();
            loop {
                std::hint::black_box(&mut *values).fill(1_u8);
            }
        });
        running.recv().unwrap();
    });
}
