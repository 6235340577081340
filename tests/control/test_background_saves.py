"""Training continues while a checkpoint is written, and the checkpoint counts only once it is complete."""

import os
import resource
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from programs import REINS, Run, reins, signal_if_live, slow_disk, wait_until

SETTINGS = {
    "steps": 6,
    "batch.prompts": 4,
    "batch.epochs": 1,
    "generation.max_new_tokens": 4,
    "algorithm.kl.target": 0.5,
    "data.eval": None,
    "checkpoint.every": 2,
}


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("unbroken")).train(SETTINGS)


@pytest.fixture
def disk_stall(tmp_path):
    """Rank 1's checkpoint shard is stalled for as long as this file exists."""
    (tmp_path / "gate").touch()
    return tmp_path / "gate"


@pytest.fixture
def start_stalled(tmp_path, disk_stall, monkeypatch):
    """Starts a run, or resumes a given one, on that slow disk."""
    runs = []

    def start(settings=None, run=None):
        with monkeypatch.context() as patch:
            for name, value in slow_disk(disk_stall).items():
                patch.setenv(name, value)
            if run:
                run.resume(settings, "--detach")
            runs.append(run or Run(tmp_path / "run").train(SETTINGS | (settings or {}), "--detach"))
        return runs[-1]

    yield start
    for run in runs:
        with suppress(FileNotFoundError):
            signal_if_live(run.json("status.json"), signal.SIGKILL)


def after_step(run, step):
    return run.wait_for(lambda status: status["step"] == step)


def ended(run):
    return run.wait_for(lambda status: status["state"] in ("finished", "stopped", "failed"))


def folders(run):
    return sorted(os.listdir(run.folder / "checkpoints"))


def assert_same_checkpoint(run, uninterrupted, step):
    assert run.state(step) == uninterrupted.state(step)
    for group in ("weights", "first_moment", "second_moment"):
        np.testing.assert_equal(run.tensors(step, group), uninterrupted.tensors(step, group))


@pytest.mark.slow
def test_later_steps_finish_while_a_checkpoint_is_written_and_it_holds_none_of_them(
    start_stalled, disk_stall, uninterrupted, tmp_path
):
    run = start_stalled()
    # The save of step 4 waits for that of step 2.
    assert after_step(run, 4)["checkpoint_step"] is None and folders(run) == ["unfinished"]
    reins("set", run.folder, "optimizer.lr=0.5")
    disk_stall.unlink()
    assert ended(run)["state"] == "finished"

    for step in (2, 4):
        assert_same_checkpoint(run, uninterrupted, step)
    assert [event["step"] for event in run.records("events") if event["type"] == "checkpoint"] == [2, 4, 6]
    # A fork gets the settings, the records and the events as they were after step 2.
    fork = Run(tmp_path / "fork")
    reins("fork", run.folder, "--step", 2, "--out", fork.folder)
    assert_same_checkpoint(fork, uninterrupted, 6)
    assert fork.records("samples") == uninterrupted.records("samples")
    reported = [
        (event["type"], event["step"])
        for event in fork.records("events")
        if event["type"] in ("checkpoint", "change")
    ]
    assert reported == [("checkpoint", 2), ("checkpoint", 4), ("checkpoint", 6)]


@pytest.mark.slow
def test_a_kill_in_the_middle_of_a_write_resumes_from_the_checkpoint_before(
    start_stalled, uninterrupted, tmp_path
):
    run = start_stalled(
        {"steps": 6, "checkpoint.every": 1, "checkpoint.keep": 1},
        Run(tmp_path / "run").train(SETTINGS | {"steps": 2}),
    )
    os.kill(after_step(run, 4)["ranks"][1]["pid"], signal.SIGKILL)
    status = ended(run)
    assert (status["state"], status["checkpoint_step"], folders(run)) == ("failed", 2, ["step-000002"])
    run.resume()
    assert_same_checkpoint(run, uninterrupted, 6)
    assert run.records("samples") == uninterrupted.records("samples")


