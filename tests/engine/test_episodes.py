"""Training in an environment: the invariants, what rewards and metrics read, and episodes that fail."""

import os
import signal
from collections import Counter

import numpy as np
import pytest
from episode_jobs import (
    SOURCE,
    assert_neutral_start,
    assert_same_episodes,
    episode_job,
    scores_of_records,
)
from programs import Run, answers, is_alive, printed_rows, reins, signal_if_live, wait_until

pytestmark = pytest.mark.slow


def layout(ranks, sharding="none", gather="auto"):
    return {"devices.ranks": ranks, "devices.sharding": sharding, "devices.gather": gather}


def results(sample):
    return [turn for turn in sample["turns"] if turn["role"] == "tool"]


def with_add(body):
    """The tools, with `body` at the start of add()."""
    return SOURCE.replace("    dawdle()\n    return a + b", f"    {body}\n    return a + b")


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    settings = episode_job(tmp_path_factory.mktemp("tools"), again=0.5)
    return settings | {
        "data.eval": settings["data"]["train"],
        "eval.sets": {"tools": {"data": settings["data"]["train"]}},
    }


@pytest.fixture(scope="module")
def baseline(tools, tmp_path_factory):
    return Run(tmp_path_factory.mktemp("baseline")).train(tools)


@pytest.mark.parametrize(
    "algorithm, kind, split",
    [
        ("grpo", "factory", layout(3, "full", "layer")),  # two groups, so one rank has no episode
        ("ppo", "tools", layout(2, "full", "layer") | {"batch.micro": 1}),
        ("rloo", "agent", layout(2, "optimizer")),
        ("reinforce++", "tools", layout(3, "full", "rollout") | {"generation.cache_tokens": 256}),
    ],
)
def test_the_invariants_hold_for_each_algorithm_and_kind_of_environment(tmp_path, algorithm, kind, split):
    settings = episode_job(tmp_path, kind, again=0.5) | {"algorithm.name": algorithm}
    alone = Run(tmp_path / "alone").train(settings)
    assert all(0 in s["tokens"]["mask"] for s in alone.samples())
    assert_neutral_start(alone)
    assert scores_of_records(alone) == [s["reward"] for s in alone.samples()]
    run = Run(tmp_path / "split").train(settings | split)
    assert_neutral_start(run)
    assert_same_episodes(run, alone)


@pytest.mark.parametrize("backend", ["own", "libtorch"])
def test_resuming_changes_no_bit_whenever_the_tools_finish(tools, baseline, tmp_path, monkeypatch, backend):
    unbroken = baseline
    if backend == "libtorch":
        monkeypatch.setenv("REINS_KERNELS", backend)
        unbroken = Run(tmp_path / "unbroken").train(tools)
        assert_same_episodes(unbroken, baseline)
    run = Run(tmp_path / "run").train(tools | {"steps": 1})
    run.resume({"steps": 2})
    assert [s["tokens"] for s in run.samples()] == [s["tokens"] for s in unbroken.samples()]
    np.testing.assert_equal(run.tensors(2, "weights"), unbroken.tensors(2, "weights"))


def test_a_result_earns_no_reward_and_rescoring_agrees(baseline):
    samples = baseline.samples()
    final = [s["turns"][-1]["content"] if s["turns"][-1]["role"] == "assistant" else "" for s in samples]
    assert [s["reward"] for s in samples] == [float(text == "It is 42.") for text in final]
    assert any("42" in s["response"] and s["reward"] == 0 for s in samples)
    rows = printed_rows(reins("rescore", baseline.folder))
    assert len(rows) >= len(samples) and all(row["reward"] == row["old_reward"] for row in rows)


def test_a_length_reward_measures_all_that_the_policy_wrote(baseline):
    call = {"type": "function", "function": {"name": "add", "arguments": {"a": 1}}}
    turns = [
        {"role": "assistant", "content": "one two", "tool_calls": [call]},
        {"role": "tool", "name": "add", "content": "many words that do not count"},
        {"role": "assistant", "content": "three"},
    ]
    words = 'rewards=[{"type": "length", "unit": "words"}]'
    line = {"prompt": "Sum", "response": "", "turns": turns}
    (answer,) = answers("score", baseline.folder / "config.json", "--set", words, lines=[line])
    assert answer["reward"] == 4
    refused = reins("score", baseline.folder / "config.json", lines=[line | {"turns": [3]}], expect=2)
    assert '"turns" is not a list of messages' in refused.stderr


