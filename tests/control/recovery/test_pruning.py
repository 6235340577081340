"""Which checkpoints a run keeps."""

import fcntl
import os

import pytest
from baseline_run import LIGHT, events_with, saved
from programs import reins


@pytest.mark.slow
def test_pruning_keeps_the_newest_the_best_the_pinned_and_the_one_being_read(run, tmp_path):
    best = max((2, 4, 6, 8), key=lambda step: run.metrics(step)["eval/reward/mean"])
    for command, step in [("pin", 1), ("pin", 3), ("unpin", 1)]:
        reins(command, run.folder, "--step", step)
    reader = os.open(run.checkpoint(5), os.O_RDONLY)
    fcntl.flock(reader, fcntl.LOCK_SH)
    # Under this weight, the later steps have a best of their own.
    run.resume({"steps": 11, "checkpoint.keep": 2, "rewards.0.weight": -1})
    os.close(reader)

    later = max((10, 11), key=lambda step: run.metrics(step)["eval/reward/mean"])
    kept = sorted([3, 5, best, 10, 11])
    assert sorted(os.listdir(run.folder / "checkpoints")) == [f"step-{step:06}" for step in kept]
    pruned = events_with(run, "pruned")
    assert sorted(event["pruned"] for event in pruned) == sorted(set(range(1, 12)) - set(kept))
    assert run.records("events").index(pruned[0]) > run.records("events").index(events_with(run, "path")[8])
    assert f"checkpoints: {', '.join(map(str, kept))}  pinned: 3\n" in reins("status", run.folder).stdout
    for step, exported in [(3, 3), ("best", later)]:
        done = reins("export", run.folder, "--step", step, "--out", tmp_path / str(step))
        assert f"Exported step {exported}." in done.stderr
    assert f"The best before then is step {best}." in done.stderr
    assert "no checkpoint of step 1." in reins("pin", run.folder, "--step", 1, expect=2).stderr


def test_a_pin_holds_on_a_live_run_and_an_unpin_frees_it(live):
    run = live(**LIGHT | {"checkpoint.every": 1, "checkpoint.keep": 1})
    reins("pause", run.folder)
    (step,) = saved(run)
    reins("pin", run.folder)
    run.resume()
    run.wait_for(lambda status: status["checkpoint_step"] >= step + 2)
    assert saved(run)[0] == step
    reins("unpin", run.folder, "--step", step)
    reins("stop", run.folder)
    assert saved(run) == [run.status()["step"]]
