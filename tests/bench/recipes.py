"""Trains the presets sentiment-control, multi-adapter and two-pass, and judges their eval responses."""

import argparse
import itertools
import json
import math
import statistics
import tempfile
from pathlib import Path

from programs import SST2, Run
from transformers import pipeline


def judged(judge, samples):
    """Judges the first turns, without any control prefix."""
    samples = [s for s in samples if s["pass"] == 0]
    texts = [s["columns"].get("raw_prompt", s["prompt"]) + s["response"] for s in samples]
    both = [{r["label"]: r["score"] for r in result} for result in judge(texts)]
    logits = [result["POSITIVE"] for result in both]
    return {
        "positive": statistics.mean(result["POSITIVE"] > result["NEGATIVE"] for result in both),
        "logit": statistics.mean(logits),
        "logit_error": statistics.stdev(logits) / len(logits) ** 0.5,
    }


def results_at(run, step, judge):
    samples, metrics = run.samples(step, "eval"), run.metrics(step)
    results = {"reward": metrics["eval/reward/mean"], "kl": metrics["eval/kl/sequence"]}
    for control in run.json("config.json")["data"]["draw"].get("control", ["all"]):
        results[control] = judged(
            judge, [s for s in samples if s["columns"].get("control", "all") == control]
        )
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, help="keep the runs here, and use those that are here already")
    options = parser.parse_args()

    judge = pipeline("text-classification", SST2, device="cpu", top_k=None, function_to_apply="none")
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for preset in ("sentiment-control", "multi-adapter", "two-pass"):
            run = Run((options.runs or Path(scratch)) / preset)
            if not run.folder.exists():
                run.train({}, "--detach", config=preset)
            status = run.wait_for(lambda status: not status["socket"], seconds=7200)
            assert status["state"] == "finished"
            results[preset] = {step: results_at(run, step, judge) for step in (0, status["step"])}
            print(preset, json.dumps(results[preset], indent=1))
    _, last = results["sentiment-control"].values()
    for high, low in itertools.pairwise(last[f"[{name}]"] for name in ("positive", "neutral", "negative")):
        assert high["logit"] - low["logit"] > 4 * math.hypot(high["logit_error"], low["logit_error"])
    print(json.dumps(results))


if __name__ == "__main__":
    main()
