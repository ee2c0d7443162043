//! Where the SDK puts each function's arguments, counted in 8-byte words.

use super::Memory::{Device, Host};
use crate::activity::allocations;
use gpu_trace_support::hip::Direction;

#[derive(Clone, Copy)]
pub(crate) struct Signature {
    pub(super) stream: Stream,
    /// Whether the function's default stream is the thread's own.
    pub(super) is_per_thread: bool,
    pub(super) size: Option<Size>,
    pub(super) sides: Option<Sides>,
    pub(crate) allocation: Option<allocations::Layout>,
}

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Unknown,
    Default,
    At(usize),
}

/// The product of some arguments, and of the size of an element.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) extents: &'static [usize],
    pub(super) element_bytes: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Sides {
    /// The source and the destination. `None` stands for a symbol, which is on the device.
    pub(super) pointers: [Option<usize>; 2],
    pub(super) direction: Direction,
}

const UNKNOWN: Signature = Signature {
    stream: Stream::Unknown,
    is_per_thread: false,
    size: None,
    sides: None,
    allocation: None,
};

const fn on(stream: usize) -> Signature {
    Signature { stream: Stream::At(stream), ..UNKNOWN }
}

impl Signature {
    const fn sized(self, extents: &'static [usize], element_bytes: u64) -> Self {
        Self { size: Some(Size { extents, element_bytes }), ..self }
    }

    const fn between(self, pointers: [Option<usize>; 2], direction: Direction) -> Self {
        Self { sides: Some(Sides { pointers, direction }), ..self }
    }

    /// A copy whose first argument is its destination.
    const fn copy(self, source: usize, extents: &'static [usize], direction: Direction) -> Self {
        self.sized(extents, 1).between([Some(source), Some(0)], direction)
    }

    pub(crate) fn of(name: &str) -> Self {
        let stem = name.strip_suffix("_spt").unwrap_or(name);
        let found = FUNCTIONS.iter().find_map(|&(known, signature)| {
            let is_blocking = known.strip_suffix("Async") == Some(stem);
            let blocking = Self { stream: Stream::Default, ..signature };
            (known == stem).then_some(signature).or(is_blocking.then_some(blocking))
        });
        let allocation = allocations::Layout::of(name);
        Self { is_per_thread: stem != name, allocation, ..found.unwrap_or(UNKNOWN) }
    }
}

/// A name that ends in `Async` also stands for the function without that ending, which lacks only
/// the stream. Either can be followed by `_spt`.
const FUNCTIONS: &[(&str, Signature)] = &[
    ("hipDrvMemcpy3DAsync", on(1)),
    ("hipExtLaunchKernel", on(6)),
    ("hipExtModuleLaunchKernel", on(5)),
    ("hipGraphLaunch", on(1)),
    ("hipHccModuleLaunchKernel", on(5)),
    ("hipLaunchCooperativeKernel", on(6)),
    ("hipLaunchKernel", on(6)),
    ("hipMemcpy2DAsync", on(7).copy(2, &[4, 5], Direction::At(6))),
    ("hipMemcpy2DFromArrayAsync", on(8)),
    ("hipMemcpy2DToArrayAsync", on(8)),
    ("hipMemcpy3DAsync", on(1)),
    ("hipMemcpyAsync", on(4).copy(1, &[2], Direction::At(3))),
    ("hipMemcpyAtoHAsync", on(4)),
    ("hipMemcpyDtoDAsync", on(3).copy(1, &[2], Direction::Fixed(Device, Device))),
    ("hipMemcpyDtoHAsync", on(3).copy(1, &[2], Direction::Fixed(Device, Host))),
    ("hipMemcpyFromSymbolAsync", on(5).sized(&[2], 1).between([None, Some(0)], Direction::At(4))),
    ("hipMemcpyHtoAAsync", on(4)),
    ("hipMemcpyHtoDAsync", on(3).copy(1, &[2], Direction::Fixed(Host, Device))),
    ("hipMemcpyParam2DAsync", on(1)),
    ("hipMemcpyPeerAsync", on(5).copy(2, &[4], Direction::Fixed(Device, Device))),
    ("hipMemcpyToSymbolAsync", on(5).sized(&[2], 1).between([Some(1), None], Direction::At(4))),
    ("hipMemcpyWithStream", on(4).copy(1, &[2], Direction::At(3))),
    ("hipMemset2DAsync", on(5).sized(&[3, 4], 1)),
    ("hipMemsetAsync", on(3).sized(&[2], 1)),
    ("hipMemsetD16Async", on(3).sized(&[2], 2)),
    ("hipMemsetD32Async", on(3).sized(&[2], 4)),
    ("hipMemsetD8Async", on(3).sized(&[2], 1)),
    ("hipModuleLaunchCooperativeKernel", on(5)),
    ("hipModuleLaunchKernel", on(5)),
    ("hipStreamDestroy", on(0)),
];

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use gpu_tests::rocm::ArgumentCheck;

    #[test]
    #[ignore = "needs tests/run-vendor"]
    fn every_signature_and_the_result_are_where_the_headers_put_them() {
        let mut check = ArgumentCheck::default();
        let stems = FUNCTIONS.iter().flat_map(|it| [Some(it.0), it.0.strip_suffix("Async")]);
        for name in stems.flatten().flat_map(|it| [it.to_owned(), format!("{it}_spt")]) {
            let Some(fields) = check.fields(&name) else {
                assert!(name.ends_with("_spt"), "the headers lack {name}");
                continue;
            };
            let mut expect = |word, spellings: &[&str]| check.expect(&name, word, spellings);
            let Signature { stream, size, sides, .. } = Signature::of(&name);
            match stream {
                Stream::At(word) => expect(word, &["stream"]),
                _ => assert!(!fields.contains("hipStream_t"), "{name}"),
            }
            let extents = size.map_or(&[][..], |it| it.extents);
            for (&word, field) in extents.iter().zip(["width", "height"]) {
                expect(word, &["sizeBytes", "count", field]);
            }
            let Some(Sides { pointers, direction }) = sides else { continue };
            for (pointer, field) in pointers.into_iter().zip(["src", "dst"]) {
                pointer.into_iter().for_each(|word| expect(word, &[field]));
            }
            if let Direction::At(word) = direction {
                expect(word, &["kind"]);
            }
        }
        check.compile();
    }
}
