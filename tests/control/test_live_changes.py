"""`reins set` changes a live run's settings."""

import math
import os
import signal

import pytest
from programs import Run, reins, set_flags, wait_until
from socket_client import Client

ONE_RANK = {"devices.ranks": 1, "devices.threads": 1}
LIGHT = {"batch.prompts": 4, "batch.epochs": 1, "generation.max_new_tokens": 4, "data.eval": None}


def changes(run):
    return [(event["step"], event["key"], event["was"], event["value"]) for event in run.events("change")]


def paused_at(run):
    reins("pause", run.folder)
    return run.status()["step"]


def advance(run, steps):
    """Lets a paused run make at least so many steps, and pauses it again."""
    last = run.status()["step"] + steps
    reins("resume", run.folder)
    run.wait_for(lambda status: status["step"] >= last)
    return paused_at(run)


@pytest.mark.slow
def test_a_change_holds_on_all_ranks_from_its_step_as_it_does_in_a_fork(live, tmp_path):
    run = live(**LIGHT | {"optimizer.schedule": "cosine", "algorithm.kl.target": 1000})
    step = paused_at(run)
    reins("checkpoint", run.folder)
    output = reins("set", run.folder, "optimizer.lr=.001", "algorithm.kl.coef=0.5").stderr
    assert f"from step {step + 1} on" in output
    assert changes(run) == [
        (step + 1, "optimizer.lr", 0.003, 0.001),
        (step + 1, "algorithm.kl.coef", 0.02, 0.5),
    ]
    last = advance(run, 2)
    reins("stop", run.folder)

    def schedule(at):
        return (1 + math.cos(math.pi * (at - 1) / 100_000)) / 2

    assert run.metrics(step)["optimizer/lr"] == pytest.approx(0.003 * schedule(step), rel=1e-12)
    assert run.metrics(step + 1)["optimizer/lr"] == pytest.approx(0.001 * schedule(step + 1), rel=1e-12)
    assert run.metrics(step + 1)["kl/coef"] == 0.5
    # Far under its target, the controller lowers it by 20% in 10,000 samples, of which a step has 4.
    assert run.metrics(step + 2)["kl/coef"] == pytest.approx(0.5 * (1 - 0.2 * 4 / 10_000), rel=1e-12)

    # The fork's ranks read the values from their configuration.
    fork = Run(tmp_path / "fork")
    requested = {"optimizer.lr": 0.001, "algorithm.kl.coef": 0.5, "checkpoint.every": last}
    reins("fork", run.folder, "--step", step, "--out", fork.folder, *set_flags(requested), "--detach")
    try:
        wait_until(fork.checkpoint(last).exists)
    finally:
        reins("stop", fork.folder)
    ours, theirs = run.tensors(last, "weights"), fork.tensors(last, "weights")
    assert all((ours[name] == theirs[name]).all() for name in ours)
    assert changes(fork) == changes(run)


@pytest.mark.slow
def test_a_change_outlives_a_restart_and_a_resume(live):
    run = live(**ONE_RANK | LIGHT | {"health.restarts": 1})
    saved = paused_at(run)
    reins("checkpoint", run.folder)
    advance(run, 1)
    reins("resume", run.folder)
    reins("set", run.folder, "optimizer.lr=0.001")
    ((first, *_),) = changes(run)
    run.wait_for(lambda status: status["step"] >= first)
    assert [run.metrics(step)["optimizer/lr"] for step in (first - 1, first)] == [0.003, 0.001]

    os.kill(run.status()["ranks"][0]["pid"], signal.SIGKILL)
    wait_until(lambda: len(changes(run)) == 2)
    run.wait_for(lambda status: status["state"] == "running" and status["step"] > saved)
    assert changes(run)[1] == (saved + 1, "optimizer.lr", 0.003, 0.001)
    assert run.metrics(saved + 1)["optimizer/lr"] == 0.001

    # This one is never applied before the stop, and comes as a file, as it does from another machine.
    step = paused_at(run)
    (run.folder / "lock").write_text("another machine\n")
    reins("set", run.folder, "algorithm.kl.coef=0.3")
    reins("stop", run.folder)
    run.resume({"steps": step + 1})
    assert (run.metrics(step + 1)["optimizer/lr"], run.metrics(step + 1)["kl/coef"]) == (0.001, 0.3)
    assert changes(run)[2:] == [(step + 1, "algorithm.kl.coef", 0.02, 0.3)]


