"""What `cuvet trace` adds to a PyTorch training step, beside torch.profiler. Needs a GPU.

usage: trace_overhead.py [MODEL=ROUNDS...]

Each way of running is one process. They take short turns, in random order, on the same cores and
GPU, so that drift in the machine hits all alike. The second plain process shows the noise.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import CUVET

TRAINING = [sys.executable, str(Path(__file__).with_name("torch_training.py"))]
CORES = 4
WARM_UP = 18  # Turns, all at once. They take cuvet past the launches that it always times.


def ask(process: "subprocess.Popen[str]", model: str | None = None) -> str:
    assert process.stdin and process.stdout
    if model:
        print(model, file=process.stdin, flush=True)
    return process.stdout.readline() or sys.exit(f"{process.args!r} ended early")


def pin(pid: int) -> None:
    for task in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(task.name), sorted(os.sched_getaffinity(0))[-CORES:])
        for child in (task / "children").read_text().split():
            pin(int(child))


def print_steps(steps: dict[str, list[float]]) -> None:
    plain = [(a + b) / 2 for a, b in zip(steps["plain"], steps["plain again"], strict=True)]
    for way, times in steps.items():
        added = [(a - b) / statistics.mean(plain) for a, b in zip(times, plain, strict=True)]
        error = statistics.stdev(added) / len(added) ** 0.5
        step = 1e3 * statistics.mean(times)
        print(f"  {way:16}{step:7.2f} ms {statistics.mean(added):+7.1%} +- {error:.1%}", flush=True)


def compare(ways: dict[str, list[str]], rounds: dict[str, int]) -> None:
    running = {
        way: subprocess.Popen(
            [*command, *rounds],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONHASHSEED": "0"},
            text=True,
        )
        for way, command in {"plain": TRAINING, "plain again": TRAINING, **ways}.items()
    }
    checksums = {ask(process) for process in running.values()}
    print("the same weights in all" if len(checksums) == 1 else f"DIFFERENT: {checksums}")
    for process in running.values():
        print(*[list(rounds)[-1]] * WARM_UP, sep="\n", file=process.stdin, flush=True)
    for process in running.values():
        for _ in range(WARM_UP):
            ask(process)
        pin(process.pid)

    for model, count in rounds.items():
        steps: dict[str, list[float]] = {way: [] for way in running}
        for _ in range(count):
            for way in random.sample(list(running), len(running)):
                steps[way].append(float(ask(running[way], model)))
        print(model)
        print_steps(steps)
    for process in running.values():
        process.communicate()


def main() -> None:
    wanted = sys.argv[1:] or ["convolutions=10", "transformer=40", "tiny-transformer=40"]
    rounds = {word.split("=")[0]: int(word.split("=")[1]) for word in wanted}
    with tempfile.NamedTemporaryFile() as report:
        ways = {
            "cuvet trace": [CUVET, "trace", "--format", "json", "-o", report.name, "--", *TRAINING],
            "--timing all": [CUVET, "trace", "--timing", "all", "-o", os.devnull, "--", *TRAINING],
            "torch.profiler": [*TRAINING, "--profile"],
        }
        compare(ways, rounds)
        findings = json.loads(Path(report.name).read_text())["findings"]
    print("findings:", [f"{each['severity']}[{each['rule']}]" for each in findings])


if __name__ == "__main__":
    main()