def test_eval_sets_run_the_environment(baseline):
    for name, prefix in ((None, "eval/"), ("tools", "eval/tools/")):
        samples = [s for s in baseline.samples(2, "eval") if s["set"] == name]
        calls = sum(len(results(s)) for s in samples)
        assert baseline.metrics(2)[prefix + "tools/calls/add"] == pytest.approx(calls / 5) and calls >= 5


def test_rewards_reach_the_instances_on_the_rank_that_played_the_group(tmp_path):
    settings = episode_job(tmp_path, "factory") | layout(2) | {"steps": 1, "batch.prompts": 3}
    live = {"name": "live", "type": "python", "file": tmp_path / "world.py", "function": "live_total"}
    run = Run(tmp_path / "run").train(settings | {"rewards": [live]})
    assert [s["rank"] for s in run.samples()] == [0] * 4 + [1] * 8
    for sample in run.samples():
        calls = [c["function"]["arguments"] for t in sample["turns"] for c in t.get("tool_calls", [])]
        if sample["finish"] == "end":
            total = sample["columns"]["n"] + sum(c["a"] + c["b"] for c in calls)
            assert sample["rewards"] == {"live": total, "environment": total / 100}
    rows = printed_rows(reins("rescore", run.folder, "--set", 'rewards=[{"type": "environment"}]'))
    assert [row["reward"] for row in rows] == [s["rewards"]["environment"] for s in run.samples()]


def test_generate_plays_an_episode_with_the_policy_and_the_reference(baseline):
    (answer,) = answers(
        "generate", baseline.folder, lines=[{"messages": [{"role": "user", "content": "Sum"}]}]
    )
    for speaker in ("policy", "reference"):
        episode = answer[speaker]
        call, result = episode["turns"][:2]
        assert result["content"] == str(sum(call["tool_calls"][0]["function"]["arguments"].values()))
        begin, end = episode["turn_stats"][1]["tokens"]
        assert episode["tokens"]["mask"][:end] == [1] * begin + [0] * (end - begin)
        assert result["content"] in "".join(episode["token_texts"][begin:end])


