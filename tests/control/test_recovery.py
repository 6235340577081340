"""Whatever breaks, what was saved stays, and the run goes on as if nothing had happened."""

import fcntl
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from programs import REINS, ROOT, Run, is_alive, reins, set_flags, slow_disk, wait_until

STEPS = 8
SETTINGS = {
    "steps": STEPS,
    "batch.prompts": 8,
    "generation.max_new_tokens": 8,
    "algorithm.kl.target": 0.5,
    "algorithm.score.scale": True,
    "eval.every": 2,
    "checkpoint.every": 1,
}
LIGHT = {"batch.prompts": 4, "generation.max_new_tokens": 4, "data.eval": None, "devices.ranks": 1}
KILLS = int(os.environ.get("REINS_KILLS", "3"))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("unbroken")).train(SETTINGS)


@pytest.fixture
def run(unbroken, tmp_path):
    """A copy of the unbroken run."""
    return Run(shutil.copytree(unbroken.folder, tmp_path / "run"))


def saved(run):
    return sorted(int(folder.name[5:]) for folder in (run.folder / "checkpoints").glob("step-*"))


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def events_with(run, field):
    return [event for event in run.records("events") if field in event]


def without_times(run):
    return [{k: v for k, v in step.items() if not k.startswith("time/")} for step in run.records("metrics")]


def assert_equal_runs(run, unbroken):
    assert without_times(run) == without_times(unbroken)
    assert run.records("samples") == unbroken.records("samples")
    assert run.state(STEPS) == unbroken.state(STEPS)
    for group in ("weights", "first_moment", "second_moment"):
        np.testing.assert_equal(run.tensors(STEPS, group), unbroken.tensors(STEPS, group))


def spoil(run, step):
    part = run.checkpoint(step) / "part-1.safetensors"
    part.write_bytes(part.read_bytes()[:-4] + b"oops")


def lose_after(run, step):
    for later in range(step + 1, STEPS + 1):
        shutil.rmtree(run.checkpoint(later))
    (run.folder / "status.json").write_text("")


