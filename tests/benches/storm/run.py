"""Measures gpuscope beside a C floor and Kineto on a launch storm. Needs an NVIDIA GPU.

usage: run.py GPUSCOPE [--processes N] [--launches N...] [--only VARIANT...]
       run.py GPUSCOPE --capture [--processes N]    before, within and after a window
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
CORES = {0, 1, 2, 3}
BATCH = 10_000
ROUNDS = 15
TIMED = ["untraced", "floor-kernels", "kernels-only", "floor", "pftrace", "json", "kineto"]
LONG = [("untraced", "exit"), ("untraced", "return"), ("pftrace", "exit"), ("pftrace", "return"),
        ("json", "exit"), ("json.gz", "exit"), ("kineto", "export")]
# Kineto would need tens of gigabytes, and JSON as much disk.
LONGEST = [("pftrace", "exit")]
# The first two differ in whether CUPTI is finalised after the window.
CAPTURES = {
    "manual": ["--capture", "manual"],
    "manual-detach": ["--capture", "manual", "--detach"],
    "profiler-api": ["--capture", "profiler-api"],
}
CAPTURE_BATCH = 4_000


class Storm:
    """One process of one variant, which launches only when told to."""

    def __init__(self, gpuscope: str, scratch: Path, variant: str) -> None:
        self.gpuscope, self.variant = gpuscope, variant
        is_pftrace = variant == "kernels-only" or variant in CAPTURES
        extension = "pftrace" if is_pftrace else "json" if variant == "kineto" else variant
        self.file = Path(tempfile.mkdtemp(dir=scratch)) / f"trace.{extension}"
        self.peak_kib: dict[str, int] = {}
        command, variables = [sys.executable, str(HERE / "storm.py")], dict(os.environ)
        if variant.startswith("floor"):
            variables["CUDA_INJECTION64_PATH"] = str(scratch / f"{variant}.so")
            variables["LD_PRELOAD"] = os.environ.get("CUPTI_LIBRARY", "")
        elif variant == "kineto":
            command.append("kineto")
        elif variant != "untraced":
            flags = ["--kernels-only"] if variant == "kernels-only" else CAPTURES.get(variant, [])
            command = [gpuscope, "trace", *flags, "-o", str(self.file), "--", *command]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, stderr=pipe, text=True, bufsize=1)

    def pids(self) -> list[str]:
        pid = self.process.pid
        return [str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def pin(self) -> None:
        """Puts every thread on the four cores, and the launching one on the first of them."""
        for pid in self.pids():
            for thread in Path(f"/proc/{pid}/task").iterdir():
                os.sched_setaffinity(int(thread.name), CORES)
        os.sched_setaffinity(int(self.pids()[-1]), {min(CORES)})

    def ask(self, order: str) -> float:
        self.process.stdin.write(order + "\n")
        if answer := self.process.stdout.readline():
            return float(answer)
        raise RuntimeError(self.process.stderr.read())

    def switch(self, verb: str) -> float:
        """Starts or stops a window, and gives the seconds that it took."""
        began = time.perf_counter()
        if self.variant == "profiler-api":
            self.ask(verb)
        else:
            done = subprocess.run([self.gpuscope, verb, str(self.process.pid)], capture_output=True, text=True)
            if done.returncode != 0:
                print(f"{self.variant}: {verb} failed: {done.stderr}")
        return time.perf_counter() - began

    def note_memory(self) -> None:
        try:
            for pid in self.pids():
                if peak := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    self.peak_kib[pid] = int(peak[1])
        except OSError:
            pass  # It has just exited.

    def counts(self) -> str:
        found = re.search(r"\d+ events, \d+ dropped", self.process.communicate()[1])
        return found[0] if found else ""


def build_floors(scratch: Path) -> None:
    for name, flags in [("floor-kernels", []), ("floor", ["-DCALLS"]), ("floor-late", ["-DCALLS", "-DLATE"])]:
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", *flags, f"-I{CUDA}/include", HERE / "floor.c",
             f"-L{CUDA}/lib64", "-lcupti", "-o", scratch / f"{name}.so"],
            check=True,
        )


def start_all(gpuscope: str, scratch: Path, variants: list[str]) -> list[Storm]:
    storms = [Storm(gpuscope, scratch, variant) for variant in variants]
    for storm in storms:
        storm.ask("run 1")
        storm.pin()
    return storms


def time_launches(gpuscope: str, scratch: Path, variants: list[str], processes: int) -> None:
    """The processes take turns batch by batch, so that the machine's drift affects all alike."""
    storms = start_all(gpuscope, scratch, variants * processes)
    rounds = [[storm.ask(f"run {BATCH}") for storm in storms] for _ in range(ROUNDS)]
    medians = [median(batches) for batches in zip(*rounds)]
    for storm in storms:
        storm.ask("exit")
    counts = [storm.counts() for storm in storms]
    print("Microseconds per launch: the median, then each process")
    for index, variant in enumerate(variants):
        own = medians[index :: len(variants)]
        print(f"  {variant:14} {median(own):6.2f}  ", *(f"{it:.2f}" for it in own), "", counts[index])


