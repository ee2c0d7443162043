"""Steps of kernels that have different limits. Its last line is JSON, with its times and its parent's costs."""

import argparse
import json
import os
import statistics
import time
from pathlib import Path

import torch
from torch.nn.functional import scaled_dot_product_attention

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=1, help="the least number of steps")
parser.add_argument("--seconds", type=float, default=0, help="the least time to go on for")
parser.add_argument("--pause", type=float, default=0, help="seconds of rest before each step")
arguments = parser.parse_args()


def random(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=dtype)


# The large arrays are 1 GiB, so that neither the cache nor an H200's speed makes their kernels short.
large, result = random(1 << 28), random(1 << 28)
brain, half, single = random(8192, 8192, dtype=torch.bfloat16), random(6144, 6144, dtype=torch.half), random(4096, 4096)
heads, narrow = random(4, 16, 4096, 128, dtype=torch.bfloat16), random(1 << 28, dtype=torch.bfloat16)
square = large[: 1 << 26].view(8192, 8192)


def step() -> None:
    # First and before three kernels with no matrix work, so that its activity stands alone.
    brain @ brain
    torch.add(large, 1, out=result)
    torch.cuda._sleep(700_000)
    large.sum()
    half @ half
    torch.sin(narrow)
    torch.backends.cuda.matmul.allow_tf32 = True
    single @ single
    torch.backends.cuda.matmul.allow_tf32 = False
    result.fill_(1)
    single @ single
    torch.softmax(large.view(-1, 1024), 1)
    scaled_dot_product_attention(heads, heads, heads)
    square.t().contiguous()
    # These are shorter than a sample.
    torch.log_softmax(single, 1)
    torch.cos(large[: 1 << 24])
    torch.neg(large[1 << 25 : (1 << 25) + (1 << 22)])


def parent_costs() -> dict[str, float]:
    folder = Path(f"/proc/{os.getppid()}")
    user, system = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return {
        "time": time.perf_counter(),
        "cpu": (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"),
        **{key: int(status[key].split()[0]) / 1024 for key in ["VmRSS", "VmHWM"]},
    }


step()
torch.cuda.synchronize()
torch.cuda.profiler.start()
times, costs = [], [parent_costs()]
while len(times) < arguments.steps or time.perf_counter() < costs[0]["time"] + arguments.seconds:
    time.sleep(arguments.pause)
    began = time.perf_counter()
    with torch.cuda.nvtx.range("step"):
        step()
    torch.cuda.synchronize()
    times.append(time.perf_counter() - began)
    if began > costs[-1]["time"] + max(0.5, arguments.seconds / 20):
        costs.append(parent_costs())
costs.append(parent_costs())
torch.cuda.profiler.stop()
print(json.dumps({"step_ms": statistics.median(times) * 1e3, "parent": costs}))
