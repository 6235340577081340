"""Sharding changes what a rank holds, and nothing else."""

import numpy as np
import pytest
from programs import Run, reins, relative_difference
from safetensors.numpy import load_file
from small_models import save_adapter, save_family

# Updates of 3 and 2 samples in micro-batches of 1, so that ranks differ in their number and some have none.
UNEVEN = {"steps": 2, "batch": {"prompts": 5, "mini": 3, "micro": 1, "epochs": 1}, "optimizer.eps": 1e-5}


def layout(ranks, sharding, gather="auto"):
    return {"devices": {"type": "cpu", "ranks": ranks, "sharding": sharding, "gather": gather}}


def assert_same_run(run, baseline, step=2):
    for ours, theirs in zip(run.records("samples"), baseline.records("samples"), strict=True):
        assert ours["tokens"]["ids"] == theirs["tokens"]["ids"]
        assert ours["reward"] == pytest.approx(theirs["reward"], abs=1e-4)
        assert ours["tokens"]["ref_logprob"] == pytest.approx(theirs["tokens"]["ref_logprob"], abs=1e-4)
    for group in ("weights", "first_moment", "second_moment"):
        assert relative_difference(run.tensors(step, group), baseline.tensors(step, group)) < 1e-4
    assert run.metrics(step)["grad/norm"] == pytest.approx(baseline.metrics(step)["grad/norm"], rel=1e-4)
    assert run.metrics(1)["kl/sequence"] == 0
    assert run.metrics(step)["policy/first_ratio_error"] < 1e-3


def weight_bytes(run):
    return next(event["weight_bytes"] for event in run.records("events") if "weight_bytes" in event)


@pytest.fixture(scope="module")
def baseline(job, tmp_path_factory):
    return Run(tmp_path_factory.mktemp("whole")).train(job | UNEVEN | layout(1, "none"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "ranks, sharding, gather",
    [
        (1, "optimizer", "auto"),
        (2, "optimizer", "auto"),
        (3, "optimizer", "auto"),
        (4, "optimizer", "auto"),
        (4, "none", "auto"),
        (1, "full", "auto"),
        (2, "full", "layer"),
        (3, "full", "rollout"),
        (4, "full", "layer"),
    ],
)
def test_every_layout_gives_the_run_of_one_rank(job, baseline, tmp_path, ranks, sharding, gather):
    run = Run(tmp_path).train(job | UNEVEN | layout(ranks, sharding, gather))
    assert_same_run(run, baseline)
    if sharding == "full":
        assert weight_bytes(run) == pytest.approx(weight_bytes(baseline) / ranks, rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    "family, policy",
    [
        ("llama", {"trainable_layers": 1}),
        ("mistral", {"gradient_checkpointing": True}),
        ("qwen2", {"lora": {"rank": 2, "modules_to_save": ["lm_head"]}, "quantization": "nf4"}),
        ("qwen3", {"lora": {"targets": ["layers.1.mlp.up_proj"]}}),
    ],
)
def test_families_adapters_and_rewards_that_only_some_ranks_need(job, tmp_path, family, policy):
    base = save_family(tmp_path / "base", family)
    adapter = {
        "name": "few",
        "type": "adapter",
        "path": save_adapter(tmp_path / "reward", base, labels=1),
        "when": {"n": [0, 1, 2]},
    }
    settings = (
        job
        | UNEVEN
        | {
            "policy": policy | {"model": base, "precision": "float32"},
            "rewards": [adapter, *job["rewards"]],
            "data.eval": None,
        }
    )
    baseline = Run(tmp_path / "whole").train(settings | layout(1, "none"))
    assert_same_run(Run(tmp_path / "full").train(settings | layout(3, "full")), baseline)
    assert_same_run(Run(tmp_path / "optimizer").train(settings | layout(2, "optimizer")), baseline)


def test_a_rank_with_no_sample_serves_the_others_generation(job, tmp_path):
    settings = job | {
        "steps": 2,
        "batch": {"prompts": 1, "samples_per_prompt": 2, "epochs": 1},
        "data.eval": None,
        "optimizer.eps": 1e-5,
    }
    settings["generation.second_pass"] = {"template": "{response}?", "max_new_tokens": 3}
    assert_same_run(
        Run(tmp_path / "full").train(settings | layout(3, "full", "layer")),
        Run(tmp_path / "whole").train(settings | layout(1, "none")),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "before, after", [("full", "full"), ("full", "optimizer"), ("optimizer", "none"), ("none", "full")]
)
def test_a_run_resumes_from_two_ranks_on_three_in_any_mode(job, baseline, tmp_path, before, after):
    run = Run(tmp_path).train(job | UNEVEN | layout(2, before) | {"steps": 1, "data.eval": None})
    run.resume({"steps": 2} | layout(3, after))
    assert [s["tokens"]["ids"] for s in run.samples()] == [s["tokens"]["ids"] for s in baseline.samples()]
    assert relative_difference(run.tensors(2, "first_moment"), baseline.tensors(2, "first_moment")) < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("sharding", ["optimizer", "full"])
def test_in_bfloat16_sharding_and_resuming_change_no_bit(job, tmp_path, sharding):
    """With one micro-batch per update on two ranks, each sum has two terms, whose order does not matter."""
    settings = job | {"steps": 3, "policy.precision": "bfloat16", "optimizer.max_grad_norm": None}
    plain = Run(tmp_path / "plain").train(settings | layout(2, "none"))
    run = Run(tmp_path / "run").train(settings | layout(2, sharding) | {"steps": 2})
    run.resume({"steps": 3})
    np.testing.assert_equal(run.tensors(3, "weights"), plain.tensors(3, "weights"))
    for each in (plain, run):
        reins("export", each.folder, "--out", each.folder / "out")
    np.testing.assert_equal(*(load_file(each.folder / "out/model.safetensors") for each in (plain, run)))


@pytest.mark.slow
def test_a_broken_reward_still_saves_a_sharded_run(job, tmp_path):
    (tmp_path / "reward.py").write_text("def reward(n, **kwargs):\n    return [1 / (k - 4) for k in n]\n")
    rewards = [{"type": "python", "file": tmp_path / "reward.py"}, *job["rewards"]]
    settings = {
        "rewards": rewards,
        "data.eval": None,
        "data.shuffle": False,
        "batch": {"prompts": 3},
        "checkpoint.every": 0,
    }
    run = Run(tmp_path / "run").train(job | settings | layout(3, "full"), expect=1)
    assert "ZeroDivisionError" in run.status()["diagnosis"]["text"]
    assert not any(np.isnan(tensor).any() for tensor in run.tensors(1, "weights").values())


@pytest.mark.slow
@pytest.mark.parametrize("sharding", ["none", "full"])
def test_offloaded_models_leave_the_device_between_their_phases_and_change_nothing(
    job, baseline, tmp_path, sharding
):
    run = Run(tmp_path).train(job | UNEVEN | layout(2, sharding) | {"devices.offload": True})
    assert_same_run(run, baseline)
    held = next(event for event in run.records("events") if "weight_bytes" in event)
    total = weight_bytes(baseline) / (2 if sharding == "full" else 1)
    assert held["weight_bytes"] + held["offloaded_bytes"] == pytest.approx(total, rel=0.01)
    assert held["weight_bytes"] == pytest.approx(
        4 * held["trained_parameters"] / (2 if sharding == "full" else 1), rel=0.01
    )
