"""Which step `reins export` takes, and where it may write."""

import pytest
from programs import Run, reins

pytestmark = pytest.mark.slow


def test_export_picks_the_best_step_and_never_writes_over_files(tmp_path):
    run = Run(tmp_path / "run").train({"steps": 10, "eval.every": 5, "checkpoint.every": 5})
    run.resume({"steps": 20, "rewards.0.weight": -1})
    # Steps 5 and 10 have higher totals, but of another reward.
    best = max((15, 20), key=lambda step: run.metrics(step)["eval/reward/mean"])
    exported = reins("export", run.folder, "--out", tmp_path / "since", "--step", "best")
    assert f"Exported step {best}." in exported.stderr
    reins("export", run.folder, "--out", tmp_path / "best", "--step", 10)
    assert (
        "5, 10, 15, 20" in reins("export", run.folder, "--out", tmp_path / "x", "--step", 7, expect=2).stderr
    )
    assert "not an empty folder" in reins("export", run.folder, "--out", tmp_path / "best", expect=2).stderr

    # The export is a model to train from, and a run notices if its model is swapped.
    chained = Run(tmp_path / "chained").train({"steps": 1, "policy.model": tmp_path / "best"})
    assert chained.metrics(0)["eval/reward/mean"] > 2 * run.metrics(0)["eval/reward/mean"]
    reins("export", run.folder, "--out", tmp_path / "last")
    (tmp_path / "last" / "model.safetensors").replace(tmp_path / "best" / "model.safetensors")
    assert "have changed" in chained.resume({"steps": 2}, expect=2).stderr
