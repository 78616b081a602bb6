"""A real Chromium, driven over the pipe of its DevTools protocol, which needs no library."""

import base64
import gzip
import json
import os
import re
import select
import shutil
import subprocess

from tests.support.control_plane import eventually

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic"),
    *("--no-first-run", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
)
_KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowDown": 40}
_PATIENCE = 120


def _program():
    found = next(filter(None, map(shutil.which, [os.getenv("CHROME_BIN", ""), *_PROGRAMS])), None)
    assert found, (
        "The page is tested in Chromium or Chrome, and neither was found. Install one "
        "(Debian: apt-get install chromium), or name its program in CHROME_BIN."
    )
    return found


def content_of(page):
    """All the data in a page, shown or not."""
    packed = re.search(r'<script id="content"[^>]*>([^<]*)', page)[1]
    return gzip.decompress(base64.b64decode(packed)).decode()


class Browser:
    def __init__(self, folder):
        self._log = folder / "log"
        command = [_program(), *_FLAGS, f"--user-data-dir={folder / 'profile'}"]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._unread, self._sent, self._session, self.events = b"", 0, {}, []

    def __enter__(self):
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Log", "Network", "Runtime"):
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        try:
            self._process.communicate(timeout=_PATIENCE)  # It ends when its pipe closes.
        finally:
            self._process.kill()

    def call(self, method, **params):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._sent:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        pipe = self._process.stdout.fileno()
        while b"\0" not in self._unread:
            more = select.select([pipe], [], [], _PATIENCE)[0] and os.read(pipe, 2**20)
            assert more, f"Chromium does not answer:\n{self._log.read_text()}"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def open(self, url, *, width=1280, height=800, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[preference])
        if "#" in url:  # Or the browser would stay on the page that it shows.
            self.call("Page.navigate", url="about:blank")
        self.evaluate("document.body?.removeAttribute('data-ready')")
        self.events.clear()
        self.call("Page.navigate", url=url)
        eventually(lambda: self.evaluate("document.body?.dataset.ready") or self.complaints)
        assert not self.complaints, self.complaints
        return self

    def evaluate(self, code):
        answer = self.call(
            "Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"Array.from({found}, (e) => {expression})")

    def text(self, selector):
        return " ".join(" ".join(self.each(selector, "e.innerText")).split())

    def click(self, selector):
        (box,) = self.each(selector, "e.getBoundingClientRect().toJSON()")
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **middle)

    def in_sight(self, selector):
        """Whether its middle is on the screen, with nothing over it."""
        check = """(({ x, y, width, height }) =>
            e.contains(document.elementFromPoint(x + width / 2, y + height / 2))
        )(e.getBoundingClientRect())"""
        return self.each(selector, check) == [True]

    def press(self, *keys, control=False):
        for key in keys:
            about = {"key": key, "modifiers": 2 * control}
            about["windowsVirtualKeyCode"] = _KEY_CODES.get(key, 0)
            self.call("Input.dispatchKeyEvent", type="keyDown", text=key * (len(key) == 1), **about)
            self.call("Input.dispatchKeyEvent", type="keyUp", **about)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    @property
    def complaints(self):
        """Uncaught errors, and whatever the security policy refused."""
        kinds = ("Runtime.exceptionThrown", "Log.entryAdded")
        return [event["params"] for event in self.events if event.get("method") in kinds]

    @property
    def requests(self):
        sent = (e for e in self.events if e.get("method") == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in sent]
