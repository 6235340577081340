"""samples.token_share picks the samples whose tokens are recorded."""

import pytest
from programs import ONE_STEP, ROOT, Run


@pytest.mark.slow
def test_the_same_samples_keep_their_tokens_on_any_rank_count_and_after_a_resume(tmp_path):
    settings = {"steps": 2, "batch.prompts": 100, "batch.epochs": 1, "batch.mini": 100, "devices.threads": 1}
    settings |= {"generation.max_new_tokens": 2, "samples.token_share": 0.25}
    whole = Run(tmp_path / "whole").train(settings | {"devices.ranks": 1})
    parts = Run(tmp_path / "parts").train(settings | {"steps": 1})
    parts.resume({"steps": 2})
    kept, again = ({sample["id"] for sample in run.samples() if sample["tokens"]} for run in (whole, parts))
    assert kept == again
    assert 30 <= len(kept) <= 70  # 50 of 200, within 3.3 standard deviations
    assert all(
        sample["tokens"] is None and sample["reward"] is not None
        for sample in whole.samples()
        if sample["id"] not in kept
    )
    assert {bool(sample["tokens"]) for sample in whole.samples(split="eval")} == {True}


def test_examples_lose_their_tokens_too(tmp_path):
    files = {split: ROOT / f"resources/prompts/answers-{split}.jsonl" for split in ("train", "eval")}
    settings = ONE_STEP | {
        "algorithm": {"name": "sft"},
        "rewards": [],
        "batch": {"prompts": 4},
        "data": files,
    }
    run = Run(tmp_path / "run").train(settings | {"samples.token_share": 0, "eval.generations": 0})
    assert [sample["tokens"] for sample in run.samples()] == [None] * 4
    assert {bool(sample["tokens"]) for sample in run.samples(split="eval")} == {True}
