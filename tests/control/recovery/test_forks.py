"""A fork continues from its parent's checkpoint."""

import shutil

import pytest
from baseline_run import STEPS, assert_equal_runs, contents, corrupt, events_with, saved
from programs import Run, reins, set_flags


def test_an_unchanged_fork_equals_its_parent_and_needs_it_no_more(run, uninterrupted, tmp_path):
    fork = Run(tmp_path / "fork")
    reins("fork", run.folder, "--step", 5, "--out", fork.folder, "--detach")
    began = int(run.json("manifest.json")["created"])
    shutil.rmtree(run.folder)
    assert fork.wait_for(lambda now: now["state"] not in ("starting", "running"))["state"] == "finished"

    assert fork.json("manifest.json")["parent"] == {"run": str(run.folder), "step": 5, "began": began}
    assert saved(fork) == [5, 6, 7, 8]
    assert fork.records("metrics")[:6] == uninterrupted.records("metrics")[:6]
    assert [event["step"] for event in events_with(fork, "path")] == list(range(1, STEPS + 1))
    assert_equal_runs(fork, uninterrupted)


@pytest.mark.slow
def test_a_fork_takes_new_settings_and_a_new_seed_but_no_other_model(run, uninterrupted, tmp_path):
    fork = Run(tmp_path / "fork")
    forking = ["fork", run.folder, "--out", fork.folder, "--step"]
    refused = reins(*forking, 5, "--set", "policy.trainable_layers=1", "--set", "steps=4", expect=2).stderr
    assert "error: policy.trainable_layers" in refused and "error: steps" in refused
    assert "no checkpoint of step 9" in reins(*forking, 9, expect=2).stderr
    corrupt(run, 2)
    assert "is damaged" in reins(*forking, 2, expect=2).stderr
    assert not fork.folder.exists()

    before = contents(run.folder)
    reported = reins(*forking, 5, *set_flags({"seed": 1, "optimizer.lr": 0.001, "steps": 6})).stderr
    assert "seed changed from 0 to 1" in reported and fork.metrics(6)["optimizer/lr"] == 0.001
    assert fork.samples(5) == uninterrupted.samples(5)
    assert [s["prompt"] for s in fork.samples(6)] != [s["prompt"] for s in uninterrupted.samples(6)]
    assert contents(run.folder) == before

    # The checkpoint that it then goes back to has the parent's seed.
    samples = fork.samples(6)
    corrupt(fork, 6)
    fork.resume({"steps": 6})
    assert fork.samples(6) == samples
