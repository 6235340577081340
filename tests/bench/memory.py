"""The estimate of `reins check` against a rank's measured peak, on CPU ranks and mostly random weights."""

import argparse
import json
import random
import shutil
import tempfile
from pathlib import Path

from programs import Run, reins, set_flags

TOLERANCE = 0.15
# Family, stored type, then hidden size, intermediate size, layers, heads, KV heads and vocabulary size.
MODELS = {
    "gpt2": ("gpt2", "float32", 768, 3072, 6, 12, 12, 50257),
    "llama": ("llama", "bfloat16", 1024, 2816, 16, 16, 4, 32000),
    "qwen3": ("qwen3", "bfloat16", 512, 1536, 12, 8, 4, 32000),
    "mistral": ("mistral", "bfloat16", 640, 2048, 10, 10, 2, 16000),
    "distilbert": ("distilbert", "float32", 768, 3072, 6, 12, 12, 30522),
}
BF16 = {"policy.precision": "bfloat16"}
LORA = {"policy.lora": {}}
RECOMPUTE = {"policy.gradient_checkpointing": True}
NF4 = {"policy.quantization": "nf4"}


def sharded(mode, ranks=2):
    return {"devices.sharding": mode, "devices.ranks": ranks, "devices.threads": ranks}


# Model, algorithm, rows a step, the range of prompt tokens, response tokens, and more settings.
CASES = {
    "ppo": ("gpt2", "ppo", 8, (10, 40), 16, {"batch.epochs": 1}),
    "ppo_top_layers": (
        "gpt2",
        "ppo",
        32,
        (8, 16),
        16,
        BF16 | {"policy.trainable_layers": 2, "batch.epochs": 1},
    ),
    "grpo_lora": ("llama", "grpo", 1, (80, 80), 12, BF16 | LORA),
    "grpo_long_prompts": ("qwen3", "grpo", 2, (100, 250), 8, BF16 | LORA | RECOMPUTE),
    "grpo_long_responses": ("qwen3", "grpo", 3, (10, 20), 160, BF16 | {"policy.trainable_layers": 2}),
    "sft_float32": ("qwen3", "sft", 8, (20, 100), 60, {}),
    "sft_nf4": ("llama", "sft", 4, (100, 200), 50, BF16 | LORA | NF4 | RECOMPUTE),
    "dpo_lora": ("qwen3", "dpo", 6, (50, 150), 40, BF16 | {"policy.lora": {"targets": ["q_proj", "v_proj"]}}),
    "reward_model": ("distilbert", "reward_model", 8, (20, 80), 30, BF16),
    "rloo_zero1": ("qwen3", "rloo", 4, (30, 60), 12, BF16 | sharded("optimizer")),
    "sft_zero3": ("gpt2", "sft", 8, (20, 60), 30, BF16 | sharded("full")),
    "ppo_lora_zero3": ("llama", "ppo", 4, (30, 60), 8, BF16 | LORA | sharded("full") | {"batch.epochs": 1}),
    "ppo_critic": ("mistral", "ppo", 8, (30, 90), 12, BF16 | {"algorithm.critic": {}, "batch.epochs": 1}),
    "reinforce_nf4": ("gpt2", "reinforce++", 16, (40, 120), 16, BF16 | LORA | NF4),
    "dpo_zero3": ("mistral", "dpo", 8, (40, 120), 40, sharded("full")),
}
PRESETS = {"sentiment": {"steps": 2, "devices.type": "cpu"} | BF16}


def saved_model(folder, name):
    if (folder / name).exists():
        return folder / name
    import torch
    from small_models import save_byte_tokenizer
    from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

    family, stored, hidden_size, inner, layers, heads, key_heads, vocabulary = MODELS[name]
    sizes = {"hidden_size": hidden_size, "num_hidden_layers": layers, "num_attention_heads": heads}
    if family not in ("gpt2", "distilbert"):
        sizes |= {
            "intermediate_size": inner,
            "num_key_value_heads": key_heads,
            "head_dim": hidden_size // heads,
        }
    maker = AutoModel if family == "distilbert" else AutoModelForCausalLM
    config = AutoConfig.for_model(family, vocab_size=vocabulary, **sizes)
    maker.from_config(config, dtype=getattr(torch, stored)).save_pretrained(folder / name)
    return save_byte_tokenizer(folder / name)


def settings_of(folder, name):
    model, algorithm, rows, lengths, response, more = CASES[name]
    draw = random.Random(name)

    def text(tokens):
        return "".join(draw.choices("abcdefghij", k=tokens))

    columns = {"sft": ["completion"], "dpo": ["chosen", "rejected"], "reward_model": ["chosen", "rejected"]}
    answers = columns.get(algorithm, [])
    with open(folder / f"{name}.jsonl", "w") as file:
        for _ in range(200):
            row = {"prompt": text(draw.randint(*lengths))} | {column: text(response) for column in answers}
            print(json.dumps(row), file=file)
    online = {"generation.max_new_tokens": response, "rewards": [{"type": "regex", "pattern": "[a-m]"}]}
    return (
        {
            "steps": 2,
            "policy": {"model": saved_model(folder, model), "precision": "float32"},
            "algorithm": {"name": algorithm},
            "data": {"train": folder / f"{name}.jsonl"},
            "batch": {"prompts": rows},
            "optimizer": {},
            "devices": {"type": "cpu", "ranks": 1, "threads": 1},
        }
        | ({"rewards": []} if answers else online)
        | more
    )


def compare(folder, name):
    preset, settings = (name, PRESETS[name]) if name in PRESETS else ("offline", settings_of(folder, name))
    run = Run(folder / "runs" / name)
    if not run.folder.exists():
        run.train(settings, config=preset)
        shutil.rmtree(run.folder / "checkpoints")
    peak = max(rank["peak_memory_bytes"] for rank in run.status()["ranks"])
    planned = json.loads(reins("check", preset, "--json", *set_flags(settings)).stdout)["memory"]
    error = planned["per_rank_bytes"] / peak - 1
    print(
        f"{name:20} peak {peak / 1e9:.2f} GB, estimate {planned['per_rank_bytes'] / 1e9:.2f} GB, {error:+.0%}"
    )
    return {"peak_gb": peak / 1e9, "planned_gb": planned["per_rank_bytes"] / 1e9, "error": error}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*CASES, *PRESETS]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--folder", type=Path, help="keeps models and runs here, and reuses those it finds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        results = {name: compare(folder, name) for name in arguments.only}
    within = sum(abs(case["error"]) <= TOLERANCE for case in results.values())
    worst = max(abs(case["error"]) for case in results.values())
    print(json.dumps(results | {"within_tolerance": within, "worst_error": worst}))
    return int(within < len(results))


if __name__ == "__main__":
    raise SystemExit(main())
