//! Sizes on which Intel's driver would end the process.

use crate::open;
use gpu_tests::intel::{self, Machine};
use ze::{Advice, Code, Context, Error, EventPoolFlags, Events, Grid, Order, ResultCode};

fn is_invalid<T>(result: ze::Result<T>) -> bool {
    matches!(result, Err(Error::InvalidArgument { .. }))
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_huge_host_buffer_is_refused() {
    Machine::new("0xe20b").run(|| {
        let context = Context::builder(open().1.driver()).large_allocations(true).build().unwrap();
        for bytes in [1 << 44, 1 << 46, isize::MAX as usize] {
            assert!(is_invalid(context.host_buffer::<u8>(bytes)));
        }
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn an_immediate_copy_list_takes_only_regions_that_fit_in_it() {
    for product in ["dg2", "pvc", "bmg"] {
        Machine::new(product).run(|| {
            let (context, device) = open();
            let [from, to] =
                [(); 2].map(|()| context.device_buffer::<u8>(device, 8 << 20).unwrap());
            let copying = device.copy_engine().unwrap();
            let [mut copier, mut computer] = [copying, device.compute_engine().unwrap()]
                .map(|engine| context.immediate_list(engine, Order::InOrder).unwrap());
            let mut regular = context.command_list(copying, Order::InOrder).unwrap();
            for (size, most, too_many) in [
                ([2, 2, 100_000], [1, 1, 512], [1, 1, 100_000]),
                ([300_000, 17, 1], [1, 16, 1], [1, 17, 1]),
            ] {
                let [from, to] = [&from, &to].map(|buffer| Grid::new(buffer, size).unwrap());
                // Enough to fill the list's buffer several times.
                for _ in 0..500 {
                    copier.copy_region(from, to, most, Events::NONE).unwrap();
                }
                assert!(is_invalid(copier.copy_region(from, to, too_many, Events::NONE)));
                computer.copy_region(from, to, too_many, Events::NONE).unwrap();
                regular.copy_region(from, to, too_many, Events::NONE).unwrap();
            }
        });
    }
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn a_command_waits_for_at_most_1024_events() {
    Machine::new("dg2").run(|| {
        let (context, device) = open();
        let event = context.event_pool(1, EventPoolFlags::empty()).unwrap().event().unwrap();
        let engine = device.compute_engine().unwrap();
        let mut list = context.immediate_list(engine, Order::Concurrent).unwrap();
        assert!(is_invalid(list.wait_for_events(&vec![&event; 1025])));
        list.wait_for_events(&vec![&event; 1024]).unwrap();
        event.signal().unwrap();
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn advice_can_be_taken_back_from_the_middle_of_a_page() {
    Machine::new("dg2").run(|| {
        let (context, device) = open();
        let buffer = context.shared_buffer::<u8>(device, 100_000).unwrap();
        let engine = device.compute_engine().unwrap();
        let mut list = context.immediate_list(engine, Order::InOrder).unwrap();
        for is_on in [true, false] {
            for advice in [Advice::ReadMostly(is_on), Advice::PreferDevice(is_on)] {
                // SAFETY: no other thread uses this device.
                unsafe { list.advise(&buffer, 70_001.., advice) }.unwrap();
            }
            list.fill(&buffer, 0, Events::NONE).and_then(|()| list.wait()).unwrap();
            assert_eq!(buffer.read().unwrap()[0], 0);
        }
    });
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn too_much_local_memory_is_an_error() {
    Machine::new("dg2").run(|| {
        let (context, device) = open();
        let source = gpu_tests::workspace().join("ze/tests/misuse/scratch.cl");
        let spirv = std::fs::read(intel::spirv_of(&source)).unwrap();
        // SAFETY: Intel's compiler has just made it.
        let module = unsafe { context.module(device, &Code::spirv(&spirv).unwrap()) }.unwrap();
        let mut kernel = module.kernel("scratch").unwrap();
        let mut groups_with = |bytes| {
            // SAFETY: the argument is local memory.
            unsafe { kernel.set_local_memory(1, bytes) }?;
            kernel.max_cooperative_groups()
        };
        assert!(groups_with(1024).unwrap() > 0);
        assert_eq!(
            groups_with(1 << 20).unwrap_err().code(),
            Some(ResultCode::OUT_OF_DEVICE_MEMORY)
        );
        assert!(is_invalid(groups_with(u32::MAX)));
    });
}
