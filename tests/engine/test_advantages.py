"""Advantages and updates in edge cases: missing scores, equal rewards, masked and tiny batches."""

import numpy as np
import pytest
from algorithm_jobs import settings_for
from programs import Run, answers, write_rows
from small_models import save_adapter, save_family


def scripted(folder, scores, **algorithm):
    """One GRPO step. Row i's samples get scores[i], as Python source."""
    (folder / "reward.py").write_text(
        "import collections\nseen = collections.Counter()\n"
        "def reward(prompts, scores, **kwargs):\n"
        "    return [eval(text)[seen.update([p]) or seen[p] - 1] for p, text in zip(prompts, scores)]\n"
    )
    rows = write_rows(
        folder / "rows.jsonl", [{"prompt": f"p{i}", "scores": text} for i, text in enumerate(scores)]
    )
    return {
        "steps": 1,
        "algorithm": {"name": "grpo"} | algorithm,
        "data": {"train": rows, "shuffle": False},
        "rewards": [{"type": "python", "file": folder / "reward.py", "workers": 1, "max_failures": 1}],
        "batch": {"prompts": len(scores), "samples_per_prompt": 3},
    }


@pytest.mark.slow
def test_missing_scores_and_rounding_make_no_advantage(tmp_path):
    scores = ["[2, float('nan'), 4]", "[0.1 + 0.2, 0.3, 0.3]", "[None, None, 5]"]
    # Of nine samples on two ranks, the second group spans both.
    run = Run(tmp_path / "run").train(scripted(tmp_path, scores))
    advantages = [sample["advantage"] for sample in run.samples(1)]
    assert advantages[:3] == pytest.approx([-0.707, None, 0.707], abs=1e-3)
    assert advantages[3:] == [0, 0, 0, None, None, 0]
    assert (run.metrics(1)["reward/unscored"], run.metrics(1)["group/no_spread"]) == (3, pytest.approx(2 / 3))


@pytest.mark.slow
def test_groups_with_equal_rewards_are_replaced_by_the_next_prompts_and_still_recorded(tmp_path):
    scores = ["[1, 1, 1]", "[0, 1, 2]", "[3, 3, 3]", "[2, 1, 0]", "[9, 9, 8]"]
    settings = scripted(tmp_path, scores, resample=5, divide_by_std=False) | {"batch.prompts": 2}
    run = Run(tmp_path / "run").train(settings)
    assert [(s["row"], s["group"]) for s in run.samples(1)] == [
        (row, row) for row in range(4) for _ in range(3)
    ]
    assert [s["advantage"] for s in run.samples(1)] == [None] * 3 + [-1, 0, 1] + [None] * 3 + [1, 0, -1]
    assert (run.metrics(1)["group/resampled"], run.state(1)["prompts_used"]) == (2, 4)


@pytest.mark.slow
def test_failures_are_judged_over_all_of_a_steps_rounds(tmp_path):
    # All of the second round fails, which is 6 samples of the step's 18, and then of 24.
    scores = ["[1, 1, 1]"] * 2 + ["[0, 1, 2]"] * 2 + ["[None] * 3"] * 2 + ["[0, 1, 2]"] * 2
    settings = scripted(tmp_path, scores, resample=2) | {"batch.prompts": 4, "rewards.0.max_failures": 0.4}
    assert Run(tmp_path / "run").train(settings).metrics(1)["reward/failed"] == 6


def test_each_turn_of_a_prompt_is_its_own_group(job, tmp_path):
    second = {"template": "{prompt}{response}!", "score": "both"}
    settings = settings_for("grpo", job, tmp_path) | {"steps": 1, "generation.second_pass": second}
    samples = Run(tmp_path / "run").train(settings).samples(1)
    for key in {(sample["group"], sample["pass"]) for sample in samples}:
        group = [sample for sample in samples if (sample["group"], sample["pass"]) == key]
        rewards = np.array([sample["reward"] for sample in group])
        expected = (rewards - rewards.mean()) / (rewards.std(ddof=1) + 1e-4)
        assert len(group) == 3 and [s["advantage"] for s in group] == pytest.approx(expected, abs=1e-4)


def test_the_length_penalty_ends_at_each_samples_own_limit(tmp_path):
    generation = {"max_new_tokens": 12, "random_limit_from": 3, "min_new_tokens": 3}
    settings = scripted(tmp_path, ["[0, 0, 0]"] * 4, length_penalty={"tokens": 2}, divide_by_std=False)
    samples = Run(tmp_path / "run").train(settings | {"generation": generation}).samples(1)
    groups = [samples[start : start + 3] for start in range(0, 12, 3)]
    truncated = [group for group in groups if all(sample["finish"] == "length" for sample in group)]
    assert any(len({len(sample["tokens"]["ids"]) for sample in group}) > 1 for group in truncated)
    assert all(sample["advantage"] == 0 for group in truncated for sample in group)


@pytest.mark.slow
def test_a_resume_with_a_larger_batch_keeps_one_update_a_step(tmp_path):
    settings = {"steps": 1, "algorithm": {"name": "grpo"}, "batch": {"prompts": 2}, "data.eval": None}
    run = Run(tmp_path).train(settings)
    run.resume({"steps": 2, "batch.prompts": 4})
    assert run.state(2)["updates"] == 2


def test_steps_whose_responses_are_all_masked_make_no_update_and_say_so(tmp_path):
    generation = {"max_new_tokens": 2, "min_new_tokens": 2}
    run = Run(tmp_path).train(
        {"steps": 4, "algorithm": {"name": "grpo", "mask_truncated": True}, "generation": generation}
    )
    assert run.state(4)["updates"] == 0
    assert run.metrics(4)["response/masked"] == 32 * 8
    assert any("all their responses are truncated" in event["text"] for event in run.records("events"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ppo", "reinforce++"])
def test_one_response_token_in_all_gives_a_finite_loss(tmp_path, name):
    reward = {"type": "length", "target": 7}
    settings = {"steps": 1, "algorithm": {"name": name}, "batch.prompts": 1, "generation.max_new_tokens": 1}
    run = Run(tmp_path).train(settings | {"rewards": [reward], "batch.epochs": 1})
    (sample,) = run.samples(1)
    assert sample["advantage"] == sample["reward"] < 0
    assert run.metrics(1)["loss/policy"] == pytest.approx(-sample["reward"])


@pytest.mark.slow
def test_a_critic_initialized_from_the_reward_adapter_predicts_its_scores(job, tmp_path):
    base = save_family(tmp_path / "base", "llama")
    adapter = save_adapter(tmp_path / "reward", base, labels=1)
    settings = job | {
        "steps": 1,
        "policy": {"model": base, "lora": {"rank": 2}, "precision": "float32"},
        "rewards": [{"type": "adapter", "path": adapter}],
        "algorithm.critic": {"model": adapter},
    }
    run = Run(tmp_path / "run").train(settings)
    # The first value is that of the prompt alone.
    lines = [{"prompt": sample["prompt"], "response": ""} for sample in run.samples(1)]
    scores = [line["reward"] for line in answers("score", run.folder / "config.json", lines=lines)]
    assert [sample["tokens"]["value"][0] for sample in run.samples(1)] == pytest.approx(scores, abs=1e-4)
