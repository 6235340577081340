"""A policy.model of preset:NAME is trained first."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from programs import ONE_STEP, REINS, Run, answers, check, problem_texts, reins, set_flags
from queued_runs import IN_THE_WAY

STAGED = ONE_STEP | {"policy.model": "preset:spike", "seed": 7}


def test_train_runs_the_stage_with_its_seed_and_starts_from_the_result(tmp_path):
    done = reins("train", "offline", "--out", f"{tmp_path}/run/", "--detach", *set_flags(STAGED))
    assert done.stdout == f"{tmp_path}/run\n"
    run, stage = Run(tmp_path / "run"), Run(tmp_path / "run-spike")
    assert run.wait_for(lambda status: not status["socket"])["state"] == "finished"
    assert (stage.status()["step"], stage.json("config.json")["seed"]) == (20, 7)
    model = Path(run.json("config.json")["policy"]["model"])
    assert model.parent == stage.folder / "exports"
    assert model.name.startswith("step-000020")


def test_a_stopped_stage_starts_no_run(tmp_path):
    command = [REINS, "train", "offline", "--out", tmp_path / "run", *set_flags(STAGED)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("Starting 1 rank") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "The first stage did not finish" in process.stderr.read()
    assert process.returncode == 1
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("command", ["train", "queue add"])
def test_a_mistake_is_found_before_the_stage_starts(queue, tmp_path, command):
    settings = STAGED | {"data.train": tmp_path / "missing.txt"}
    assert "missing.txt" in reins(*command.split(), "offline", *set_flags(settings), expect=2).stderr
    assert not queue.entries()
    assert json.loads(reins("list", "--json").stdout) == []


def test_a_sweep_queues_one_stage_for_each_seed(queue, live):
    live(**IN_THE_WAY)
    queue.add(
        "x", {"policy.model": "preset:spike"}, "--sweep", "seed=[1,2]", "--sweep", "optimizer.lr=[0.1,0.2]"
    )
    entries = [queue.stored(name) for name in queue.entries()]
    seeds = {entry["name"]: entry["config"]["seed"] for entry in entries[:2]}
    assert [seeds[entry["parents"][0]["name"]] for entry in entries[2:]] == [1, 1, 2, 2]


def test_other_commands_work_or_say_what_is_missing():
    assert check(STAGED)["ok"]
    assert (
        answers("score", "offline", *set_flags(STAGED), lines=[{"prompt": "a", "response": "bc1"}])[0][
            "reward"
        ]
        == 2
    )
    assert "Run `reins train spike`" in reins("dry-run", "offline", *set_flags(STAGED), expect=2).stderr
    assert "Did you mean spike?" in problem_texts({"policy.model": "preset:spik"})["policy.model"]
    assert "a first stage of its own" in problem_texts({"policy.model": "preset:tool-grpo"})["policy.model"]
