"""A stop loses no finished step, whenever it comes, and a resume scores with the code that was meant."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
from programs import BRIEF, REINS, Run, reins, set_flags, wait_until

ENDLESS = BRIEF | {"steps": 100_000, "checkpoint.every": 0}
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
SIGNED = "import sign\ndef reward(completions, **rest):\n    return [sign.SIGN for _ in completions]\n"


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


def test_a_requeued_job_of_one_task_goes_on_and_another_job_does_not(tmp_path):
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


@pytest.fixture
def signed(tmp_path):
    """A run of two steps whose reward is a number in a module beside it."""
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "sign.py").write_text("SIGN = 1\n")
    (tmp_path / "code" / "reward.py").write_text(SIGNED)
    reward = {"type": "python", "file": tmp_path / "code" / "reward.py"}
    return Run(tmp_path / "run").train(BRIEF | {"rewards": [reward], "checkpoint.every": 1})


def rewards(run):
    return [record["reward/mean"] for record in run.records("metrics")]


def test_a_resume_uses_the_runs_copy_where_the_code_is_gone(signed, tmp_path):
    (tmp_path / "code").rename(tmp_path / "elsewhere")
    assert "copy" in signed.resume({"steps": 3}).stderr
    assert rewards(signed) == [1, 1, 1]


def test_a_changed_import_is_told_to_a_resume_and_to_a_fork_from_before_it(signed, tmp_path):
    (tmp_path / "code" / "sign.py").write_text("SIGN = -1\n")
    assert "sign.py" in signed.resume({"steps": 3}).stderr
    assert rewards(signed) == [1, 1, -1]
    for step, is_told in ((2, True), (3, False)):
        fork = ["fork", signed.folder, "--step", step, "--out", tmp_path / f"fork-{step}", "--set", "steps=4"]
        assert ("sign.py" in reins(*fork).stderr) == is_told


def test_a_module_in_a_folder_that_the_reward_adds_to_the_search_path_is_kept_too(tmp_path):
    for folder in ("code", "lib"):
        (tmp_path / "project" / folder).mkdir(parents=True)
    (tmp_path / "project/lib/sign.py").write_text("SIGN = 1\n")
    adds = "import os, sys\nsys.path.insert(0, os.path.join(os.path.dirname(__file__), '..', 'lib'))\n"
    (tmp_path / "project/code/reward.py").write_text(adds + SIGNED)
    reward = {"type": "python", "file": tmp_path / "project/code/reward.py"}
    run = Run(tmp_path / "run").train(BRIEF | {"rewards": [reward]})
    (tmp_path / "project/lib/sign.py").write_text("SIGN = -1\n")
    assert "sign.py" in run.resume({"steps": 3}).stderr
    (tmp_path / "project").rename(tmp_path / "elsewhere")
    run.resume({"steps": 4})
    assert rewards(run) == [1, 1, -1, -1]
