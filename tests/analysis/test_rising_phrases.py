"""`reins samples --rising` finds the phrases that training makes more frequent."""

import random
from statistics import mean

import pytest
from sample_runs import found, run_of, sample


def test_rising_phrases_are_the_planted_ones_with_their_reward_effects(tmp_path):
    draw = random.Random(0)
    worth = {"truly a fine piece of work!!!": 2, "👍🏽": 0, "太棒了": -1}
    words = [f"w{i}" for i in range(40)] + ["a", "of", "."]
    records = []
    for step in range(1, 31):
        for index in range(40):
            planted = [phrase for phrase in worth if draw.random() < (step - 8) / 35]
            parts = draw.choices(words, k=8) + planted
            draw.shuffle(parts)
            reward = step + sum(worth[phrase] for phrase in planted)
            records.append(sample(step, index, response=" ".join(parts).upper(), reward=reward))
    run = run_of(tmp_path / "run", records)
    rising = found(run, "--rising")
    assert {each["phrase"] for each in rising} == set(worth)
    late = [r["response"].lower() for r in records if r["step"] > 26]
    for each in rising:
        assert (each["early"], each["late"]) == (
            0,
            pytest.approx(mean(each["phrase"] in text for text in late)),
        )
        # All rewards rise by 1 a step, which must not count.
        assert each["reward_with"] - each["reward_without"] == pytest.approx(worth[each["phrase"]], abs=0.25)
    assert found(run, "--rising", "--step", ":8") == found(run, "--rising", "--step", 30) == []
