"""Runs clang-tidy on all the code of a build, in parallel.

usage: tidy.py BUILD_FOLDER [PATTERN]

Most of clang-tidy's time goes to system headers, so the units of each target are checked as one.
With a PATTERN, the units that match it are checked singly.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NOT_OURS = re.compile(r"cmake_pch|/generated/")

Unit = dict[str, str]


def tidy(unit: Unit) -> bool:
    # Only the preprocessor's flags carry over: clang cannot read g++'s precompiled header.
    flags = [f for f in shlex.split(unit["command"]) if f.startswith(("-D", "-I", "-std"))]
    flags += [f"-isystem{path}" for path in re.findall(r"-isystem (\S+)", unit["command"])]
    config = f"--config-file={ROOT / '.clang-tidy'}"
    done = subprocess.run(
        ["clang-tidy", "--quiet", config, unit["file"], "--", *flags],
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def one_per_target(units: list[Unit]) -> list[Unit]:
    """The longest first, so that the cores finish together."""
    groups: dict[Path, list[Unit]] = {}
    for unit in units:
        file = Path(unit["file"])
        whole = file.with_name("whole.cxx") if file.parent.name == "Unity" else file
        groups.setdefault(whole, []).append(unit)
    for whole, parts in groups.items():
        if whole.parent.name == "Unity":
            whole.write_text("".join(Path(part["file"]).read_text() for part in parts))
    ordered = sorted(groups, key=lambda whole: -len(groups[whole]))
    return [groups[whole][0] | {"file": str(whole)} for whole in ordered]


def main() -> None:
    units = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    ours = [unit for unit in units if not NOT_OURS.search(unit["file"])]
    if len(sys.argv) > 2:
        ours = [unit for unit in ours if re.search(sys.argv[2], unit["file"])]
    else:
        ours = one_per_target(ours)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(0 if all(list(pool.map(tidy, ours))) else 1)


if __name__ == "__main__":
    main()
