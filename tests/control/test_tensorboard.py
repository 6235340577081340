"""TensorBoard's own reader finds the values of metrics.jsonl in a run's event files, each step once."""

import json
import os
import signal

import numpy as np
import pytest
from programs import Run, reins
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

pytestmark = pytest.mark.slow

SMALL = {"devices.ranks": 1, "devices.threads": 1, "batch.prompts": 4, "generation.max_new_tokens": 4}


def expect_equal_to_metrics(run, following=None):
    """Also as a TensorBoard has them that has been `following` the run."""
    expected = [
        (line["step"], tag, repr(float(np.float32(value))))
        for line in run.records("metrics")
        for tag, value in line.items()
        if tag != "step"
    ]
    assert expected
    stored = [
        (event.step, value.tag, repr(value.simple_value))
        for file in sorted((run.folder / "tensorboard").iterdir())
        for event in LegacyEventFileLoader(str(file)).Load()
        for value in event.summary.value
    ]
    assert stored == expected
    reader = (following or follow(run)).Reload()
    shown = [(e.step, tag, repr(e.value)) for tag in reader.Tags()["scalars"] for e in reader.Scalars(tag)]
    assert sorted(shown) == sorted(expected)


def follow(run):
    return EventAccumulator(str(run.folder / "tensorboard"), {"scalars": 0}).Reload()


def test_event_files_follow_a_run_through_a_rollback_a_fork_and_damage(tmp_path):
    run = Run(tmp_path / "run").train(SMALL | {"steps": 4, "checkpoint.every": 2, "eval.every": 2})
    expect_equal_to_metrics(run)

    following = follow(run)
    (run.checkpoint(4) / "part-0.safetensors").write_bytes(b"damaged")
    run.resume({"steps": 5, "optimizer.lr": 0.01})
    assert run.metrics(3)["optimizer/lr"] == 0.01
    expect_equal_to_metrics(run, following)

    # What is not finite, in the steps that the fork copies. The line keeps its length for the checkpoint.
    lines = (run.folder / "metrics.jsonl").read_text().split("\n")
    odd = run.metrics(1) | {"reward/std": "nan", "grad/norm": "inf", "loss/value": "-inf"}
    odd |= {"time/step": 1, "time/update": 1}  # shorter, to keep the length
    lines[1] = json.dumps(odd, separators=(",", ":")).ljust(len(lines[1]))
    (run.folder / "metrics.jsonl").write_text("\n".join(lines))
    fork = Run(tmp_path / "fork")
    reins("fork", run.folder, "--before", 4, "--out", fork.folder, "--set", "steps=3")
    assert (fork.json("manifest.json")["parent"]["step"], fork.metrics(1)["loss/value"]) == (2, "-inf")
    expect_equal_to_metrics(fork)

    (events,) = (fork.folder / "tensorboard").iterdir()
    os.truncate(events, events.stat().st_size // 2)
    fork.resume({"steps": 4})
    expect_equal_to_metrics(fork)


def test_training_outlives_event_files_that_cannot_be_written_and_they_catch_up(tmp_path, live):
    (tmp_path / "live-0").mkdir()
    (tmp_path / "live-0" / "tensorboard").touch()
    run = live(**SMALL, **{"health.restarts": 1})
    (run.folder / "tensorboard").unlink()
    reins("checkpoint", run.folder)
    saved = run.status()["checkpoint_step"]
    os.kill(run.wait_for(lambda status: status["step"] > saved + 1)["ranks"][0]["pid"], signal.SIGKILL)
    run.wait_for(lambda status: any("restart" in event for event in run.records("events")))
    run.wait_for(lambda status: status["step"] > saved)
    reins("stop", run.folder)
    assert sum("tensorboard/ cannot be written" in event["text"] for event in run.records("events")) == 1
    expect_equal_to_metrics(run)
