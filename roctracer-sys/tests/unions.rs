//! Members of C's anonymous unions, which the workspace's layout check cannot name.

use core::mem::offset_of;
use gpu_tests::amd::newest_headers;
use gpu_tests::mock::Mock;
use roctracer_sys::pinned::{roctracer_record_t, roctx_api_data_t};

macro_rules! assertions {
    ($record:ident { $($c:literal at $($rust:ident).+,)* }) => {[$(
        format!(
            "_Static_assert(offsetof({}, {}) == {}, \"\");\n",
            stringify!($record), $c, offset_of!($record, $($rust).+),
        ),
    )*].concat()};
}

#[test]
#[ignore = "needs tests/run-vendor"]
fn members_of_anonymous_unions_lie_where_the_headers_put_them() {
    let records = assertions!(roctracer_record_t {
        "correlation_id" at __bindgen_anon_1.__bindgen_anon_1.correlation_id,
        "begin_ns" at __bindgen_anon_1.__bindgen_anon_1.begin_ns,
        "end_ns" at __bindgen_anon_1.__bindgen_anon_1.end_ns,
        "pc_sample.se" at __bindgen_anon_1.pc_sample.se,
        "pc_sample.cycle" at __bindgen_anon_1.pc_sample.cycle,
        "pc_sample.pc" at __bindgen_anon_1.pc_sample.pc,
        "device_id" at __bindgen_anon_2.__bindgen_anon_1.device_id,
        "queue_id" at __bindgen_anon_2.__bindgen_anon_1.queue_id,
        "process_id" at __bindgen_anon_2.__bindgen_anon_2.process_id,
        "thread_id" at __bindgen_anon_2.__bindgen_anon_2.thread_id,
        "external_id" at __bindgen_anon_2.__bindgen_anon_3.external_id,
        "bytes" at __bindgen_anon_3.bytes,
        "kernel_name" at __bindgen_anon_3.kernel_name,
        "mark_message" at __bindgen_anon_3.mark_message,
    });
    let ranges = assertions!(roctx_api_data_t {
        "args.message" at args.__bindgen_anon_1.message,
        "args.id" at args.__bindgen_anon_1.id,
    });

    let source = gpu_tests::cache("roctracer-sys").join("unions.c");
    let includes = "#include <roctracer/roctracer.h>\n#include <roctracer/roctracer_roctx.h>\n";
    std::fs::write(&source, [includes, &records, &ranges, "int main(void) {}\n"].concat()).unwrap();
    // The compiler makes the assertions.
    Mock::new(source).include(newest_headers()).program();
}