@pytest.mark.slow
def test_a_weight_holds_on_all_ranks_and_in_evaluation_through_a_restart_and_a_fork(live, tmp_path):
    rewards = [
        {"name": "letters", "type": "regex", "pattern": "[a-z]", "measure": "count", "input": "response"},
        {"name": "size", "type": "length", "unit": "characters", "weight": 0},
    ]
    prompts = tmp_path / "eval.txt"
    prompts.write_text("one\ntwo\n")
    evaluation = {"data.eval": prompts, "eval.every": 1, "eval.sets": {"same": prompts}}
    run = live(**LIGHT | evaluation | {"rewards": rewards, "health.restarts": 1})
    saved = paused_at(run)
    # Set before the save, so that this checkpoint holds a weight that its step was not evaluated with.
    reins("set", run.folder, "rewards.size.weight=10")
    reins("checkpoint", run.folder)
    advance(run, 2)
    reins("set", run.folder, "rewards[0].weight=-2")
    second = run.status()["step"] + 1
    advance(run, 1)
    assert changes(run) == [(saved + 1, "rewards.1.weight", 0, 10), (second, "rewards.0.weight", 1, -2)]

    def check_totals(of, letters_from):
        samples = of.records("samples")
        assert {sample["rank"] for sample in samples} == {0, 1} and samples[-1]["step"] >= letters_from
        for sample in samples:
            letters = (-2 if sample["step"] >= letters_from else 1) * sample["rewards"]["letters"]
            assert (
                sample["reward"]
                == letters + (10 if sample["step"] > saved else 0) * sample["rewards"]["size"]
            )

    check_totals(run, second)
    os.kill(run.status()["ranks"][1]["pid"], signal.SIGKILL)
    wait_until(lambda: len(changes(run)) == 3)
    assert changes(run)[2] == (saved + 1, "rewards.0.weight", 1, -2)
    last = advance(run, 1)
    reins("stop", run.folder)
    check_totals(run, saved + 1)
    warning = reins("export", run.folder, "--step", "best", "--out", tmp_path / "best").stderr
    assert f"The best before then is step {saved}." in warning
    assert reins("checkpoints", run.folder).stdout.count("best for its rewards") == 2

    fork = Run(tmp_path / "fork")
    reins("fork", run.folder, "--out", fork.folder, *set_flags({"steps": last + 1}))
    check_totals(fork, saved + 1)
    assert changes(fork) == changes(run)


def test_a_bad_change_is_refused_by_name_and_nothing_is_applied(live):
    run = live(**ONE_RANK | LIGHT)
    paused_at(run)
    before = run.json("config.json")
    for assignment, expected_text in {
        "algorithm.kl.coef=-1": "at least 0",
        "algorithm.kl.coef=much": "at least 0",
        "batch.prompts=8": "resume with --set",
        "kl=1": "no such setting",
        "rewards.1.weight=1": "no such reward",
        "rewards.0.weight=null": "is not allowed",
        "rewards.0.pattern=x": "resume with --set",
        "0.1": "KEY=VALUE",
    }.items():
        assert expected_text in reins("set", run.folder, "optimizer.lr=1e-4", assignment, expect=2).stderr
    client = Client(run)
    for settings in (None, [], {}, {"optimizer.lr": "inf"}, {"optimizer.lr": 1e-4, "seed": 1}):
        reply = client.ask({"type": "command", "command": "set", "settings": settings})
        assert not reply["ok"] and reply["error"]
    assert run.json("config.json") == before and changes(run) == []
    reins("stop", run.folder)
    assert "has ended" in reins("set", run.folder, "optimizer.lr=1e-4", expect=2).stderr
