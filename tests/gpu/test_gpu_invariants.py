"""The six training invariants on both backends that a GPU can have."""

import os
import signal

import pytest
import torch
from programs import Run, answers, is_alive, relative_difference, wait_until
from small_models import save_family

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def settings(job, tmp_path_factory):
    """A window, grouped heads, shared prompts, every option of sampling, and responses that fill pages."""
    model = save_family(tmp_path_factory.mktemp("model"), "qwen2")
    return job | {
        "steps": 2,
        "policy.model": model,
        "data.eval": None,
        "generation": {
            "max_new_tokens": 80,
            "min_new_tokens": 66,
            "temperature": 1.2,
            "top_k": 40,
            "top_p": 0.9,
        },
        "batch": {"prompts": 2, "samples_per_prompt": 2, "mini": 3, "epochs": 1},
        "optimizer.eps": 1e-5,
    }


@pytest.fixture(scope="module")
def on_cpu(settings, tmp_path_factory):
    return Run(tmp_path_factory.mktemp("cpu")).train(settings | {"devices.ranks": 1})


def assert_same_run(run, expected):
    for ours, theirs in zip(run.samples(), expected.samples(), strict=True):
        assert ours["tokens"]["ids"] == theirs["tokens"]["ids"]
        assert ours["reward"] == pytest.approx(theirs["reward"], abs=1e-4)
        for field in ("logprob", "ref_logprob", "value"):
            assert ours["tokens"][field] == pytest.approx(theirs["tokens"][field], abs=1e-4)
    assert relative_difference(run.tensors(2, "first_moment"), expected.tensors(2, "first_moment")) < 1e-4


def test_the_start_is_neutral_and_the_reward_is_that_of_the_recorded_text(
    settings, on_cpu, cuda, backend, tmp_path
):
    run = Run(tmp_path).train(settings | cuda)
    assert run.json("manifest.json")["kernels"] == backend
    assert_same_run(run, on_cpu)
    assert run.metrics(1)["kl/sequence"] == 0 != run.metrics(2)["kl/sequence"]
    assert all(run.metrics(step)["policy/first_ratio_error"] < 1e-3 for step in (1, 2))

    lines = [{"prompt": s["prompt"], "response": s["response"]} | s["columns"] for s in run.samples()]
    scored = answers("score", run.folder / "config.json", lines=lines)
    assert [s["reward"] for s in run.samples()] == pytest.approx([s["reward"] for s in scored], abs=1e-4)


@pytest.mark.parametrize(
    "split",
    [
        {"devices.ranks": 1, "batch.micro": 1, "generation.cache_tokens": 160},
        {"batch.micro": 1, "devices.sharding": "full"},
    ],
    ids=["alone, in a small pool", "sharded, with an idle rank"],
)
def test_padding_and_the_split_change_nothing(settings, on_cpu, cuda, backend, tmp_path, split):
    run = Run(tmp_path).train(settings | cuda | split)
    assert_same_run(run, on_cpu)
    assert ("response/preempted" in run.metrics(1)) == ("generation.cache_tokens" in split)


def test_resuming_changes_nothing_also_across_devices(settings, on_cpu, cuda, backend, tmp_path):
    from_gpu = Run(tmp_path / "from-gpu").train(
        settings | cuda | {"steps": 1, "devices.sharding": "optimizer"}
    )
    from_gpu.resume({"steps": 2, "devices.type": "cpu"})
    assert_same_run(from_gpu, on_cpu)
    assert from_gpu.json("manifest.json")["kernels"] != "cuda"

    to_gpu = Run(tmp_path / "to-gpu").train(settings | {"steps": 1})
    to_gpu.resume({"steps": 2} | cuda)
    assert_same_run(to_gpu, on_cpu)


def test_with_flash_attention_resuming_and_the_split_change_only_rounding(settings, cuda, tmp_path):
    # At this temperature bfloat16's rounding changes no token, so the gradients are of the same samples.
    generation = {"max_new_tokens": 12, "temperature": 100}
    job = settings | cuda | {"policy.precision": "bfloat16", "generation": generation}
    baseline = Run(tmp_path / "whole").train(job)
    assert baseline.json("manifest.json")["kernels"] == "cuda"
    assert baseline.metrics(1)["kl/sequence"] == 0

    resumed = Run(tmp_path / "resumed").train(job | {"steps": 1})
    resumed.resume({"steps": 2})
    split = Run(tmp_path / "split").train(job | {"devices.ranks": 1, "batch.micro": 1})
    # The split gives 0.003 on simulated GPUs. On a real one, flash's backward pass adds in no fixed order.
    for run, bound in ((resumed, 0.01 if torch.cuda.is_available() else 0), (split, 0.01)):
        assert [s["tokens"]["ids"] for s in run.samples()] == [s["tokens"]["ids"] for s in baseline.samples()]
        error = relative_difference(run.tensors(2, "first_moment"), baseline.tensors(2, "first_moment"))
        assert error <= bound


def test_a_dead_rank_ends_the_whole_run(cuda, backend, live):
    run = live(**cuda | {"batch.prompts": 2, "data.eval": None, "devices.sharding": "full"})
    before = run.status()
    victim = before["ranks"][-1]
    os.kill(victim["pid"], signal.SIGKILL)
    wait_until(lambda: not any(is_alive(process["pid"]) for process in [before, *before["ranks"]]), seconds=5)
    assert f"Rank {victim['rank']} was killed by SIGKILL" in run.status()["diagnosis"]["text"]
