"""The settings of a run that saves every step, and ways to damage a copy and compare with it."""

import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
from programs import REINS

STEPS = 8
SETTINGS = {
    "steps": STEPS,
    "batch.prompts": 8,
    "generation.max_new_tokens": 8,
    "algorithm.kl.target": 0.5,
    "algorithm.score.scale": True,
    "eval.every": 2,
    "checkpoint.every": 1,
}
LIGHT = {"batch.prompts": 4, "generation.max_new_tokens": 4, "data.eval": None, "devices.ranks": 1}


def saved(run):
    return sorted(int(folder.name[5:]) for folder in (run.folder / "checkpoints").glob("step-*"))


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def events_with(run, field):
    return [event for event in run.records("events") if field in event]


def assert_equal_runs(run, uninterrupted):
    assert run.untimed_metrics() == uninterrupted.untimed_metrics()
    assert run.records("samples") == uninterrupted.records("samples")
    assert run.state(STEPS) == uninterrupted.state(STEPS)
    for group in ("weights", "first_moment", "second_moment"):
        np.testing.assert_equal(run.tensors(STEPS, group), uninterrupted.tensors(STEPS, group))


def corrupt(run, step):
    part = run.checkpoint(step) / "part-1.safetensors"
    part.write_bytes(part.read_bytes()[:-4] + b"oops")


def lose_after(run, step):
    for later in range(step + 1, STEPS + 1):
        shutil.rmtree(run.checkpoint(later))
    (run.folder / "status.json").write_text("")


@contextmanager
def supervising(*arguments):
    command = [REINS, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()
