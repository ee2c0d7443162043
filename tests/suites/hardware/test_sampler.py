"""The `sample` example, while another process multiplies matrices. Run with -s to see the figures."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from kit import HERE, KIT, cupti, run

SAMPLE = KIT / "sample"
SETTINGS = "clocks.applications.graphics,clocks.applications.memory,power.limit,persistence_mode,compute_mode"


@pytest.fixture(scope="module", autouse=True)
def load():
    with subprocess.Popen([sys.executable, HERE / "programs" / "multiply.py"], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield
        finally:
            process.kill()


def sample(*options, **variables):
    done = run(SAMPLE, *options, **variables)
    *rows, totals = done.stdout.splitlines()
    print(f"\n{options}: {done.stderr.strip()}\n{totals}")
    return [row.split() for row in rows], json.loads(totals)


def assert_all_are_accounted_for(totals, interval_us):
    accounted = totals["delivered"] + totals["lost"] + totals["merged"]
    expected = totals["seconds"] * 1e6 / interval_us
    # A loss at the end of a run can come out low by the length of one decode.
    one_decode = totals["cpu_seconds"]["decode"] / totals["reads"] * 1e6 / interval_us
    assert 0.95 * expected - (one_decode if totals["overflows"] else 0) <= accounted <= 1.05 * expected


def smi(fields):
    return run("nvidia-smi", "--id=0", f"--query-gpu={fields}", "--format=csv,noheader").stdout.strip()


@pytest.fixture(scope="module")
def defaults():
    return sample("--seconds", 2, "--totals")[1]


def test_the_defaults_see_the_other_process_and_lose_nothing(defaults):
    assert_all_are_accounted_for(defaults, 500)
    assert defaults["lost"] <= defaults["delivered"] / 1000 and defaults["overflows"] == 0
    active, tensor, *_ = defaults["means"]
    assert 80 < active <= 101 and 60 < tensor <= 101


def test_the_defaults_take_128_mib(defaults):
    assert defaults["peak_mib"] <= 128


@pytest.mark.parametrize("interval_us, period_ms, buffer_mib", [(200, 50, 16), (100, 200, 32)])
def test_other_settings_account_for_every_interval(interval_us, period_ms, buffer_mib):
    options = ["--interval-us", interval_us, "--period-ms", period_ms, "--buffer-mib", buffer_mib]
    assert_all_are_accounted_for(sample(*options, "--seconds", 1, "--totals")[1], interval_us)


def test_samples_are_in_order_on_the_systems_clock():
    before = time.time_ns()
    rows, totals = sample("--seconds", 0.4, "--keep-memory", CUPTI_LIBRARY=cupti("13.0"))
    times = [before] + [int(word) for row in rows for word in row[:2]] + [time.time_ns()]
    assert len(rows) == totals["delivered"] > 500
    assert times == sorted(times)


def test_an_overflow_is_counted():
    _, totals = sample("--buffer-mib", 1, "--interval-us", 100, "--period-ms", 300, "--seconds", 0.8, "--totals")
    assert totals["overflows"] >= 2 and totals["lost"] > 0
    assert_all_are_accounted_for(totals, 100)


def test_a_sampler_keeps_out_a_second_changes_no_setting_and_can_be_killed():
    def settings():
        print(smi("clocks.sm,clocks.mem,clocks_throttle_reasons.active"))
        # This reason is active while clocks are locked.
        return smi(SETTINGS + ",clocks_throttle_reasons.applications_clocks_setting")

    before = settings()
    with subprocess.Popen([SAMPLE, "--seconds", "20", "--totals"], stderr=subprocess.PIPE) as first:
        try:
            assert first.stderr.readline().startswith(b"sampling")
            during, second = settings(), run(SAMPLE, "--totals", check=False)
            # A child that inherited one of these would hold the counters after the kill.
            inheritable = [
                os.readlink(file)
                for file in Path(f"/proc/{first.pid}/fd").iterdir()
                if os.readlink(file).startswith("/dev/nvidia")
                and not int((file.parent.parent / "fdinfo" / file.name).read_text().split()[3], 8) & os.O_CLOEXEC
            ]
        finally:
            first.kill()
    print(second.stderr, inheritable)
    assert sample("--seconds", 0.2, "--totals")[1]["delivered"] > 0
    assert "another profiler has the GPU's counters" in second.stderr
    assert before == during == settings()
    assert inheritable == []


def test_an_ordinary_user_samples_or_is_told_the_remedy():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        command = [shutil.copy(SAMPLE, folder), "--seconds", "0.2", "--totals"]
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        done = subprocess.run(command, capture_output=True, text=True, timeout=20, **user)
    print(done.returncode, done.stderr)
    assert done.returncode == 0 or "NVreg_RestrictProfilingToAdminUsers=0" in done.stderr


@pytest.mark.parametrize("version", ["12.9", "13.5"])
def test_another_releases_host_library_works_or_gives_an_error(version):
    done = run(SAMPLE, "--seconds", 0.2, "--totals", check=False, CUPTI_LIBRARY=cupti(version))
    print(done.stderr, done.stdout)
    assert done.returncode in (0, 1)
    assert done.returncode == 1 or json.loads(done.stdout)["means"][0] > 80
