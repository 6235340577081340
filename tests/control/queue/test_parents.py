"""A queued run starts from the result of another queued run."""

import json
import shutil
import socket
from pathlib import Path

import pytest
from programs import ONE_STEP, ROOT, check, reins, set_flags, wait_until, write_config, write_rows
from queued_runs import IN_THE_WAY, WHOLE_CPU, hold_cpu

SMALL = {"steps": 1, "batch": {"prompts": 2}, "devices": {"type": "cpu", "ranks": 1, "threads": 1}}


def add_reward_model(queue, tmp_path, model):
    rows = [{"prompt": f"{n}", "chosen": " yes", "rejected": " no"} for n in range(4)]
    config = SMALL | {
        "name": "rm",
        "policy": {"model": model},
        "algorithm": {"name": "reward_model"},
        "data": {"train": write_rows(tmp_path / "pairs.jsonl", rows)},
    }
    return reins("queue", "add", write_config(tmp_path / "rm.json", config))


def failure_of(queue, name):
    wait_until(lambda: queue.stored(name)["state"] != "waiting")
    assert (queue.stored(name)["state"], queue.stored(name)["run"]) == ("failed", "")
    return queue.entries()[name]["error"]


@pytest.mark.slow
def test_sft_a_reward_model_and_ppo_are_queued_at_once(queue, live, tmp_path):
    in_the_way = live(**IN_THE_WAY)
    rows = write_rows(tmp_path / "sft.jsonl", [{"prompt": f"{n}", "completion": " yes"} for n in range(4)])
    sft = SMALL | {
        "name": "sft",
        "policy": {"model": "builtin:tiny"},
        "algorithm": {"name": "sft"},
        "data": {"train": rows, "eval": rows},
    }
    reins("queue", "add", write_config(tmp_path / "sft.json", sft))
    assert "rm waits for sft to finish" in add_reward_model(queue, tmp_path, "sft").stderr
    rewards = [{"type": "classifier", "model": "queue:rm"}]
    queue.add("ppo", {"policy.model": "sft@best", "rewards": rewards, "algorithm.critic.model": "rm"})
    assert sorted(queue.entries()["ppo"]["waits_for"].split()) == ["and", "finish", "rm", "sft", "to"]
    reins("stop", in_the_way.folder)
    runs = {name: queue.started(name) for name in ("sft", "rm", "ppo")}
    runs["ppo"].wait_for(lambda status: status["state"] == "finished")

    def run_of(name, key):
        return Path(runs[name].json("manifest.json")["models"][key]["model"]).parent.parent

    assert run_of("rm", "policy") == run_of("ppo", "policy") == runs["sft"].folder
    assert run_of("ppo", "rewards[0]") == run_of("ppo", "algorithm.critic.model") == runs["rm"].folder


def test_a_child_is_checked_against_what_its_parent_will_be(idle_ranks, queue, tmp_path):
    hold_cpu(tmp_path)
    queue.add("policy", {"steps": 4, "checkpoint.every": 2})
    add_reward_model(queue, tmp_path, "builtin:tiny")
    for settings, reported in [
        ({"policy.model": "policy", "policy.trainable_layers": 99}, "The model has only"),
        ({"policy.model": "rm"}, "trains a reward model"),
        ({"rewards": [{"type": "classifier", "model": "policy"}]}, "rewards[0].model: The run queue:policy"),
        ({"policy.adapter": "policy"}, "not an adapter"),
        ({"policy.model": "policy@best"}, "has no eval data"),
        ({"policy.model": "policy@6"}, "only 4 steps"),
        ({"policy.model": "policy@3"}, "will save no checkpoint of step 3"),
        ({"policy.model": "queue:other"}, 'no entry "other"'),
    ]:
        assert reported in queue.add("child", settings, expect=2).stderr
    assert list(queue.entries()) == ["policy", "rm"]
    child = ONE_STEP | {"policy.model": "policy"}
    assert check(child)["waits_for"] == ["policy"]
    assert "reins queue add" in reins("train", "offline", *set_flags(child), expect=2).stderr


