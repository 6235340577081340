"""Rewards and gradients that are not finite."""

from programs import Run


def test_gradients_that_are_not_finite_are_skipped_and_then_fail_the_run(tmp_path):
    # The returns overflow float32.
    run = Run(tmp_path).train({"rewards.0.weight": 1e300, "checkpoint.every": 1}, expect=1)
    assert run.metrics(1)["grad/skipped"] == 4
    assert run.metrics(1)["grad/norm"] in ("nan", "inf")
    assert run.metrics(2)["kl/sequence"] == 0
    assert "gradient was not finite" in run.status()["diagnosis"]["text"]


def test_samples_with_no_finite_reward_are_skipped_and_counted(tmp_path):
    # Two letters overflow the sum. Scaling keeps what is left trainable.
    rewards = [{"type": "regex", "pattern": "[a-z]", "measure": "count", "weight": 1e308}]
    run = Run(tmp_path).train({"steps": 1, "rewards": rewards, "algorithm.score.clip": 1})
    unscored = [sample for sample in run.samples(1) if sample["reward"] is None]
    assert 0 < len(unscored) == run.metrics(1)["reward/unscored"] < 32
    assert all(sample["advantage"] is None and sample["rewards"]["regex"] > 1 for sample in unscored)
    assert run.metrics(1)["grad/skipped"] == 0
