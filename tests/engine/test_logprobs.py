"""A policy's log-probabilities against transformers."""

import pytest
import torch
from programs import GPT2, SMALL_SENTIMENT, Run, answers
from references import TEXTS, expected_logprobs
from small_models import save_policy
from transformers import AutoModelForCausalLM


def assert_logprobs_match(name, texts):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    results = answers("logprobs", "--model", name, lines=[{"text": text} for text in texts])
    assert len(results) == len(texts)
    for result in results:
        assert result["logprobs"] == pytest.approx(expected_logprobs(model, result["ids"]), abs=1e-3)


@pytest.mark.slow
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


@pytest.mark.slow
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
