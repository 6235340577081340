"""A run with varied samples, a private index cache, and the sample service."""

import json
import queue
import subprocess
import threading

import pytest
from programs import REINS
from sample_runs import as_lines, run_of, varied


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "reins" / "index"


@pytest.fixture
def records():
    return varied(range(1, 9))


@pytest.fixture
def run(tmp_path, records):
    return run_of(tmp_path / "run", records)


@pytest.fixture
def service():
    started = []

    class Service:
        def __init__(self, run):
            self.process = subprocess.Popen(
                [REINS, "samples", run, "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            self.lines = queue.Queue()
            self.notices = []
            threading.Thread(target=lambda: [*map(self.lines.put, self.process.stdout)], daemon=True).start()
            started.append(self.process)

        def until(self, condition):
            while True:
                line = json.loads(self.lines.get(timeout=120))
                self.notices += [line["notice"]] if "notice" in line else []
                if condition(line):
                    return line

        def has(self, **facts):
            self.until(lambda line: facts.items() <= line.get("facts", {}).items())

        def ask(self, **request):
            self.process.stdin.write(as_lines([{"id": 1} | request]))
            self.process.stdin.flush()
            return self.until(lambda line: "id" in line)

    yield Service
    for process in started:
        process.stdin.close()
        assert process.wait(120) == 0