@contextmanager
def supervising(*arguments):
    command = [REINS, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def status_with_ranks(run, supervisor):
    """Read from the file, since a step can be over before `reins status` answers."""
    with suppress(FileNotFoundError):
        status = run.json("status.json")
        return status if status["pid"] == supervisor.pid and status["ranks"] else None


def test_pruning_keeps_the_newest_the_best_the_pinned_and_the_one_being_read(run, tmp_path):
    best = max((2, 4, 6, 8), key=lambda step: run.metrics(step)["eval/reward/mean"])
    for command, step in [("pin", 1), ("pin", 3), ("unpin", 1)]:
        reins(command, run.folder, "--step", step)
    reader = os.open(run.checkpoint(5), os.O_RDONLY)
    fcntl.flock(reader, fcntl.LOCK_SH)
    # Under this weight, the later steps have a best of their own.
    run.resume({"steps": 11, "checkpoint.keep": 2, "rewards.0.weight": -1})
    os.close(reader)

    later = max((10, 11), key=lambda step: run.metrics(step)["eval/reward/mean"])
    kept = sorted([3, 5, best, 10, 11])
    assert sorted(os.listdir(run.folder / "checkpoints")) == [f"step-{step:06}" for step in kept]
    pruned = events_with(run, "pruned")
    assert sorted(event["pruned"] for event in pruned) == sorted(set(range(1, 12)) - set(kept))
    assert run.records("events").index(pruned[0]) > run.records("events").index(events_with(run, "path")[8])
    assert f"checkpoints: {', '.join(map(str, kept))}  pinned: 3\n" in reins("status", run.folder).stdout
    for step, exported in [(3, 3), ("best", best)]:
        done = reins("export", run.folder, "--step", step, "--out", tmp_path / str(step))
        assert f"Exported step {exported}." in done.stderr
    assert f"The best since then is step {later}." in done.stderr
    assert "no checkpoint of step 1." in reins("pin", run.folder, "--step", 1, expect=2).stderr


def test_a_finished_run_whose_last_checkpoint_is_damaged_makes_it_again(run, unbroken):
    with (run.checkpoint(8) / "part-0.safetensors").open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(b"oops")
    assert "damaged" in reins("pin", run.folder, expect=2).stderr
    run.resume()
    assert_equal_runs(run, unbroken)


def test_a_pin_holds_on_a_live_run_and_an_unpin_frees_it(live):
    run = live(**LIGHT | {"checkpoint.every": 1, "checkpoint.keep": 1})
    reins("pause", run.folder)
    (step,) = saved(run)
    reins("pin", run.folder)
    run.resume()
    run.wait_for(lambda status: status["checkpoint_step"] >= step + 2)
    assert saved(run)[0] == step
    reins("unpin", run.folder, "--step", step)
    reins("stop", run.folder)
    assert saved(run) == [run.status()["step"]]


def test_damaged_checkpoints_are_set_aside_and_the_newest_sound_one_is_used(run, unbroken):
    spoil(run, 8)
    manifest = run.json("checkpoints/step-000007/manifest.json")
    manifest["state"]["updates"] += 1
    (run.checkpoint(7) / "manifest.json").write_text(json.dumps(manifest))
    os.truncate(run.checkpoint(6) / "part-0.safetensors", 1000)
    (run.checkpoint(5) / "manifest.json").unlink()
    damaged = {step: contents(run.checkpoint(step)) for step in (5, 6, 7, 8)}

    told = run.resume({"steps": STEPS}).stderr
    assert "step 8 is damaged: part-1.safetensors does not match its checksum" in told
    assert "step 7 is damaged: its manifest does not match its checksum" in told
    assert told.count("the run continues from step 4") == 4
    for step, files in damaged.items():
        assert contents(run.folder / "checkpoints" / "damaged" / f"step-{step:06}") == files
    assert_equal_runs(run, unbroken)


def test_a_detached_resume_names_a_damaged_file_by_its_real_path(run):
    manifest = run.checkpoint(STEPS) / "manifest.json"
    manifest.unlink()
    assert f"Cannot read {manifest}" in run.resume({"steps": STEPS}, "--detach").stderr
    run.wait_for(lambda status: status["state"] == "finished")
    assert any(f"Cannot read {manifest}" in event["text"] for event in run.records("events"))


def test_a_resume_waits_for_the_rank_that_records_the_supervisors_death(run, unbroken):
    lose_after(run, STEPS - 1)
    (run.folder / "status.json").write_text(json.dumps(unbroken.json("status.json") | {"state": "paused"}))
    with (run.folder / "lock").open("a") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        with supervising("resume", run.folder) as resuming:
            time.sleep(0.5)
            fcntl.lockf(lock, fcntl.LOCK_UN)
            assert resuming.wait(120) == 0
    assert_equal_runs(run, unbroken)


def test_a_run_detaches_from_a_command_whose_input_is_closed(tmp_path):
    command = [REINS, "train", "offline", "--out", tmp_path, *set_flags(LIGHT | {"steps": 1}), "--detach"]
    subprocess.run(["sh", "-c", '"$@" <&-', "sh", *command], check=True)
    status = Run(tmp_path).wait_for(lambda status: status["state"] not in ("starting", "running"))
    assert status["state"] == "finished"


def test_a_refused_resume_moves_nothing(run):
    spoil(run, STEPS)
    before = contents(run.folder)
    assert "error: seed" in run.resume({"seed": 1}, expect=2).stderr
    assert contents(run.folder) == before

    for step in range(1, STEPS):
        spoil(run, step)
    before = contents(run.folder)
    assert "No checkpoint of this run is valid" in run.resume({"steps": 9}, expect=2).stderr
    assert contents(run.folder) == before


def test_a_checkpoint_of_a_newer_format_is_not_taken_for_damage(run):
    (run.checkpoint(STEPS) / "manifest.json").write_text('{"format": 99}')
    assert "Upgrade Reins" in run.resume({"steps": 9}, expect=2).stderr
    assert saved(run)[-1] == STEPS


def test_torn_last_lines_are_named_and_set_aside(run, unbroken):
    lose_after(run, 7)
    (run.folder / "status.json").write_text(json.dumps(unbroken.json("status.json") | {"state": "running"}))
    streams = ("metrics", "samples", "events")
    for stream in streams:
        with (run.folder / f"{stream}.jsonl").open("a") as file:
            file.write('{"step": 9, "to')

    told = run.resume().stderr
    for stream in streams:
        assert f"{stream}.jsonl ended in an incomplete line" in told
        (aside,) = run.folder.glob(f"overtaken/*/{stream}.jsonl")
        assert aside.read_bytes().endswith(b'{"step": 9, "to')
    earlier = unbroken.records("events")
    assert run.records("events")[: len(earlier)] == earlier
    assert_equal_runs(run, unbroken)


def test_records_that_lack_saved_steps_are_refused(run):
    metrics = run.folder / "metrics.jsonl"
    os.truncate(metrics, metrics.stat().st_size - 9)
    before = contents(run.folder)
    assert "metrics.jsonl is shorter than it was" in run.resume({"steps": 9}, expect=2).stderr
    assert contents(run.folder) == before


@pytest.mark.parametrize("every, phase", [(1, "save"), (0, "append")])
def test_a_full_disk_is_named_on_record_and_costs_nothing_saved(run, unbroken, tmp_path, every, phase):
    disk = tmp_path / "disk"
    disk.mkdir()
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*own_mounts, "mount", "-t", "tmpfs", "none", disk], check=False).returncode != 0:
        pytest.skip("a small disk needs user namespaces")
    lose_after(run, 6)
    before = contents(run.checkpoint(6))
    # The room left takes the reserve and some steps' records, but no checkpoint.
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
    # Training goes on during a save, so the write that fails first may be a part, a record or the status.
    assert re.findall(r"The checkpoint of step (\d+) did not fit", text) == (["7"] if phase == "save" else [])
    assert run.status()["step"] in (7, 8) or phase != "save"
    assert not events_with(run, "restart")
    assert len(os.listdir(run.folder / "checkpoints")) == 6 and contents(run.checkpoint(6)) == before
    assert all(file.read_bytes().endswith(b"\n") for file in run.folder.glob("*.jsonl"))
    run.resume(SETTINGS)
    assert_equal_runs(run, unbroken)


