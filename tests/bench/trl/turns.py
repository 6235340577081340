"""What both TRL trainers share: they take a step for each line of input, and print its timings."""

import json
import os
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import torch


class Turns:
    def __init__(self):
        self.work = SimpleNamespace(**json.loads(sys.argv[1]))
        torch.set_num_threads(self.work.threads)
        # The libraries print too.
        self.results = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)

    def now(self):
        if self.work.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    def begin(self):
        print("{}", file=self.results, flush=True)
        if not sys.stdin.readline():
            sys.exit()
        self.seconds = Counter(step=-self.now())

    @contextmanager
    def phase(self, name):
        start = self.now()
        yield
        self.seconds[name] += self.now() - start

    def timed(self, name, function):
        def call(*arguments, **named):
            with self.phase(name):
                return function(*arguments, **named)

        return call

    def end(self, tokens):
        self.seconds["step"] += self.now()
        if self.work.device == "cuda":
            peak = torch.cuda.max_memory_reserved()
        else:
            peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
        step, generate, reward, reference = (
            self.seconds[p] for p in ("step", "generate", "reward", "reference")
        )
        rest = {"update": step - generate - reward - reference, "peak_bytes": peak, "tokens": tokens}
        print(json.dumps(dict(self.seconds) | rest), file=self.results, flush=True)
