"""Each kind of rank failure is diagnosed, over Gloo and over collectives that return at enqueue."""

import ctypes
import os
import re
import resource
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest
from delayed_reward import delayed_reward_job
from programs import REINS, Run, is_alive, reins, relative_difference, wait_until

pytestmark = pytest.mark.slow

RANKS = {"gloo": REINS.with_name("reins-rank"), "enqueue": REINS.parent.parent / "tests" / "enqueuing_rank"}


def running(kind):
    return f'exec {shlex.quote(str(RANKS[kind]))} "$@"'


@pytest.fixture(params=RANKS)
def rank_program(request, rank_script):
    rank_script(running(request.param))


def reported_diagnosis(run, seconds):
    """The diagnosis, once it is the same in the status, the events, the terminal's log and `reins status`."""
    status = run.wait_for(lambda status: status["diagnosis"], seconds)
    text = status["diagnosis"]["text"]
    assert text in [event["text"] for event in run.records("events") if event["type"] == "diagnosis"]
    assert f"diagnosis: {text}" in (run.folder / "logs" / "supervisor.log").read_text()
    assert text in reins("status", run.folder).stdout
    return status


def test_a_crash_is_reported_with_its_signal_phase_stack_and_log(rank_program, live):
    run = live(**{"devices.ranks": 3, "devices.sharding": "full"})
    ranks = [rank["pid"] for rank in run.status()["ranks"]]
    # To the main thread, as a fault there would be. Any thread can take a signal to the process.
    assert ctypes.CDLL(None).tgkill(ranks[2], ranks[2], signal.SIGSEGV) == 0
    diagnosis = reported_diagnosis(run, 5)["diagnosis"]
    assert re.match(r"Rank 2 was killed by SIGSEGV \(signal 11\) in the \w+ phase", diagnosis["text"])
    assert "reins::run_rank_process" in diagnosis["stack"]
    assert "Rank 2 of 3" in diagnosis["log"]
    wait_until(lambda: not any(map(is_alive, ranks)), 5)


def test_out_of_memory_names_the_phase_and_the_setting(rank_program, live):
    run = live(
        **{"batch": {"prompts": 256, "mini": 256, "micro": 128, "epochs": 1}, "devices.sharding": "optimizer"}
    )
    reins("pause", run.folder)
    pid = run.status()["ranks"][1]["pid"]
    # Not RLIMIT_AS, which malloc can get round in the address space that its threads' arenas have reserved.
    size = 1024 * int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    resource.prlimit(pid, resource.RLIMIT_DATA, (size + 1_000_000,) * 2)
    run.resume()
    text = reported_diagnosis(run, 5)["diagnosis"]["text"]
    assert re.match(r"Rank 1 failed in the \w+ phase: It ran out of memory. Lower .*batch.micro", text)


def test_a_frozen_rank_is_named_and_the_alarm_clears(rank_program, live):
    run = live()
    frozen = run.status()["ranks"][1]["pid"]
    os.kill(frozen, signal.SIGSTOP)
    status = reported_diagnosis(run, 10)
    assert [rank["state"] for rank in status["ranks"]] == ["waiting", "silent"]
    assert re.fullmatch(
        r"Rank 1 has gone silent.* The other ranks are waiting for it.", status["diagnosis"]["text"]
    )
    os.kill(frozen, signal.SIGCONT)
    run.wait_for(
        lambda now: not now["diagnosis"] and now["step"] > status["step"] and now["state"] == "running"
    )


def test_a_stall_names_the_reward_with_both_stacks_and_clears(rank_program, live, tmp_path):
    run = live(**delayed_reward_job(tmp_path, hangs=True) | {"health.stall_seconds": 3})
    (tmp_path / "slow_rank").write_text(str(run.status()["ranks"][1]["pid"]))
    run.wait_for(lambda status: status["diagnosis"] and "reward phase" in status["diagnosis"]["text"], 3 + 5)
    # A stack can come after its diagnosis.
    run.wait_for(lambda status: status["diagnosis"] and status["diagnosis"]["stack"], 10)
    status = reported_diagnosis(run, 1)
    assert status["diagnosis"]["text"] == (
        'Rank 1 is alive but makes no progress in the reward phase, in the reward "lazy". '
        "The other ranks are waiting for it."
    )
    assert [rank["state"] for rank in status["ranks"]] == ["waiting", "stalled"]
    assert "reins::RewardSet::score" in status["diagnosis"]["stack"]
    assert re.search(r'reward.py", line \d+ in reward', status["diagnosis"]["log"])
    (tmp_path / "slow_rank").unlink()
    run.wait_for(lambda now: not now["diagnosis"] and now["step"] > status["step"])


