"""Alerts on real runs, with the tutorial's reward hack on the tiny model."""

import json
import shutil
import subprocess

import pytest
from programs import REINS, Run, reins, set_flags

ONE_RANK = {"devices.ranks": 1, "devices.threads": 1}
LIGHT = {"batch.prompts": 4, "batch.epochs": 1, "generation.max_new_tokens": 4, "data.eval": None}
HACKABLE = ONE_RANK | {
    "steps": 20,
    "data.eval": None,
    "checkpoint.every": 6,
    "rewards": [
        {"name": "cheer", "type": "regex", "pattern": "!", "measure": "count"},
        {"name": "calm", "type": "regex", "pattern": "(?s)^(?!.*!!!)", "weight": 0},
    ],
}


def without_time(alerts):
    return [{key: value for key, value in alert.items() if key != "time"} for alert in alerts]


def printed(*arguments):
    return [json.loads(line) for line in reins(*arguments).stdout.splitlines()]


@pytest.fixture(scope="module")
def hacked(tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("hacked") / "run")
    run.output = reins("train", "offline", "--out", run.folder, *set_flags(HACKABLE)).stderr
    return run


@pytest.mark.slow
def test_the_offline_preset_raises_no_alert(tmp_path):
    run = Run(tmp_path / "run").train(ONE_RANK)
    assert run.metrics(30)["reward/mean"] > 12
    assert run.events("alert") == [] and printed("alerts", run.folder) == []
    # Other thresholds can be tried on a run that has ended.
    assert [a["alert"] for a in printed("alerts", run.folder, "--set", "alerts.kl_nats=10")] == ["kl_runaway"]
    assert "above 0" in reins("alerts", run.folder, "--set", "alerts.kl_nats=-1", expect=2).stderr


@pytest.mark.slow
def test_an_alert_fires_rising_phrases_show_the_hack_and_a_fork_with_a_fixed_reward_avoids_it(
    hacked, tmp_path
):
    alerts = hacked.events("alert")
    (hack,) = [alert for alert in alerts if alert["alert"] == "reward_hacking"]
    assert (hack["metric"], hack["setting"]) == ("reward/calm", "rewards")
    assert f"alert: {hack['text']}" in hacked.output
    assert f"alert at step {hack['step']}: {hack['text']}" in reins("status", hacked.folder).stdout
    assert hacked.status()["alerts"] == alerts
    assert without_time(printed("alerts", hacked.folder)) == without_time(alerts)

    top = printed("samples", hacked.folder, "--rising")[0]
    assert "!" in top["phrase"] and top["late"] > top["early"] + 0.5

    fork = Run(tmp_path / "mended")
    fix = {"rewards.0.measure": "match", "rewards.1.weight": 1}
    reins("fork", hacked.folder, "--step", 6, "--out", fork.folder, *set_flags(fix))
    assert hacked.metrics(20)["reward/calm"] < 0.2
    assert fork.metrics(20)["reward/calm"] > 0.8 and fork.metrics(20)["reward/cheer"] > 0.6
    assert fork.events("alert") == []


@pytest.mark.slow
def test_repeated_steps_repeat_no_alert_and_a_fork_raises_its_parents_alerts(hacked, tmp_path):
    alerts = without_time(hacked.events("alert"))
    assert any(alert["step"] > 12 for alert in alerts)
    again = Run(shutil.copytree(hacked.folder, tmp_path / "again"))
    for step in (18, 20):
        shutil.rmtree(again.checkpoint(step))
    again.resume({"steps": 20})
    assert (again.folder / "overtaken").exists() and without_time(again.events("alert")) == alerts

    reins("fork", hacked.folder, "--step", 12, "--out", tmp_path / "fork")
    assert without_time(Run(tmp_path / "fork").events("alert")) == alerts


def test_alerts_are_followed_until_the_run_ends(live):
    run = live(**ONE_RANK | LIGHT | {"algorithm.missing_end_penalty": 1e-9, "optimizer.lr": 0})
    with subprocess.Popen([REINS, "alerts", run.folder, "--follow"], stdout=subprocess.PIPE) as follower:
        first = json.loads(follower.stdout.readline())
        assert (first["alert"], first["step"], follower.poll()) == ("cut_off", 3, None)
        reins("stop", run.folder)
        assert follower.wait(timeout=120) == 0
