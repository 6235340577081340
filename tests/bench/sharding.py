"""A rank's peak memory in each sharding mode: full-parameter PPO of GPT-2 on four CPU ranks."""

import json
import tempfile
from pathlib import Path

from programs import Run, reins, set_flags

SETTINGS = {
    "steps": 2,
    "policy": {"model": "openai-community/gpt2", "precision": "float32"},
    "data.eval": None,
    "batch": {"prompts": 8, "mini": 8, "epochs": 1},
    "optimizer": {},
    "devices": {"type": "cpu", "ranks": 4},
}


def main():
    results = {}
    for sharding in ("none", "optimizer", "full"):
        settings = SETTINGS | {"devices.sharding": sharding}
        planned = json.loads(reins("check", "sentiment", "--json", *set_flags(settings)).stdout)
        with tempfile.TemporaryDirectory() as scratch:
            run = Run(Path(scratch) / "run").train(settings, config="sentiment")
            results[sharding] = {
                "peak_gb": max(rank["peak_memory_bytes"] for rank in run.status()["ranks"]) / 1e9,
                "planned_gb": planned["memory"]["per_rank_bytes"] / 1e9,
                "step_s": run.metrics(2)["time/step"],
                "grad_norm": run.metrics(2)["grad/norm"],
            }
        print(sharding, results[sharding], flush=True)
    print(json.dumps(results | {"full_over_none": results["full"]["peak_gb"] / results["none"]["peak_gb"]}))


if __name__ == "__main__":
    main()
