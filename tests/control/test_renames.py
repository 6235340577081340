"""A live run's folder may be renamed at any moment."""

import os
import signal
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from programs import REINS, Run, reins, set_flags, slow_disk, wait_until

pytestmark = pytest.mark.slow

SETTINGS = {
    "steps": 12,
    "batch.prompts": 4,
    "generation.max_new_tokens": 4,
    "data.eval": None,
    "devices.threads": 1,
    "checkpoint.every": 1,
    "checkpoint.keep": 2,
    "health.restarts": 1,
}
SRUN = {
    "SLURM_JOB_ID": "7",
    "SLURM_STEP_ID": "0",
    "SLURM_NTASKS": "2",
    "SLURM_STEP_TASKS_PER_NODE": "2",
    "SLURM_NODEID": "0",
}
LAUNCHES = {"alone": [{}], "srun": [SRUN | {"SLURM_PROCID": rank, "SLURM_LOCALID": rank} for rank in "01"]}


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("unbroken")).train(SETTINGS)


@contextmanager
def renamed_all_the_time(run):
    done = threading.Event()

    def rename():
        number = 0
        while not done.wait(0.002):
            number += 1
            run.folder = run.folder.rename(run.folder.with_name(f"name-{number % 50}"))

    thread = threading.Thread(target=rename)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("launch", LAUNCHES)
def test_renames_through_loading_saves_and_a_restart_change_nothing(launch, uninterrupted, tmp_path):
    run = Run(tmp_path / "run")
    command = [REINS, "train", "offline", "--out", run.folder, *set_flags(SETTINGS)]
    with ExitStack() as stack:
        run.folder.mkdir()
        descriptor = os.open(run.folder, os.O_PATH)
        stack.callback(os.close, descriptor)
        view = Run(f"/proc/{os.getpid()}/fd/{descriptor}")  # which no rename disturbs
        # The second save waits, so the run cannot end before the kill.
        gate = tmp_path / "gate"
        gate.symlink_to(view.checkpoint(1))
        tasks = [
            subprocess.Popen(command, env=os.environ | slow_disk(gate) | own) for own in LAUNCHES[launch]
        ]
        for task in tasks:
            stack.enter_context(task)
            stack.callback(task.kill)
        wait_until(lambda: (run.folder / "status.json").exists() and run.json("status.json")["ranks"])
        with renamed_all_the_time(run):
            wait_until(lambda: view.json("status.json")["checkpoint_step"] or tasks[0].poll() is not None)
            status = view.json("status.json")
            assert status["state"] == "running", status["diagnosis"]
            os.kill(status["ranks"][1]["pid"], signal.SIGKILL)
            gate.unlink()
            assert [task.wait(120) for task in tasks] == [0] * len(tasks)

    events = run.records("events")
    assert [event["cause"][:17] for event in events if "restart" in event] == ["Rank 1 was killed"]
    assert any(event["text"].startswith(f"The run's folder was moved to {tmp_path}/") for event in events)
    assert sorted(os.listdir(run.folder / "checkpoints")) == ["step-000011", "step-000012"]
    assert run.records("samples") == uninterrupted.records("samples")
    np.testing.assert_equal(run.tensors(12, "weights"), uninterrupted.tensors(12, "weights"))
    # Nothing was written under a name that the folder no longer had, or left in it.
    assert list(tmp_path.iterdir()) == [run.folder]
    assert [name for name in os.listdir(run.folder) if name.startswith(".")] == []


def test_a_live_run_follows_its_folder(live):
    run = live()
    reins("pause", run.folder)
    run.folder = run.folder.rename(run.folder.with_name("moved"))
    run.resume()
    reins("stop", run.folder)
    assert run.checkpoint(run.status()["step"]).is_dir()
    assert str(run.folder) in reins("list").stdout
