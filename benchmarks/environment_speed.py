"""Times `cuvet check` on an environment and on a wheel, beside the tools that it replaces.

usage: environment_speed.py CUOBJDUMP ENVIRONMENT WHEEL
"""

import shlex
import sys
from pathlib import Path

from measure import CUVET, compare, measure

TARGET = ["--gpu", "h100", "--driver", "580"]


def libraries(environment: Path) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    found = environment.rglob("*.so*")
    return [path for path in found if path.is_file() and not path.is_symlink() and is_elf(path)]


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    cuobjdump, environment, wheel = sys.argv[1:]
    files = libraries(Path(environment))
    size = sum(path.stat().st_size for path in files) / 1e9
    each = f'for f; do {shlex.quote(cuobjdump)} -lelf "$f"; ldd -r "$f"; done; true'
    compare(
        f"{environment}: {len(files)} libraries, {size:.1f} GB",
        "cuobjdump and ldd -r",
        measure(["bash", "-c", each, "-", *files], runs=1),
        measure([CUVET, "check", environment, *TARGET]),
    )
    compare(
        wheel,
        "unzip -t",
        measure(["unzip", "-tq", wheel], runs=2),
        measure([CUVET, "check", wheel, *TARGET], runs=3),
    )


if __name__ == "__main__":
    main()
