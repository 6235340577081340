"""The eval set is kept apart from the training set."""

import json


def test_a_holdout_goes_by_prompt_whatever_the_order_seed_or_algorithm(model, read):
    rows = [{"prompt": f"p{n % 20}", "chosen": f"a{n}", "rejected": "b"} for n in range(60)]

    def eval_prompts(rows, algorithm, share, seed=0):
        kept, _ = read(rows, algorithm, model, {"data.holdout": share, "seed": seed})
        sides = [{row["prompt"] for row in kept if row["split"] == split} for split in ("train", "eval")]
        assert len(kept) == len(rows)
        assert not sides[0] & sides[1]
        return sides[1]

    assert len(eval_prompts(rows, "dpo", 0.25)) == 5
    assert eval_prompts(rows, "dpo", 0.25) == eval_prompts(rows[::-1], "reward_model", 0.25, seed=1)
    assert len(eval_prompts(rows[:2], "sft", 0.01)) == len(eval_prompts(rows[:2], "sft", 0.9)) == 1
    assert (
        "All rows have the same prompt" in read(rows[::20], "dpo", model, {"data.holdout": 0.5}, expect=2)[1]
    )


def test_eval_prompts_that_are_trained_on_get_a_warning(model, read, tmp_path):
    (tmp_path / "eval.json").write_text(json.dumps([{"prompt": p, "completion": "y"} for p in "ba"]))
    _, output = read(
        [{"prompt": "a", "completion": "x"}], "sft", model, {"data.eval": tmp_path / "eval.json"}
    )
    assert "also trained on, which inflates the eval metrics (item 2)" in output
