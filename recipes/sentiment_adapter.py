"""Trains the reward adapter of the multi-adapter preset: LoRA and a score head on distilgpt2.

Usage: sentiment_adapter.py SNIPPETS OUT

SNIPPETS is movieReviewSnippets_GroundTruth.txt from VADER (Hutto and Gilbert, 2014; MIT licence): film
review sentences collected by Pang and Lee, each rated from -4 to 4 by at least 20 people.
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_scheduler

BASE = "distilbert/distilgpt2"
LABELS = ("NEGATIVE", "POSITIVE")
CLEAR_RATING = 1.0
TRAIN_SIZE, EVAL_SIZE, BATCH_SIZE = 4800, 800, 16

Example = tuple[str, int]


def read_examples(file: Path) -> list[Example]:
    examples = []
    for line in file.read_text(encoding="utf-8").split("\n"):
        _, rating, text = line.rstrip("\r").split("\t")
        if abs(float(rating)) >= CLEAR_RATING:
            examples.append((text, int(float(rating) > 0)))
    random.shuffle(examples)
    return examples


def batches(examples: list[Example], tokenizer: Any) -> list[Any]:
    """Batches examples of similar length, to save padding."""
    ordered = sorted(examples, key=lambda example: len(example[0]))
    batched = []
    for start in range(0, len(ordered), BATCH_SIZE):
        texts, labels = zip(*ordered[start : start + BATCH_SIZE], strict=True)
        batched.append(
            dict(tokenizer(list(texts), padding=True, return_tensors="pt"), labels=torch.tensor(labels))
        )
    random.shuffle(batched)
    return batched


def unfinished(example: Example) -> Example:
    """The policy's responses can stop anywhere, so the head must not rely on a closing full stop."""
    text, label = example
    return (text.rstrip(" .") if random.random() < 0.7 else text), label


def main(snippets: Path, out: Path) -> None:
    random.seed(0)
    torch.manual_seed(0)
    examples = [unfinished(example) for example in read_examples(snippets)]
    tokenizer: Any = AutoTokenizer.from_pretrained(BASE)
    tokenizer.pad_token = tokenizer.eos_token
    base = AutoModelForSequenceClassification.from_pretrained(
        BASE, num_labels=len(LABELS), pad_token_id=tokenizer.eos_token_id
    )
    torch.nn.init.zeros_(base.score.weight)
    config = LoraConfig(
        task_type="SEQ_CLS", r=8, lora_alpha=32, target_modules=["c_attn"], fan_in_fan_out=True
    )
    model = get_peft_model(base, config).eval()  # no dropout

    training = batches(examples[:TRAIN_SIZE], tokenizer)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=1e-3, weight_decay=0)
    schedule = get_scheduler("linear", optimizer, 20, len(training))
    for batch in training:
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    # Round to float16 first, so that the accuracy is that of the saved weights.
    with torch.no_grad():
        for parameter in trained:
            parameter.copy_(parameter.half())
        correct = sum(
            int((model(**batch).logits.argmax(1) == batch["labels"]).sum())
            for batch in batches(examples[TRAIN_SIZE : TRAIN_SIZE + EVAL_SIZE], tokenizer)
        )
    print(f"Correct on {correct} of {EVAL_SIZE} eval sentences.")

    out.mkdir(parents=True, exist_ok=True)
    config.save_pretrained(str(out))
    tensors = {name: tensor.half() for name, tensor in get_peft_model_state_dict(model).items()}
    save_file(tensors, out / "adapter_model.safetensors", {"format": "pt"})
    (out / "config.json").write_text(json.dumps({"id2label": dict(enumerate(LABELS))}) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
