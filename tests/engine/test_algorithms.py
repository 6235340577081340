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
def whole(settings, tmp_path_factory):
    return Run(tmp_path_factory.mktemp("whole")).train(settings | {"devices.ranks": 1})


def assert_same_training(run, whole):
    for ours, theirs in zip(run.samples(), whole.samples(), strict=True):
        assert (ours["id"], ours["tokens"]["ids"]) == (theirs["id"], theirs["tokens"]["ids"])
        for field in ("reward", "advantage"):
            assert ours[field] == pytest.approx(theirs[field], abs=1e-4)
        assert ours["tokens"]["logprob"] == pytest.approx(theirs["tokens"]["logprob"], abs=1e-4)
    assert relative_difference(run.tensors(3, "first_moment"), whole.tensors(3, "first_moment")) < 1e-4
    assert run.untimed_metrics()[-1] == pytest.approx(whole.untimed_metrics()[-1], rel=1e-4, abs=1e-4)


def test_the_start_is_neutral(variant, whole):
    if variant == "sft":
        assert whole.metrics(3)["eval/loss/total"] < whole.metrics(0)["eval/loss/total"]
    elif variant in OFFLINE:
        assert whole.metrics(0)["eval/loss/total"] == pytest.approx(math.log(2), abs=1e-6)
        assert whole.metrics(0)["eval/preference/accuracy"] == pytest.approx(0.5)
        assert [sample["reward"] for sample in whole.samples(1)[:6]] == [0] * 6
        assert whole.metrics(3)["eval/preference/margin"] > 0
    else:
        assert variant != "dapo" or sum(whole.metrics(step)["group/resampled"] for step in (1, 2, 3)) > 0
        assert whole.metrics(1)["kl/sequence"] == 0 != whole.metrics(3)["kl/sequence"]
        assert all(whole.metrics(step)["policy/first_ratio_error"] < 1e-3 for step in (1, 2, 3))


def test_padding_ranks_sharding_and_a_resume_on_others_change_nothing(settings, whole, tmp_path):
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
    assert_same_training(run, whole)


def test_resuming_changes_nothing_bit_for_bit(settings, whole, tmp_path):
    run = Run(tmp_path).train(settings | {"devices.ranks": 1, "steps": 2})
    run.resume({"steps": 3})
    assert (run.untimed_metrics(), run.records("samples"), run.state(3)) == (
        whole.untimed_metrics(),
        whole.records("samples"),
        whole.state(3),
    )
    np.testing.assert_equal(run.tensors(3, "weights"), whole.tensors(3, "weights"))


def test_with_lora_on_nf4_sharding_changes_nothing(settings, tmp_path):
    policy = {"model": save_family(tmp_path / "base", "qwen2"), "lora": {"rank": 2}, "quantization": "nf4"}
    adapted = settings | {"policy": policy | {"precision": "float32"}, "data.eval": None}
    plain = Run(tmp_path / "plain").train(adapted | {"devices.ranks": 1})
    assert all("base_model.model." in name for name in plain.tensors(3, "weights"))
    assert_same_training(Run(tmp_path / "full").train(adapted | {"devices.sharding": "full"}), plain)


def test_bfloat16_starts_neutral_and_trains(variant, settings, tmp_path):
    narrow = {"steps": 1, "policy.precision": "bfloat16", "devices.ranks": 1, "data.eval": None}
    run = Run(tmp_path).train(settings | narrow | {"batch.mini": "auto"})
    metrics = run.metrics(1)
    assert 0 < metrics["grad/norm"] < math.inf
    if variant in ("dpo", "reward_model"):
        assert metrics["loss/total"] == pytest.approx(math.log(2), abs=1e-6)
    elif variant != "sft":
        assert metrics["kl/sequence"] == 0 == metrics["policy/clip_fraction"]


def test_a_sharded_encoder_learns_as_a_whole_one(job, tmp_path):
    settings = settings_for("reward_model", job, tmp_path) | {"steps": 3}
    settings["policy.model"] = save_classifier(tmp_path / "encoder")
    plain = Run(tmp_path / "plain").train(settings | {"devices.ranks": 1})
    assert_same_training(Run(tmp_path / "full").train(settings | {"devices.sharding": "full"}), plain)


def test_the_reward_is_the_texts(variant, whole):
    if variant == "reward_model":
        samples = whole.samples(3, "eval")
        rewards = f'rewards=[{{"type": "classifier", "model": "{whole.folder}"}}]'
        command = ["offline", "--set", rewards]
    elif variant in OFFLINE:
        pytest.skip("it has no reward")
    else:
        samples, command = whole.records("samples"), [whole.folder / "config.json"]
    scored = answers(
        "score", *command, lines=[{"prompt": s["prompt"], "response": s["response"]} for s in samples]
    )
    assert [s["reward"] for s in samples] == pytest.approx([s["reward"] for s in scored], abs=1e-4)


def test_a_run_ends_as_one(settings, live):
    run = live(**settings | {"steps": 100_000, "checkpoint.every": 0})
    before = run.status()
    os.kill(before["ranks"][1]["pid"], signal.SIGKILL)
    wait_until(lambda: not is_alive(before["pid"]) and not is_alive(before["ranks"][0]["pid"]), seconds=5)
    assert run.status()["diagnosis"]["text"].startswith("Rank 1 was killed")
