"""What is sampled, against the distribution that transformers gives, and how responses end."""

from collections import Counter

import pytest
import torch
from programs import DATA, Run
from small_models import save_family
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

ONCE = {"steps": 1, "algorithm": {}, "data.eval": None, "devices.ranks": 1, "rewards": [{"type": "length"}]}


def sample(job, folder, samples_per_prompt, **generation):
    settings = (
        job | ONCE | {"batch.samples_per_prompt": samples_per_prompt, "batch.mini": 7 * samples_per_prompt}
    )
    return (
        Run(folder)
        .train(settings | {f"generation.{key}": value for key, value in generation.items()})
        .samples(1)
    )


def eos_tokens(job):
    return set(AutoModelForCausalLM.from_pretrained(job["policy.model"]).config.eos_token_id)


@pytest.mark.slow
@pytest.mark.parametrize("top_k, top_p", [(0, 1.0), (5, 1.0), (0, 0.6), (20, 0.7)])
def test_tokens_follow_the_filtered_distribution(job, tmp_path, top_k, top_p):
    draws = 1000
    samples = sample(job, tmp_path, draws, max_new_tokens=1, temperature=0.5, top_k=top_k, top_p=top_p)
    model = AutoModelForCausalLM.from_pretrained(job["policy.model"]).eval()
    for group in range(7):
        members = [s["tokens"] for s in samples if s["group"] == group]
        with torch.no_grad():
            logits = model(torch.tensor([members[0]["prompt_ids"]])).logits[:, -1]
        logits = TemperatureLogitsWarper(0.5)(None, logits)
        # The recorded log-probability is from before the filters.
        assert members[0]["logprob"][0] == pytest.approx(
            logits.log_softmax(1)[0, members[0]["ids"][0]].item(), abs=1e-4
        )
        logits = TopKLogitsWarper(top_k)(None, logits) if top_k else logits
        expected = TopPLogitsWarper(top_p)(None, logits).softmax(1)[0] * draws

        counts = Counter(member["ids"][0] for member in members)
        assert all(expected[token] > 0 for token in counts)
        seen = torch.tensor([counts[token] for token in range(len(expected))])
        assert ((seen - expected).abs() < 5 * expected.sqrt() + 3).all()


def test_an_eos_token_ends_a_response_and_a_limit_adds_none(job, tmp_path):
    ends = eos_tokens(job)
    samples = sample(job, tmp_path, 8)
    assert {s["finish"] for s in samples} == {"end", "length"}
    for s in samples:
        ids = s["tokens"]["ids"]
        assert not ends & set(ids[:-1])
        assert (s["finish"] == "end") == (ids[-1] in ends)
        assert s["finish"] == "end" or len(ids) == 12
        assert len(s["tokens"]["advantage"]) == len(ids)


def test_no_response_ends_within_the_minimum_length(job, tmp_path):
    lengths = [len(s["tokens"]["ids"]) for s in sample(job, tmp_path, 16, min_new_tokens=5)]
    assert min(lengths) == 6


def test_random_limits_cover_their_range(job, tmp_path):
    samples = sample(job, tmp_path, 16, random_limit_from=3, max_new_tokens=6)
    assert {len(s["tokens"]["ids"]) for s in samples if s["finish"] == "length"} == {3, 4, 5, 6}


def test_stop_strings_and_tokens_end_the_same_samples_earlier(job, tmp_path):
    tokenizer = Tokenizer.from_file(str(job["policy.model"] / "tokenizer.json"))
    free = sample(job, tmp_path / "free", 16)
    pairs = Counter(s["response"][i : i + 2] for s in free for i in range(len(s["response"]) - 2))
    stop_string = next(pair for pair, _ in pairs.most_common() if pair.isascii() and pair.isprintable())
    letters = Counter(c for s in free for c in s["response"][:-1] if c.isascii() and c.isalpha())
    stop_token = next(c for c, _ in letters.most_common() if c not in stop_string)

    stopped = sample(job, tmp_path / "stopped", 16, stop_strings=[stop_string], stop_tokens=[stop_token])
    for whole, short in zip(free, stopped, strict=True):
        ids, finish = whole["tokens"]["ids"], whole["finish"]
        for size in range(1, len(ids) + 1):
            text = tokenizer.decode(ids[:size])
            if text.endswith((stop_token, stop_string)):
                is_end = text.endswith(stop_token) or (size == len(ids) and finish == "end")
                ids, finish = ids[:size], "end" if is_end else "stop"
                break
        assert (short["tokens"]["ids"], short["finish"]) == (ids, finish)
    assert any(s["finish"] == "stop" for s in stopped)
    assert any(s["response"].endswith(stop_token) for s in stopped)


def test_prompts_are_truncated_to_a_random_number_of_first_tokens(job, tmp_path):
    prompts = tmp_path / "prompts.txt"
    prompts.write_text("abcdefghij" * 20 + "\n")
    cut = {"data.train": prompts, "data.first_tokens": {"min": 2, "max": 5}, "batch.prompts": 60}
    samples = Run(tmp_path / "run").train(job | ONCE | cut).samples(1)
    assert {s["prompt"] for s in samples} == {"ab", "abc", "abcd", "abcde"}
    assert all(len(s["tokens"]["prompt_ids"]) == len(s["prompt"]) for s in samples)


@pytest.mark.slow
@pytest.mark.skipif(not DATA.exists(), reason="../shared/data is absent")
def test_a_sentencepiece_response_keeps_its_first_space(job, tmp_path):
    from transformers import AutoTokenizer

    policy = save_family(tmp_path / "policy", "llama", vocab_size=32064, eos_token_id=2)
    for file in (DATA / "tokenizers/phi-3-mini").iterdir():
        (policy / file.name).write_bytes(file.read_bytes())
    samples = (
        Run(tmp_path / "run")
        .train(job | {"policy.model": policy, "steps": 1, "data.chat.apply": "never"})
        .samples(1)
    )
    tokenizer = AutoTokenizer.from_pretrained(policy)
    assert any(s["response"].startswith(" ") for s in samples)
    for s in samples:
        assert s["prompt"] + s["response"] == tokenizer.decode(
            s["tokens"]["prompt_ids"] + s["tokens"]["ids"], skip_special_tokens=True
        )
