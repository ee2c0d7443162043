"""Measures gpuscope beside a C floor and Kineto on a launch storm. Needs an NVIDIA GPU.

usage: run.py GPUSCOPE [--rounds N] [--launches N...] [--only VARIANT...]
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
BATCH = 10_000
TIMED = ["untraced", "floor-kernels", "kernels-only", "floor", "pftrace", "json", "kineto"]
LONG = ["untraced", "pftrace", "json", "json.gz", "kineto"]
# Kineto would need tens of gigabytes, and JSON as much disk.
LONGEST = ["untraced", "pftrace"]


@dataclass
class Run:
    micros: float
    tail_seconds: float
    peak_mib: float
    file_mb: float
    counts: str


def build_floors(folder: Path) -> None:
    for name, flags in [("floor-kernels", []), ("floor", ["-DCALLS"])]:
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", *flags, f"-I{CUDA}/include", HERE / "floor.c",
             f"-L{CUDA}/lib64", "-lcupti", "-o", folder / f"{name}.so"],
            check=True,
        )


def note_peaks(pid: int, peaks: dict[int, int]) -> None:
    """Records the peak resident size, in KiB, of a process and its children."""
    try:
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return
    if peak:
        peaks[pid] = int(peak[1])
    for child in children:
        note_peaks(int(child), peaks)


def measure(gpuscope: str, folder: Path, variant: str, launches: int, export: bool) -> Run:
    command = [sys.executable, str(HERE / "storm.py"), str(launches // BATCH)]
    variables = dict(os.environ)
    file = folder / ("trace." + {"kineto": "json", "kernels-only": "pftrace"}.get(variant, variant))
    if variant.startswith("floor"):
        variables["CUDA_INJECTION64_PATH"] = str(folder / f"{variant}.so")
    elif variant == "kineto":
        command.append(str(file) if export else "")
    elif variant != "untraced":
        flags = ["--kernels-only"] if variant == "kernels-only" else []
        command = [gpuscope, "trace", *flags, "-o", str(file), "--", *command]

    peaks: dict[int, int] = {}
    process = subprocess.Popen(
        ["taskset", "-c", "0-3", *command],
        env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
    )
    while process.poll() is None:
        if export:
            note_peaks(process.pid, peaks)
        time.sleep(0.01)
    ended = time.time()
    output, errors = process.communicate()
    if process.returncode != 0:
        raise RuntimeError(f"{variant} failed: {errors}")
    result = json.loads(output)
    size = file.stat().st_size if file.exists() else 0
    file.unlink(missing_ok=True)
    counts = re.search(r"\d+ events, \d+ dropped", errors)
    tail = result.get("finished", ended) - result["last_launch"]
    return Run(result["micros"], tail, sum(peaks.values()) / 1024, size / 1e6, counts[0] if counts else "")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("gpuscope")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--launches", type=int, nargs="*", default=[1_000_000, 10_000_000])
    parser.add_argument("--only", nargs="*", default=TIMED + LONG)
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        build_floors(folder)
        samples: dict[str, list[float]] = {name: [] for name in TIMED if name in arguments.only}
        for _ in range(arguments.rounds):
            for name, times in samples.items():
                times.append(measure(arguments.gpuscope, folder, name, 10 * BATCH, False).micros)
        print("Microseconds per launch: the median, then each process")
        for name, times in samples.items():
            if times:
                print(f"  {name:14} {statistics.median(times):6.2f}  ", *(f"{it:.2f}" for it in times))

        for launches in arguments.launches:
            print(f"{launches:,} launches: us each, seconds to the finished file, peak MiB, file MB")
            for name in LONG if launches <= 1_000_000 else LONGEST:
                if name in arguments.only:
                    run = measure(arguments.gpuscope, folder, name, launches, True)
                    print(f"  {name:14} {run.micros:6.2f} {run.tail_seconds:7.3f} {run.peak_mib:8.1f}"
                          f" {run.file_mb:8.1f}  {run.counts}")


main()
