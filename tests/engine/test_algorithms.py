"""The training invariants hold for each algorithm."""

import math
import os
import signal

import numpy as np
import pytest
from algorithm_jobs import OFFLINE, VARIANTS, settings_for
from programs import Run, answers, is_alive, relative_difference, wait_until
from small_models import save_classifier, save_family

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=VARIANTS)
def variant(request):
    return request.param


@pytest.fixture(scope="module")
def settings(variant, job, tmp_path_factory):
    return settings_for(variant, job, tmp_path_factory.mktemp("data")) | {"steps": 3}


@pytest.fixture(scope="module")
def baseline(settings, tmp_path_factory):
    return Run(tmp_path_factory.mktemp("whole")).train(settings | {"devices.ranks": 1})


def assert_same_training(run, baseline):
    for ours, theirs in zip(run.samples(), baseline.samples(), strict=True):
        assert (ours["id"], ours["tokens"]["ids"]) == (theirs["id"], theirs["tokens"]["ids"])
        for field in ("reward", "advantage"):
            assert ours[field] == pytest.approx(theirs[field], abs=1e-4)
        assert ours["tokens"]["logprob"] == pytest.approx(theirs["tokens"]["logprob"], abs=1e-4)
    assert relative_difference(run.tensors(3, "first_moment"), baseline.tensors(3, "first_moment")) < 1e-4
    assert run.untimed_metrics()[-1] == pytest.approx(baseline.untimed_metrics()[-1], rel=1e-4, abs=1e-4)


def test_the_start_is_neutral(variant, baseline):
    if variant == "sft":
        assert baseline.metrics(3)["eval/loss/total"] < baseline.metrics(0)["eval/loss/total"]
    elif variant in OFFLINE:
        assert baseline.metrics(0)["eval/loss/total"] == pytest.approx(math.log(2), abs=1e-6)
        assert baseline.metrics(0)["eval/preference/accuracy"] == pytest.approx(0.5)
        assert [sample["reward"] for sample in baseline.samples(1)[:6]] == [0] * 6
        assert baseline.metrics(3)["eval/preference/margin"] > 0
    else:
        assert variant != "dapo" or sum(baseline.metrics(step)["group/resampled"] for step in (1, 2, 3)) > 0
        assert baseline.metrics(1)["kl/sequence"] == 0 != baseline.metrics(3)["kl/sequence"]
        assert all(baseline.metrics(step)["policy/first_ratio_error"] < 1e-3 for step in (1, 2, 3))


def test_padding_ranks_sharding_and_a_resume_on_others_change_nothing(settings, baseline, tmp_path):
    # The last update has two samples, so one of three ranks has none.
    first = {
        "steps": 2,
        "batch.micro": 1,
        "devices.ranks": 3,
        "devices.sharding": "full",
        "devices.offload": True,
    }
    run = Run(tmp_path).train(settings | first)
    run.resume({"steps": 3, "batch.micro": 2, "devices.ranks": 2, "devices.sharding": "optimizer"})
    assert_same_training(run, baseline)


def test_resuming_changes_nothing_bit_for_bit(settings, baseline, tmp_path):
    run = Run(tmp_path).train(settings | {"devices.ranks": 1, "steps": 2})
    run.resume({"steps": 3})
    assert (run.untimed_metrics(), run.records("samples"), run.state(3)) == (
        baseline.untimed_metrics(),
        baseline.records("samples"),
        baseline.state(3),
    )
    np.testing.assert_equal(run.tensors(3, "weights"), baseline.tensors(3, "weights"))


def test_with_lora_on_nf4_sharding_changes_nothing(settings, tmp_path):
    policy = {"model": save_family(tmp_path / "base", "qwen2"), "lora": {"rank": 2}, "quantization": "nf4"}
    adapted = settings | {"policy": policy | {"precision": "float32"}, "data.eval": None}
    plain = Run(tmp_path / "plain").train(adapted | {"devices.ranks": 1})
    assert all("base_model.model." in name for name in plain.tensors(3, "weights"))
    assert_same_training(Run(tmp_path / "full").train(adapted | {"devices.sharding": "full"}), plain)


def test_bfloat16_starts_neutral_and_trains(variant, settings, tmp_path):
    bfloat16 = {"steps": 1, "policy.precision": "bfloat16", "devices.ranks": 1, "data.eval": None}
    run = Run(tmp_path).train(settings | bfloat16 | {"batch.mini": "auto"})
    metrics = run.metrics(1)
    assert 0 < metrics["grad/norm"] < math.inf
    if variant in ("dpo", "reward_model"):
        assert metrics["loss/total"] == pytest.approx(math.log(2), abs=1e-6)
    elif variant != "sft":
        assert metrics["kl/sequence"] == 0 == metrics["policy/clip_fraction"]


def test_a_sharded_encoder_learns_as_an_unsharded_one(job, tmp_path):
    settings = settings_for("reward_model", job, tmp_path) | {"steps": 3}
    settings["policy.model"] = save_classifier(tmp_path / "encoder")
    plain = Run(tmp_path / "plain").train(settings | {"devices.ranks": 1})
    assert_same_training(Run(tmp_path / "full").train(settings | {"devices.sharding": "full"}), plain)


def test_the_recorded_reward_is_that_of_the_recorded_text(variant, baseline):
    if variant == "reward_model":
        samples = baseline.samples(3, "eval")
        rewards = f'rewards=[{{"type": "classifier", "model": "{baseline.folder}"}}]'
        command = ["offline", "--set", rewards]
    elif variant in OFFLINE:
        pytest.skip("it has no reward")
    else:
        samples, command = baseline.records("samples"), [baseline.folder / "config.json"]
    scored = answers(
        "score", *command, lines=[{"prompt": s["prompt"], "response": s["response"]} for s in samples]
    )
    assert [s["reward"] for s in samples] == pytest.approx([s["reward"] for s in scored], abs=1e-4)


def test_a_dead_rank_ends_the_whole_run(settings, live):
    run = live(**settings | {"steps": 100_000, "checkpoint.every": 0})
    before = run.status()
    os.kill(before["ranks"][1]["pid"], signal.SIGKILL)
    wait_until(lambda: not is_alive(before["pid"]) and not is_alive(before["ranks"][0]["pid"]), seconds=5)
    assert run.status()["diagnosis"]["text"].startswith("Rank 1 was killed")