@pytest.mark.slow
def test_a_rank_that_dies_after_writing_its_shard_does_not_lose_the_checkpoint(
    start_stalled, disk_stall, uninterrupted
):
    run = start_stalled()
    pid, held_back = (rank["pid"] for rank in after_step(run, 4)["ranks"])
    assert "checkpoint" in thread_names(held_back)
    wait_until(lambda: "checkpoint" not in thread_names(pid))
    os.kill(pid, signal.SIGKILL)
    run.wait_for(lambda status: status["diagnosis"])
    disk_stall.unlink()
    status = ended(run)
    assert (status["state"], status["checkpoint_step"]) == ("failed", 2)
    assert status["diagnosis"]["text"].startswith("Rank 0 was killed")
    assert_same_checkpoint(run, uninterrupted, 2)


def thread_names(pid):
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            yield (thread / "comm").read_text().strip()


def test_a_disk_that_fills_during_the_write_is_named_and_leaves_no_checkpoint(
    start_stalled, disk_stall, tmp_path
):
    run = start_stalled({"health.restarts": 1})
    after_step(run, 4)
    run.folder = run.folder.rename(tmp_path / "moved")
    disk_stall.write_text("full")
    status = ended(run)
    assert (status["state"], status["checkpoint_step"], folders(run)) == ("failed", None, [])
    text = status["diagnosis"]["text"]
    part = f"{run.folder}/checkpoints/unfinished/part-1.safetensors"
    assert text.startswith("Rank 1 failed in the checkpoint phase")
    assert part in text and part in status["diagnosis"]["log"]
    assert (
        "No space left on device. The checkpoint of step 2 did not fit." in text
        and "Free some disk space" in text
    )


@pytest.mark.slow
def test_the_checkpoint_is_named_also_where_a_record_is_the_first_write_to_fail(start_stalled):
    run = start_stalled({"steps": 100_000, "checkpoint.every": 0})
    free_bytes = 100_000  # more than the status and the events need
    wait_until(lambda: (run.folder / "samples.jsonl").stat().st_size > free_bytes, 60)
    with subprocess.Popen([REINS, "checkpoint", run.folder]):
        wait_until((run.folder / "checkpoints" / "unfinished" / "part-0.safetensors").exists)
        resource.prlimit(run.status()["pid"], resource.RLIMIT_FSIZE, (free_bytes, free_bytes))
        status = ended(run)
    assert (status["state"], status["checkpoint_step"], folders(run)) == ("failed", None, [])
    text = status["diagnosis"]["text"]
    assert f"{run.folder}/samples.jsonl: File too large. The checkpoint of step" in text


@pytest.mark.slow
def test_a_hung_write_is_reported_while_training_continues_and_the_command_waits_for_it(
    start_stalled, disk_stall
):
    def names_rank_1(status):
        # A real disk can keep rank 0 for as long.
        diagnosis = status["diagnosis"]
        return diagnosis and diagnosis["rank"] == 1 and "writing its checkpoint shard" in diagnosis["text"]

    run = start_stalled({"steps": 100_000, "checkpoint.every": 0, "health.stall_seconds": 2})
    run.wait_for(lambda status: status["step"] >= 1)
    with subprocess.Popen([REINS, "checkpoint", run.folder]) as command:
        try:
            alarm = run.wait_for(names_rank_1)
            later = run.wait_for(lambda status: status["step"] > alarm["step"])
            assert (later["pending"], later["checkpoint_step"], command.poll()) == ("checkpoint", None, None)
        finally:
            disk_stall.unlink()
    assert command.returncode == 0
    assert run.wait_for(lambda status: not status["diagnosis"])["checkpoint_step"] <= alarm["step"]


def test_a_pause_waits_for_the_write_also_where_the_folder_moves(
    start_stalled, disk_stall, uninterrupted, tmp_path
):
    run = start_stalled({"steps": 100_000, "checkpoint.every": 4})
    run.wait_for(lambda status: status["step"] > 4)
    with subprocess.Popen([REINS, "pause", run.folder]) as command:
        try:
            assert run.wait_for(lambda status: status["pending"] == "pause")["state"] == "running"
            run.folder = run.folder.rename(tmp_path / "moved")
        finally:
            disk_stall.unlink()
    status = run.status()
    assert command.returncode == 0, status["diagnosis"]
    assert (status["state"], status["checkpoint_step"]) == ("paused", status["step"] // 4 * 4)
    assert_same_checkpoint(run, uninterrupted, 4)
