"""On simulated GPUs, which count every allocation: the estimate, the KV pool, and running out."""

import json

import pytest
from programs import Run, reins, set_flags
from small_models import save_family

pytestmark = pytest.mark.slow

SMALL = {"steps": 1, "data.eval": None, "devices.type": "cuda", "policy.precision": "bfloat16"}


def events(log, kind):
    lines = log.with_name(f"{log.name}.0").read_text().splitlines()
    return [line for line in lines if line.startswith(kind)]


def test_out_of_memory_names_the_phase_and_the_setting(simulate, tmp_path):
    simulate(1, REINS_SIMULATED_MEMORY=24 << 20)
    settings = {"devices.ranks": 1, "batch": {"prompts": 256, "mini": 256, "micro": 256}}
    diagnosis = Run(tmp_path).train(SMALL | settings, expect=1).status()["diagnosis"]
    assert diagnosis["text"].startswith(
        "Rank 0 failed in the update phase: It ran out of memory. Lower batch.micro"
    )
    assert "Tried to allocate" in diagnosis["log"]


def test_generate_reports_out_of_memory(simulate, tmp_path):
    simulate(1)
    run = Run(tmp_path).train(SMALL | {"devices.ranks": 1, "batch.prompts": 4})
    simulate(1, REINS_SIMULATED_MEMORY=1 << 20)
    reported = reins("generate", run.folder, "--device", "cuda", lines=[{"prompt": "a"}], expect=1).stderr
    assert "It ran out of memory on cuda:0" in reported and "frame #" not in reported


def test_full_sharding_gathers_once_a_layer_and_a_layer_ahead(simulate, job, tmp_path):
    simulate(REINS_SIMULATED_LOG=tmp_path / "log")
    data = tmp_path / "texts.jsonl"
    data.write_text('{"text": "One text."}\n{"text": "Another one."}\n')

    def gathers(layers):
        (tmp_path / "log.0").unlink(missing_ok=True)
        model = save_family(tmp_path / f"model-{layers}", "llama", num_hidden_layers=layers)
        settings = {"policy.model": model, "policy.lora": {"rank": 4}, "data.train": data, "rewards": []}
        settings |= {"algorithm": {"name": "sft"}, "batch": {"prompts": 2}, "generation": {}}
        Run(tmp_path / f"run-{layers}").train(SMALL | settings | {"devices.sharding": "full"})
        return events(tmp_path / "log", ("collective all_gather", "launch activate"))

    few, more = gathers(2), gathers(5)
    # One for the forward pass, and one for the backward pass.
    assert sum("all_gather" in line for line in more) - sum("all_gather" in line for line in few) == 2 * 3
    # After the check at the start come the embeddings and two layers, and only then does the first compute.
    training = "".join("g" if "all_gather" in line else "c" for line in more).lstrip("g").lstrip("c")
    assert training.startswith("gggcgcgc")


def test_nccl_out_of_memory_is_not_reported_as_a_lost_peer(simulate, tmp_path):
    # The 3 MiB of the first collectives' tensors fit, and NCCL's buffers for all three of them do not.
    simulate(REINS_SIMULATED_MEMORY=int(3.08 * 2**20))
    run = Run(tmp_path).train(SMALL, expect=1)
    diagnosis = run.status()["diagnosis"]
    assert "Failed to CUDA calloc" in diagnosis["log"]
    assert "failed in the load phase: It ran out of memory in NCCL. Use more ranks" in diagnosis["text"]


@pytest.mark.parametrize(
    "new_tokens, algorithm", [(96, {"name": "grpo", "kl": {"coef": 0.1}}), (8, {"name": "ppo"})]
)
def test_the_estimate_is_near_the_peak(simulate, tmp_path, new_tokens, algorithm):
    sizes = {"hidden_size": 128, "intermediate_size": 384, "vocab_size": 4000, "max_position_embeddings": 512}
    settings = SMALL | {
        "steps": 2,
        "policy.model": save_family(tmp_path / "model", "llama", **sizes),
        "algorithm": algorithm,
        "generation": {"max_new_tokens": new_tokens, "min_new_tokens": new_tokens},
        "batch": {"prompts": 4, "samples_per_prompt": 4, "epochs": 1},
        "devices.ranks": 1,
    }
    simulate(1)
    memory = json.loads(reins("check", "offline", "--json", *set_flags(settings)).stdout)["memory"]
    peak = Run(tmp_path / "run").train(settings).status()["ranks"][0]["peak_memory_bytes"]
    # The simulator has no CUDA context.
    context = 800_000_000
    assert memory["per_rank_bytes"] - context == pytest.approx(peak, rel=0.15)
