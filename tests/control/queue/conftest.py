"""A private queue for each test."""

import json
import signal

import pytest
from programs import reins, signal_if_live
from queued_runs import Queue


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    queue = Queue(tmp_path / "data" / "reins" / "queue")
    yield queue
    if names := list(queue.entries()):
        reins("queue", "remove", *names)
    for run in json.loads(reins("list", "--json").stdout):
        signal_if_live(run, signal.SIGTERM)
