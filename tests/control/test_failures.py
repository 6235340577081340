"""When a process dies or freezes, the whole run ends and reports the cause."""

import os
import signal

import pytest
from programs import is_alive, reins, wait_until


def pids(status):
    return [status["pid"], *(rank["pid"] for rank in status["ranks"])]


@pytest.mark.slow
@pytest.mark.parametrize(
    "ranks, victim, cause",
    [(1, 0, signal.SIGKILL), (2, 0, signal.SIGSEGV), (2, 1, signal.SIGKILL), (3, 1, signal.SIGTERM)],
)
def test_a_dead_rank_fails_the_run_is_named_and_leaves_nothing(live, ranks, victim, cause):
    run = live(**{"devices.ranks": ranks})
    before = run.status()
    os.kill(before["ranks"][victim]["pid"], cause)
    wait_until(lambda: not any(map(is_alive, pids(before))), seconds=5)

    status = run.status()
    assert status["state"] == "failed"
    assert status["diagnosis"]["rank"] == victim
    assert f"Rank {victim} was killed by {cause.name}" in status["diagnosis"]["text"]
    assert [rank["rank"] for rank in status["ranks"] if rank["state"] == "dead"] == [victim]
    assert [event["text"] for event in run.events("diagnosis")] == [status["diagnosis"]["text"]]
    assert not os.path.exists(before["socket"])


def test_a_rank_that_dies_in_a_pause_fails_the_run(live):
    run = live()
    reins("pause", run.folder)
    os.kill(run.status()["ranks"][1]["pid"], signal.SIGKILL)
    assert run.wait_for(lambda status: status["state"] == "failed", seconds=5)["diagnosis"]["rank"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_killed_supervisor_ends_the_ranks_and_the_run_resumes(live, ranks):
    run = live(**{"devices.ranks": ranks, "checkpoint.every": 2})
    before = run.wait_for(lambda status: status["checkpoint_step"])
    os.kill(before["ranks"][0]["pid"], signal.SIGSTOP)
    os.kill(before["pid"], signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, pids(before))), seconds=5)

    assert "supervisor" in run.events("diagnosis")[-1]["text"]
    assert not os.path.exists(before["socket"])
    assert run.status()["state"] == "failed"
    steps = run.records("metrics")[-1]["step"] + 1
    run.resume({"steps": steps})
    assert [record["step"] for record in run.records("metrics")] == list(range(steps + 1))


@pytest.mark.slow
@pytest.mark.parametrize("thaws", [True, False])
def test_an_alarm_after_a_stop_costs_nothing_until_a_second_stop(live, thaws):
    run = live()
    before = run.status()
    os.kill(before["ranks"][1]["pid"], signal.SIGSTOP)
    os.kill(before["pid"], signal.SIGTERM)
    assert (
        run.wait_for(lambda status: status["diagnosis"] or status["state"] != "running")["pending"] == "stop"
    )
    if thaws:
        os.kill(before["ranks"][1]["pid"], signal.SIGCONT)
    else:
        reins("stop", run.folder)
    status = run.wait_for(lambda status: status["state"] == "stopped")
    assert status["checkpoint_step"] == (status["step"] if thaws else None)


@pytest.mark.slow
def test_a_rank_that_stays_frozen_ends_the_run(live):
    run = live(**{"health.abort_seconds": 6})
    before = run.status()
    os.kill(before["ranks"][0]["pid"], signal.SIGSTOP)
    status = run.wait_for(lambda status: status["state"] == "failed")
    assert "health.abort_seconds" in status["diagnosis"]["text"]
    wait_until(lambda: not any(map(is_alive, pids(before))), seconds=5)


@pytest.mark.slow
def test_a_suspended_supervisor_is_reported_and_not_waited_for(live):
    run = live()
    supervisor = run.status()["pid"]
    os.kill(supervisor, signal.SIGSTOP)
    assert f"kill -CONT {supervisor}" in run.wait_for(lambda status: status["diagnosis"])["diagnosis"]["text"]
    assert "suspended" in reins("stop", run.folder, expect=1).stderr
    os.kill(supervisor, signal.SIGCONT)
    reins("stop", run.folder)
