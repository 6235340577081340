"""Counts the kernels, launches and waits of real runs on simulated GPUs, and reads Llama-8B's plan."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from gpu.bundle.random_models import write_model
from gpu.bundle.shapes import LLAMA_8B, tiny
from gpu.simulator import simulated
from programs import Run, reins, set_flags

LAYERS = LLAMA_8B["num_hidden_layers"]
SAMPLES = 4
LORA = {"policy.lora": {"rank": 16}}


def logs_of(folder, layers, new_tokens, settings):
    """One step of GRPO on a small Llama. For each GPU, its events as lists of words."""
    narrow = {
        "num_hidden_layers": layers,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_key_value_heads": 1,
    }
    model = write_model(folder / "model", tiny(LLAMA_8B) | narrow | {"num_attention_heads": 4})
    gpus = settings.get("devices.ranks", 1)
    job = {
        "steps": 1,
        "policy": {"model": model, "precision": "bfloat16"},
        "data.eval": None,
        # With a KL term, no sample is skipped of the update.
        "algorithm": {"name": "grpo", "kl": {"coef": 0.04}},
        "generation": {"max_new_tokens": new_tokens, "min_new_tokens": new_tokens, "top_p": 0.9},
        "batch": {"prompts": gpus, "samples_per_prompt": SAMPLES},
        "devices": {"type": "cuda", "ranks": gpus},
    }
    run = Run(folder / "run")
    env = simulated(gpus, log=folder / "log")
    reins("train", "offline", "--out", run.folder, *set_flags(job | settings), env=env)
    assert run.json("manifest.json")["kernels"] == "cuda", run.records("events")
    assert {sample["length"] for sample in run.samples()} == {new_tokens}
    return [
        [line.split() for line in (folder / f"log.{gpu}").read_text().splitlines()] for gpu in range(gpus)
    ]


def count(logs, *kinds):
    return sum(words[0] in kinds for log in logs for words in log)


def decode_counts(folder, settings):
    """A layer's kernels, and the host's launches for a token."""
    short, long = 8, 24
    logs = {n: logs_of(folder / str(n), LAYERS, n, settings) for n in (short, long)}
    graphs = {n: Counter(int(words[1]) for words in logs[n][0] if words[0] == "replay") for n in logs}
    # What the longer run replays more often is the decode step, and not the comparison at a rank's start.
    kernels = max(graphs[long] - graphs[short])
    launches = count(logs[long], "launch", "replay") - count(logs[short], "launch", "replay")
    return kernels / LAYERS, launches / (long - short)


def syncs_per_micro_batch(folder, settings):
    """The reference's forward passes are counted too, since batch.micro splits them alike."""
    one, many = (logs_of(folder / str(n), 2, 4, settings | {"batch.micro": n}) for n in (SAMPLES, 1))
    assert count(many, "launch") > count(one, "launch")
    return (count(many, "sync") - count(one, "sync")) / (len(one) * (SAMPLES - 1))


def launch_counts(folder):
    whole, lora = decode_counts(folder / "decode", {}), decode_counts(folder / "decode-lora", LORA)
    modes = {"whole": {}, "lora": LORA, "full": {"devices.ranks": 2, "devices.sharding": "full"}}
    syncs = {name: syncs_per_micro_batch(folder / name, settings) for name, settings in modes.items()}
    print(f"launches for a token: whole {whole[1]}, lora {lora[1]}; waits in a micro-batch: {syncs}")
    return {
        "decode_kernels_per_layer": whole[0],
        "decode_kernels_per_layer_lora": lora[0],
        "decode_host_launches_per_token": max(whole[1], lora[1]),
        "syncs_per_micro_batch": max(syncs.values()),
    }


def planned_cache(folder):
    """Llama-8B with LoRA on 80 GiB, for 256 responses a step."""
    model = folder / "llama-8b"
    model.mkdir()
    (model / "config.json").write_text(json.dumps(LLAMA_8B | {"torch_dtype": "bfloat16"}))
    results = {}
    for new_tokens in (2048, 8192):
        job = {
            "policy": {"model": str(model), "lora": {}},
            "algorithm": {"name": "grpo"},
            "generation": {"max_new_tokens": new_tokens},
            "batch": {"prompts": 32},
        }
        (folder / "job.json").write_text(json.dumps(job))
        report = json.loads(reins("check", folder / "job.json", "--for", "1x80GiB", "--json").stdout)
        results[f"cache_tokens_{new_tokens}"] = report["plan"]["cache_tokens"]
        results[f"card_share_{new_tokens}"] = report["memory"]["per_rank_bytes"] / (80 << 30)
    return results


def main():
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(launch_counts(Path(scratch)) | planned_cache(Path(scratch))))


if __name__ == "__main__":
    main()
