"""Times `cuvet diff` beside abidiff on two releases of a library.

usage: diff_speed.py OLD NEW [RUNS]        (needs Debian's abigail-tools)

abidiff reads no GPU code, so cuvet is timed twice: on the same job, and on its whole job.
"""

import sys

from measure import CUVET, compare, measure

ABIDIFF_STATUSES = (0, 4, 12)  # No change, a change, an incompatible change.


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    old, new = sys.argv[1:3]
    runs = int(sys.argv[3]) if len(sys.argv) > 3 else 3
    peer = measure(["abidiff", old, new], runs, ABIDIFF_STATUSES)
    for title, flags in (("host side", ["--skip", "gpu"]), ("host and GPU side", [])):
        compare(title, "abidiff", peer, measure([CUVET, "diff", old, new, *flags], runs))


if __name__ == "__main__":
    main()
