"""What explaining a step costs, with a checkpoint at the step before, as a multiple of that step's time.

`ratio` is the replay's time. `command_ratio` is the whole command's, which includes loading the models.
"""

import json
import tempfile
import time
from pathlib import Path

from huggingface_hub.constants import HF_HOME
from programs import GPT2, Run, printed_rows, reins, write_rows

COMMON = {
    "steps": 2,
    "policy": {"model": GPT2, "precision": "float32"},
    "data.eval": None,
    "optimizer": {"lr": 1e-5},
    "checkpoint.every": 1,
    "devices": {"type": "cpu", "ranks": 1},
}
LORA = {"policy.lora": {"rank": 16}}
ONLINE = {"generation": {"max_new_tokens": 24, "min_new_tokens": 24}}
GROUPS = {
    "algorithm": {"name": "grpo", "kl": {"coef": 0.04}},
    "batch": {"prompts": 4, "samples_per_prompt": 8},
}


def offline(name, folder):
    sides = ["completion"] if name == "sft" else ["chosen", "rejected"]
    rows = [
        {"prompt": f"Review {n}:"} | {side: f" The {side} film {n} was long." * 6 for side in sides}
        for n in range(32)
    ]
    file = write_rows(folder / f"{name}.jsonl", rows)
    return {"algorithm": {"name": name}, "rewards": [], "data": {"train": file}, "batch": {"prompts": 16}}


def measure(run, settings):
    run.train(COMMON | settings)
    began = time.monotonic()
    cache = {"XDG_CACHE_HOME": str(run.folder.parent), "HF_HOME": HF_HOME}
    explanation = printed_rows(reins("explain", run.folder, "--step", 2, "--json", env=cache))[-1]
    seconds, step = time.monotonic() - began, run.metrics(2)["time/step"]
    assert explanation["check"]["matches"], explanation["check"]
    return {
        "step_s": step,
        "ratio": explanation["seconds"] / step,
        "command_ratio": seconds / step,
        "residual": explanation["residual"],
    }


def main():
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        jobs = {
            "ppo": ONLINE | {"batch": {"prompts": 16, "mini": 8, "epochs": 4}},
            "grpo_lora": ONLINE | GROUPS | LORA,
            "sft": offline("sft", folder),
            "sft_lora": offline("sft", folder) | LORA,
            "dpo_lora": offline("dpo", folder) | LORA,
        }
        for name, settings in jobs.items():
            results[name] = measure(Run(folder / name), settings)
            print(name, results[name], flush=True)
    print(json.dumps(results | {"worst_ratio": max(result["ratio"] for result in results.values())}))


if __name__ == "__main__":
    main()
