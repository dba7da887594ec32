"""Times `cuvet summarize` on ten million frames beside pandas, and compares their figures.

usage: summarize_speed.py [ROWS]    needs pandas
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import CUVET, compare, measure

PANDAS = """
import json, sys, pandas
table = pandas.read_csv(sys.argv[1], usecols=["Application", "ProcessID", "msBetweenPresents"])
times = table.groupby(["Application", "ProcessID"]).get_group(("game.exe", 7)).msBetweenPresents
print(json.dumps({
    "average_fps": 1000 / times.mean(),
    "low_1_percent_fps": 1000 / times.nlargest(-(-len(times) // 100)).mean(),
    "p50_ms": times.quantile(0.5), "p99_ms": times.quantile(0.99),
    "p99_9_ms": times.quantile(0.999),
}))
"""


def write_capture(path: Path, rows: int) -> None:
    dice = random.Random(1)
    with path.open("w") as out:
        out.write(
            "Application,ProcessID,SwapChainAddress,Runtime,SyncInterval,PresentFlags,Dropped,"
            "TimeInSeconds,msInPresentAPI,msBetweenPresents,AllowsTearing,PresentMode,"
            "msUntilRenderComplete,msUntilDisplayed,msBetweenDisplayChange\n"
        )
        for row in range(rows):
            process = "game.exe,7" if row % 10 else "dwm.exe,1"
            out.write(
                f"{process},0x0000019D7777C0,DXGI,0,512,0,{row / 120:.4f},0.2336,"
                f"{dice.lognormvariate(2, 0.5):.4f},1,Hardware: Independent Flip,"
                "7.1939,16.2114,8.3316\n"
            )


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        capture = Path(scratch) / "frames.csv"
        write_capture(capture, rows)
        ours = [CUVET, "summarize", "--format", "json", str(capture)]
        theirs = [sys.executable, "-c", PANDAS, str(capture)]
        title = f"{rows:,} frames, {capture.stat().st_size / 1e9:.2f} GB"
        compare(title, "pandas", measure(theirs, runs=1), measure(ours, runs=1))
        figures = json.loads(subprocess.check_output(ours))["captures"][0]
        for key, value in json.loads(subprocess.check_output(theirs)).items():
            print(f"  {key:24}{value:14.6f}{figures[key]:14.6f}{figures[key] / value - 1:10.1e}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
