"""The CUDA and NCCL path. It needs no download, and skips where there are too few GPUs."""

import json

import pytest
import torch
from algorithm_jobs import VARIANTS, settings_for
from parity.reference_ppo import assert_run_follows_reference
from programs import Run, answers, reins, relative_difference, set_flags
from small_models import save_adapter, save_family, save_policy

GPUS = torch.cuda.device_count()
pytestmark = pytest.mark.skipif(GPUS == 0, reason="there is no GPU")


@pytest.fixture(params=[1, 2])
def cuda(request):
    if request.param > GPUS:
        pytest.skip(f"it needs {request.param} GPUs")
    return {"devices.type": "cuda", "devices.ranks": request.param}


def test_updates_match_pytorch(job, cuda, tmp_path):
    run = Run(tmp_path).train(
        job | cuda | {"steps": 3, "batch.epochs": 2, "batch.micro": 3, "optimizer.eps": 1e-5}
    )
    assert_run_follows_reference(run)
    assert all(run.metrics(step)["policy/first_ratio_error"] < 1e-3 for step in (1, 2, 3))
    assert run.status()["ranks"][0]["device"] == "cuda:0"
    assert run.json("manifest.json")["versions"]["nccl"]


def test_samples_rewards_and_gradient_equal_the_cpus_also_across_a_resume(job, cuda, tmp_path):
    settings = job | {
        "steps": 2,
        "generation.top_k": 40,
        "generation.top_p": 0.9,
        "generation.min_new_tokens": 2,
    }
    cpu = Run(tmp_path / "cpu").train(settings | {"steps": 4})
    gpu = Run(tmp_path / "gpu").train(settings | cuda)
    assert relative_difference(gpu.tensors(1, "first_moment"), cpu.tensors(1, "first_moment")) < 1e-4
    gpu.resume({"steps": 3, "devices.type": "cpu"})
    gpu.resume({"steps": 4} | cuda)
    for ours, theirs in zip(gpu.samples(), cpu.samples(), strict=True):
        assert ours["tokens"]["ids"] == theirs["tokens"]["ids"]
        assert ours["reward"] == pytest.approx(theirs["reward"], abs=1e-3)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_offline_preset_learns(cuda, tmp_path, precision):
    run = Run(tmp_path).train(cuda | {"policy.precision": precision})
    assert run.metrics(1)["kl/sequence"] == 0
    # Over five steps, since at this learning rate a single update can set the policy back.
    assert sum(run.metrics(step)["reward/mean"] for step in range(26, 31)) / 5 > 15


@pytest.mark.parametrize("family", ["llama", "mistral", "qwen2", "qwen3"])
def test_a_decoder_trains_as_in_pytorch(job, cuda, tmp_path, family):
    settings = {"policy.model": save_family(tmp_path / "model", family), "steps": 2, "optimizer.eps": 1e-5}
    run = Run(tmp_path / "run").train(job | cuda | settings | {"policy.gradient_checkpointing": True})
    assert_run_follows_reference(run)
    assert run.metrics(2)["policy/first_ratio_error"] < 1e-3


@pytest.mark.parametrize("family", ["gpt2", "qwen2"])
def test_adapters_on_an_nf4_base_equal_the_cpus(job, cuda, tmp_path, family):
    base = save_family(tmp_path / "base", family)
    reward = {"type": "adapter", "path": save_adapter(tmp_path / "reward", base, labels=1)}
    policy = {
        "model": base,
        "lora": {"rank": 4},
        "quantization": "nf4",
        "gradient_checkpointing": True,
        "precision": "float32",
    }
    settings = job | {"policy": policy, "rewards": [reward], "steps": 2}
    cpu, gpu = Run(tmp_path / "cpu").train(settings), Run(tmp_path / "gpu").train(settings | cuda)
    assert [s["reward"] for s in gpu.samples()] == pytest.approx(
        [s["reward"] for s in cpu.samples()], abs=1e-3
    )
    assert relative_difference(gpu.tensors(2, "first_moment"), cpu.tensors(2, "first_moment")) < 1e-4

    narrow = Run(tmp_path / "narrow").train(settings | cuda | {"policy.precision": "bfloat16"})
    assert narrow.metrics(1)["kl/sequence"] == 0
    assert narrow.metrics(2)["policy/first_ratio_error"] < 0.5


@pytest.mark.parametrize("sharding, gather", [("optimizer", "auto"), ("full", "rollout"), ("full", "layer")])
def test_sharded_updates_match_pytorch(job, cuda, tmp_path, sharding, gather):
    settings = {
        "steps": 2,
        "batch.micro": 2,
        "optimizer.eps": 1e-5,
        "devices.sharding": sharding,
        "devices.gather": gather,
    }
    assert_run_follows_reference(Run(tmp_path).train(job | cuda | settings))


def test_logprobs_equal_the_cpus(tmp_path):
    command = ["logprobs", "--model", save_policy(tmp_path)]
    lines = [{"text": "A sentence that is long enough for two sizes of bucket."}]
    (on_gpu,), (on_cpu,) = answers(*command, "--device", "cuda", lines=lines), answers(*command, lines=lines)
    assert on_gpu["logprobs"] == pytest.approx(on_cpu["logprobs"], abs=1e-4)


def test_more_ranks_than_gpus_are_refused_and_hidden_gpus_do_not_count():
    def problems(ranks, **env):
        flags = set_flags({"devices.type": "cuda", "devices.ranks": ranks})
        return json.loads(reins("check", "offline", "--json", *flags, expect=2, env=env).stdout)["problems"]

    assert f"devices.ranks to {GPUS}" in problems(GPUS + 1)[0]["fix"]
    assert "CUDA_VISIBLE_DEVICES" in problems(1, CUDA_VISIBLE_DEVICES="")[0]["message"]


def test_auto_takes_every_gpu(tmp_path):
    run = Run(tmp_path).train({"steps": 1, "devices": {}})
    assert [rank["device"] for rank in run.status()["ranks"]] == [f"cuda:{n}" for n in range(GPUS)]


@pytest.mark.parametrize("sharding", ["none", "full"])
def test_offloaded_models_give_pytorchs_updates(job, cuda, tmp_path, sharding):
    settings = {"steps": 2, "optimizer.eps": 1e-5, "devices.sharding": sharding, "devices.offload": True}
    assert_run_follows_reference(Run(tmp_path).train(job | cuda | settings))


def test_a_rank_reports_its_gpus_health(cuda, live):
    gpu = live(**cuda).wait_for(lambda status: status["ranks"][0]["gpu"], 10)["ranks"][0]["gpu"]
    assert gpu["memory_total_bytes"] >= torch.cuda.get_device_properties(0).total_memory
    assert 0 < gpu["celsius"] < 120


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_algorithm_has_the_cpus_gradient(job, cuda, tmp_path, variant):
    settings = settings_for(variant, job, tmp_path) | {"steps": 2}
    cpu, gpu = Run(tmp_path / "cpu").train(settings), Run(tmp_path / "gpu").train(settings | cuda)
    assert relative_difference(gpu.tensors(2, "first_moment"), cpu.tensors(2, "first_moment")) < 1e-4
