"""Slims a copy of PyTorch to what a script uses, and runs the script on it. Needs a GPU.

usage: trace_slim.py SCRIPT

The script prints checksums, as torch_training.py and torch_checksums.py do. The copy is made of
hard links in the temporary folder, which must be on PyTorch's file system.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import CUVET


def trace(script: str, saved: Path, site: Path) -> tuple[str, Any]:
    """The script's output, and cuvet's report."""
    command = [CUVET, "trace", "--save", str(saved), "--", sys.executable, script]
    environment = {**os.environ, "PYTHONPATH": str(site)}
    output = subprocess.check_output(command, stdin=subprocess.DEVNULL, env=environment, text=True)
    report = subprocess.run(
        [CUVET, "trace", "--from", saved, "--format", "json"], capture_output=True
    )
    return output, json.loads(report.stdout)


def main() -> None:
    spec = importlib.util.find_spec("torch")
    assert spec and spec.origin
    site = Path(spec.origin).parents[1]
    with tempfile.TemporaryDirectory() as temporary:
        copy, saved = Path(temporary, "site-packages"), Path(temporary, "trace.json")
        copy.mkdir()
        with subprocess.Popen(["cp", "-al", site / "torch", site / "nvidia", copy]):
            before, report = trace(sys.argv[1], saved, site)
        mapped = {Path(file["path"]).name for file in report["trace"]["files"]}
        slim = [CUVET, "slim", str(copy), "--used", str(saved), "--in-place", "--format", "json"]
        result = json.loads(subprocess.run(slim, stdout=subprocess.PIPE).stdout)
        for finding in result["findings"]:
            print(finding["severity"], finding["rule"], finding["paths"], finding["message"])

        files = [file for file in result["files"] if Path(file["path"]).name in mapped]
        keys = ["modules_before", "modules_after", "size_before", "size_after"]
        files.append(
            {"path": "all that it loads", **{key: sum(f[key] for f in files) for key in keys}}
        )
        print(f"{'MB':44}{'.nv_fatbin':>11}{'after':>11}{'file':>11}{'after':>11}")
        for file in files:
            print(f"{Path(file['path']).name:44}", *(f"{file[key] / 1e6:10.1f}" for key in keys))
        print(f"{1 - files[-1]['modules_after'] / files[-1]['modules_before']:.1%} off", flush=True)

        after, report = trace(sys.argv[1], saved, copy)
        whole = [f["path"] for f in report["trace"]["files"] if "slim_record" not in f]
        print("mapped but not slimmed:", whole)
        print("findings:", [f"{each['severity']}[{each['rule']}]" for each in report["findings"]])
        print(
            f"the same {len(before.splitlines())} lines"
            if before == after
            else f"DIFFERENT:\n{before}{after}"
        )


if __name__ == "__main__":
    main()
