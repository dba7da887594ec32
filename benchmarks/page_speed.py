"""Gives the CPU time that Chromium's main thread spends on a page of `cuvet kernels`.

usage: page_speed.py PAGE
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "report"))
from browser import Browser, chromium

PRELUDE = """
const card = document.querySelector(".table:has(input)");
const headings = [...card.querySelectorAll("th button")];
const type = (value) => Object.assign(card.querySelector("input"), { value }).oninput();
"""
STEPS = {
    "open": "",
    "sort by number": "headings[1].click()",
    "sort by name": "headings.at(-1).click()",
    "first filter": "type('gemm')",
    "next filter": "type('gemm 128')",
}
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def thread_seconds(browser: Browser) -> float:
    metrics = browser.call("Performance.getMetrics")["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime"))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with chromium() as browser:
        browser.call("Performance.enable")
        browser.open(Path(sys.argv[1]), "light")
        before = 0.0
        for name, step in STEPS.items():
            rows = browser.run(
                f"{PRELUDE}{step}; {PAINTED}; return card.querySelector('output').value"
            )
            after = thread_seconds(browser)
            print(f"{name:16}{after - before:6.2f} s CPU   {rows}")
            before = after


if __name__ == "__main__":
    main()
