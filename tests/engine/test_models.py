"""Log-probabilities, classifier rewards and exports against transformers."""

import json

import pytest
import torch
from programs import GPT2, SST2, Run, answers, reins, set_flags
from references import expected_logprobs
from safetensors.torch import load_file, save_file
from small_models import save_classifier, save_policy
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

TEXTS = [
    "The film was a joy from start to finish.",
    "I walked out after twenty minutes; what a mess!",
    "naïve café, 日本語 and 🎬\n\ttabs",
    "a",
]


def assert_logprobs_match(name, texts):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    results = answers("logprobs", "--model", name, lines=[{"text": text} for text in texts])
    assert len(results) == len(texts)
    for result in results:
        assert result["logprobs"] == pytest.approx(expected_logprobs(model, result["ids"]), abs=1e-3)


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


def test_real_policy_logprobs_match():
    # The long text needs more than one chunk of the output head.
    assert_logprobs_match(GPT2, [*TEXTS, " ".join(f"Scene {n} is short." for n in range(160))])


@pytest.mark.parametrize(
    "options",
    [
        {"shard_size": "40KB"},
        {"dtype": torch.bfloat16},
        {"dtype": torch.float16, "activation_function": "relu", "n_inner": 40},
        {"tie_word_embeddings": False, "activation_function": "gelu"},
    ],
    ids=["shards", "bfloat16", "float16", "untied"],
)
def test_saved_forms_of_gpt2_match(tmp_path, options):
    assert_logprobs_match(save_policy(tmp_path, **options), TEXTS)


def test_real_classifier_logits_match():
    texts = [*TEXTS, "", "dull " * 400 + "but wonderful " * 113]  # 626 tokens, for 512 positions
    for column, label in enumerate(["NEGATIVE", "POSITIVE"]):
        results = scores({"model": SST2, "label": label}, [(text[:5], text[5:]) for text in texts])
        assert [r["reward"] for r in results] == pytest.approx(
            expected_logits(SST2, texts)[:, column], abs=1e-3
        )
        assert [r.get("cut", 0) for r in results] == [0, 0, 0, 0, 0, 1]


def test_classifier_outputs_and_inputs(tmp_path):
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


def test_reward_texts_past_the_limit_are_cut_and_counted(job, tmp_path):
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


def assert_export_is_the_policy_of_step_two(run, folder, temperature):
    reins("export", run.folder, "--out", folder, "--step", 1)
    model, loading = AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    assert not loading["missing_keys"] and not loading["unexpected_keys"]
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for sample in run.samples(2):
        tokens = sample["tokens"]
        assert tokenizer(sample["prompt"])["input_ids"] == tokens["prompt_ids"]
        expected = expected_logprobs(model.eval(), tokens["prompt_ids"] + tokens["ids"], temperature)
        assert tokens["logprob"] == pytest.approx(expected[-len(tokens["ids"]) :], abs=1e-3)
        assert tokens["logprob"] != pytest.approx(tokens["ref_logprob"], abs=1e-3)
    assert set(load_file(folder / "value_head.safetensors")) == {
        "v_head.summary.weight",
        "v_head.summary.bias",
    }


def test_export_of_a_whole_model_loads_in_transformers(job, tmp_path):
    run = Run(tmp_path / "run").train(job | {"steps": 2})
    assert_export_is_the_policy_of_step_two(run, tmp_path / "model", job["generation.temperature"])


SMALL_SENTIMENT = {"steps": 2, "batch.prompts": 4, "batch.mini": 4, "data.eval": None, "devices.type": "cpu"}


def test_export_of_the_sentiment_policy_loads_in_transformers(tmp_path):
    settings = SMALL_SENTIMENT | {"policy.precision": "float32", "checkpoint.every": 1}
    run = Run(tmp_path / "run").train(settings, config="sentiment")
    assert_export_is_the_policy_of_step_two(run, tmp_path / "model", 1.0)
    assert run.metrics(2)["policy/first_ratio_error"] < 1e-3
    assert len(json.loads((run.folder / "manifest.json").read_text())["models"]["policy"]["commit"]) == 40


def test_bfloat16_stays_near_float32_on_the_real_policy(tmp_path):
    run = Run(tmp_path).train(
        SMALL_SENTIMENT | {"policy.precision": "bfloat16", "steps": 1}, config="sentiment"
    )
    model = AutoModelForCausalLM.from_pretrained(GPT2).eval()
    errors = []
    for sample in run.samples(1):
        tokens = sample["tokens"]
        expected = expected_logprobs(model, tokens["prompt_ids"] + tokens["ids"])[-len(tokens["ids"]) :]
        errors += [abs(ours - theirs) for ours, theirs in zip(tokens["logprob"], expected, strict=True)]
    # Logits near -100, rounded to bfloat16 as they are, would be off by 0.125 on average.
    assert 0 < sum(errors) / len(errors) < 0.05
    assert run.metrics(1)["kl/sequence"] == 0
    assert run.metrics(1)["policy/first_ratio_error"] < 0.5
