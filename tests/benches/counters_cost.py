"""Measures what `trace --counters` costs, beside `trace` alone and Nsight Compute. Needs an NVIDIA GPU, and root.

usage: counters_cost.py GPUSCOPE [--seconds N]    N is the length of the last run
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

PROGRAM = [sys.executable, str(Path(__file__).resolve().parents[1] / "suites/hardware/programs/kinds.py")]
NCU_METRICS = ["sm__inst_executed", "sm__pipe_tensor_cycles_active", "dram__throughput"]


def last_json(*command: object) -> dict[str, Any]:
    output = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads([line for line in output.splitlines() if line.startswith("{")][-1])


def time_trace(gpuscope: str, file: Path, flags: list[str], seconds: float) -> float:
    """Prints the command's own costs, and gives the milliseconds of a step."""
    results = last_json(gpuscope, "trace", *flags, "-o", file, "--", *PROGRAM, "--seconds", seconds)
    first, *_, last = costs = results["parent"]
    elapsed = last["time"] - first["time"]
    report = subprocess.run([gpuscope, "report", "--json", str(file)], stdout=subprocess.PIPE, check=True)
    lost = sum(device["lost_samples"] for device in json.loads(report.stdout)["counters"])
    print(f"{' '.join(['trace', *flags])}, to {file.suffix}: {results['step_ms']:.3f} ms a step,"
          f" {(last['cpu'] - first['cpu']) / elapsed:.3f} cores, {lost} samples lost,"
          f" {file.stat().st_size / elapsed / 1e6:.2f} MB a second")
    print(f"  a peak of {last['VmHWM']:.1f} MiB; resident over time:", *(f"{it['VmRSS']:.1f}" for it in costs))
    return results["step_ms"]


def time_ncu() -> float:
    metrics = ",".join(f"{name}.avg.pct_of_peak_sustained_elapsed" for name in NCU_METRICS)
    options = ["--clock-control", "none", "--cache-control", "none", "--profile-from-start", "off"]
    return last_json("ncu", *options, "--metrics", metrics, *PROGRAM, "--steps", 3)["step_ms"]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("gpuscope")
    parser.add_argument("--seconds", type=float, default=4)
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)

    with tempfile.TemporaryDirectory() as folder:
        perfetto, chrome = Path(folder) / "trace.pftrace", Path(folder) / "trace.json"
        # In this order, a steady drift of the card's speed affects both ways alike, if the last run is short.
        sampled = [time_trace(arguments.gpuscope, perfetto, ["--counters"], 3)]
        alone = [time_trace(arguments.gpuscope, file, [], 3) for file in [perfetto, chrome]]
        sampled.append(time_trace(arguments.gpuscope, chrome, ["--counters"], arguments.seconds))
    print(f"A step: {mean(alone):.2f} ms alone, and {mean(sampled):.2f} ms with counters,"
          f" or {mean(sampled) / mean(alone):.3f} times")
    print(f"Under ncu: {time_ncu():.0f} ms")


main()
