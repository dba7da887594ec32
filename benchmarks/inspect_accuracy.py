"""Compares what `cuvet inspect` lists and extracts with cuobjdump, for every library of a folder.

usage: inspect_accuracy.py CUOBJDUMP FOLDER
"""

import hashlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import CUVET, Command


def extracted(command: Command) -> dict[str, str]:
    """Digests by file name. cuobjdump leaves an `f` suffix out of its names."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, capture_output=True)
        return {
            ".".join(file.name.replace("f.", ".").split(".")[-3:]): hashlib.sha1(
                file.read_bytes()
            ).hexdigest()
            for file in Path(folder).iterdir()
        }


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    cuobjdump, folder = sys.argv[1], Path(sys.argv[2]).resolve()
    report = subprocess.run([CUVET, "inspect", folder, "--format", "json"], capture_output=True)
    total = differing = 0
    for file in json.loads(report.stdout)["files"]:
        path = file["path"]
        theirs = extracted([cuobjdump, "-xelf", "all", "-xptx", "all", path])
        ours = extracted([CUVET, "inspect", path, "--extract", "."])
        wrong = [name for name, digest in theirs.items() if ours.get(name) != digest]
        hidden = sum(fatbin["role"] == "self-loaded" for fatbin in file["fatbins"])
        if theirs or ours:
            print(f"{Path(path).name}: {len(theirs)} images, {len(wrong)} differ; {hidden} hidden")
        total += len(theirs)
        differing += len(wrong)
    print(f"{total - differing} of {total} images are the same, byte for byte")
    sys.exit(differing > 0 or total == 0)


if __name__ == "__main__":
    main()
