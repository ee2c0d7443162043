"""Launches tiny kernels from PyTorch as fast as it can, as its standard input directs.

usage: storm.py [kineto]
  run N        launch N kernels, and print the microseconds that each took
  start, stop  call cudaProfilerStart or cudaProfilerStop, and print the time
  floor        start the floor that was built to start late, and print the time
  export FILE  stop Kineto and write its trace, print the time, and exit
  exit         print the time, and call C's exit()
  return       print the time, and let the interpreter shut down
"""

import ctypes
import os
import sys
import time

import torch


def batch(tensor: torch.Tensor, launches: int) -> float:
    start = time.perf_counter()
    for _ in range(launches):
        tensor.add_(1)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / launches * 1e6


def main() -> None:
    tensor = torch.zeros(1024, device="cuda")
    batch(tensor, 2000)
    if sys.argv[1:]:
        profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
        profiler.start()
    for line in sys.stdin:
        order, _, argument = line.strip().partition(" ")
        if order == "run":
            print(batch(tensor, int(argument)), flush=True)
            continue
        if order == "floor":
            ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).start_floor()
            print(time.time(), flush=True)
            continue
        if order in ["start", "stop"]:
            getattr(torch.cuda.profiler, order)()
            print(time.time(), flush=True)
            continue
        if order == "export":
            profiler.stop()
            profiler.export_chrome_trace(argument)
        print(time.time(), flush=True)
        if order == "return":
            return
        (os._exit if sys.argv[1:] else ctypes.CDLL(None).exit)(0)


main()
