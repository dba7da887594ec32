"""Runs `cuvet watch` beside nvidia-smi on GPU 0, idle and under load, and compares their CPU use.

usage: watch_accuracy.py LOAD...    LOAD keeps the GPU steadily busy for five seconds or more
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from measure import CUVET, Command

FIELDS = {
    "utilization.gpu": "busy_percent",
    "utilization.memory": "memory_busy_percent",
    "memory.used": "memory_used_mib",
    "memory.free": "memory_free_mib",
    "memory.total": "memory_total_mib",
    "power.draw": "power_watts",
    "power.draw.instant": "instant_power_watts",
    "enforced.power.limit": "power_limit_watts",
    "clocks.sm": "sm_clock_mhz",
    "clocks.max.sm": "max_sm_clock_mhz",
    "clocks.mem": "memory_clock_mhz",
    "temperature.gpu": "celsius",
    "temperature.memory": "memory_celsius",
    "fan.speed": "fan_percent",
    "pcie.link.gen.current": "pcie_generation",
    "pcie.link.width.current": "pcie_lanes",
    "ecc.errors.corrected.volatile.total": "corrected_ecc_errors",
    "ecc.errors.uncorrected.volatile.total": "uncorrected_ecc_errors",
    "clocks_throttle_reasons.active": "throttle_reasons",
}

Rows = list[tuple[float, dict[str, str]]]


def start(command: Command, output: Path) -> subprocess.Popen[bytes]:
    with output.open("w") as out:
        return subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    return time.clock_gettime(~process.pid << 3 | 2)  # As clock_getcpuclockid makes it.


def median(rows: Rows, key: str, begin: float, end: float) -> str:
    cells = [row[key] for at, row in rows if begin <= at <= end]
    values = [int(c, 16) if "x" in c else float(c) for c in cells if c[:1].isdigit()]
    return f"{statistics.median(values):.1f}" if values else "none"


def main(folder: Path, load: list[str]) -> None:
    watch = [CUVET, "watch", "--device", "0"]
    query = ["nvidia-smi", "-i", "0", "--format=csv,nounits,noheader"]
    query.append("--query-gpu=timestamp," + ",".join(FIELDS))
    at_one_hertz = {
        "cuvet watch": start(watch, folder / "view"),
        "cuvet watch --listen": start([*watch, "--listen", "0"], folder / "listen"),
        "nvidia-smi --query-gpu": start([*query, "-l", "1"], folder / "query"),
    }
    loggers = [
        start([*watch, "--interval", "0.1", "--csv", "-"], folder / "ours"),
        start([*query, "-lms", "100"], folder / "theirs"),
    ]
    time.sleep(1.5)
    idle = time.time()
    before = {name: cpu_seconds(process) for name, process in at_one_hertz.items()}
    time.sleep(1.5)
    begin = time.time()
    subprocess.run([*watch, "--format", "json", "-o", folder / "cost", "--", *load], check=True)
    end = time.time()
    for name, process in at_one_hertz.items():
        share = (cpu_seconds(process) - before[name]) / (end - idle)
        print(f"{name:24} {share:6.2%} of a core at 1 Hz")
    for process in [*at_one_hertz.values(), *loggers]:
        process.terminate()
        process.wait()

    with (folder / "ours").open() as file:
        ours = [(datetime.fromisoformat(r["time"]).timestamp(), r) for r in csv.DictReader(file)]
    with (folder / "theirs").open() as file:
        theirs = [
            (datetime.strptime(r["time"], "%Y/%m/%d %H:%M:%S.%f").timestamp(), r)
            for r in csv.DictReader(file, ["time", *FIELDS], skipinitialspace=True)
            if None not in r.values()
        ]
    print("\nmedians                    idle: cuvet  nvidia-smi   load: cuvet  nvidia-smi")
    for field, key in FIELDS.items():
        cells = [
            f"{median(ours, key, *window):>14}{median(theirs, field, *window):>12}"
            for window in [(idle, begin), (end - 3, end - 1)]
        ]
        print(f"{key:24}{''.join(cells)}")

    cost = json.loads((folder / "cost").read_text())
    during = [(at, r) for at, r in theirs if at >= end - cost["seconds"] - 0.1 and at <= end]
    joules = sum((b - a) * float(r["power.draw.instant"]) for (a, _), (b, r) in pairwise(during))
    print(f"\n{cost['seconds']:.2f} s: {cost['joules']:.0f} J; from nvidia-smi, {joules:.0f} J")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
