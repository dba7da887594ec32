"""Runs `cuvet diff` and abidiff on the small pairs of tests/commands/diff/pairs.toml.

usage: diff_accuracy.py        (needs gcc, clang and Debian's abigail-tools)

Each pair is built with gcc and with clang. abidiff is told where the public header is, and is
taken to object if it reports a change other than an addition. The old side of each pair is also
rebuilt at -O0, which must break nothing in either direction.
"""

import json
import re
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from measure import CUVET

PAIRS = Path(__file__).resolve().parents[1] / "tests/commands/diff/pairs.toml"
COMPILERS = {"c": ("gcc", "clang"), "c++": ("g++", "clang++")}
ABI_CHANGE = 4  # A bit of abidiff's exit status.


def build(pair: dict[str, str], side: int, compiler: str, level: str, folder: Path) -> Path:
    def text(key: str) -> str:
        return re.sub(r"\[\[(.*?)\|(.*?)\]\]", lambda m: m[side + 1], pair.get(key, "")) + "\n"

    (folder / "include").mkdir(parents=True)
    (folder / "include" / "api.h").write_text(text("header"))
    source = folder / ("lib.c" if pair["language"] == "c" else "lib.cpp")
    source.write_text('#include "api.h"\n' + text("source"))
    library = folder / "lib.so"
    flags = ["-g", level, "-w", "-shared", "-fPIC", "-nostdlib", "-I", str(folder / "include")]
    subprocess.run([compiler, *flags, source, "-o", library], check=True)
    return library


def errors(old: Path, new: Path) -> set[str]:
    done = subprocess.run([CUVET, "diff", old, new, "--format", "json"], capture_output=True)
    return {f["rule"] for f in json.loads(done.stdout)["findings"] if f["severity"] == "error"}


def abidiff_objects(old: Path, new: Path, with_headers: bool) -> bool:
    headers = ["--hd1", f"{old.parent}/include", "--hd2", f"{new.parent}/include"]
    command = ["abidiff", "--no-added-syms", *(headers if with_headers else []), str(old), str(new)]
    return subprocess.run(command, capture_output=True).returncode & ABI_CHANGE != 0


def main() -> None:
    tally: Counter[str] = Counter()
    for pair in tomllib.loads(PAIRS.read_text())["pair"]:
        rule = pair.get("breaks")
        for compiler in COMPILERS[pair["language"]]:
            with tempfile.TemporaryDirectory() as scratch:
                old = build(pair, 0, compiler, "-O2", Path(scratch, "old"))
                new = build(pair, 1, compiler, "-O2", Path(scratch, "new"))
                plain = build(pair, 0, compiler, "-O0", Path(scratch, "plain"))
                found = errors(old, new)
                right = rule in found if rule else not found
                quiet = not errors(old, plain) and not errors(plain, old)
                agrees = abidiff_objects(old, new, "header" in pair) == bool(rule)
            kind = "breaking" if rule else "harmless"
            tally[kind] += 1
            tally[f"{kind}, cuvet right"] += right
            tally[f"{kind}, abidiff agrees"] += agrees
            tally["rebuilds without a break"] += quiet
            tally["faults"] += not (right and quiet and (agrees or "abidiff" in pair))
            label = f"{pair['name']} ({compiler}, {kind})"
            if not (right and quiet):
                print(f"WRONG {label}: {sorted(found)}, rebuild quiet: {quiet}", flush=True)
            if not agrees:
                print(f"abidiff differs on {label}: {pair.get('abidiff', 'UNEXPLAINED')}")
    for name, count in sorted(tally.items()):
        print(f"{count:5} {name}")
    sys.exit(1 if tally["faults"] else 0)


if __name__ == "__main__":
    main()
