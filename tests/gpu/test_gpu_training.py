"""The default on GPUs, bfloat16 on the cuda backend, learns under full sharding."""

import math

import pytest
import torch
from algorithm_jobs import settings_for
from programs import Run, write_rows
from references import expected_logprobs, load_policy
from small_models import save_family

pytestmark = pytest.mark.slow

SHARDED = {"policy.precision": "auto", "devices.sharding": "full"}


def test_ppo_raises_the_reward(cuda, tmp_path):
    run = Run(tmp_path).train(cuda | SHARDED | {"steps": 12, "data.eval": None, "batch.prompts": 16})
    assert run.json("manifest.json")["kernels"] == "cuda"
    assert run.metrics(1)["kl/sequence"] == 0
    assert run.metrics(12)["reward/mean"] > 2 * run.metrics(1)["reward/mean"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="the whole preset is too slow to simulate")
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_offline_preset_learns(cuda, tmp_path, precision):
    run = Run(tmp_path).train(cuda | {"policy.precision": precision})
    assert run.metrics(1)["kl/sequence"] == 0
    # Over five steps, since at this learning rate a single update can set the policy back.
    assert sum(run.metrics(step)["reward/mean"] for step in range(26, 31)) / 5 > 15


def test_dpo_starts_at_ln_2_and_learns_its_pairs(job, cuda, tmp_path):
    model = {"policy.model": save_family(tmp_path / "model", "llama"), "batch": {"prompts": 7}, "steps": 6}
    run = Run(tmp_path / "run").train(settings_for("dpo", job, tmp_path) | model | cuda | SHARDED)
    assert run.json("manifest.json")["kernels"] == "cuda"
    assert math.isclose(run.metrics(1)["loss/total"], math.log(2), rel_tol=1e-6)
    assert run.metrics(6)["eval/preference/accuracy"] > 0.99


def test_grpo_trains_an_adapter_on_real_weights(cuda, tmp_path):
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    prompts = write_rows(tmp_path / "prompts.jsonl", [{"prompt": "Once upon a"}, {"prompt": "My cat is"}])
    settings = {
        "steps": 2,
        "policy": {"model": model, "lora": {"rank": 8}},
        "data": {"train": prompts},
        "generation.max_new_tokens": 6,
        "algorithm": {"name": "grpo", "kl": {"coef": 0.04}},
        "batch": {"prompts": 2, "samples_per_prompt": 3},
        "optimizer.lr": 3e-4,
    }
    run = Run(tmp_path / "run").train(settings | cuda | SHARDED)
    assert run.json("manifest.json")["kernels"] == "cuda"
    assert run.metrics(1)["kl/sequence"] == 0 != run.metrics(2)["kl/sequence"]

    exact = load_policy(model, dtype=torch.float32)
    errors = []
    for sample in run.samples():
        tokens = sample["tokens"]
        expected = expected_logprobs(exact, tokens["prompt_ids"] + tokens["ids"])[-len(tokens["ids"]) :]
        errors += [abs(ours - theirs) for ours, theirs in zip(tokens["ref_logprob"], expected, strict=True)]
    # They are 0.014 and 0.09 on simulated GPUs.
    assert sum(errors) / len(errors) < 0.03
    assert run.metrics(2)["policy/first_ratio_error"] < 0.2
