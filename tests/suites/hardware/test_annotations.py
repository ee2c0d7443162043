"""Ranges, marks, names and memory in the traces of real programs."""

import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import GPUSCOPE, KIT, cupti, run
from test_trace import PROGRAMS, events, names, trace

MIB = 1 << 20


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    program = tmp_path_factory.mktemp("build") / "annotated"
    run("nvcc", "-arch=native", PROGRAMS / "annotated.cu", "-o", program, "-ldl")
    return program


def show(loaded, *categories):
    """pytest prints this if the test fails."""
    print(loaded.get("gpuscope"))
    for category in categories:
        for event in events(loaded, category)[:40]:
            print(category, event["name"][:60], event["tid"], event["ts"], event.get("dur"), event.get("args"))


def printed(done):
    return {name: int(number) for name, number in map(str.split, done.stdout.splitlines())}


def details(loaded, category):
    keys = ["domain", "category", "payload"]
    return Counter((it["name"], *map(it.get("args", {}).get, keys)) for it in events(loaded, category))


def covered(loaded):
    """Each range on a stream, with the work there that it spans."""
    work = events(loaded, "kernel") + events(loaded, "gpu_memcpy") + events(loaded, "gpu_memset")
    work.sort(key=lambda it: it["ts"])
    for around in events(loaded, "gpu_user_annotation"):
        stream = around.get("args", {}).get("annotated stream", around["tid"])
        start, end = around["ts"], around["ts"] + around["dur"]
        yield around, [it for it in work if it["args"]["stream"] == stream and start < it["ts"] + it["dur"] / 2 < end]


def report(file):
    print(run(GPUSCOPE, "report", file).stdout)
    return json.loads(run(GPUSCOPE, "report", "--json", file).stdout)


def memory_samples(loaded):
    return [it["args"]["value"] for it in events(loaded, "counter") if it["name"] == "device memory"]


# Under a capture the streams are named before CUPTI is loaded, so the driver gives their numbers.
@pytest.mark.parametrize("flags, file", [([], "t.json"), (["--capture", "range:outer"], "t.window1.json")])
def test_nvtx_keeps_its_details_and_names(tmp_path, annotated, flags, file):
    print(run(GPUSCOPE, "trace", *flags, "-o", tmp_path / "t.json", "--", annotated, "nvtx").stderr)
    loaded = json.loads((tmp_path / file).read_text())
    rows = {it["args"]["name"] for it in loaded["traceEvents"] if it["name"] == "thread_name"}
    show(loaded, "user_annotation", "gpu_user_annotation", "mark", "kernel")
    print(rows)
    assert loaded["gpuscope"]["complete"]
    assert details(loaded, "user_annotation") == {("outer", None, None, None): 1, ("inner", "solver", "math", -7): 1}
    assert details(loaded, "mark") == {("residual", None, "setup", 0.25): 1}

    kernels = sorted(events(loaded, "kernel"), key=lambda it: it["args"]["correlation"])
    assert len(kernels) == (3 if flags else 5)
    inside = kernels if flags else kernels[1:4]
    found = sorted((around["name"], [kernels.index(it) for it in work]) for around, work in covered(loaded))
    first, second, third = map(kernels.index, inside)
    assert found == [("inner", [first, second]), ("outer", [first, second]), ("outer", [third])]

    ns = [round(it["dur"] * 1000) for it in inside]
    ranges = {(it.get("domain"), it["name"]): it["device_ns"] for it in report(tmp_path / file)["ranges"]}
    assert ranges == {(None, "outer"): sum(ns), ("solver", "inner"): sum(ns[:2])}

    assert any(row.endswith("(the launching thread)") for row in rows)
    compute, _, side = (it["args"]["stream"] for it in inside)
    assert {f"stream {compute} (compute)", f"stream {side} (side)"} <= rows


@pytest.fixture(scope="module")
def pytorch(tmp_path_factory):
    """Our trace, the allocator's blocks in that run, and torch.profiler's trace."""
    folder, program = tmp_path_factory.mktemp("pytorch"), [sys.executable, PROGRAMS / "ranges.py"]
    with ThreadPoolExecutor(1) as pool:
        profiled = pool.submit(run, *program, folder / "kineto.json")
        ours, done = trace(folder, *program)
        profiled.result()
    return ours, json.loads(done.stdout.splitlines()[-1]), json.loads((folder / "kineto.json").read_text())


def test_ranges_cover_the_same_work_as_in_torch_profiler(pytorch):
    ours, theirs = (
        Counter((around["name"], *(it["name"] for it in work)) for around, work in covered(loaded))
        for loaded in (pytorch[0], pytorch[2])
    )
    print(f"only ours: {ours - theirs}\nonly torch.profiler's: {theirs - ours}\nboth: {ours & theirs}")
    sizes = sorted((name, len(work), count) for (name, *work), count in ours.items())
    expected = [("a kernel and a copy", 2), ("three kernels", 3), ("two streams", 1), ("two streams", 2)]
    assert sizes == [(name, pieces, 5) for name, pieces in expected]
    assert ours == theirs


def test_pytorchs_blocks_are_among_the_allocations(pytorch):
    loaded, blocks, _ = pytorch
    show(loaded, "allocation", "counter")
    assert blocks and names(loaded, "cuda_runtime")["cudaMalloc"] >= len(blocks)
    found = [[it["args"].get("address"), it["args"].get("bytes")] for it in events(loaded, "allocation")]
    assert [block for block in blocks if block not in found] == []
    assert memory_samples(loaded)[-1] >= sum(size for _, size in blocks)