def test_a_limit_on_file_sizes_is_told_like_a_full_disk_and_leaves_no_half_fork(run, tmp_path):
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
    told = "File too large. The checkpoint of step 9 did not fit. What was saved before is intact"
    assert done.returncode == 1 and told in done.stderr
    assert len(os.listdir(run.folder / "checkpoints")) == STEPS


def test_a_run_that_another_program_has_open_is_refused_and_untouched(run):
    before = contents(run.folder)
    with (run.folder / "lock").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "is in use by another process" in run.resume({"steps": 9}, expect=2).stderr
        for command in (["train", "offline"], ["fork", run.folder]):
            assert "already holds a run" in reins(*command, "--out", run.folder, expect=2).stderr
    assert contents(run.folder) == before


def test_an_unchanged_fork_equals_its_parent_and_needs_it_no_more(run, unbroken, tmp_path):
    fork = Run(tmp_path / "fork")
    reins("fork", run.folder, "--step", 5, "--out", fork.folder, "--detach")
    began = int(run.json("manifest.json")["created"])
    shutil.rmtree(run.folder)
    assert fork.wait_for(lambda now: now["state"] not in ("starting", "running"))["state"] == "finished"

    assert fork.json("manifest.json")["parent"] == {"run": str(run.folder), "step": 5, "began": began}
    assert saved(fork) == [5, 6, 7, 8]
    assert fork.records("metrics")[:6] == unbroken.records("metrics")[:6]
    assert [event["step"] for event in events_with(fork, "path")] == list(range(1, STEPS + 1))
    assert_equal_runs(fork, unbroken)


def test_a_fork_takes_new_settings_and_a_new_seed_but_no_other_model(run, unbroken, tmp_path):
    fork = Run(tmp_path / "fork")
    forking = ["fork", run.folder, "--out", fork.folder, "--step"]
    refused = reins(*forking, 5, "--set", "policy.trainable_layers=1", "--set", "steps=4", expect=2).stderr
    assert "error: policy.trainable_layers" in refused and "error: steps" in refused
    assert "no checkpoint of step 9" in reins(*forking, 9, expect=2).stderr
    spoil(run, 2)
    assert "is damaged" in reins(*forking, 2, expect=2).stderr
    assert not fork.folder.exists()

    before = contents(run.folder)
    told = reins(*forking, 5, *set_flags({"seed": 1, "optimizer.lr": 0.001, "steps": 6})).stderr
    assert "seed changed from 0 to 1" in told and fork.metrics(6)["optimizer/lr"] == 0.001
    assert fork.samples(5) == unbroken.samples(5)
    assert [s["prompt"] for s in fork.samples(6)] != [s["prompt"] for s in unbroken.samples(6)]
    assert contents(run.folder) == before

    # The checkpoint that it then goes back to has the parent's seed.
    samples = fork.samples(6)
    spoil(fork, 6)
    fork.resume({"steps": 6})
    assert fork.samples(6) == samples


def test_a_restart_after_a_dead_rank_equals_the_unbroken_run(unbroken, tmp_path, monkeypatch):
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
    assert_equal_runs(run, unbroken)


def test_restarts_are_bounded_and_follow_a_rank_that_is_given_up_on(live):
    run = live(**LIGHT | {"health.restarts": 1, "health.abort_seconds": 5})
    frozen = run.status()["ranks"][0]["pid"]
    os.kill(frozen, signal.SIGSTOP)
    status = run.wait_for(lambda now: now["ranks"] and now["ranks"][0]["pid"] != frozen)
    assert not is_alive(frozen)
    os.kill(status["ranks"][0]["pid"], signal.SIGKILL)
    assert "SIGKILL" in run.wait_for(lambda now: now["state"] == "failed")["diagnosis"]["text"]
    (restart,) = events_with(run, "restart")
    assert "from the beginning" in restart["text"] and "silent" in restart["cause"]


def test_no_restart_takes_up_prompts_that_have_changed(live, tmp_path):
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


def kill_at_a_random_moment(run, supervisor, dice, in_a_save):
    """Returns when every process is gone, and whether the kill cut the run short."""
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


def test_runs_that_are_killed_at_random_moments_end_equal_to_the_unbroken_one(unbroken, tmp_path):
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
        assert_equal_runs(run, unbroken)
        assert not (run.folder / "checkpoints" / "damaged").exists()
        shutil.rmtree(run.folder)
