"""A client of a run's socket, written from the protocol's documentation."""

import json
import socket


class Client:
    def __init__(self, run):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect(run.status()["socket"])
        self.messages = map(json.loads, self.socket.makefile("rb"))
        self.hello = next(self.messages)

    def ask(self, request):
        self.socket.sendall((request if isinstance(request, bytes) else json.dumps(request).encode()) + b"\n")
        return next(message for message in self.messages if message["type"] == "reply")
