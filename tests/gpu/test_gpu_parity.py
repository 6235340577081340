"""Runs on GPUs against PyTorch in float64, and against CPU runs."""

import pytest
from algorithm_jobs import VARIANTS, settings_for
from programs import Run, answers, relative_difference
from reference_ppo import ReferencePpo, assert_run_follows_reference
from small_models import save_adapter, save_family, save_policy

pytestmark = pytest.mark.slow

# A key's bias has a gradient of rounding noise, which Adam's default epsilon would turn into whole steps.
TWO_STEPS = {"steps": 2, "optimizer.eps": 1e-5, "data.eval": None}


def kernels(run):
    return run.json("manifest.json")["kernels"]


def test_updates_match_pytorch(job, cuda, backend, tmp_path):
    run = Run(tmp_path).train(job | cuda | TWO_STEPS | {"batch.epochs": 2, "batch.micro": 3})
    assert kernels(run) == backend
    assert_run_follows_reference(run)
    assert run.status()["ranks"][0]["device"] == "cuda:0"
    assert run.json("manifest.json")["versions"]["nccl"]


@pytest.mark.parametrize("family", ["llama-biases", "qwen2", "qwen3"])
def test_a_decoder_trains_as_in_pytorch(job, cuda, backend, tmp_path, family):
    policy = {"policy.model": save_family(tmp_path / "model", family), "policy.gradient_checkpointing": True}
    run = Run(tmp_path / "run").train(job | cuda | TWO_STEPS | policy)
    assert kernels(run) == backend
    assert_run_follows_reference(run)
    assert run.metrics(2)["policy/first_ratio_error"] < 1e-3


@pytest.mark.parametrize(
    "family, options, sharding",
    [
        ("gpt2", {}, "full"),
        ("mistral", {}, "none"),
        ("qwen2", {}, "optimizer"),
        ("qwen3", {"head_dim": 16}, "full"),
    ],
)
def test_bfloat16_stays_near_pytorch_with_windows_grouped_heads_and_shared_prompts(
    job, cuda, tmp_path, family, options, sharding
):
    settings = {
        "steps": 1,
        "policy": {"model": save_family(tmp_path / "model", family, **options), "precision": "bfloat16"},
        "batch": {"prompts": 4, "samples_per_prompt": 3, "mini": 12, "epochs": 1},
        "devices.sharding": sharding,
    }
    run = Run(tmp_path / "run").train(job | cuda | TWO_STEPS | settings)
    assert kernels(run) == "cuda"
    assert run.metrics(1)["kl/sequence"] == 0

    reference = ReferencePpo(run.json("config.json"))
    errors = [
        abs(ours - exact)
        for sample in run.samples(1)
        for ours, exact in zip(
            sample["tokens"]["logprob"], reference.evaluate(reference.policy, sample)[0].tolist(), strict=True
        )
    ]
    reference.step(run.samples(1))
    gradient_error = relative_difference(run.tensors(1, "first_moment"), reference.moments("exp_avg"))
    # The worst of the four cases on simulated GPUs: log-probability 0.009, gradient 0.019, ratio 0.028.
    assert sum(errors) / len(errors) < 0.02
    assert gradient_error < 0.04
    assert run.metrics(1)["policy/first_ratio_error"] < 0.08


@pytest.mark.parametrize("family", ["gpt2", "qwen2"])
def test_adapters_on_an_nf4_base_equal_the_cpus(job, cuda, backend, tmp_path, family):
    base = save_family(tmp_path / "base", family)
    reward = {"type": "adapter", "path": save_adapter(tmp_path / "reward", base, labels=1)}
    policy = {"model": base, "lora": {"rank": 4}, "quantization": "nf4", "precision": "float32"}
    settings = job | TWO_STEPS | {"policy": policy, "rewards": [reward]}
    cpu, gpu = Run(tmp_path / "cpu").train(settings), Run(tmp_path / "gpu").train(settings | cuda)
    assert kernels(gpu) == backend
    assert [s["reward"] for s in gpu.samples()] == pytest.approx(
        [s["reward"] for s in cpu.samples()], abs=1e-3
    )
    assert relative_difference(gpu.tensors(2, "first_moment"), cpu.tensors(2, "first_moment")) < 1e-4


@pytest.mark.parametrize(
    "sharding, gather, offload",
    [
        ("optimizer", "auto", False),
        ("full", "rollout", True),
        ("full", "layer", False),
        ("none", "auto", True),
    ],
)
def test_sharded_and_offloaded_updates_match_pytorch(
    job, cuda, cuda_backend, tmp_path, sharding, gather, offload
):
    settings = {
        "policy.model": save_family(tmp_path / "model", "qwen2"),
        "batch.micro": 2,
        "devices.sharding": sharding,
        "devices.gather": gather,
        "devices.offload": offload,
    }
    assert_run_follows_reference(Run(tmp_path / "run").train(job | cuda | TWO_STEPS | settings))


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_algorithm_has_the_cpus_gradient(job, cuda, cuda_backend, tmp_path, variant):
    settings = settings_for(variant, job, tmp_path) | {"steps": 2}
    cpu, gpu = Run(tmp_path / "cpu").train(settings), Run(tmp_path / "gpu").train(settings | cuda)
    assert relative_difference(gpu.tensors(2, "first_moment"), cpu.tensors(2, "first_moment")) < 1e-4


def test_logprobs_equal_the_cpus(gpus, tmp_path):
    command = ["logprobs", "--model", save_policy(tmp_path)]
    lines = [{"text": "A sentence that is long enough for two sizes of bucket."}]
    (on_gpu,), (on_cpu,) = answers(*command, "--device", "cuda", lines=lines), answers(*command, lines=lines)
    assert on_gpu["logprobs"] == pytest.approx(on_cpu["logprobs"], abs=1e-4)