def test_failures_end_their_own_episodes_and_are_counted(tmp_path):
    calls = [("add", {"a": a, "b": 0}) for a in range(4)] + [("minted", {}), "not JSON"]
    source = with_add("[lambda: 0, lambda: 1 / 0, lambda: time.sleep(60), lambda: os._exit(3)][a]()")
    settings = episode_job(tmp_path, source=source, calls=calls, again=0) | layout(2, "full", "layer")
    settings |= {"steps": 1, "environment.timeout_seconds": 2, "generation.max_new_tokens": 120}
    run = Run(tmp_path / "run").train(settings | {"batch": {"prompts": 4, "samples_per_prompt": 6}})

    def choice(sample):
        made = sample["turns"][0].get("tool_calls")
        return made[0]["function"]["arguments"].get("a", "minted") if made else "malformed"

    count = Counter(map(choice, run.samples()))
    assert len(count) == 6
    for sample in run.samples():
        assert sample["finish"] == {2: "timeout", 3: "crash"}.get(choice(sample), "end")
        assert (
            (sample["reward"] is None)
            == (sample["finish"] != "end")
            == ("environment/failure" in sample["columns"])
        )
    assert scores_of_records(run) == [s["reward"] for s in run.samples()]

    metrics = run.metrics(1)
    adds = sum(count[a] for a in range(4))
    expected = {
        "episode/turns": 1 + (count[0] + count[1] + count["minted"]) / 24,
        "episode/timeouts": count[2],
        "episode/crashes": count[3],
        "tools/calls": (adds + count["minted"]) / 24,
        "tools/failures": 1 - count[0] / (adds + count["minted"]),
        "tools/malformed": count["malformed"] / 24,
        "tools/calls/add": adds / 24,
        "tools/failures/add": 1 - count[0] / adds,
        "tools/calls/unknown": count["minted"] / 24,
        "reward/failed": 0,
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert not any("minted" in name for name in metrics)
    warnings = " ".join(event["text"] for event in run.events("warning"))
    assert 'the tool "add" took longer' in warnings and 'the tool "add" crashed' in warnings


@pytest.mark.parametrize(
    "kind, cause", [("tools", "episodes of a step failed"), ("factory", "the world is gone")]
)
def test_a_broken_environment_fails_the_run_with_the_cause_after_saving(tmp_path, kind, cause):
    """In step 2, every call crashes, or reset() raises on one of the two ranks."""
    marker = f"os.path.exists({str(tmp_path / 'scored')!r})"
    source = with_add(f"{marker} and os._exit(3)").replace(
        "self.total = n\n", f"self.total = n\n        assert not ({marker} and n == 3), 'the world is gone'\n"
    )
    settings = episode_job(tmp_path, kind, source) | layout(2, "full", "layer") | {"data.shuffle": False}
    run = Run(tmp_path / "run").train(settings | {"steps": 1})
    (tmp_path / "scored").touch()
    run.resume({"steps": 2}, expect=1)
    status = run.status()
    assert (status["state"], status["checkpoint_step"]) == ("failed", 1)
    assert cause in status["diagnosis"]["text"]


def test_an_episode_whose_reset_crashes_is_recorded_without_a_response(tmp_path):
    source = SOURCE.replace("self.total = n\n", "self.total = n or os._exit(3)\n")
    settings = episode_job(tmp_path, "factory", source) | layout(2, "full", "layer") | {"data.shuffle": False}
    run = Run(tmp_path / "run").train(settings | {"algorithm.name": "ppo"})
    for sample in run.samples():
        crashed = sample["columns"]["n"] == 0
        assert (
            (sample["finish"] == "crash") == (sample["length"] == 0) == (sample["reward"] is None) == crashed
        )
    assert run.metrics(1)["episode/crashes"] == 4
    assert_neutral_start(run)
    assert scores_of_records(run) == [s["reward"] for s in run.samples()]


@pytest.fixture
def waiting(tmp_path):
    """A sharded run in which one call never returns, and that call's process."""
    pid = tmp_path / "pid"
    body = (
        f"try:\n        with open({str(pid)!r}, 'x') as file:\n            file.write(str(os.getpid()))\n"
        "        time.sleep(600)\n    except FileExistsError:\n        pass"
    )
    settings = episode_job(tmp_path, source=with_add(body)) | layout(2, "full", "layer")
    settings |= {
        "environment.timeout_seconds": 600,
        "health": {"stall_seconds": 2, "abort_seconds": 3, "restarts": 0},
    }
    run = Run(tmp_path / "run").train(settings, "--detach")
    try:
        run.wait_for(lambda status: pid.exists() and any(rank["tool"] == "add" for rank in status["ranks"]))
        yield run, int(wait_until(pid.read_text))
    finally:
        signal_if_live(run.status(), signal.SIGKILL)


def test_a_slow_tool_is_no_stall_and_a_signal_interrupts_it(waiting):
    run, tool = waiting
    os.kill(run.status()["pid"], signal.SIGTERM)  # the grace period is far beyond abort_seconds
    status = run.wait_for(lambda status: status["state"] != "running")
    assert (status["state"], status["diagnosis"]) == ("stopped", None)
    assert not any("progress" in event["text"] for event in run.records("events"))
    wait_until(lambda: not is_alive(tool))


def test_a_run_ends_as_one_while_it_waits_for_a_tool(waiting):
    run, tool = waiting
    status = run.wait_for(lambda status: sum(rank["phase"] == "tools" for rank in status["ranks"]) == 1)
    (victim,) = [rank for rank in status["ranks"] if rank["phase"] == "tools"]
    os.kill(victim["pid"], signal.SIGKILL)
    diagnosis = run.wait_for(lambda status: status["state"] == "failed")["diagnosis"]
    assert diagnosis["rank"] == victim["rank"] and 'the tools phase, waiting for "add"' in diagnosis["text"]
    wait_until(lambda: not any(map(is_alive, [tool, *(rank["pid"] for rank in status["ranks"])])))
