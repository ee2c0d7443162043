//! Where HIP puts each function's arguments in `hip_api_data_t`, counted in 8-byte words.
//!
//! Functions with a structure among their arguments are left out, since those have changed in size.

use super::Memory::{Device, Host};
use Transfer::{Copies, Fills, Nothing};
use gpu_trace_support::hip::Direction;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Without one, the function uses the default stream.
    pub(super) stream: Option<usize>,
    pub(super) transfer: Transfer,
}

#[derive(Clone, Copy)]
pub(super) enum Transfer {
    Nothing,
    Copies(CopyLayout),
    /// The sizes whose product is the count of elements, and the size of one.
    Fills(&'static [usize], u64),
}

#[derive(Clone, Copy)]
pub(super) struct CopyLayout {
    /// The source and the destination. `None` stands for a symbol, which is on the device.
    pub(super) pointers: [Option<usize>; 2],
    /// The sizes whose product is the copy's.
    pub(super) extents: &'static [usize],
    pub(super) direction: Direction,
}

const fn copy(source: usize, extents: &'static [usize], direction: Direction) -> CopyLayout {
    CopyLayout { pointers: [Some(source), Some(0)], extents, direction }
}

const PLAIN: CopyLayout = copy(1, &[2], Direction::At(3));
const SYMBOL: CopyLayout = copy(1, &[2], Direction::At(4));

/// Each function's name, its stream, and what it moves. A name that ends in `Async` also stands for the
/// function without that ending, which lacks only the stream.
const FUNCTIONS: &[(&str, usize, Transfer)] = &[
    ("hipExtLaunchKernel", 7, Nothing),
    ("hipExtModuleLaunchKernel", 5, Nothing),
    ("hipGraphLaunch", 1, Nothing),
    ("hipHccModuleLaunchKernel", 5, Nothing),
    ("hipLaunchCooperativeKernel", 7, Nothing),
    ("hipLaunchKernel", 7, Nothing),
    ("hipMemcpy2DAsync", 7, Copies(copy(2, &[4, 5], Direction::At(6)))),
    ("hipMemcpy2DFromArrayAsync", 8, Nothing),
    ("hipMemcpy2DToArrayAsync", 8, Nothing),
    ("hipMemcpyAsync", 4, Copies(PLAIN)),
    ("hipMemcpyAtoHAsync", 4, Nothing),
    ("hipMemcpyDtoDAsync", 3, Copies(copy(1, &[2], Direction::Fixed(Device, Device)))),
    ("hipMemcpyDtoHAsync", 3, Copies(copy(1, &[2], Direction::Fixed(Device, Host)))),
    ("hipMemcpyFromSymbolAsync", 5, Copies(CopyLayout { pointers: [None, Some(0)], ..SYMBOL })),
    ("hipMemcpyHtoAAsync", 4, Nothing),
    ("hipMemcpyHtoDAsync", 3, Copies(copy(1, &[2], Direction::Fixed(Host, Device)))),
    ("hipMemcpyPeerAsync", 5, Copies(copy(2, &[4], Direction::Fixed(Device, Device)))),
    ("hipMemcpyToSymbolAsync", 5, Copies(CopyLayout { pointers: [Some(1), None], ..SYMBOL })),
    ("hipMemcpyWithStream", 4, Copies(PLAIN)),
    ("hipMemset2DAsync", 5, Fills(&[3, 4], 1)),
    ("hipMemsetAsync", 3, Fills(&[2], 1)),
    ("hipMemsetD16Async", 3, Fills(&[2], 2)),
    ("hipMemsetD32Async", 3, Fills(&[2], 4)),
    ("hipMemsetD8Async", 3, Fills(&[2], 1)),
    ("hipModuleLaunchCooperativeKernel", 5, Nothing),
    ("hipModuleLaunchKernel", 5, Nothing),
    ("hipStreamDestroy", 0, Nothing),
];

impl Layout {
    /// A number for the function's layout, which a C callback can carry.
    pub(super) fn index_of(name: &str) -> Option<usize> {
        let mut names = FUNCTIONS.iter().flat_map(|it| [Some(it.0), it.0.strip_suffix("Async")]);
        names.position(|it| it == Some(name))
    }

    #[inline]
    pub(super) fn at(index: usize) -> Option<Self> {
        let &(_, stream, transfer) = FUNCTIONS.get(index / 2)?;
        Some(Self { stream: index.is_multiple_of(2).then_some(stream), transfer })
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use gpu_tests::{amd, mock::Mock};
    use std::fs;

    #[test]
    #[ignore = "needs tests/run-vendor"]
    fn every_layout_is_that_of_hips_headers() {
        let headers = amd::newest_headers();
        let header = fs::read_to_string(headers.join("hip/amd_detail/hip_prof_str.h")).unwrap();
        let mut source = "#include <hip/hip_runtime_api.h>\n#include <hip/hip_deprecated.h>\n\
            #include <hip/amd_detail/hip_prof_str.h>\n#include <stddef.h>\nint main() {}\n"
            .to_owned();
        let names = FUNCTIONS.iter().flat_map(|it| [Some(it.0), it.0.strip_suffix("Async")]);
        for name in names.flatten() {
            let mut expect = |word: usize, spellings: &[&str]| {
                // A field that HIP does not fill in must not be read.
                let is_set = |it: &&&str| header.contains(&format!("cb_data.args.{name}.{it} = "));
                let field = spellings.iter().find(is_set).expect(name);
                let offset = size_of::<super::super::Header>() + 8 * word;
                let place = format!("offsetof(hip_api_data_t, args.{name}.{field})");
                source += &format!("_Static_assert({place} == {offset}, \"{name}.{field}\");\n");
            };
            let Layout { stream, transfer } = Layout::at(Layout::index_of(name).unwrap()).unwrap();
            stream.into_iter().for_each(|word| expect(word, &["stream", "hStream"]));
            let (Copies(CopyLayout { extents, .. }) | Fills(extents, _)) = transfer else {
                continue;
            };
            for (&word, field) in extents.iter().zip(["width", "height"]) {
                expect(word, &["sizeBytes", "count", field]);
            }
            let Copies(CopyLayout { pointers, direction, .. }) = transfer else { continue };
            for (pointer, field) in pointers.into_iter().zip(["src", "dst"]) {
                pointer.into_iter().for_each(|word| expect(word, &[field]));
            }
            if let Direction::At(word) = direction {
                expect(word, &["kind"]);
            }
        }
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("layouts.c");
        fs::write(&file, source).unwrap();
        assert!(Mock::new(file).define("__HIP_PLATFORM_AMD__").include(headers).program().exists());
    }
}
