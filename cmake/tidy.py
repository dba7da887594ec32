"""Runs clang-tidy on every unit of a build, in parallel.

usage: tidy.py BUILD_FOLDER [PATTERN]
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
NOT_OURS = re.compile(r"cmake_pch|/generated/|third_party|old_glibc")


def tidy(unit: dict[str, str]) -> bool:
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


def main() -> None:
    units = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    pattern = sys.argv[2] if len(sys.argv) > 2 else ""
    ours = [u for u in units if not NOT_OURS.search(u["file"]) and re.search(pattern, u["file"])]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(0 if all(list(pool.map(tidy, ours))) else 1)


if __name__ == "__main__":
    main()
