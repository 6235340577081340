"""A rank's peak memory and step time with LoRA, gradient checkpointing and NF4, on random weights."""

import argparse
import json
import tempfile
from pathlib import Path

import torch
from programs import Run, reins, set_flags
from small_models import save_byte_tokenizer
from transformers import AutoModelForCausalLM, LlamaConfig

# Hidden size, intermediate size, layers, heads, KV heads, vocabulary: of SmolLM2-135M and Llama-3.1-8B.
SHAPES = {"cpu": (576, 1536, 30, 9, 3, 49152), "cuda": (4096, 14336, 32, 32, 8, 128256)}
SAMPLES = {"cpu": 4, "cuda": 16}
VARIANTS = {
    "lora": {},
    "checkpointing": {"policy.gradient_checkpointing": True},
    "checkpointing_nf4": {"policy.gradient_checkpointing": True, "policy.quantization": "nf4"},
}


def save_random_llama(folder, device):
    names = (
        "hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads vocab_size"
    )
    config = LlamaConfig(**dict(zip(names.split(), SHAPES[device], strict=True)))
    with torch.device(device):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    torch.cuda.empty_cache()
    return save_byte_tokenizer(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=SHAPES, nargs="?", default="cpu")
    device = parser.parse_args().device

    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "prompts.txt").write_text("x" * 224 + "\n")
        settings = {
            "policy": {"model": save_random_llama(folder / "model", device), "lora": {}},
            "data": {"train": folder / "prompts.txt"},
            "generation.max_new_tokens": 32,
            "rewards": [{"type": "length"}],
            "batch": {"prompts": SAMPLES[device], "epochs": 1},
            "optimizer.lr": 1e-5,
            "devices": {"type": device, "ranks": 1},
            "steps": 2,
        }
        for name, variant in VARIANTS.items():
            run = Run(folder / name).train(settings | variant)
            planned = json.loads(reins("check", "offline", "--json", *set_flags(settings | variant)).stdout)
            results[name] = {
                "weights_gb": next(e["weight_bytes"] for e in run.records("events") if "weight_bytes" in e)
                / 1e9,
                "peak_gb": run.status()["ranks"][0]["peak_memory_bytes"] / 1e9,
                "planned_gb": planned["memory"]["per_rank_bytes"] / 1e9,
            } | {
                key: run.metrics(2)[key]
                for key in ("time/generate", "time/update", "policy/first_ratio_error")
            }
            print(name, results[name], flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