def time_captures(gpuscope: str, scratch: Path, processes: int) -> None:
    """The same processes are timed before, within and after a window, each time beside a baseline."""
    storms = start_all(gpuscope, scratch, ["untraced", "floor", "floor-late", *CAPTURES] * processes)
    capturing = [storm for storm in storms if storm.variant in CAPTURES]

    def time_phase(title: str, baseline: str, *others: str) -> dict[Storm, float]:
        timed = [storm for storm in storms if storm.variant in [baseline, *others]] + capturing
        for storm in timed:
            storm.ask("run 200")  # Under --detach, this is what finalises CUPTI.
            storm.pin()
        rounds = [[storm.ask(f"run {CAPTURE_BATCH}") for storm in timed] for _ in range(ROUNDS)]
        micros = dict(zip(timed, map(median, zip(*rounds))))
        base = median(micros[storm] for storm in timed if storm.variant == baseline)
        print(f"{title}: us per launch, the ratio to {baseline}, then each process")
        for variant in [baseline, *others, *CAPTURES]:
            own = [micros[storm] for storm in timed if storm.variant == variant]
            print(f"  {variant:14} {median(own):6.2f} {median(own) / base:6.3f}  ", *(f"{it:.2f}" for it in own))
        return {storm: micros[storm] / base for storm in capturing}

    before = time_phase("Before the window (target 1.01)", "untraced")
    starts = {storm: storm.switch("start") for storm in capturing}
    for storm in storms:
        if storm.variant == "floor-late":
            storm.ask("floor")
    time_phase("Within it (target 1.03)", "floor", "floor-late")
    stops = {storm: storm.switch("stop") for storm in capturing}
    after = time_phase("After it (target 1.01)", "untraced")
    for storm in storms:
        storm.ask("exit")
    counts = {storm: storm.counts() for storm in storms}
    # Two processes differ by more than 1%, and this ratio is free of that.
    print("Each process after the window against itself before it; seconds to start and to stop")
    for variant in CAPTURES:
        own = [storm for storm in capturing if storm.variant == variant]
        change = median(after[storm] / before[storm] for storm in own)
        start, stop = (median(times[storm] for storm in own) for times in [starts, stops])
        print(f"  {variant:14} {change:6.3f} {start:6.3f} {stop:6.3f}  {counts[own[0]]}")
    print("The late floor made", next(counts[storm] for storm in storms if storm.variant == "floor-late"))


def time_long_runs(gpuscope: str, scratch: Path, cases: list[tuple[str, str]], launches: int) -> None:
    print(f"{launches:,} launches: us each, seconds to the finished file, peak MiB, file MB")
    for (variant, ending), storm in zip(cases, start_all(gpuscope, scratch, [it for it, _ in cases])):
        micros = storm.ask(f"run {launches}")
        last_launch = time.time()
        storm.process.stdin.write(f"{ending} {storm.file}\n")
        while storm.process.poll() is None:
            storm.note_memory()
            time.sleep(0.002)
        finished = float(storm.process.stdout.readline()) if ending == "export" else time.time()
        size = storm.file.stat().st_size if storm.file.exists() else 0
        storm.file.unlink(missing_ok=True)
        print(f"  {variant:9} {ending:7} {micros:6.2f} {finished - last_launch:7.3f}"
              f" {sum(storm.peak_kib.values()) / 1024:8.1f} {size / 1e6:8.1f}  {storm.counts()}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("gpuscope")
    parser.add_argument("--processes", type=int, default=5)
    parser.add_argument("--launches", type=int, nargs="*", default=[1_000_000, 10_000_000])
    parser.add_argument("--only", nargs="*", default=[*TIMED, "json.gz"])
    parser.add_argument("--capture", action="store_true")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        build_floors(scratch)
        if arguments.capture:
            return time_captures(arguments.gpuscope, scratch, arguments.processes)
        if arguments.processes:
            variants = [variant for variant in TIMED if variant in arguments.only]
            time_launches(arguments.gpuscope, scratch, variants, arguments.processes)
        for launches in arguments.launches:
            cases = [case for case in (LONG if launches <= 1_000_000 else LONGEST) if case[0] in arguments.only]
            time_long_runs(arguments.gpuscope, scratch, cases, launches)


main()
