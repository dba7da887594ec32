"""Holds `cuvet check` to real imports of pinned stacks, then breaks them and runs its fixes.

usage: packages_accuracy.py FOLDER

It needs uv, and about 10 GB in FOLDER, which it empties again. No GPU is used.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import CUVET


@dataclass(frozen=True)
class Damage:
    title: str
    command: str
    rule: str
    mentions: str


@dataclass(frozen=True)
class Stack:
    requirements: str
    imports: dict[str, str]  # From each package to its module.
    damages: list[Damage]


STACKS = [
    Stack(
        "torch==2.8.0 torchvision==0.23.0 torchaudio==2.8.0",
        {"torch": "torch", "torchvision": "torchvision", "torchaudio": "torchaudio"},
        [
            Damage(
                "a wheel removed", "uninstall nvidia-cusparse-cu12", "missing-library", "cusparse"
            ),
            Damage("NCCL downgraded", "install nvidia-nccl-cu12==2.20.5", "missing-symbol", "nccl"),
            Damage(
                "cuDNN downgraded",
                "install nvidia-cudnn-cu12==9.1.0.70 --no-deps",
                "broken-pin",
                "cudnn",
            ),
            Damage(
                "a companion left behind",
                "install torchvision==0.21.0 --no-deps",
                "missing-symbol",
                "torchvision",
            ),
        ],
    ),
    Stack(
        "onnxruntime-gpu[cuda,cudnn]==1.22.0",
        {"onnxruntime-gpu": "onnxruntime"},
        [
            Damage(
                "overwritten", "install onnxruntime==1.22.0", "overwritten-files", "onnxruntime-gpu"
            ),
            Damage(
                "swapped for its CPU build",
                "uninstall onnxruntime-gpu && uv pip install onnxruntime==1.22.0",
                "cpu-only-build",
                "onnxruntime",
            ),
        ],
    ),
]


def shell(environment: Path, command: str) -> subprocess.CompletedProcess[str]:
    variables = os.environ | {"VIRTUAL_ENV": str(environment)}
    variables["PATH"] = f"{environment}/bin:{variables['PATH']}"
    return subprocess.run(["bash", "-ec", command], env=variables, capture_output=True, text=True)


def check(environment: Path, *flags: str) -> dict[str, Any]:
    target = ["--isolated", "--gpu", "h100", "--driver", "580", "--format", "json"]
    done = subprocess.run([CUVET, "check", environment, *target, *flags], capture_output=True)
    return dict(json.loads(done.stdout))


def alarms(report: dict[str, Any]) -> list[Any]:
    return [finding for finding in report["findings"] if finding["severity"] != "note"]


def compare_import(environment: Path, package: str, module: str) -> bool:
    """Of the environment's libraries, the certain ones must be mapped, and those of GPU packages
    that are mapped must be predicted."""
    log = shell(environment, f"LD_DEBUG=libs python -c 'import {module}'").stderr
    mapped = {Path(path).resolve() for path in re.findall(r"calling init: (\S+)", log)}
    mapped = {path for path in mapped if path.is_relative_to(environment)}
    report = check(environment, "--package", package)
    certain: set[Path] = set()
    predicted: set[Path] = set()
    for entry in report["entry_points"]:
        libraries = [library for library in entry["libraries"] if not library["outside"]]
        predicted |= {Path(library["path"]).resolve() for library in libraries}
        if entry["package"] == package and entry["loaded"] == "certain":
            certain |= {Path(one["path"]).resolve() for one in libraries if not one["on_demand"]}
    site = next(environment.glob("lib/python3*/site-packages"))
    of_gpu_packages = {
        (site / row.split(",")[0]).resolve()
        for one in report["packages"]
        for record in site.glob(f"{one['name'].replace('-', '_')}-*.dist-info/RECORD")
        for row in record.read_text().splitlines()
    }
    absent, unforeseen = certain - mapped, (mapped & of_gpu_packages) - predicted
    print(
        f"  import {module}: {len(certain - absent)} of {len(certain)} certain are mapped; "
        f"{len(mapped & predicted)} of {len(mapped)} mapped are predicted, "
        f"and {len(unforeseen)} of the rest are of GPU packages"
    )
    for path in sorted(absent | unforeseen):
        print(f"    {path}")
    return not absent and not unforeseen


def try_damage(environment: Path, stack: Stack, damage: Damage) -> bool:
    shell(environment, f"uv pip {damage.command}").check_returncode()
    found = [
        finding
        for finding in alarms(check(environment))
        if finding["rule"] == damage.rule and damage.mentions in json.dumps(finding).lower()
    ]
    commands = found[0]["fix"].splitlines()[1:] if found else []
    modules = ", ".join(stack.imports.values())
    ran = shell(environment, "\n".join([*commands, f"python -c 'import {modules}'"]))
    cured = bool(commands) and ran.returncode == 0 and not alarms(check(environment))
    outcome = "cured by" if cured else "NOT CURED by" if found else "NOT NAMED"
    print(f"  {damage.title}: {damage.rule}, {outcome} {'; '.join(commands)}", flush=True)
    return cured


def try_stack(environment: Path, stack: Stack) -> list[bool]:
    print(stack.requirements, flush=True)
    install = "uv pip install " + " ".join(f"'{one}'" for one in stack.requirements.split())
    shell(environment, f"uv venv --python 3.11 {environment} && {install}").check_returncode()
    results = [not alarms(check(environment))]
    print(f"  as installed: {'no alarm' if results[0] else 'A FALSE ALARM'}")
    results += [compare_import(environment, *pair) for pair in stack.imports.items()]
    for damage in stack.damages:
        results.append(try_damage(environment, stack, damage))
        shell(environment, install).check_returncode()
    return results


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    environment = Path(sys.argv[1]).resolve() / "cuvet-stack"
    results = []
    for stack in STACKS:
        try:
            results += try_stack(environment, stack)
        finally:
            shutil.rmtree(environment, ignore_errors=True)
    print(f"{sum(results)} of {len(results)} right")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
