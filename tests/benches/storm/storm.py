"""Launches tiny kernels from PyTorch as fast as it can. usage: storm.py BATCHES [KINETO_TRACE]"""

import json
import os
import statistics
import sys
import time

import torch

BATCH = 10_000


def batch(tensor: torch.Tensor, launches: int) -> float:
    start = time.perf_counter()
    for _ in range(launches):
        tensor.add_(1)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / launches * 1e6


def main(batches: int, kineto_trace: str | None) -> None:
    tensor = torch.zeros(1024, device="cuda")
    batch(tensor, 2000)
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    if kineto_trace is not None:
        profiler.start()
    micros = statistics.median(batch(tensor, BATCH) for _ in range(batches))
    result = {"micros": micros, "last_launch": time.time()}
    if kineto_trace:
        profiler.stop()
        profiler.export_chrome_trace(kineto_trace)
        result["finished"] = time.time()
    print(json.dumps(result), flush=True)
    if kineto_trace is not None:
        # Kineto's teardown takes long, and is no part of any figure.
        os._exit(0)


main(int(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else None)
