"""Queued runs start in turn as cores become free."""

import json
import os
import signal
import socket

import pytest
from programs import ONE_STEP, Run, is_alive, reins, wait_until
from queued_runs import WHOLE_CPU, hold_cpu


@pytest.mark.slow
def test_entries_wait_for_cores_and_one_that_fails_blocks_none(idle_ranks, queue, tmp_path):
    by_hand = hold_cpu(tmp_path)
    prompts = tmp_path / "prompts.txt"
    prompts.write_text("one\ntwo\nthree\nfour\n")
    queue.add("broken", {"data.train": prompts})
    assert [queue.add("next", WHOLE_CPU).stdout for _ in range(3)] == ["next\n", "next-2\n", "next-3\n"]
    entries = queue.entries()
    assert "by-hand" in entries["broken"]["waits_for"]
    assert entries["next"]["waits_for"] == "its turn, after broken"

    assert "Did you mean next-2?" in reins("queue", "remove", "next", "nxt-2", expect=2).stderr
    reins("queue", "remove", "next-2")
    prompts.unlink()
    reins("stop", by_hand.folder)
    run = queue.started("next")
    entries = queue.entries()
    assert {name: entry["state"] for name, entry in entries.items()} == {
        "broken": "failed",
        "next": "started",
        "next-3": "waiting",
    }
    assert "data.train" in entries["broken"]["error"] and entries["broken"]["run"] is None
    assert run.folder.name in entries["next-3"]["waits_for"]

    os.kill(run.status()["ranks"][0]["pid"], signal.SIGKILL)
    queue.started("next-3")
    assert queue.entries()["next"]["state"] == "failed"
    assert "Rank 0 was killed by SIGKILL" in reins("queue", "list").stdout


def test_small_runs_share_the_cores(idle_ranks, queue):
    cores = json.loads(reins("devices", "--json").stdout)["cpu"]["cores"]
    if cores < 2:
        pytest.skip("It takes two cores.")
    for name, threads in (("one", 1), ("rest", cores - 1), ("more", 1)):
        queue.add(name, {"devices.threads": threads})
    queue.started("rest")
    assert (
        queue.entries()["more"]["waits_for"] == f"1 core; 0 of {cores} free, the rest used by one-1, rest-1"
    )


def test_a_killed_queue_worker_is_replaced_and_its_run_keeps_its_folder(idle_ranks, queue, tmp_path):
    by_hand = hold_cpu(tmp_path)
    queue.add("kept", env={"REINS_RUNS": str(tmp_path / "elsewhere")})
    worker = queue.entries()["kept"]["waiter"]
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not is_alive(worker))
    reins("stop", by_hand.folder)
    assert "queue worker was missing" in reins("queue", "list").stderr
    run = queue.started("kept")
    try:
        assert run.folder == tmp_path / "elsewhere" / "kept-1"
        queue.add("behind", WHOLE_CPU)
        assert "kept-1" in queue.entries()["behind"]["waits_for"]
        reins("queue", "remove", "behind")
    finally:
        reins("stop", run.folder)


def test_entries_that_cannot_be_read_are_shown_and_left_alone(idle_ranks, queue):
    queue.folder.mkdir(parents=True)
    files = {"torn.json": '{"format": 1, "na', "later.json": '{"format": 3, "name": "future"}'}
    for name, text in files.items():
        (queue.folder / name).write_text(text)
    queue.add("sound")
    queue.started("sound")
    entries = queue.entries()
    assert "damaged" in entries["torn"]["error"] and "queue format 3" in entries["future"]["error"]
    assert all((queue.folder / name).read_text() == text for name, text in files.items())
    assert queue.stored("sound")["format"] == 1


def test_a_reward_server_is_checked_when_a_run_is_added(queue):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        rewards = [{"type": "http", "url": f"http://127.0.0.1:{deaf.getsockname()[1]}/"}]
        assert "cannot be reached" in queue.add("s", {"rewards": rewards}, expect=2).stderr


@pytest.mark.slow
def test_deleting_a_checkpoint_that_a_queued_run_names_needs_force(queue, tmp_path):
    first = Run(tmp_path / "first").train(ONE_STEP | {"steps": 3, "checkpoint.every": 1})
    holder = Run(tmp_path / "holder").train(ONE_STEP | WHOLE_CPU | {"steps": 100_000}, "--detach")
    reins("pause", holder.folder)
    queue.add("next", {"policy.model": f"{first.folder}@2"})
    assert "The queued run next" in reins("delete-checkpoint", f"{first.folder}@2", expect=2).stderr
    reins("delete-checkpoint", f"{first.folder}@1")
