"""Drives a headless Chromium through its DevTools pipe."""

from __future__ import annotations

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which root cannot have
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-features=IsolateSandboxedIframes",  # so that one session sees the frames of a notebook
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
]


class Browser:
    """One tab. It notes each request in `requests`, and each error and console message in `complaints`."""

    def __init__(self) -> None:
        self.requests: list[str] = []
        self.complaints: list[Any] = []
        self.frames: list[int] = []
        self._profile = tempfile.TemporaryDirectory()
        # Chromium reads descriptor 3 and writes 4.
        launcher = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self._process = subprocess.Popen(
            [*launcher, str(CHROMIUM), *FLAGS, f"--user-data-dir={self._profile.name}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._received = b""
        self._count = 0
        self._is_loaded = False
        self._session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        with self._process:
            os.killpg(self._process.pid, signal.SIGKILL)
        shutil.rmtree(self._profile.name, ignore_errors=True)
        self._profile.cleanup()

    def processor_time(self) -> float:
        """Of all of its processes, in seconds."""
        ticks = 0
        for file in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):  # the process has ended
                fields = file.read_text(errors="replace").rsplit(")", 1)[1].split()
                ticks += int(fields[11]) + int(fields[12]) if int(fields[3]) == self._process.pid else 0
        return ticks / os.sysconf("SC_CLK_TCK")

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._received:
            is_ready = select.select([self._process.stdout], [], [], 120)[0]
            chunk = self._process.stdout.read(1 << 20) if is_ready else b""
            if not chunk:
                raise RuntimeError("Chromium does not answer")
            self._received += chunk
        text, self._received = self._received.split(b"\0", 1)
        message = json.loads(text)
        method, details = message.get("method"), message.get("params")
        if method == "Network.requestWillBeSent" and details["request"]["url"] != "data:,":
            self.requests.append(details["request"]["url"])
        elif method in ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"):
            self.complaints.append(details)
        elif method == "Runtime.executionContextCreated":
            self.frames.append(details["context"]["id"])
        elif method == "Runtime.executionContextDestroyed" and details["executionContextId"] in self.frames:
            self.frames.remove(details["executionContextId"])
        self._is_loaded |= method == "Page.loadEventFired"
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        assert self._process.stdin
        self._count += 1
        request = {"id": self._count, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._count:
            pass
        if "error" in message:
            raise RuntimeError(message["error"])
        return message["result"]

    def open(self, page: Path, width: int = 1280, height: int = 720) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.requests, self.complaints, self.frames, self._is_loaded = [], [], [], False
        self.call("Page.navigate", url=page.as_uri())
        while not self._is_loaded:
            self._receive()

    def value(self, script: str, frame: int | None = None) -> Any:
        where = {} if frame is None else {"contextId": frame}
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True, **where)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"].get("description"))
        return answer["result"].get("value")

    def texts(self, selector: str, frame: int | None = None) -> Any:
        """Those of the elements that are shown."""
        shown = f"[...document.querySelectorAll({json.dumps(selector)})].filter(e => e.checkVisibility())"
        return self.value(f"{shown}.map(e => e.textContent)", frame)

    def click(self, selector: str, text: str = "") -> None:
        """Clicks, with the mouse, the first element that is shown and has the text."""
        x, y = self.value(f"""{{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find(e => e.checkVisibility() && e.textContent.includes({json.dumps(text)}));
            if (found instanceof HTMLElement)
                found.scrollIntoView({{block: "nearest"}});
            const box = found.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2] }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys: str) -> None:
        for key in keys:
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def search(self, text: str) -> None:
        self.press("/")
        self.call("Input.insertText", text=text)
