"""Opens a page in headless Chromium, runs a script in it, and prints what that returns as JSON.

usage: browser.py PAGE SCRIPT_FILE [SCREENSHOT.png light|dark]

The script is the body of an async function. Anything that the page logs or throws is a failure.
"""

import base64
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Chromium speaks its DevTools protocol on descriptors 3 and 4.
CHROMIUM = """exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage \
--remote-debugging-pipe --hide-scrollbars --disable-background-networking --no-proxy-server \
--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$0" 3<&0 4>&1 >/dev/null 2>&1"""
COMPLAINTS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")


class Browser:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self.requests, self.replies = process.stdin, process.stdout
        self.unread = b""
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def receive(self) -> Any:  # noqa: ANN401
        while b"\0" not in self.unread:
            self.unread += self.replies.read(1 << 20) or sys.exit("Chromium has ended")
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "error" in message or message.get("method") in COMPLAINTS:
            sys.exit(text.decode())
        return message

    def call(self, method: str, **params: object) -> Any:  # noqa: ANN401
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.requests.write(json.dumps(request).encode() + b"\0")
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def open(self, page: Path, theme: str) -> None:
        self.resize(900)
        feature = {"name": "prefers-color-scheme", "value": theme}
        self.call("Emulation.setEmulatedMedia", features=[feature])
        self.call("Page.navigate", url=page.resolve(strict=True).as_uri())
        self.run("if (document.readyState != 'complete') await new Promise((r) => (onload = r))")

    def resize(self, height: int) -> None:
        size = {"width": 1200, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def run(self, script: str) -> Any:  # noqa: ANN401
        expression = f"(async () => {{{script}}})()"
        reply = self.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in reply:
            sys.exit(json.dumps(reply))
        return reply["result"].get("value")

    def screenshot(self, path: Path) -> None:
        self.resize(min(self.run("return document.body.offsetHeight"), 4000))
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextmanager
def chromium() -> Iterator[Browser]:
    pipe = subprocess.PIPE
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = ["sh", "-c", CHROMIUM, profile]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as process:
            yield Browser(process)


def main() -> None:
    if len(sys.argv) not in (3, 5):
        sys.exit(__doc__)
    with chromium() as browser:
        browser.open(Path(sys.argv[1]), sys.argv[4] if len(sys.argv) == 5 else "light")
        print(json.dumps(browser.run(Path(sys.argv[2]).read_text())))
        if len(sys.argv) == 5:
            browser.screenshot(Path(sys.argv[3]))


if __name__ == "__main__":
    main()
