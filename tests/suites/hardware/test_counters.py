"""`gpuscope trace --counters` against Nsight Compute. Run it as root, and with -s to see the figures.

KEEP_TRACES_IN names a folder for the traces.
"""

import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict

import pytest
from kit import GPUSCOPE, HERE, run

PROGRAM = [sys.executable, HERE / "programs" / "kinds.py"]
OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"
NCU_METRICS = {
    "compute": "sm__inst_executed" + OF_PEAK,
    "matrix": "sm__pipe_tensor_cycles_active" + OF_PEAK,
    "memory": "dram__throughput" + OF_PEAK,
}
NCU_TIME = "gpu__time_duration.sum"
STEPS, NCU_STEPS, INTERVAL_US = 150, 3, 500
LONG_NS, POINTS, THRESHOLD = 200_000, 5, 60


def keep(file):
    if os.environ.get("KEEP_TRACES_IN") and file.exists():
        shutil.copy(file, os.environ["KEEP_TRACES_IN"])


def last_json(output):
    return json.loads([line for line in output.splitlines() if line.startswith("{")][-1])


def trace(file, flags, *arguments):
    """Gives the program's own results, and gpuscope's messages."""
    command = [str(word) for word in [GPUSCOPE, "trace", *flags, "-o", file, "--", *PROGRAM, *arguments]]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    print(f"\n{flags} {arguments}: {done.stderr.strip()}")
    assert done.returncode == 0
    return last_json(done.stdout), done.stderr


def report(file, *flags):
    done = run(GPUSCOPE, "report", "--json", file, *flags)
    return json.loads(done.stdout), done.stderr


def in_order(events, category):
    return sorted((it for it in events if it.get("cat") == category), key=lambda it: it["ts"])


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    # The pauses keep the card below its power limit, and so at the clocks that it has under ncu.
    file = tmp_path_factory.mktemp("counters") / "counters.json"
    try:
        trace(file, ["--counters"], "--steps", STEPS, "--pause", 0.015)
    finally:
        keep(file)
    print(run(GPUSCOPE, "report", file, "--range", "step", "--top", 20, COLUMNS=130).stdout)
    return file, json.loads(file.read_text())["traceEvents"]