def test_a_slow_rank_is_named_with_its_cost_and_a_stop_still_saves(rank_program, live, tmp_path):
    # The reward is called once for each prompt, so two calls slow each of the rank's steps.
    run = live(**delayed_reward_job(tmp_path, hangs=False) | {"batch.prompts": 4})
    reins("pause", run.folder)
    before = run.status()
    (tmp_path / "slow_rank").write_text(str(before["ranks"][0]["pid"]))
    run.resume()
    status = reported_diagnosis(run, 60)
    event = next(event for event in run.records("events") if event["type"] == "diagnosis")
    assert event["step"] <= before["step"] + 5
    cost = re.match(
        r"Rank 0 is steadily slower, which costs ([\d.]+) s per step", status["diagnosis"]["text"]
    )
    assert float(cost[1]) >= 0.3
    run.wait_for(lambda now: now["ranks"][0]["state"] == "slow")
    reins("stop", run.folder)
    ended = run.status()
    assert ended["checkpoint_step"] == ended["step"]
    # The timelines show one at work, and the other waiting for it.
    slow, other = (rank["timeline"] for rank in ended["ranks"])
    assert [span for span in slow if span["phase"] == "reward"][-1]["seconds"] >= 0.6
    assert sum(span["waited"] for span in other) > sum(span["waited"] for span in slow) + 1


@pytest.mark.parametrize("kind", RANKS)
@pytest.mark.parametrize(
    "alteration, calls",
    [
        (
            ["batch", "epochs", "3"],
            r"all_gather at losses; rank 1 is in #\1 all_reduce of \d+ Float at gradients",
        ),
        (
            ["policy", "trainable_layers", "1"],
            r"all_reduce of (\d+) Float at gradients; "
            r"rank 1 is in #\1 all_reduce of (?!\2 )\d+ Float at gradients",
        ),
    ],
    ids=["operation", "size"],
)
def test_different_collectives_are_named_and_nothing_is_saved(rank_script, tmp_path, kind, alteration, calls):
    command = [sys.executable, Path(__file__).with_name("altered_rank.py"), RANKS[kind], 1, *alteration]
    rank_script(f"exec {shlex.join(map(str, command))}")
    run = Run(tmp_path / "run").train({"devices.ranks": 3, "checkpoint.every": 1}, "--detach")
    run.wait_for(lambda status: status["state"] != "starting")
    diagnosis = reported_diagnosis(run, 10)["diagnosis"]
    assert re.search(rf"ranks 0, 2 are in #(\d+) {calls}", diagnosis["text"]), diagnosis["text"]
    assert diagnosis["rank"] == 1
    assert run.wait_for(lambda status: status["state"] == "failed")["checkpoint_step"] is None


@pytest.mark.parametrize("sharding", ["none", "optimizer", "full"])
def test_collectives_that_return_at_enqueue_give_the_same_gradient(rank_script, tmp_path, sharding):
    settings = {
        "steps": 1,
        "data.eval": None,
        "batch": {"prompts": 5, "epochs": 1},
        "devices.sharding": sharding,
    }
    expected = Run(tmp_path / "gloo").train(settings).tensors(1, "first_moment")
    rank_script(running("enqueue"))
    assert (
        relative_difference(Run(tmp_path / "late").train(settings).tensors(1, "first_moment"), expected)
        < 1e-6
    )


def test_a_long_phase_that_makes_progress_is_no_alarm(tmp_path):
    (tmp_path / "reward.py").write_text(
        "import time\ndef compute_score(data_source, solution_str, ground_truth, extra_info=None):\n"
        "    time.sleep(0.25)\n    return len(solution_str)\n"
    )
    (tmp_path / "rows.jsonl").write_text('{"prompt": "a", "data_source": "x", "answer": "1"}\n')
    reward = {"type": "python", "file": tmp_path / "reward.py", "workers": 1}
    settings = {
        "steps": 1,
        "data": {"train": tmp_path / "rows.jsonl"},
        "rewards": [reward],
        "health.stall_seconds": 3,
    }
    run = Run(tmp_path / "run").train(settings | {"batch.prompts": 36})
    assert run.metrics(1)["time/reward"] > 4
    assert not run.events("diagnosis")


def test_suspending_every_process_raises_no_alarm(live):
    run = live(**{"health.abort_seconds": 5})
    before = run.status()
    ranks = [rank["pid"] for rank in before["ranks"]]
    for pid in [before["pid"], *ranks]:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(7)
    for pid in [before["pid"], *ranks]:
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.3)
    run.wait_for(lambda status: status["step"] > before["step"] + 2, 20)
    assert not run.events("diagnosis")
