"""Times `cuvet doctor` on a 1 GB log beside `grep -c NVRM`, and 10,000 saved nodes beside `cat`.

usage: doctor_speed.py GPU_CODE_FILE
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import CUVET, compare, measure

NODE = Path(__file__).resolve().parents[1] / "tests/fixtures/doctor/node-v1.json"
NOISE = [
    "sshd[{n}]: Accepted publickey for ops from 10.0.{m}.7 port {n} ssh2: ED25519 SHA256:{h}",
    "systemd[1]: Started session-{n}.scope - Session {n} of User ops.",
    "kernel: [{n}.{m:06}] IPv6: ADDRCONF(NETDEV_CHANGE): veth{h}: link becomes ready",
    'kubelet[{n}]: I0303 10:00:00.{m:06} kubelet.go:2437] "SyncLoop (PLEG): event" pod="ml/{h}"',
    'containerd[{n}]: level=info msg="StartContainer for \\"{h}{h}\\" returns successfully"',
    "python3[{n}]: step {n} loss 0.{m} lr 3e-4 tokens/s {n} CUDA memory {m} MiB, no error",
    "CRON[{n}]: pam_unix(cron:session): session closed for user root",
    "kernel: [{n}.{m:06}] nvme nvme0: I/O {m} QID 3 timeout, completion polled",
]
DRIVER = [
    "kernel: [{n}.{m:06}] NVRM: Xid (PCI:0000:3b:00): 13, pid={n}, name=python3, Graphics SM Warp",
    "kernel: [{n}.{m:06}] NVRM: nvAssertFailedNoLog: Assertion failed: status == NV_OK @ mem.c:{m}",
]
LAST_LINE = (
    "Mar  3 11:00:00 node7 kernel: NVRM: Xid (PCI:0000:5e:00): 79, GPU has fallen off the bus.\n"
)


def write_log(path: Path, size: int, driver_share: float) -> None:
    dice = random.Random(1)

    def line() -> str:
        text = dice.choice(DRIVER if dice.random() < driver_share else NOISE)
        fields = {
            "n": dice.randrange(99999),
            "m": dice.randrange(999),
            "h": dice.randbytes(8).hex(),
        }
        return f"Mar  3 10:00:00 node7 {text.format(**fields)}\n"

    block = "".join(line() for _ in range(100_000))
    with path.open("w") as log:
        for _ in range(-(-size // len(block))):
            log.write(block)
        log.write(LAST_LINE)


def time_log(folder: Path, size: int, driver_share: float) -> None:
    log = folder / "syslog"
    write_log(log, size, driver_share)
    if (
        "gpu-off-bus"
        not in subprocess.run([CUVET, "doctor", log], capture_output=True, text=True).stdout
    ):
        sys.exit("the fault on the last line was missed")
    # With its output on /dev/null, grep would stop at the first match.
    peer = measure(["sh", "-c", 'grep -c NVRM "$0" | cat', log], runs=3)
    ours = measure([CUVET, "doctor", log], runs=3)
    megabytes = log.stat().st_size / 1e6
    compare(f"{megabytes:,.0f} MB, {driver_share:.0%} from the driver", "grep -c NVRM", peer, ours)
    print(
        f"  {megabytes / ours.seconds:,.0f} MB/s, {megabytes / ours.cpu_seconds:,.0f} by CPU time"
    )
    log.unlink()


def time_fleet(folder: Path, title: str, code: str, finish: Callable[[str, int], str]) -> None:
    folder.mkdir()
    for number in range(10_000):
        text = NODE.read_text()
        if number % 7 == 0:
            text = text.replace("580.65.06", "570.172.08")
        if number % 5 == 0:
            text = text.replace("H100 SXM", "L4").replace("sm_90", "sm_89").replace("2330", "27b8")
        text = text.replace("60-generic", f"{60 + number % 3}-generic")
        (folder / f"node{number:05}.json").write_text(finish(text, number))
    peer = measure(["cat", *folder.iterdir()], runs=15)
    compare(
        f"{title}: check", "cat", peer, measure([CUVET, "check", code, "--target", folder], runs=15)
    )
    compare(f"{title}: doctor", "cat", peer, measure([CUVET, "doctor", folder], runs=15))


def with_identity(text: str, number: int) -> str:
    identity = f',\n  "identity": {{"host":"node{number}","gpus":[]}}\n}}\n'
    return text.removesuffix("\n}\n") + identity


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        time_log(folder, 10**9, 0.01)
        time_log(folder, 10**8, 1)
        time_fleet(folder / "plain", "10,000 nodes", sys.argv[1], lambda text, _: text)
        time_fleet(folder / "named", "10,000 nodes with identities", sys.argv[1], with_identity)


if __name__ == "__main__":
    main()
