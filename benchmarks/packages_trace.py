"""Holds `cuvet check` to what PyTorch, JAX and CuPy really load for work on a GPU.

usage: packages_trace.py

It needs a GPU, and must run under the Python that has those packages.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

from measure import CUVET

WORK = {
    "torch": "import torch; x = torch.rand(1, 8, 64, 64).cuda(); "
    "torch.nn.Conv2d(8, 8, 3).cuda()(x); torch.fft.fft(x @ x); torch.linalg.inv(x).sum().item()",
    "jax": "import jax.numpy as j; x = j.eye(64); j.fft.fft(j.linalg.inv(x @ x)).sum().item()",
    "cupy": "import cupy as c; x = c.eye(64); c.fft.fft(c.linalg.inv(x @ x + 1)).sum().item()",
}


def cuvet(*arguments: str) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("r") as report:
        command = [CUVET, arguments[0], "--format", "json", "-o", report.name, *arguments[1:]]
        subprocess.run(command, stdout=subprocess.DEVNULL)
        return dict(json.loads(Path(report.name).read_text()))


def compare(module: str, site: Path) -> bool:
    package = packages_distributions()[module][0]
    report = cuvet("check", str(site), "--package", package)
    certain: set[Path] = set()
    predicted: set[Path] = set()
    for entry in report["entry_points"]:
        for library in entry["libraries"]:
            path = Path(library["path"]).resolve()
            predicted.add(path)
            is_own = entry["package"] == package or (module == "jax" and "jax" in entry["package"])
            if is_own and entry["loaded"] == "certain" and not library["on_demand"]:
                certain.add(path)

    with tempfile.NamedTemporaryFile("r") as maps:
        code = f"{WORK[module]}; open({maps.name!r}, 'w').write(open('/proc/self/maps').read())"
        traced = cuvet("trace", "--", sys.executable, "-c", code)
        mapped = {Path(line.split()[-1]) for line in maps if ".so" in line}
    of_cuda = {
        Path(library["path"]).resolve()
        for process in traced["trace"]["processes"]
        for library in process["libraries"]
    }
    absent = {path for path in certain - mapped if path.is_relative_to(site)}
    alarms = [one["rule"] for one in report["findings"] if one["severity"] != "note"]
    print(
        f"{package}: {report['targets'][0]['verdict']}, alarms {alarms}; status "
        f"{traced['status']}; {len(certain - absent)} of {len(certain)} certain are mapped; "
        f"{len(of_cuda & predicted)} of the {len(of_cuda)} traced CUDA libraries are predicted"
    )
    for path in sorted(absent | (of_cuda - predicted)):
        print(f"  {path}")
    return not alarms and not absent and of_cuda <= predicted


def main() -> None:
    if len(sys.argv) != 1:
        sys.exit(__doc__)
    site = Path(sysconfig.get_path("platlib")).resolve()
    results = [compare(module, site) for module in WORK]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
