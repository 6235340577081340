"""Pausing, stopping and resuming a run, and the settings that a resume may change."""

import json
import os
import shutil
import stat
import time

import pytest
from programs import Run, is_alive, reins


def test_pause_waits_resume_continues_and_stop_saves(live):
    run = live()
    run.wait_for(lambda status: status["ranks"][1]["phase"] == "update")
    reins("pause", run.folder)
    paused = run.wait_for(lambda status: {rank["phase"] for rank in status["ranks"]} == {"idle"})
    assert paused["state"] == "paused"
    assert stat.S_IMODE(os.stat(paused["socket"]).st_mode) == 0o600
    time.sleep(1)
    assert run.records("metrics")[-1]["step"] == paused["step"]
    reins("checkpoint", run.folder)
    assert run.checkpoint(paused["step"]).is_dir()
    assert "cannot change" in run.resume({"steps": 5}, expect=2).stderr

    run.resume()
    run.wait_for(lambda status: status["step"] > paused["step"])
    assert "running already" in run.resume(expect=2).stderr
    reins("stop", run.folder)
    assert not any(is_alive(process["pid"]) for process in [paused, *paused["ranks"]])
    stopped = run.status()
    assert (stopped["state"], stopped["checkpoint_step"]) == ("stopped", run.records("metrics")[-1]["step"])


@pytest.mark.slow
def test_resume_applies_and_records_changes_and_refuses_impossible_ones(tmp_path):
    prompts = tmp_path / "prompts.txt"
    prompts.write_text("one\ntwo\n")
    run = Run(tmp_path / "run").train({"steps": 2, "data.train": prompts})
    assert "error: seed" in run.resume({"steps": 3, "seed": 5}, expect=2).stderr
    assert "error: steps" in run.resume({"steps": 1}, expect=2).stderr
    prompts.write_text("three\n")
    assert "has changed" in run.resume({"steps": 3}, expect=2).stderr

    run.resume({"steps": 3, "data.train": prompts, "algorithm.kl.coef": 0.5, "optimizer.lr": 0.25})
    assert run.json("checkpoints/step-000002/manifest.json")["config"]["optimizer"]["lr"] == 0.003
    assert (run.metrics(3)["kl/coef"], run.metrics(3)["optimizer/lr"]) == (0.5, 0.25)
    assert {sample["prompt"] for sample in run.samples(3)} == {"three"}
    assert any(
        "algorithm.kl.coef changed from 0.02 to 0.5" in event["text"] for event in run.records("events")
    )


@pytest.mark.slow
def test_a_run_outlives_a_move_of_its_model_but_not_an_edit_of_its_seed(job, tmp_path):
    model = shutil.copytree(job["policy.model"], tmp_path / "model")
    run = Run(tmp_path / "run").train({"steps": 1, "policy.model": model})
    moved = model.rename(tmp_path / "moved")
    (tmp_path / "empty").mkdir()
    folder = (tmp_path / "empty").stat().st_ino
    assert "--model" in reins("export", run.folder, "--out", tmp_path / "empty", expect=2).stderr
    reins("export", run.folder, "--out", tmp_path / "empty", "--model", moved)
    assert (tmp_path / "empty" / "model.safetensors").exists() and (
        tmp_path / "empty"
    ).stat().st_ino == folder

    assert "cannot change" in run.resume({"steps": 2, "policy.model": tmp_path / "empty"}, expect=2).stderr
    run.resume({"steps": 2, "policy.model": moved})
    (run.folder / "config.json").write_text(json.dumps(run.json("config.json") | {"seed": 5}))
    assert "error: seed" in run.resume({"steps": 3}, expect=2).stderr
