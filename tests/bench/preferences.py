"""Trains reward models on public pairs: one that then drives PPO, and one beside TRL's on the same split."""

import argparse
import collections
import hashlib
import json
import statistics
import tempfile
from pathlib import Path

import torch
import trl
from datasets import Dataset
from programs import DATA, GPT2, Run, reins, write_rows
from transformers import AutoModelForSequenceClassification, AutoTokenizer

ENCODER = "distilbert/distilbert-base-uncased"
MANNERS = DATA / "preferences" / "instruction-data-with-preference.json"
TOKENS, PAIRS_A_STEP, RATE, LAYERS = 128, 16, 1e-4, 2


def trained(folder, settings, config):
    run = Run(folder)
    if not folder.exists():
        run.train(settings, "--detach", config=config)
    assert run.wait_for(lambda status: not status["socket"], seconds=7200)["state"] == "finished"
    return run


def train_reward_model(folder, data, steps):
    settings = {
        "steps": steps,
        "algorithm": {"name": "reward_model"},
        "policy": {"model": ENCODER, "trainable_layers": LAYERS, "precision": "float32"},
        "data": data,
        "batch.prompts": PAIRS_A_STEP,
        "optimizer": {"lr": RATE, "schedule": "linear"},
        "eval.every": 0,
        "checkpoint.every": 0,
    }
    return trained(folder, settings, "reward-model")


def scores(model, tokenizer, texts):
    with torch.no_grad():
        return [model.eval()(**tokenizer(text, return_tensors="pt")).logits.item() for text in texts]


def accuracy(values):
    """The scores alternate between chosen and rejected."""
    return statistics.mean(
        0.5 if a == b else float(a > b) for a, b in zip(values[::2], values[1::2], strict=True)
    )


def manners(folder):
    run = train_reward_model(folder / "manners", {"train": MANNERS, "holdout": 0.15}, steps=60)
    if not (folder / "exported").exists():
        reins("export", run.folder, "--out", folder / "exported")
    model, report = AutoModelForSequenceClassification.from_pretrained(
        folder / "exported", output_loading_info=True
    )
    assert not report["missing_keys"] and not report["unexpected_keys"]
    samples = run.samples(60, "eval")
    theirs = scores(
        model,
        AutoTokenizer.from_pretrained(folder / "exported"),
        [s["prompt"] + s["response"] for s in samples],
    )
    difference = max(abs(sample["reward"] - score) for sample, score in zip(samples, theirs, strict=True))
    assert difference < 1e-3
    assert accuracy(theirs) >= 0.8

    settings = {
        "steps": 10,
        "policy": {"model": GPT2, "lora": {"rank": 8, "alpha": 32}},
        "data": {"train": MANNERS},
        "rewards": [{"name": "manners", "type": "classifier", "model": run.folder}],
        "batch": {"prompts": 24, "mini": 12, "epochs": 1},
    }
    rewards = [
        record["reward/mean"]
        for record in trained(folder / "ppo", settings, "multi-adapter").records("metrics")
    ]
    return {
        "held_out_pairs": len(samples) // 2,
        "accuracy": run.metrics(60)["eval/preference/accuracy"],
        "accuracy_in_transformers": accuracy(theirs),
        "largest_difference": difference,
        "ppo_reward": {
            "first_three": statistics.mean(rewards[:3]),
            "last_three": statistics.mean(rewards[-3:]),
        },
    }


def pandalm_pairs(tokenizer):
    """By the annotators' majority, with 30% of the prompts for eval. Long texts are truncated here."""

    def first_tokens(text, count):
        return tokenizer.decode(tokenizer(text, add_special_tokens=False).input_ids[:count])

    splits = {"train": [], "eval": []}
    for row in json.loads((DATA / "pandalm" / "testset-v1.json").read_text()):
        winner = collections.Counter(row[f"annotator{n}"] for n in (1, 2, 3)).most_common(1)[0][0]
        responses = [row["response1"], row["response2"]][:: 1 if winner == 1 else -1]
        if winner == 0 or not all(isinstance(text, str) and text.strip() for text in responses):
            continue
        prompt = f"{row['instruction']} {row['input']}"
        chosen, rejected = (" " + first_tokens(text, TOKENS * 5 // 8) for text in responses)
        split = "eval" if hashlib.sha256(prompt.encode()).digest()[0] < 0.3 * 256 else "train"
        if chosen != rejected:
            splits[split].append(
                {"prompt": first_tokens(prompt, TOKENS * 3 // 8), "chosen": chosen, "rejected": rejected}
            )
    return splits


def pandalm(folder):
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    splits = pandalm_pairs(tokenizer)
    steps = len(splits["train"]) // PAIRS_A_STEP
    run = train_reward_model(
        folder / "pandalm",
        {split: write_rows(folder / f"{split}.jsonl", rows) for split, rows in splits.items()},
        steps,
    )

    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(ENCODER, num_labels=1)
    for frozen in (model.distilbert.embeddings, *model.distilbert.transformer.layer[:-LAYERS]):
        frozen.requires_grad_(False)
    arguments = trl.RewardConfig(
        str(folder / "trl"), use_cpu=True, bf16=False, gradient_checkpointing=False, report_to="none",
        save_strategy="no", max_steps=steps, per_device_train_batch_size=PAIRS_A_STEP, learning_rate=RATE,
    )  # fmt: skip
    ids = [
        {f"{side}_ids": tokenizer(row["prompt"] + row[side]).input_ids for side in ("chosen", "rejected")}
        for row in splits["train"]
    ]
    trl.RewardTrainer(
        model, args=arguments, train_dataset=Dataset.from_list(ids), processing_class=tokenizer
    ).train()
    texts = [row["prompt"] + row[side] for row in splits["eval"] for side in ("chosen", "rejected")]
    return {
        "pairs": {split: len(rows) for split, rows in splits.items()},
        "held_out_prompts": len({row["prompt"] for row in splits["eval"]}),
        "reins": run.metrics(steps)["eval/preference/accuracy"],
        "trl": accuracy(scores(model, tokenizer, texts)),
        "the_longer_one": accuracy([len(text) for text in texts]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, help="keep the runs here, and use those that are here already")
    options = parser.parse_args()
    if not MANNERS.exists():
        parser.error(f"it needs the public data in {DATA}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.runs or Path(scratch)
        print(json.dumps({"manners": manners(folder), "pandalm": pandalm(folder)}))


if __name__ == "__main__":
    main()
