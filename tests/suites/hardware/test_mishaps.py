"""`gpuscope trace` on programs that fault, race its stop, or bring their own profiler."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import GPUSCOPE, cupti, run
from test_trace import PROGRAMS, events, names, trace

VERSIONS = ["12.9", "13.0", "13.5"]


@pytest.fixture(scope="module")
def mishaps(tmp_path_factory):
    program = tmp_path_factory.mktemp("build") / "mishaps"
    run("nvcc", "-arch=native", PROGRAMS / "mishaps.cu", "-o", program, "-ldl")
    return program


@pytest.mark.parametrize(
    "version, mode, flags, fault",
    [(version, "assert", [], "ASSERT") for version in VERSIONS]
    + [
        ("13.0", "address", [], "ILLEGAL_ADDRESS"),
        ("13.0", "unnoticed", [], "ILLEGAL_ADDRESS"),
        ("13.0", "assert", ["--kernels-only"], "ASSERT"),
    ],
)
def test_a_device_fault_is_named_and_keeps_the_finished_kernels(tmp_path, mishaps, version, mode, flags, fault):
    loaded, done = trace(tmp_path, mishaps, mode, flags=flags, whole=False, CUPTI_LIBRARY=cupti(version))
    assert names(loaded, "kernel") == {"tick(int*)": 100}
    assert f"device fault ({fault}" in done.stderr


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("flags", [[], ["--all-calls"]])
def test_calls_that_run_nothing_owe_no_kernel(tmp_path, mishaps, version, flags):
    loaded, _ = trace(tmp_path, mishaps, "no-work", flags=flags, CUPTI_LIBRARY=cupti(version))
    assert (len(events(loaded, "kernel")), loaded["gpuscope"]["untimed"]) == (5, 0)
    assert "cuKernelGetName" not in names(loaded, "cuda_driver")


def test_forty_windows_on_busy_programs_give_no_false_message(tmp_path, mishaps):
    def window(number):
        folder = tmp_path / str(number)
        folder.mkdir()
        flags = ["--delay", "3.5", "--duration", "0.5"]
        loaded, done = trace(folder, mishaps, "loop", flags=flags, CUPTI_LIBRARY=cupti(VERSIONS[number % 3]))
        assert len(done.stderr.splitlines()) == 1, done.stderr
        assert set(names(loaded, "cuda_runtime", "cuda_driver")) == {"cudaLaunchKernel", "cudaStreamSynchronize"}

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(window, range(40)))


@pytest.mark.parametrize("delay", [1.53, 3.1])
def test_a_window_opens_and_closes_on_time(tmp_path, mishaps, delay):
    flags = ["--delay", delay, "--duration", "0.1"]
    loaded, done = trace(tmp_path, "sh", "-c", f"date +%s%N; exec {mishaps} loop", flags=flags)
    opens = (int(done.stdout) - loaded["baseTimeNanoseconds"]) / 1e6 + delay * 1e3
    times = [kernel["ts"] / 1e3 - opens for kernel in events(loaded, "kernel")]
    print(f"the window's kernels run from {min(times):.2f} to {max(times):.2f} ms")
    assert abs(min(times)) < 10 and abs(max(times) - 100) < 10


def test_ranges_of_every_form_are_kept_from_before_cuda_starts(tmp_path, mishaps):
    loaded, _ = trace(tmp_path, mishaps, "ranges")
    ranges = {event["name"]: event for event in events(loaded, "user_annotation")}
    assert set(ranges) == {"open throughout", "before é", "wide", "registered"}
    assert names(loaded, "mark") == {"mark": 1}
    [kernel] = events(loaded, "kernel")
    for around in [ranges["open throughout"], ranges["wide"], ranges["registered"]]:
        assert around["ts"] < kernel["ts"] < around["ts"] + around["dur"]


@pytest.mark.parametrize("framework", ["torch", "jax"])
@pytest.mark.parametrize("order", ["framework-first", "driver-first"])
def test_the_programs_own_profiler_sees_what_it_does_untraced(tmp_path, framework, order):
    def program(folder):
        return [sys.executable, PROGRAMS / "own_profiler.py", framework, tmp_path / folder, order]

    # PyTorch's profiler sometimes aborts as the process exits, with or without a tracer.
    untraced = run(*program("untraced"), check=False, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    loaded, done = trace(tmp_path, *program("traced"), whole=False, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    assert done.stdout == untraced.stdout and done.stdout.startswith("100\n")
    assert len(events(loaded, "kernel")) >= 10 and "profiler" in done.stderr


@pytest.fixture(scope="module")
def own_migrations(tmp_path_factory):
    program = tmp_path_factory.mktemp("build") / "own_migrations"
    run("nvcc", "-arch=native", PROGRAMS / "own_migrations.cu", "-o", program, "-lcupti")
    return program


@pytest.mark.parametrize("order", [[], ["migrate-first"]], ids=["idle", "busy"])
def test_the_programs_own_profiler_gets_its_migrations_after_a_window(tmp_path, own_migrations, order):
    traced = run(GPUSCOPE, "trace", "--capture", "profiler-api", "-o", tmp_path / "t.json", "--", own_migrations, *order)
    assert traced.stdout == run(own_migrations, *order).stdout == "0 16 0\n"
    assert len(events(json.loads((tmp_path / "t.window1.json").read_text()), "kernel")) == 1
