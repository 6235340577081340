"""How time and memory grow at ten times the batch, the response length and the step count."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from programs import Run, reins


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def distilgpt2(folder, prompts, new_tokens):
    """PPO in one update a step, so that its micro-batches grow with the batch."""
    settings = {
        "steps": 3,
        "policy.precision": "float32",
        "data.eval": None,
        "generation": {"max_new_tokens": new_tokens, "min_new_tokens": new_tokens},
        "batch": {"prompts": prompts, "mini": prompts, "epochs": 1},
        "devices": {"type": "cpu", "ranks": 1},
    }
    run = Run(folder).train(settings, config="sentiment")
    return {
        "step_s": statistics.mean(run.metrics(step)["time/step"] for step in (2, 3)),
        "peak_gb": run.status()["ranks"][0]["peak_memory_bytes"] / 1e9,
    }


def long_run(folder):
    """The tiny model, whose own memory hides no leak. It evaluates and saves every ten steps."""
    settings = {"steps": 100_000, "batch.prompts": 8, "devices.ranks": 1, "devices.threads": 1}
    run = Run(folder).train(settings, "--detach")
    results = {}
    try:
        for step in (100, 1000):
            while (status := run.status())["step"] < step:
                assert status["state"] in ("starting", "running"), status["diagnosis"]
                time.sleep(0.5)
            results[step] = {
                "step_s": statistics.median(m["time/step"] for m in run.records("metrics")[step - 80 : step]),
                "peak_gb": status["ranks"][0]["peak_memory_bytes"] / 1e9,
                "supervisor_mb": resident_mb(status["pid"]),
            }
    finally:
        reins("stop", run.folder)
    return results[100], results[1000]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        base = distilgpt2(f"{scratch}/base", 8, 24)
        cases = {
            "batch": (base, distilgpt2(f"{scratch}/batch", 80, 24)),
            "length": (base, distilgpt2(f"{scratch}/length", 8, 240)),
            "steps": long_run(f"{scratch}/steps"),
        }
    ratios = {}
    for name, (once, tenfold) in cases.items():
        print(name, once, tenfold)
        ratios[name] = {key: tenfold[key] / once[key] for key in once}
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
