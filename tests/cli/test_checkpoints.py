"""`reins checkpoints`, `eval --save`, `delete-checkpoint`, and RUN@STEP in every command."""

import fcntl
import json
import os
import shutil

import pytest
from programs import Run, answers, printed_rows, reins

pytestmark = pytest.mark.slow

SMALL = {"devices.ranks": 1, "devices.threads": 1, "batch.prompts": 8, "batch.mini": 8}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Checkpoints at steps 1 to 4, of which 2 and 4 were evaluated."""
    folder = tmp_path_factory.mktemp("checkpoints") / "run"
    return Run(folder).train(SMALL | {"steps": 4, "checkpoint.every": 1, "eval.every": 2})


@pytest.fixture
def run(trained, tmp_path):
    return Run(shutil.copytree(trained.folder, tmp_path / "run"))


def listed(run):
    return {each["step"]: each for each in json.loads(reins("checkpoints", run.folder, "--json").stdout)}


def best_recorded(run):
    return max((2, 4), key=lambda step: run.metrics(step)["eval/reward/mean"])


def test_the_list_has_each_checkpoints_records_size_and_marks(run):
    reins("pin", f"{run.folder}@1")
    (run.checkpoint(3) / "manifest.json").write_text("{")
    found = listed(run)
    assert list(found) == [1, 2, 3, 4]
    for step, each in found.items():
        assert each["metrics"] | {"step": step} == run.metrics(step)
        assert each["bytes"] == sum(file.stat().st_size for file in run.checkpoint(step).iterdir())
        marks = (each["pinned"], each["best"], each["latest"], "problem" in each)
        assert marks == (step == 1, step == best_recorded(run), step == 4, step == 3)
    header, *rows = reins("checkpoints", run.folder).stdout.splitlines()
    assert header.split() == ["STEP", "reward/mean", "eval/reward/mean", "eval/kl/sequence", "SIZE"]
    assert rows[0].split()[2] == "-" and rows[0].endswith("pinned") and rows[2].endswith("unreadable")


def test_a_saved_evaluation_is_listed_and_ranked(run):
    assert "not comparable" in reins("eval", run.folder, "--save", "--set", "seed=5", expect=2).stderr
    (printed,) = printed_rows(reins("eval", f"{run.folder}@3", "--save"))
    assert listed(run)[3]["evaluation"]["metrics"] | {"step": 3} == printed

    file = run.checkpoint(3) / "eval.json"
    saved = json.loads(file.read_text())
    saved["metrics"]["eval/reward/mean"] = 1000
    for text, best in (
        (json.dumps(saved), 3),
        (json.dumps(saved | {"rewards_changed": True}), best_recorded(run)),
        ("{", best_recorded(run)),
    ):
        file.write_text(text)
        (only,) = json.loads(reins("checkpoints", f"{run.folder}@best", "--json").stdout)
        assert (only["step"], only["best"]) == (best, True)


def test_commands_take_the_step_after_the_at_sign(run, tmp_path):
    best = best_recorded(run)
    assert json.loads(reins("fork", f"{run.folder}@3", "--plan").stdout)["step"] == 3
    assert f"step {best}" in reins("export", f"{run.folder}@best", "--out", tmp_path / "out").stderr
    assert {sample["step"] for sample in printed_rows(reins("samples", f"{run.folder}@best"))} == {best}
    assert answers("generate", f"{run.folder}@1", lines=[{"prompt": "a"}])[0]["step"] == 1
    status = reins("status", f"{run.folder}@2")
    assert "finished" in status.stdout and "covers the whole run" in status.stderr
    assert "has finished its 4 steps" in reins("resume", f"{run.folder}@4").stderr

    for command, step, flags, message in (
        ("pin", 2, ["--step", 3], "already names a step"),
        ("fork", 2, ["--before", 3], "already names a step"),
        ("pin", "bset", [], "is not a step"),
        ("pin", "", [], "is not a step"),
        ("status", 7, [], "1, 2, 3, 4"),
        ("resume", 2, [], "reins fork"),
        ("trash", 2, [], "changes a whole run"),
    ):
        assert message in reins(command, f"{run.folder}@{step}", *flags, expect=2).stderr
    assert not any(each["pinned"] for each in listed(run).values())


def test_a_run_whose_name_has_an_at_sign_keeps_its_name(run, tmp_path):
    other = Run(shutil.copytree(run.folder, tmp_path / "run@2"))
    reins("pin", other.folder)
    reins("pin", f"{other.folder}@1")
    assert [step for step, each in listed(other).items() if each["pinned"]] == [1, 4]
    assert not any(each["pinned"] for each in listed(run).values())


def test_deleting_spares_what_is_pinned_or_in_use_and_warns_of_the_last(run):
    reins("pin", f"{run.folder}@1")
    assert "No checkpoint is named" in reins("delete-checkpoint", run.folder, expect=2).stderr
    assert "is pinned" in reins("delete-checkpoint", f"{run.folder}@1", "--force", expect=2).stderr
    reader = os.open(run.checkpoint(2), os.O_RDONLY)
    fcntl.flock(reader, fcntl.LOCK_SH)
    assert "is in use" in reins("delete-checkpoint", f"{run.folder}@2", expect=2).stderr
    os.close(reader)
    assert "go back to step 3" in reins("delete-checkpoint", f"{run.folder}@4", expect=2).stderr
    assert list(listed(run)) == [1, 2, 3, 4]

    before = run.untimed_metrics()
    reins("delete-checkpoint", f"{run.folder}@2")
    reins("delete-checkpoint", f"{run.folder}@4", "--force")
    assert sorted(os.listdir(run.folder / "checkpoints")) == ["step-000001", "step-000003"]
    assert [event["pruned"] for event in run.events("info") if "pruned" in event] == [2, 4]
    assert run.status()["checkpoint_step"] == 3
    run.resume({"steps": 5})
    assert run.untimed_metrics()[:5] == before


def test_a_run_that_started_from_a_checkpoint_outlives_it(run, tmp_path):
    child = Run(tmp_path / "child").train(SMALL | {"steps": 1, "policy.model": f"{run.folder}@2"})
    reins("delete-checkpoint", f"{run.folder}@2")
    child.resume({"steps": 2})
    assert child.status()["step"] == 2


def test_a_live_run_keeps_the_checkpoint_that_it_would_recover_from(live):
    run = live(**SMALL, **{"checkpoint.every": 1})
    reins("pause", run.folder)
    *_, earlier, latest = listed(run)
    assert "to recover" in reins("delete-checkpoint", f"{run.folder}@{latest}", "--force", expect=2).stderr
    shard = run.checkpoint(latest) / "part-0.safetensors"
    valid = shard.read_bytes()
    shard.write_bytes(valid[:-1] + bytes([valid[-1] ^ 1]))
    assert "to recover" in reins("delete-checkpoint", f"{run.folder}@{earlier}", expect=2).stderr
    shard.write_bytes(valid)
    reins("delete-checkpoint", f"{run.folder}@{earlier}")
    reins("resume", run.folder)
    reins("stop", run.folder)
    assert [event["pruned"] for event in run.events("info") if "pruned" in event] == [earlier]


def test_after_a_live_change_of_weight_the_best_has_the_new_weight(live):
    rewards = [{"name": "size", "type": "length", "unit": "characters", "weight": 100}]
    run = live(**SMALL, **{"rewards": rewards, "eval.every": 1})
    reins("pause", run.folder)
    before = run.status()["step"]
    reins("set", run.folder, "rewards.size.weight=1")
    reins("checkpoint", run.folder)
    reins("resume", run.folder)
    run.wait_for(lambda status: status["step"] > before)
    reins("stop", run.folder)
    last = run.status()["step"]
    recorded = run.metrics(before)["eval/reward/mean"]
    assert recorded > run.metrics(last)["eval/reward/mean"]
    assert json.loads(reins("fork", f"{run.folder}@best", "--plan").stdout)["step"] > before
    (again,) = printed_rows(reins("eval", f"{run.folder}@{before}"))
    assert again["eval/reward/mean"] == pytest.approx(recorded)