def test_children_fail_with_the_cause_when_a_parent_is_removed_or_cannot_start(idle_ranks, queue, tmp_path):
    by_hand = hold_cpu(tmp_path)
    (prompts := tmp_path / "prompts.txt").write_text("one\ntwo\nthree\nfour\n")
    queue.add("removed")
    queue.add("broken", {"data.train": prompts})
    for name, parent in {"a": "removed", "b": "a", "c": "broken"}.items():
        queue.add(name, {"policy.model": parent})
    reins("queue", "remove", "removed")
    queue.add("removed")  # a later entry of that name is another run
    assert "removed, which this run starts from, was removed from the queue" in failure_of(queue, "a")
    assert failure_of(queue, "b").startswith("a, which this run starts from, could not start: removed,")
    prompts.unlink()
    reins("stop", by_hand.folder)
    assert "prompts.txt" in failure_of(queue, "c")


@pytest.mark.slow
def test_a_child_of_a_live_run_blocks_no_other_entry_and_fails_if_that_run_is_stopped(queue, live):
    parent = live(**{"batch.prompts": 4, "devices.ranks": 1, "devices.threads": 1})
    reins("pause", parent.folder)
    queue.add("child", WHOLE_CPU | {"policy.model": parent.folder})
    queue.add("unrelated")
    assert queue.entries()["unrelated"]["waits_for"] != "its turn, after child"
    assert queue.entries()["child"]["waits_for"] == "live-0 to finish"
    assert (queue.stored("child")["format"], queue.stored("unrelated")["format"]) == (2, 1)
    reins("stop", parent.folder)
    assert "live-0, which this run starts from, was stopped at step" in failure_of(queue, "child")


@pytest.mark.slow
def test_a_name_means_its_latest_entry_unless_it_is_a_runs_folder(queue, live):
    queue.add("sft")
    older = queue.started("sft")
    older.wait_for(lambda status: status["state"] == "finished")
    live(**IN_THE_WAY)
    queue.add("sft")
    assert "This is the latest, sft-2" in queue.add("new", {"policy.model": "sft"}).stderr
    assert queue.entries()["new"]["waits_for"] == "sft-2 to finish"
    assert "the earlier of the entries" in queue.add("old", {"policy.model": "queue:sft"}).stderr
    assert queue.stored("old")["config"]["policy"]["model"] == str(older.folder)
    shutil.copytree(older.folder, older.folder.with_name("sft-2"))
    assert "The folder is used" in queue.add("folder", {"policy.model": "sft-2"}).stderr
    assert "parents" not in queue.stored("folder")


def test_an_entry_of_the_last_release_can_be_a_parent(idle_ranks, queue, tmp_path):
    hold_cpu(tmp_path)
    queue.add("old")
    (file,) = queue.folder.glob("*.json")
    released = "format state name place batch added host run error needs working_folder environment config"
    write_config(tmp_path / "entry", {key: json.loads(file.read_text())[key] for key in released.split()})
    (tmp_path / "entry").replace(file)
    queue.add("child", {"policy.model": "old"})
    assert [entry["state"] for entry in queue.entries().values()] == ["waiting"] * 2


@pytest.mark.slow
def test_what_a_waiting_child_needs_is_not_pruned_deleted_or_trashed(queue, live):
    blocker = live(**IN_THE_WAY)
    reins("pause", blocker.folder)
    small = {"batch.prompts": 4, "devices.ranks": 1, "devices.threads": 1}
    parent = live(**small, **{"checkpoint.every": 1, "checkpoint.keep": 1})
    reins("pause", parent.folder)
    needed = parent.status()["step"] + 1
    queue.add("child", WHOLE_CPU | {"policy.model": f"{parent.folder}@{needed}"})
    reins("resume", parent.folder)
    parent.wait_for(lambda status: status["checkpoint_step"] > needed + 1)
    reins("stop", parent.folder)
    assert parent.checkpoint(needed).exists() and not parent.checkpoint(needed + 1).exists()
    assert "queued run child" in reins("delete-checkpoint", f"{parent.folder}@{needed}", expect=2).stderr
    assert "queued run child" in reins("trash", parent.folder, expect=2).stderr


@pytest.mark.slow
def test_stored_entries_of_both_formats_start(queue):
    fixtures = ROOT / "tests" / "fixtures"
    queue.folder.mkdir(parents=True)
    for file in fixtures.glob("format-*/queue/*.json"):
        entry = json.loads(file.read_text()) | {"host": socket.gethostname()}
        entry["config"]["data"]["train"] = str(fixtures / "format-1" / "prompts.txt")
        (queue.folder / file.name).write_text(json.dumps(entry, indent=2))
    assert sorted(queue.entries()) == ["first", "second"]
    first, second = queue.started("first"), queue.started("second")
    second.wait_for(lambda status: status["state"] == "finished")
    assert first.folder in Path(second.json("manifest.json")["models"]["policy"]["model"]).parents
