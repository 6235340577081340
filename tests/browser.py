"""Opens a file in Chromium, driven through the DevTools protocol on a pipe, so no port is opened."""

import json
import shutil
import socket
import subprocess

import pytest


class Page:
    """`requests` lists every address that the page asked for."""

    def __init__(self, file, profile):
        program = shutil.which("chromium-headless-shell")
        if program is None:
            pytest.skip("chromium-headless-shell is not installed")
        self.pipe, theirs = socket.socketpair()
        self.pipe.settimeout(120)
        flags = [
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--remote-debugging-pipe",
        ]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]
        with theirs:
            command = ["sh", "-c", 'exec "$@" 3<&0 4>&0 </dev/null', "sh", program, *flags]
            self.process = subprocess.Popen(command, stdin=theirs, stderr=subprocess.DEVNULL)
        self.received, self.events, self.session, self.last_id = b"", [], {}, 0
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Network.enable")
        # Without the page's policy, anything that escaping missed really loads or runs.
        self.call("Page.setBypassCSP", enabled=True)
        self.call("Page.navigate", url=file.as_uri())
        while self.evaluate("location.protocol + document.readyState") != "file:complete":
            pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.pipe.close()  # which ends the browser
        self.process.wait(60)

    def call(self, method, **params):
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params} | self.session
        self.pipe.sendall(json.dumps(message).encode() + b"\0")
        while True:
            while b"\0" not in self.received:
                data = self.pipe.recv(1 << 20)
                assert data, "the browser ended"
                self.received += data
            text, self.received = self.received.split(b"\0", 1)
            reply = json.loads(text)
            if reply.get("id") == self.last_id:
                assert "result" in reply, reply
                return reply["result"]
            self.events.append(reply)

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def table(self, name):
        """The rows of the table with that id, each keyed by the column titles."""
        header, *rows = self.each(f"#{name} tr", "[...e.cells].map(cell => cell.textContent.trim())")
        return [dict(zip(header, row, strict=True)) for row in rows]

    @property
    def requests(self):
        sent = [event for event in self.events if event.get("method") == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]
