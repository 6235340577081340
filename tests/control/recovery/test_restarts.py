"""After a kill, a restarted or resumed run equals the uninterrupted one."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
from baseline_run import LIGHT, SETTINGS, STEPS, assert_equal_runs, events_with, supervising
from programs import ROOT, Run, is_alive, set_flags, slow_disk, wait_until

KILLS = int(os.environ.get("REINS_KILLS", "3"))


def status_with_ranks(run, supervisor):
    """Read from the file, since a step can be over before `reins status` answers."""
    with suppress(FileNotFoundError):
        status = run.json("status.json")
        return status if status["pid"] == supervisor.pid and status["ranks"] else None


def test_a_restart_after_a_dead_rank_equals_the_uninterrupted_run(uninterrupted, tmp_path, monkeypatch):
    run = Run(tmp_path / "run")
    settings = SETTINGS | {"checkpoint.every": 3, "health.restarts": 1}
    # The second save waits, so the run cannot end before the kill.
    gate = tmp_path / "gate"
    gate.symlink_to(run.checkpoint(3))
    for name, value in slow_disk(gate).items():
        monkeypatch.setenv(name, value)
    with supervising("train", "offline", "--out", run.folder, *set_flags(settings)) as supervisor:
        ranks = wait_until(lambda: status_with_ranks(run, supervisor))["ranks"]
        run.wait_for(lambda status: status["step"] > 3 and status["checkpoint_step"] == 3)
        os.kill(ranks[1]["pid"], signal.SIGKILL)
        gate.unlink()
        assert supervisor.wait(120) == 0

    (restart,) = events_with(run, "restart")
    assert restart["cause"].startswith("Rank 1 was killed by SIGKILL") and restart["cause"] in restart["text"]
    assert restart["step"] == 3 and run.status()["diagnosis"] is None
    assert_equal_runs(run, uninterrupted)


@pytest.mark.slow
def test_restarts_are_bounded_and_follow_a_rank_that_times_out(live):
    run = live(**LIGHT | {"health.restarts": 1, "health.abort_seconds": 5})
    frozen = run.status()["ranks"][0]["pid"]
    os.kill(frozen, signal.SIGSTOP)
    status = run.wait_for(lambda now: now["ranks"] and now["ranks"][0]["pid"] != frozen)
    assert not is_alive(frozen)
    os.kill(status["ranks"][0]["pid"], signal.SIGKILL)
    assert "SIGKILL" in run.wait_for(lambda now: now["state"] == "failed")["diagnosis"]["text"]
    (restart,) = events_with(run, "restart")
    assert "from the beginning" in restart["text"] and "silent" in restart["cause"]


def test_a_run_does_not_restart_on_changed_prompts(live, tmp_path):
    prompts = Path(shutil.copy(ROOT / "resources" / "prompts" / "words-train.txt", tmp_path))
    run = live(**LIGHT | {"health.restarts": 1, "data.train": prompts})
    prompts.write_text("other\n")
    os.kill(run.status()["ranks"][0]["pid"], signal.SIGKILL)
    assert "SIGKILL" in run.wait_for(lambda now: now["state"] == "failed")["diagnosis"]["text"]
    assert f"cannot restart by itself. {prompts} has changed" in run.records("events")[-2]["text"]


def test_no_restart_follows_a_broken_reward(tmp_path):
    settings = {"rewards.0.pattern": r"(*LIMIT_MATCH=1)(.*)*\d\d\d", "health.restarts": 1, "devices.ranks": 1}
    run = Run(tmp_path).train(settings, expect=1)
    assert "rewards[0]" in run.status()["diagnosis"]["text"] and not events_with(run, "restart")


def kill_at_a_random_moment(run, supervisor, dice, in_a_save):
    """Returns when every process is gone, and whether the kill interrupted the run."""
    victim, steps_on, delay = dice.randrange(3), dice.randrange(3), dice.random()
    status = wait_until(lambda: status_with_ranks(run, supervisor))
    pids = [supervisor.pid, *(rank["pid"] for rank in status["ranks"])]

    def has_come():
        if run.json("status.json")["step"] < min(status["step"] + steps_on, STEPS):
            return False
        return not in_a_save or (run.folder / "checkpoints" / "unfinished").exists()

    while supervisor.poll() is None and not has_come():
        time.sleep(0.0005)
    # Spread over a save, over the ranks' start, or over a step.
    time.sleep(delay * (0.005 if in_a_save else 2 if steps_on == 0 else 0.2))
    if supervisor.poll() is None:
        with suppress(ProcessLookupError):
            os.kill(pids[victim], signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, pids)))
    return run.status()["state"] == "failed"


@pytest.mark.slow
def test_runs_that_are_killed_at_random_moments_end_equal_to_the_uninterrupted_one(uninterrupted, tmp_path):
    dice = random.Random(int(os.environ.get("REINS_KILL_SEED", "0")))
    kills = 0
    while kills < KILLS:
        run = Run(tmp_path / "run")
        command = ["train", "offline", "--out", run.folder, *set_flags(SETTINGS | {"checkpoint.keep": 1})]
        while kills < KILLS:
            with supervising(*command) as supervisor:
                if not kill_at_a_random_moment(run, supervisor, dice, in_a_save=kills % 2 == 0):
                    break
            kills += 1
            command = ["resume", run.folder]
        run.resume()
        assert_equal_runs(run, uninterrupted)
        assert not (run.folder / "checkpoints" / "damaged").exists()
        shutil.rmtree(run.folder)
