"""Trains the presets math-grpo, sft, reward-model and dpo on three seeds, and checks that they learn."""

import argparse
import json
import re
import statistics
import tempfile
from pathlib import Path

from matplotlib import pyplot
from programs import Run

SEEDS = (0, 1, 2)
# Each preset's measure, and whether it should rise.
MEASURES = {
    "math-grpo": ("eval/reward/correct", "share correct", True),
    "sft": ("eval/loss/total", "loss, nats a token", False),
    "reward-model": ("eval/preference/accuracy", "preference accuracy", True),
    "dpo": ("eval/preference/accuracy", "preference accuracy", True),
}


def sums_at(run, step):
    """By Python's own arithmetic. A well-formed response is a number and a line break."""
    samples = run.samples(step, "eval")
    right = [
        int(sample["response"]) == sum(map(int, re.findall(r"\d+", sample["prompt"])[-2:]))
        for sample in samples
        if re.fullmatch(r"[0-9]+\n", sample["response"])
    ]
    return {"well_formed": len(right) / len(samples), "correct_if_well_formed": statistics.mean(right)}


def draw(curves, file):
    figure, axes = pyplot.subplots(1, len(curves), figsize=(12, 2.8), layout="constrained")
    for plot, (preset, seeds) in zip(axes, curves.items(), strict=True):
        for (seed, curve), marker in zip(seeds.items(), "os^", strict=True):
            plot.plot(list(curve), list(curve.values()), marker=marker, label=f"seed {seed}")
        plot.set(title=preset, xlabel="step", ylabel=f"eval {MEASURES[preset][1]}", xticks=list(curve))
        plot.spines[["top", "right"]].set_visible(False)
    axes[0].legend(frameon=False)
    figure.savefig(file, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, help="keep the runs here, and use those that are here already")
    parser.add_argument("--plot", type=Path, help="draw the curves into this image")
    options = parser.parse_args()

    curves, sums = {preset: {} for preset in MEASURES}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for preset, (metric, _, rises) in MEASURES.items():
            for seed in SEEDS:
                run = Run((options.runs or Path(scratch)) / f"{preset}-{seed}")
                if not run.folder.exists():
                    run.train({"seed": seed}, config=preset)
                curve = {
                    record["step"]: record[metric] for record in run.records("metrics") if metric in record
                }
                curves[preset][seed] = curve
                first, *_, last = curve.values()
                assert last > first if rises else last < first, (preset, seed, curve)
                if preset == "math-grpo":
                    sums[seed] = before, after = sums_at(run, 0), sums_at(run, max(curve))
                    assert after["correct_if_well_formed"] - before["correct_if_well_formed"] >= 0.15, sums
    if options.plot:
        draw(curves, options.plot)
    print(json.dumps({"curves": curves, "sums": sums}))


if __name__ == "__main__":
    main()
