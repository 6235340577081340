"""`reins dry-run` trains one step, projects the run's cost, and leaves nothing behind."""

import json
import os
import signal
import subprocess
from pathlib import Path

import programs
import pytest
from programs import ONE_STEP, ROOT, Run, is_alive, reins, set_flags, wait_until


@pytest.mark.slow
def test_a_dry_run_does_the_first_step_of_the_run_and_leaves_nothing(tmp_path):
    settings = ONE_STEP | {
        "steps": 25,
        "devices.ranks": 2,
        "checkpoint.every": 20,
        "data.eval": ROOT / "resources/prompts/words-eval.txt",
        "generation.random_limit_from": 2,
    }
    folders = {name: tmp_path / name for name in ("XDG_DATA_HOME", "XDG_RUNTIME_DIR")}
    for folder in folders.values():
        folder.mkdir()
    result = json.loads(reins("dry-run", "offline", *set_flags(settings), "--json", env=folders).stdout)
    assert [list(folder.iterdir()) for folder in folders.values()] == [[], []]
    assert result["ok"] and result["error"] is None

    real = Run(tmp_path / "run").train(settings | {"steps": 1}).metrics(1)
    for name in ("reward/mean", "response/length", "loss/total", "grad/norm"):
        assert result["metrics"][name] == real[name]
    assert [rank["rank"] for rank in result["ranks"]] == [0, 1]
    assert result["peak_memory_bytes"] == max(rank["peak_memory_bytes"] for rank in result["ranks"])
    checked = json.loads(reins("check", "offline", *set_flags(settings), "--json").stdout)
    assert result["estimated_bytes"] == checked["memory"]["per_rank_bytes"]

    # Evaluations at 0, 10, 20 and 25, of 16 rows where a step has 4; saves at 20 and 25.
    parts = result["projection"]
    assert (parts["evaluations"], parts["saves"]) == (4, 2)
    assert parts["evaluation_seconds"] == pytest.approx(
        4 * (result["step_seconds"] - result["metrics"]["time/update"])
    )
    assert result["projected_seconds"] == pytest.approx(
        result["load_seconds"]
        + 25 * result["step_seconds"]
        + 4 * parts["evaluation_seconds"]
        + 2 * parts["save_seconds"]
    )
    assert any("may have up to 16" in note for note in result["notes"])


def test_an_sft_dry_run_prints_a_readable_report():
    settings = ONE_STEP | {
        "algorithm": {"name": "sft"},
        "rewards": [],
        "batch": {"prompts": 4},
        "data": {"train": ROOT / "resources/prompts/answers-train.jsonl", "holdout": 0.1},
        "steps": 20,
    }
    del settings["data.eval"]
    reported = reins("dry-run", "offline", *set_flags(settings)).stdout
    for expected_text in (
        "Rank 0 (cpu) peaked at",
        "20 steps, 3 evaluations of",
        "2 saves of",
        "longer examples",
    ):
        assert expected_text in reported


def test_a_dry_run_reports_all_problems_as_json():
    done = reins("dry-run", "offline", *set_flags({"steps": 0, "optimizer.lr": -1}), "--json", expect=2)
    result = json.loads(done.stdout)
    assert not result["ok"] and result["step_seconds"] is None and result["projected_seconds"] is None
    assert "steps" in result["error"] and "optimizer.lr" in result["error"]


@pytest.mark.parametrize(
    "target, number, cause",
    [
        ("reins", signal.SIGTERM, "The dry run was ended by SIGTERM"),
        ("rank", signal.SIGKILL, "Rank 0 was killed"),
    ],
)
def test_an_interrupted_dry_run_reports_why_and_cleans_up(
    idle_ranks, tmp_path_factory, target, number, cause
):
    runtime = tmp_path_factory.mktemp("r")
    command = [programs.REINS, "dry-run", "offline", *set_flags(ONE_STEP), "--json"]
    environment = os.environ | {"XDG_RUNTIME_DIR": str(runtime)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        wait_until(lambda: any(runtime.glob("*/logs/rank-0.log")))
        rank = int(wait_until(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text))
        os.kill(rank if target == "rank" else process.pid, number)
        result = json.loads(process.communicate()[0])
    assert process.returncode == 1 and not result["ok"] and cause in result["error"]
    assert not is_alive(rank) and not any(runtime.iterdir())
