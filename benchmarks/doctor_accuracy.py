"""Scores `cuvet doctor` on labelled logs, each wrapped in the ways that logs reach people.

usage: doctor_accuracy.py FOLDER

FOLDER holds the logs and expected.tsv, with the columns `file` and `cause` ("none" if healthy).
"""

import csv
import gzip
import html
import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

from measure import CUVET

NOISE = "".join(
    f"[{n}.000000] usb 1-{n % 9}: device descriptor read/64, error -71\n"
    f"Mar  3 10:00:00 box sshd[{n}]: error: kex_exchange_identification: closed\n"
    for n in range(3000)
)
Wrapping = Callable[[str], bytes]


def each_line(change: Callable[[str], str]) -> Wrapping:
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines()).encode()


def coloured(line: str) -> str:
    return re.sub("(?i)nvidia|nvrm|xid|error|cuda", "\x1b[01;31m\x1b[K\\g<0>\x1b[m\x1b[K", line)


def interleaved(text: str) -> bytes:
    """Another program's line before each record of the kernel log."""
    return re.sub(r"(?m)^(?=\[ *\d|\w{3} [ \d]\d \d\d:)", "app[7]: heartbeat ok\n", text).encode()


WRAPPINGS: dict[str, Wrapping] = {
    "as it is": str.encode,
    "CRLF": each_line(lambda line: line + "\r"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16BE, no mark": lambda text: text.encode("utf-16-be"),
    "Markdown quote": each_line(lambda line: "> " + line),
    "Markdown code spans": each_line(lambda line: f"- `{line}`"),
    "Markdown fence": lambda text: f"Help, it fails:\n\n```text\n{text}\n```\nThanks".encode(),
    "HTML": lambda text: f"<pre>{html.escape(text)}</pre>".encode(),
    "CI time stamps": each_line(lambda line: "2026-03-03T10:00:00.1234567Z " + line),
    "pdsh": each_line(lambda line: "gpu-node-07: " + line),
    "Kubernetes": each_line(lambda line: "2026-03-03T10:00:00.12Z stdout F [rank0]: " + line),
    "syslog": each_line(lambda line: "Mar  3 10:00:00 node7 job[42]: " + line),
    "line numbers": lambda text: "".join(
        f"{n:4}\t{s}\n" for n, s in enumerate(text.splitlines())
    ).encode(),
    "grep --color": each_line(coloured),
    "Docker's JSON": each_line(
        lambda line: json.dumps({"log": line + "\n", "stream": "stdout"}, separators=(",", ":"))
    ),
    "JSON lines": each_line(lambda line: json.dumps({"level": "info", "MESSAGE": line, "pid": 4})),
    "one JSON string": lambda text: json.dumps({"body": text}).encode(),
    "rsyslog escapes": lambda text: text.replace("\n", "#012").encode(),
    "spaces collapsed": each_line(lambda line: " ".join(line.split())),
    "no-break spaces": each_line(lambda line: line.replace(" ", "\xa0")),
    "wrapped at 80": each_line(
        lambda line: textwrap.fill(line, 80, break_long_words=False, break_on_hyphens=False)
    ),
    "buried in noise": lambda text: f"{NOISE}{text}\n{NOISE}".encode(),
    "interleaved": interleaved,
    "gzip members": lambda text: b"".join(gzip.compress(s.encode()) for s in text.splitlines(True)),
}


def first_cause(content: bytes) -> str:
    run = subprocess.run(
        [CUVET, "doctor", "-", "--format", "json"], input=content, capture_output=True
    )
    faults = [f["rule"] for f in json.loads(run.stdout)["findings"] if f["severity"] != "note"]
    return str(faults[0]) if faults else "none"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    wrong = 0
    for name, wrap in WRAPPINGS.items():
        for row in rows:
            cause = first_cause(wrap((folder / row["file"]).read_text()))
            if cause != row["cause"]:
                wrong += 1
                print(f"{row['file']}, {name}: {cause}, not {row['cause']}")
    total = len(rows) * len(WRAPPINGS)
    print(f"{total - wrong} of {total} right: {len(rows)} logs in {len(WRAPPINGS)} wrappings")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
