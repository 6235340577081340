"""One program at a time owns a run, and a detached run stays reachable."""

import fcntl
import json
import subprocess
import time
from pathlib import Path

import pytest
from baseline_run import LIGHT, STEPS, assert_equal_runs, contents, lose_after, supervising
from programs import REINS, Run, reins, set_flags


@pytest.mark.slow
def test_a_resume_waits_for_the_rank_that_records_the_supervisors_death(run, uninterrupted):
    lose_after(run, STEPS - 1)
    (run.folder / "status.json").write_text(
        json.dumps(uninterrupted.json("status.json") | {"state": "paused"})
    )
    with (run.folder / "lock").open("a") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        with supervising("resume", run.folder) as resuming:
            time.sleep(0.5)
            fcntl.lockf(lock, fcntl.LOCK_UN)
            assert resuming.wait(120) == 0
    assert_equal_runs(run, uninterrupted)


def test_a_run_detaches_from_a_command_whose_input_is_closed(tmp_path):
    command = [REINS, "train", "offline", "--out", tmp_path, *set_flags(LIGHT | {"steps": 1}), "--detach"]
    subprocess.run(["sh", "-c", '"$@" <&-', "sh", *command], check=True)
    status = Run(tmp_path).wait_for(lambda status: status["state"] not in ("starting", "running"))
    assert status["state"] == "finished"


@pytest.mark.slow
def test_a_run_that_another_program_has_open_is_refused_and_untouched(run):
    before = contents(run.folder)
    with (run.folder / "lock").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "is in use by another process" in run.resume({"steps": 9}, expect=2).stderr
        for command in (["train", "offline"], ["fork", run.folder]):
            assert "already holds a run" in reins(*command, "--out", run.folder, expect=2).stderr
    assert contents(run.folder) == before


@pytest.mark.slow
def test_a_detached_run_is_reached_after_its_runtime_folder_is_removed(live, tmp_path_factory, monkeypatch):
    login = tmp_path_factory.mktemp("x")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(login))
    run = live()
    assert not any(login.iterdir())
    run.remove_socket_folder()
    reins("pause", run.folder)
    socket = Path(run.status()["socket"])
    assert socket.is_socket() and socket.parent.stat().st_mode & 0o777 == 0o700
    run.remove_socket_folder()
    reins("stop", run.folder)
    status = run.status()
    assert (status["state"], status["checkpoint_step"]) == ("stopped", status["step"])