@pytest.fixture(scope="module")
def memory(tmp_path_factory, annotated):
    folder = tmp_path_factory.mktemp("memory")
    loaded, done = trace(folder, annotated, "memory")
    return loaded, printed(done), folder / "trace.json"


@pytest.mark.parametrize(
    "block, kind, size, functions",
    [
        ("first", "Device", 6 * MIB, ["cudaMalloc", "cudaFree"]),
        ("second", "Device", 10 * MIB, ["cudaMalloc", "cudaFree"]),
        ("pinned", "Pinned", 2 * MIB, ["cudaMallocHost", "cudaFreeHost"]),
        ("pooled", "Device", 4 * MIB, ["cudaMallocAsync", "cudaFreeAsync"]),
    ],
)
def test_a_block_has_its_kind_size_and_calls(memory, block, kind, size, functions):
    loaded, addresses, _ = memory
    show(loaded, "allocation", "free", "cuda_runtime")
    calls = {it["args"]["correlation"]: it for it in events(loaded, "cuda_runtime")}
    for category, function in zip(["allocation", "free"], functions):
        [change] = [it for it in events(loaded, category) if it["args"].get("address") == addresses[block]]
        call = calls.get(change["args"].get("correlation"), {})
        assert (change["name"], change["args"]["bytes"], call.get("name")) == (kind, size, function)
        assert kind != "Pinned" or change["tid"] == call["tid"]


def test_the_counter_and_the_report_follow_the_devices_own_memory(memory):
    loaded, _, file = memory
    show(loaded, "allocation", "free", "counter")
    samples = memory_samples(loaded)
    # The variables of a module that CUDA loads are counted too.
    steps = [(after - before) / MIB for before, after in zip([0, *samples], samples) if abs(after - before) > MIB]
    assert steps == [6, 10, 4, -6, -4, -10]
    peaks = {it["device"]: it["peak_bytes"] for it in report(file)["memory"]}
    assert peaks[0] == max(samples) == pytest.approx(20 * MIB, abs=MIB)
    assert peaks[None] == pytest.approx(2 * MIB, abs=MIB)


def test_managed_memory_migrates_to_the_device_and_back(tmp_path, annotated):
    loaded, done = trace(tmp_path, annotated, "managed", whole=None)
    show(loaded, "allocation", "kernel", "gpu_memcpy", "counter")
    assert done.returncode == 0, done.stderr
    start, size = printed(done)["managed"], printed(done)["sum"]
    [block] = [it for it in events(loaded, "allocation") if it["args"].get("address") == start]
    assert (block["name"], block["args"]["bytes"], size) == ("Managed", 16 * MIB, 16 * MIB)
    assert max(memory_samples(loaded), default=0) < size
    assert loaded["gpuscope"]["incomplete"] == []

    copies = {it["name"]: it["bytes"] for it in report(tmp_path / "trace.json")["copies"]}
    assert copies == pytest.approx({f"Memcpy {way} (Migration)": size for way in ["HtoD", "DtoH"]}, rel=0.1)
    moves = events(loaded, "gpu_memcpy")
    assert all(start <= it["args"]["address"] < start + size for it in moves)
    # The driver times these, so they could be on another clock than the kernel is.
    [kernel] = events(loaded, "kernel")
    inward = [it["ts"] - kernel["ts"] for it in moves if "HtoD" in it["name"]]
    assert -1000 < min(inward) and max(inward) < kernel["dur"] + 1000


@pytest.mark.parametrize("version", ["12.9", "13.0", "13.5"])
def test_later_windows_have_their_migrations_after_idle_ones(tmp_path, annotated, version):
    command = [GPUSCOPE, "trace", "--capture", "profiler-api", "-o", tmp_path / "t.json", "--", annotated, "windows"]
    print(run(*command, CUPTI_LIBRARY=cupti(version)).stderr)
    both_ways = {f"Memcpy {way} (Migration)": 16 * MIB for way in ["HtoD", "DtoH"]}
    for number, expected in enumerate([{}, {}, both_ways, both_ways], 1):
        file = tmp_path / f"t.window{number}.json"
        assert json.loads(file.read_text())["gpuscope"]["incomplete"] == []
        assert {it["name"]: it["bytes"] for it in report(file)["copies"]} == pytest.approx(expected, rel=0.1)


def test_the_examples_spans_cover_their_work(tmp_path):
    print(run(KIT / "profile", tmp_path / "own.json").stdout)
    loaded = json.loads((tmp_path / "own.json").read_text())
    show(loaded, "user_annotation", "gpu_user_annotation", "kernel", "mark", "counter", "allocation")
    assert names(loaded, "user_annotation") == {"work for NVIDIA": 1, "round": 10}
    kernels = sorted(events(loaded, "kernel"), key=lambda it: it["ts"])
    spans = {around["args"].get("payload", "all"): work for around, work in covered(loaded)}
    assert len(spans.pop("all")) == 12, "a fill, ten kernels and a copy"
    assert spans == {number: [kernel] for number, kernel in enumerate(kernels, 1)}
    left = [it["args"]["value"] for it in events(loaded, "counter") if it["name"] == "rounds left"]
    assert (left, names(loaded, "mark")) == (list(range(9, -1, -1)), {"all work done": 1})
    assert 1024 in [it["args"].get("bytes") for it in events(loaded, "allocation")]
