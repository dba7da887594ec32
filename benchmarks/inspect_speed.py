"""Times `cuvet inspect` beside `cuobjdump -lelf`, and `cuvet check` on 1 and 20 targets.

usage: inspect_speed.py CUOBJDUMP TOOLKIT_LIB_FOLDER LIBRARY...
"""

import sys

from measure import CUVET, compare, measure


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    cuobjdump, folder, *libraries = sys.argv[1:]
    for library in libraries:
        peer = measure([cuobjdump, "-lelf", library], runs=2)
        compare(library, "cuobjdump -lelf", peer, measure([CUVET, "inspect", library], runs=20))

    def check(gpus: str, drivers: str) -> float:
        cost = measure([CUVET, "check", folder, "--gpu", gpus, "--driver", drivers], runs=10)
        print(f"check --gpu {gpus} --driver {drivers}\n  {cost}")
        return cost.seconds

    one = check("h100", "580")
    twenty = check("v100,a100,h100,rtx4090,rubin", "535,570,580,615")
    print(f"20 targets take {twenty / one:.2f} times as long as one")


if __name__ == "__main__":
    main()