@pytest.fixture(scope="module")
def ncu(tmp_path_factory):
    """Gives the metrics of each launch, in order."""
    log = tmp_path_factory.mktemp("ncu") / "ncu.csv"
    options = ["--clock-control", "none", "--cache-control", "none", "--profile-from-start", "off"]
    options += ["--metrics", ",".join([*NCU_METRICS.values(), NCU_TIME]), "--csv", "--print-units", "base"]
    done = run("ncu", *options, "--log-file", log, *PROGRAM, "--steps", NCU_STEPS, check=False)
    keep(log)
    text = log.read_text() if log.exists() else ""
    assert done.returncode == 0, (text, done.stdout, done.stderr)
    launches = defaultdict(dict)
    for row in csv.DictReader(line for line in text.splitlines() if line.startswith('"')):
        launches[int(row["ID"])][row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    assert launches, text
    return [launches[number] for number in sorted(launches)]


def verdict(shares):
    highest = max(shares, key=shares.get)
    return highest if shares[highest] >= THRESHOLD else "other"


@pytest.fixture(scope="module")
def kinds(sampled, ncu):
    """Our row of each kernel, with ncu's shares. The two spell names differently, so order pairs them."""
    (file, events), launches = sampled, ncu
    names = [it["name"] for it in in_order(events, "kernel")][-len(launches) :]
    theirs = defaultdict(list)
    for name, launch in zip(names, launches):
        theirs[name].append(launch)
    rows = report(file, "--range", "step")[0]["kernels"]
    print(f"\n{'us':>7} {'by ncu':>7}" + "".join(f" | {key:>7} margin by ncu" for key in NCU_METRICS))
    for row in rows:
        own, ours = theirs[row["name"]], row["throughput"]
        assert ours is not None, "the trace has no samples"
        assert len(own) * STEPS == row["calls"] * NCU_STEPS, f"ncu saw other launches of {row['name']}"
        ns = sum(it[NCU_TIME] for it in own)
        row["ncu"] = {key: sum(it[name] * it[NCU_TIME] for it in own) / ns for key, name in NCU_METRICS.items()}
        row["errors"] = {key: ours[key] and ours[key]["percent"] - row["ncu"][key] for key in NCU_METRICS}
        line = f"{row['median_ns'] / 1e3:7.1f} {ns / len(own) / 1e3:7.1f}"
        for key in NCU_METRICS:
            figure = f"{ours[key]['percent']:7.1f} {ours[key]['margin']:6.1f}" if ours[key] else f"{'withheld':>14}"
            line += f" | {figure} {row['ncu'][key]:6.1f}"
        name = row["name"].replace("at::native::", "")[:90]
        print(f"{line} | {ours['limit']}, {verdict(row['ncu'])} by ncu | {name}")
    for row in rows:
        if row["median_ns"] < LONG_NS:
            errors = {key: "withheld" if it is None else round(it, 1) for key, it in row["errors"].items()}
            print(f"the errors of the kernel of {row['median_ns'] / 1e3:.1f} us: {errors}")
    return [row for row in rows if row["median_ns"] >= LONG_NS]


def test_long_kernels_have_ncus_tensor_and_dram_shares(kinds):
    def is_close(row):
        return all(row["errors"][key] is not None and abs(row["errors"][key]) <= POINTS for key in ["matrix", "memory"])

    assert len(kinds) >= 8
    assert {row["name"]: row["errors"] for row in kinds if not is_close(row)} == {}


def test_long_kernels_have_ncus_verdicts(kinds):
    def is_clear(shares):
        """Errors that are within the tolerance cannot change its verdict."""
        second, highest = sorted(shares.values())[-2:]
        return highest < THRESHOLD - POINTS or (highest > THRESHOLD + POINTS and highest - second > 2 * POINTS)

    agreeing = [row for row in kinds if row["throughput"]["limit"] == verdict(row["ncu"])]
    print(f"\n{len(agreeing)} of {len(kinds)} verdicts agree")
    assert [row["name"] for row in kinds if row not in agreeing and is_clear(row["ncu"])] == []
    assert len(agreeing) >= 8 and {verdict(row["ncu"]) for row in agreeing} >= {"matrix", "memory", "other"}


def test_tracks_line_up_with_their_kernels(sampled):
    _, events = sampled
    changes = [(it["ts"], it["args"]["value"]) for it in in_order(events, "counter") if it["name"] == "matrix (%)"]
    kernels, offsets = in_order(events, "kernel"), []
    steps = [it for it in in_order(events, "user_annotation") if it["name"] == "step"]
    for step in steps:
        # A step's first kernel follows a pause, so its first sample says when its matrix work began.
        # Its middle would not do: the kernel's activity is uneven.
        kernel = next(it for it in kernels if it["ts"] > step["ts"] - 1000)
        after = [it for it in changes if it[0] > kernel["ts"] - 2 * INTERVAL_US and it[1] > 0]
        (start, partial), (_, whole) = after[:2]
        # The kernel's level while it starts is uncertain, so only samples that hold little of it count.
        if partial < whole / 10:
            offsets.append(start + INTERVAL_US * (1 - partial / whole) - kernel["ts"])
    print(f"\nthe matrix work starts after its kernel by, in us: {[round(it, 1) for it in offsets]}")
    assert len(offsets) >= 5 and 0 <= statistics.median(offsets) <= 15


def test_power_and_energy_are_beside_them_and_no_other_process_is_blamed(sampled):
    file, events = sampled
    found, messages = report(file, "--range", "step")
    (device,), step = found["counters"], next(it for it in found["ranges"] if it["name"] == "step")
    print(f"\n{device}\n{step}\n{messages}")
    tracks = {it["name"] for it in in_order(events, "counter")}
    assert tracks >= {"power (W)", "energy (J)", "temperature (C)", "core clock (MHz)", "memory clock (MHz)"}
    assert 100 < step["energy_joules"] / step["all_threads_device_ns"] * 1e9 < 750
    assert (device["other_processes"], device["untraced_ns"]) == (0, 0)
    assert device["lost_samples"] <= 10


def test_the_command_takes_128_mib_and_no_more_as_time_passes(tmp_path):
    own, _ = trace(tmp_path / "t.json", ["--counters"], "--seconds", 4)
    assert report(tmp_path / "t.json")[0]["counters"][0]["interval_ns"] == pytest.approx(INTERVAL_US * 1000, rel=0.01)
    resident = [it["VmRSS"] for it in own["parent"]]
    assert own["parent"][-1]["VmHWM"] <= 128 and resident[-1] - resident[len(resident) // 2] <= 3


def test_after_a_kill_the_next_run_samples_though_the_first_program_lives(tmp_path):
    waiting = ["sh", "-c", "ls -l /proc/self/fd/ | grep -c nvidia; exec cat"]
    command = [GPUSCOPE, "trace", "--counters", "-o", tmp_path / "killed.json", "--", *waiting]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        try:
            inherited = first.stdout.readline()
            second = run(GPUSCOPE, "trace", "--counters", "-o", tmp_path / "second.json", "--", "true")
        finally:
            first.kill()
        first.wait()
        trace(tmp_path / "next.json", ["--counters"], "--steps", 20)
    print(second.stderr)
    assert report(tmp_path / "next.json")[0]["kernels"][0]["throughput"]["sampled_ns"] > 0
    assert inherited == b"0\n" and "another profiler has the GPU's counters" in second.stderr


def test_another_process_on_the_card_is_reported(tmp_path):
    file = tmp_path / "shared.pftrace"
    with subprocess.Popen([sys.executable, HERE / "programs" / "multiply.py"], stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline() == b"ready\n"
            trace(file, ["--counters"], "--steps", 20, "--pause", 0.015)
        finally:
            other.kill()
    keep(file)
    found, messages = report(file)
    print(found["counters"], messages)
    assert "another process used it" in messages and found["counters"][0]["other_processes"] == 1
