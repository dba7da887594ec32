"""Times `cuvet slim` beside `cp` of the same input.

usage: slim_speed.py INPUT...
"""

import shlex
import sys
import tempfile

from measure import CUVET, compare, measure


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for source in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            # Each run writes to a new name, so that none pays for removing the last one's output.
            output = f"{shlex.quote(folder)}/$$"
            copy = measure(["sh", "-c", f'exec cp -a "$0" {output}', source], runs=2)
            slim = measure(
                ["sh", "-c", f'exec "$1" slim "$0" --gpu h100 --to {output}', source, CUVET], runs=2
            )
            compare(source, "cp -a", copy, slim)


if __name__ == "__main__":
    main()
