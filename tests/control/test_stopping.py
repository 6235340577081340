"""A stop loses no finished step, whenever it comes."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from delayed_reward import delayed_reward_job
from programs import BRIEF, REINS, Run, reins, set_flags, wait_until

pytestmark = pytest.mark.slow

ENDLESS = BRIEF | {"steps": 100_000, "checkpoint.every": 0}
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@contextmanager
def training(run, settings, **env):
    # Under nohup, SIGHUP would stay ignored.
    command = [
        "env",
        "--default-signal",
        REINS,
        "train",
        "offline",
        "--out",
        run.folder,
        *set_flags(settings),
    ]
    with subprocess.Popen(command, env=os.environ | env, process_group=0) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_step(run, step):
    wait_until(lambda: (run.folder / "status.json").exists() and run.json("status.json")["step"] >= step)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_stop_during_a_reward_that_never_returns_saves_the_finished_steps(ranks, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\n"
        "def reward(completions, trainer_state, **rest):\n"
        "    time.sleep(600 * (trainer_state.global_step >= 3))\n"
        "    return [len(text) for text in completions]\n"
    )
    reward = {"type": "python", "file": tmp_path / "slow.py", "timeout_seconds": 900}
    run = Run(tmp_path / "run")
    with training(run, ENDLESS | {"rewards": [reward], "health.stall_seconds": 2, "devices.ranks": ranks}):
        wait_for_step(run, 3)
        run.wait_for(lambda status: status["diagnosis"])
        reins("stop", run.folder)
    status = run.status()
    assert (status["state"], status["step"], status["checkpoint_step"]) == ("stopped", 3, 3)


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_to_every_process_of_the_job_saves(number, tmp_path):
    run = Run(tmp_path / "run")
    with training(run, ENDLESS) as process:
        wait_for_step(run, 2)
        for pid in [process.pid, *(rank["pid"] for rank in run.status()["ranks"])]:
            os.kill(pid, number)
        process.wait(60)
    status = run.status()
    assert (status["state"], status["checkpoint_step"]) == ("stopped", status["step"])


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_while_the_folder_is_written_leaves_a_run_that_resumes(number, tmp_path):
    run = Run(tmp_path / "run")
    with training(run, ENDLESS) as process:
        while not (run.folder / "config.json").exists():  # with no pause: the moment is short
            assert process.poll() is None
        process.send_signal(number)
        process.wait(60)
    last = run.status()["step"] + 1
    run.resume({"steps": last})
    assert run.status()["checkpoint_step"] == last


def test_a_requeued_job_of_one_task_continues_and_another_job_does_not(tmp_path):
    run = Run(tmp_path / "run")
    step = 0
    for restarts in ({}, {"SLURM_RESTART_COUNT": "1"}):
        with training(run, ENDLESS, SLURM_JOB_ID="41", **restarts) as process:
            wait_for_step(run, step + 2)
            process.terminate()
            process.wait(60)
        step = run.status()["step"]
    assert [record["step"] for record in run.records("metrics")] == list(range(1, step + 1))
    with training(run, ENDLESS, SLURM_JOB_ID="42", SLURM_RESTART_COUNT="1") as process:
        assert process.wait(60) == 2


def test_sigterm_to_every_process_saves_and_stops(live, tmp_path):
    run = live(**delayed_reward_job(tmp_path, hangs=False))
    found = [rank["pid"] for rank in run.status()["ranks"]]
    for pid in found:
        found += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    assert len(found) == 6  # each rank, with its reward's two processes
    for pid in [*found, run.status()["pid"]]:
        os.kill(pid, signal.SIGTERM)
    status = run.wait_for(lambda status: status["state"] != "running")
    assert (status["state"], status["checkpoint_step"]) == ("stopped", status["step"])


def test_sigterm_during_a_stalled_reward_saves_the_finished_steps(live, tmp_path):
    run = live(**delayed_reward_job(tmp_path, hangs=True) | {"health.stall_seconds": 3})
    (tmp_path / "slow_rank").write_text(str(run.status()["ranks"][1]["pid"]))
    stalled = run.wait_for(lambda status: status["diagnosis"] and "lazy" in status["diagnosis"]["text"])
    os.kill(stalled["pid"], signal.SIGTERM)
    status = run.wait_for(lambda status: status["state"] != "running")
    assert (status["state"], status["checkpoint_step"]) == ("stopped", stalled["step"])
