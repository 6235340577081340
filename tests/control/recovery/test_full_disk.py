"""A full disk is reported, and costs nothing that was saved."""

import os
import re
import resource
import subprocess

import pytest
from baseline_run import SETTINGS, STEPS, assert_equal_runs, contents, events_with, lose_after
from programs import REINS, set_flags


@pytest.mark.slow
@pytest.mark.parametrize("every, phase", [(1, "save"), (0, "append")])
def test_a_full_disk_is_recorded_and_loses_nothing_that_was_saved(run, uninterrupted, tmp_path, every, phase):
    disk = tmp_path / "disk"
    disk.mkdir()
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*own_mounts, "mount", "-t", "tmpfs", "none", disk], check=False).returncode != 0:
        pytest.skip("a small disk needs user namespaces")
    lose_after(run, 6)
    before = contents(run.checkpoint(6))
    # The free space holds the reserve and some steps' records, but no checkpoint.
    script = """disk=$1 run=$2; shift 2
        mount -t tmpfs -o size=64m none "$disk" && cp -a "$run" "$disk/run" && rm -r "$run" || exit 9
        mount -o remount,size=$(($(du -sk "$disk" | cut -f1) + 400))k "$disk" || exit 9
        "$@"; status=$?; cp -a "$disk/run" "$run"; exit $status"""
    settings = {"steps": 1000, "checkpoint.every": every, "health.restarts": 1, "batch.prompts": 32}
    command = [*own_mounts, "sh", "-c", script, "sh", disk, run.folder, REINS, "resume", disk / "run"]
    done = subprocess.run([*command, *set_flags(settings)], capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr

    text = run.json("status.json")["diagnosis"]["text"]
    assert "No space left on device" in text and "Free some disk space" in text and text in done.stderr
    assert [event["text"] for event in run.records("events") if event["type"] == "diagnosis"] == [text]
    # Training continues during a save, so the write that fails first may be a part, a record or the status.
    assert re.findall(r"The checkpoint of step (\d+) did not fit", text) == (["7"] if phase == "save" else [])
    assert run.status()["step"] in (7, 8) or phase != "save"
    assert not events_with(run, "restart")
    assert len(os.listdir(run.folder / "checkpoints")) == 6 and contents(run.checkpoint(6)) == before
    assert all(file.read_bytes().endswith(b"\n") for file in run.folder.glob("*.jsonl"))
    run.resume(SETTINGS)
    assert_equal_runs(run, uninterrupted)


def test_a_file_size_limit_is_reported_like_a_full_disk_and_leaves_no_partial_fork(run, tmp_path):
    limit = (run.checkpoint(1) / "part-0.safetensors").stat().st_size // 2

    def limited(*arguments):
        return subprocess.run(
            [REINS, *arguments],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
            capture_output=True,
            text=True,
            check=False,
        )

    done = limited("fork", run.folder, "--step", "1", "--out", tmp_path / "fork")
    assert (done.returncode, os.listdir(tmp_path / "fork")) == (2, ["lock"])
    assert "File too large" in done.stderr
    done = limited("resume", run.folder, "--set", "steps=9")
    reported = "File too large. The checkpoint of step 9 did not fit. What was saved before is intact"
    assert done.returncode == 1 and reported in done.stderr
    assert len(os.listdir(run.folder / "checkpoints")) == STEPS
