"""Times clean debug builds of a program that depends on `ze`, and of one that depends on `ash`."""

import os
import resource
import subprocess
import tempfile
from pathlib import Path
from statistics import median

ZE = Path(__file__).resolve().parents[2] / "ze"
ROUNDS = 5
DEPENDENTS = {
    "ze": (["--path", str(ZE)], "ze::drivers().is_ok()"),
    "ash": (["ash@0.38"], "unsafe { ash::Entry::load() }.is_ok()"),
}


def cargo(folder: Path, *arguments: str) -> str:
    return subprocess.run(["cargo", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_build(folder: Path) -> float:
    cargo(folder, "clean", "--target-dir=target")
    start = cpu_seconds()
    cargo(folder, "build", "--offline", "--target-dir=target")
    return cpu_seconds() - start


def main() -> None:
    # Cargo builds a dependency from git or a registry this way, but not one from a path.
    os.environ.setdefault("CARGO_INCREMENTAL", "0")
    with tempfile.TemporaryDirectory() as scratch:
        folders = {name: Path(scratch, f"uses-{name}") for name in DEPENDENTS}
        for name, (source, use) in DEPENDENTS.items():
            cargo(Path(scratch), "new", "--vcs=none", folders[name].name)
            cargo(folders[name], "add", *source)
            cargo(folders[name], "fetch")
            (folders[name] / "src/main.rs").write_text(f'fn main() {{ println!("{{}}", {use}); }}\n')
        rounds = [[time_build(folder) for folder in folders.values()] for _ in range(ROUNDS)]
        for (name, folder), seconds in zip(folders.items(), zip(*rounds)):
            crates = {line.split()[0] for line in cargo(folder, "tree", "--prefix=none").splitlines()}
            print(f"{name:4} {median(seconds):5.2f} CPU seconds, {len(crates) - 2} dependencies of its own")


main()
