"""Trains the preset tool-grpo on three seeds. GRPO must add 25 points of eval accuracy to the SFT stage's."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from programs import REINS, Run

MIN_GAIN = 0.25
MAX_SECONDS = 30 * 60


def is_correct(sample):
    last = sample["turns"][-1]
    return last["role"] == "assistant" and last.get("content") == sample["columns"]["answer"]


def has_result(sample):
    return any(turn["role"] == "tool" for turn in sample["turns"])


def results_of(run):
    status = run.status()
    assert status["state"] == "finished"
    before, after = (run.samples(step, "eval") for step in (0, status["step"]))
    assert all(sample["reward"] == is_correct(sample) for sample in before + after)
    unaided = [sample for sample in run.records("samples") if not has_result(sample)]
    stage = Run(f"{run.folder}-tool-sft")
    return {
        "after_sft": statistics.mean(map(is_correct, before)),
        "after_grpo": statistics.mean(map(is_correct, after)),
        "episodes_without_call": len(unaided),
        "accuracy_without_call": statistics.mean(map(is_correct, unaided)) if unaided else None,
        "seconds": round(run.records("events")[-1]["time"] - stage.json("manifest.json")["created"]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--runs", type=Path, help="keep the runs here, and use those that are here already")
    options = parser.parse_args()

    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in options.seeds:
            run = Run((options.runs or Path(scratch)) / f"seed-{seed}")
            if not run.folder.exists():
                settings = [
                    "--set",
                    f"seed={seed}",
                    "--set",
                    "devices.type=cpu",
                    "--set",
                    "devices.threads=2",
                ]
                subprocess.run([REINS, "train", "tool-grpo", "--out", run.folder, *settings], check=True)
            results[f"seed_{seed}"] = results_of(run)
            print(f"seed {seed}", results[f"seed_{seed}"], flush=True)
    print(json.dumps(results))
    for name, result in results.items():
        assert result["after_grpo"] - result["after_sft"] >= MIN_GAIN, f"{name} gained too little"
        assert result["seconds"] <= MAX_SECONDS, f"{name} took too long"


if __name__ == "__main__":
    main()
