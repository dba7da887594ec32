"""Works out the figures of captures with Python's csv and statistics, and compares cuvet's.

usage: summarize_accuracy.py FILE...    PresentMon, `ncu --page raw` or `nvidia-smi --query-gpu`
"""

import csv
import json
import math
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any

from measure import CUVET

Rows = list[dict[str, str]]
Pairs = Iterator[tuple[str, float, Any]]


def frame_pairs(rows: Rows, captures: list[Any]) -> Pairs:
    by_process: dict[int, list[float]] = defaultdict(list)
    for row in rows:
        if (time := float(row.get("msbetweenpresents") or row["frametime"])) > 0:
            by_process[int(row["processid"])].append(time)
    yield "processes", len(by_process), len(captures)
    for ours in captures:
        times = sorted(by_process[ours["pid"]])
        yield "average_fps", len(times) / math.fsum(times) * 1000, ours["average_fps"]
        yield "max_ms", times[-1], ours["max_ms"]
        if len(times) > 1:
            cuts = statistics.quantiles(times, n=1000, method="inclusive")
            for key, place in {
                "p50_ms": 500,
                "p95_ms": 950,
                "p99_ms": 990,
                "p99_9_ms": 999,
            }.items():
                yield key, cuts[place - 1], ours[key]
        for key, n in {"low_1_percent_fps": 100, "low_0_1_percent_fps": 1000}.items():
            if len(times) >= n:
                yield key, 1000 / statistics.mean(times[-math.ceil(len(times) / n) :]), ours[key]


def kernel_pairs(rows: Rows, kernels: list[Any]) -> Pairs:
    def values(launches: Rows, metric: str) -> list[float]:
        return [float(launch[metric].replace(",", "")) for launch in launches]

    duration = "gpu__time_duration.sum"
    scale = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}[rows[0][duration]]
    stall = "smsp__average_warps_issue_stalled_{}_per_issue_active.ratio"
    for ours in kernels:
        blocks = math.prod(map(int, ours["grid"].split("x")))
        launches = [
            row
            for row in rows[1:]
            if row["kernel name"] == ours["name"] and values([row], "launch__grid_size") == [blocks]
        ]
        times = values(launches, duration)
        yield "seconds", sum(times) * scale, ours["seconds"]
        for key, metric in {
            "compute_percent": "sm__throughput.avg.pct_of_peak_sustained_elapsed",
            "memory_percent": "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
            "occupancy_percent": "sm__warps_active.avg.pct_of_peak_sustained_active",
            "registers": "launch__registers_per_thread",
        }.items():
            yield key, statistics.fmean(values(launches, metric), times), ours[key]
        conflicts = values(launches, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum")
        yield "bank_conflicts", sum(conflicts), ours["bank_conflicts"]
        reasons = [name for name in rows[0] if name.startswith(stall[: stall.index("{")])]
        totals = [sum(values([row], name)[0] for name in reasons) for row in launches]
        for reason, share in ours["stalls"].items():
            shares = [
                a / b for a, b in zip(values(launches, stall.format(reason)), totals, strict=True)
            ]
            yield reason, statistics.fmean(shares, times), share


def log_pairs(rows: Rows, gpus: list[Any]) -> Pairs:
    for ours in gpus:
        own = [row for row in rows if row["index"] == ours["gpu"]]
        times = [datetime.strptime(row["timestamp"], "%Y/%m/%d %H:%M:%S.%f") for row in own]
        watts = [float(row["power.draw [w]"].split()[0]) for row in own]
        steps = pairwise(zip(times, watts, strict=True))
        yield (
            "joules",
            sum((b - a).total_seconds() * (p + q) / 2 for (a, p), (b, q) in steps),
            ours["joules"],
        )
        for key, field in {
            "busy_percent": "utilization.gpu [%]",
            "memory_used_mib": "memory.used [mib]",
            "sm_clock_mhz": "clocks.current.sm [mhz]",
            "celsius": "temperature.gpu",
        }.items():
            column = [float(row[field].split()[0]) for row in own]
            yield key, statistics.fmean(column), ours["readings"][key]["mean"]
            yield key, max(column), ours["readings"][key]["max"]


def check(path: str) -> bool:
    with open(path, encoding="utf-8-sig") as file:
        table = csv.reader(
            (line for line in file if line.strip() and line[:2] != "=="), skipinitialspace=True
        )
        names = [name.lower() for name in next(table)]
        rows = [dict(zip(names, row, strict=True)) for row in table]
    run = subprocess.run([CUVET, "summarize", "--format", "json", path], capture_output=True)
    captures = json.loads(run.stdout)["captures"]
    if captures[0]["kind"] == "presentmon":
        pairs = list(frame_pairs(rows, captures))
    elif captures[0]["kind"] == "ncu-raw":
        pairs = list(kernel_pairs(rows, captures[0]["kernels"]))
    else:
        pairs = list(log_pairs(rows, captures[0]["gpus"]))
    wrong = [pair for pair in pairs if not math.isclose(pair[1], pair[2], rel_tol=1e-6)]
    print(f"{path}: {len(pairs) - len(wrong)} of {len(pairs)} figures agree", *wrong)
    return not wrong


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    results = [check(path) for path in sys.argv[1:]]
    sys.exit(0 if all(results) else 1)
