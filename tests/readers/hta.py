"""Prints Holistic Trace Analysis's three breakdowns of a folder of traces, as one JSON object.

usage: hta.py TRACE_FOLDER

`temporal`, `kernels` and `launches` are lists of rows, and each row has a `rank`.
"""

import contextlib
import json
import os
import sys
from typing import Any

import pandas

# This script has the package's name, so its own folder must not be searched.
if os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(__file__)):
    del sys.path[0]

from hta.trace_analysis import TraceAnalysis  # noqa: E402

Rows = list[dict[str, Any]]


def rows(table: pandas.DataFrame) -> Rows:
    return json.loads(table.to_json(orient="records"))


def breakdowns(folder: str) -> dict[str, Rows]:
    analysis = TraceAnalysis(trace_dir=os.path.abspath(folder))
    temporal = analysis.get_temporal_breakdown(visualize=False)
    _, kernels = analysis.get_gpu_kernel_breakdown(visualize=False, num_kernels=1000)
    ranks = sorted(analysis.t.traces)
    launches = analysis.get_cuda_kernel_launch_stats(ranks=ranks, visualize=False)
    return {
        "temporal": rows(temporal),
        "kernels": rows(kernels),
        "launches": [row for rank in ranks for row in rows(launches[rank].assign(rank=rank))],
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with contextlib.redirect_stdout(sys.stderr):
        result = breakdowns(sys.argv[1])
    print(json.dumps(result))
