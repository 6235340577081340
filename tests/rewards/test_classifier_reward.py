"""The classifier reward against transformers."""

import pytest
import torch
from programs import SST2, Run, answers, reins, set_flags
from references import TEXTS
from safetensors.torch import load_file, save_file
from small_models import save_classifier
from transformers import AutoModelForSequenceClassification, AutoTokenizer


def scores(reward, pairs):
    lines = [{"prompt": prompt, "response": response} for prompt, response in pairs]
    return answers(
        "score", "offline", *set_flags({"rewards": [{"type": "classifier"} | reward]}), lines=lines
    )


@torch.no_grad()
def expected_logits(name, texts):
    tokenizer = AutoTokenizer.from_pretrained(name, truncation_side="left")
    model = AutoModelForSequenceClassification.from_pretrained(name).eval()
    limit = model.config.max_position_embeddings
    encoded = (tokenizer(text, truncation=True, max_length=limit, return_tensors="pt") for text in texts)
    return torch.cat([model(inputs["input_ids"]).logits for inputs in encoded])


@pytest.mark.slow
def test_real_classifier_logits_match():
    texts = [*TEXTS, "", "dull " * 400 + "but wonderful " * 113]  # 626 tokens, for 512 positions
    for column, label in enumerate(["NEGATIVE", "POSITIVE"]):
        results = scores({"model": SST2, "label": label}, [(text[:5], text[5:]) for text in texts])
        assert [r["reward"] for r in results] == pytest.approx(
            expected_logits(SST2, texts)[:, column], abs=1e-3
        )
        assert [r.get("cut", 0) for r in results] == [0, 0, 0, 0, 0, 1]


def test_each_output_kind_matches_transformers(tmp_path):
    model = save_classifier(tmp_path, labels=("bad", "fair", "good"))
    logits = expected_logits(model, TEXTS)
    expected = {
        "logit": logits[:, 1],
        "probability": logits.softmax(1)[:, 1],
        "margin": logits[:, 1] - logits[:, [0, 2]].amax(1),
    }
    for output, values in expected.items():
        reward = {"model": model, "label": "fair", "output": output, "input": "response", "weight": -2}
        results = scores(reward, [("unseen", text) for text in TEXTS])
        assert [r["rewards"]["classifier"] for r in results] == pytest.approx(values, abs=1e-4)
        assert [r["reward"] for r in results] == pytest.approx(-2 * values, abs=2e-4)


def test_classifier_needs_its_label_and_its_head(tmp_path):
    def refusal(reward):
        flags = set_flags({"rewards": [{"type": "classifier", "model": tmp_path} | reward]})
        return reins("check", "offline", *flags, expect=2).stderr

    save_classifier(tmp_path)
    assert "rewards[0].label" in refusal({})
    assert "NEGATIVE, POSITIVE" in refusal({"label": "positive"})
    tensors = load_file(tmp_path / "model.safetensors")
    save_file(
        {k: v.clone() for k, v in tensors.items() if k != "classifier.weight"}, tmp_path / "model.safetensors"
    )
    assert "no tensor classifier.weight" in refusal({"label": "POSITIVE"})


def test_reward_inputs_past_the_limit_are_truncated_and_counted(job, tmp_path):
    judge = save_classifier(tmp_path / "judge", positions=16)
    reward = {"type": "classifier", "model": judge, "label": "POSITIVE"}
    run = Run(tmp_path / "run").train(job | {"steps": 1, "rewards": [reward]})
    texts = [sample["prompt"] + sample["response"] for sample in run.samples(1)]
    too_long = sum(len(ids) > 16 for ids in AutoTokenizer.from_pretrained(judge)(texts)["input_ids"])
    assert 0 < too_long < len(texts)
    assert run.metrics(1)["reward/cut"] == too_long
    assert [s["reward"] for s in run.samples(1)] == pytest.approx(
        expected_logits(judge, texts)[:, 1], abs=1e-4
    )
    assert any("reward/cut" in event["text"] for event in run.records("events"))
