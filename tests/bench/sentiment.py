"""Trains the sentiment preset on three seeds, and judges its eval responses with transformers."""

import argparse
import json
import math
import statistics
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import torch
from programs import SST2, Run
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline

SEEDS = [0, 1, 2]
COLOURS = ["#0072b2", "#e69f00", "#009e73"]
FLUENCY_JUDGE = "openai-community/gpt2"


def positive_fraction(judge, texts):
    return statistics.mean(result["label"] == "POSITIVE" for result in judge(texts, batch_size=32))


@torch.no_grad()
def perplexity(model, tokenizer, samples):
    """Perplexity of the responses, given their prompts, under a larger model that was not trained."""
    logprobs = []
    for sample in samples:
        prompt, response = (tokenizer(sample[part])["input_ids"] for part in ("prompt", "response"))
        logits = model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
        logprobs += logits.log_softmax(-1)[range(len(response)), response].tolist()
    return math.exp(-statistics.mean(logprobs))


def plot(curves, file):
    figure, axes = plt.subplots(1, 3, figsize=(10, 2.8), layout="constrained")
    titles = {"positive": "Judged positive", "reward": "Reward (logit)", "kl": "KL, nats per sequence"}
    for axis, (key, title) in zip(axes, titles.items(), strict=True):
        for seed, colour, marker in zip(SEEDS, COLOURS, "os^", strict=True):
            steps, values = zip(*((point["step"], point[key]) for point in curves[seed]), strict=True)
            axis.plot(steps, values, color=colour, marker=marker, markersize=4, label=f"seed {seed}")
        axis.set(title=title, xlabel="step")
        axis.spines[["top", "right"]].set_visible(False)
    for axis, target in ((axes[0], 0.9), (axes[2], 12)):
        axis.axhline(target, color="grey", linestyle=":")
    axes[0].yaxis.set_major_formatter("{x:.0%}")
    axes[0].legend(frameon=False)
    figure.savefig(file, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, help="keep the runs here, and use those that are here already")
    parser.add_argument("--plot", type=Path, help="write the eval curves to this image")
    options = parser.parse_args()

    judge = pipeline("text-classification", SST2, device="cpu")
    fluency = (
        AutoModelForCausalLM.from_pretrained(FLUENCY_JUDGE).eval(),
        AutoTokenizer.from_pretrained(FLUENCY_JUDGE),
    )
    curves, results = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in SEEDS:
            run = Run((options.runs or Path(scratch)) / f"seed-{seed}")
            if not run.folder.exists():
                run.train({"seed": seed}, "--detach", config="sentiment")
            status = run.wait_for(lambda status: not status["socket"], seconds=7200)
            assert status["state"] == "finished"

            curves[seed] = []
            for record in (r for r in run.records("metrics") if "eval/reward/mean" in r):
                samples = run.samples(record["step"], "eval")
                point = {
                    "step": record["step"],
                    "positive": positive_fraction(judge, [s["prompt"] + s["response"] for s in samples]),
                    "positive_alone": positive_fraction(judge, [s["response"] for s in samples]),
                    "reward": record["eval/reward/mean"],
                    "kl": record["eval/kl/sequence"],
                    "length": record["eval/response/length"],
                    "distinct": len({s["response"] for s in samples}) / len(samples),
                }
                if record["step"] in (0, status["steps"]):
                    point["perplexity"] = perplexity(*fluency, samples)
                curves[seed].append(point)
                print(f"seed {seed}", *(f"{key} {value:.3g}" for key, value in point.items()), sep="  ")
            times = [record["time/step"] for record in run.records("metrics") if record["step"] > 0]
            results[f"seed_{seed}"] = curves[seed][-1] | {"step_s": statistics.median(times)}

    if options.plot:
        plot(curves, options.plot)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
