"""Settings that have no effect get a warning."""

import pytest
from algorithm_jobs import offline_job
from programs import problem_texts


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"devices.offload": True}, "devices.offload"),
        ({"algorithm": {"name": "grpo"}, "generation.temperature": 0.01}, "generation.temperature"),
        ({"algorithm": {"name": "grpo", "clip_high": 0.28}, "batch.epochs": 1}, "algorithm.clip_high"),
        (
            {
                "algorithm": {"name": "rloo", "mask_truncated": True, "kl": {"coef": 0}},
                "generation.min_new_tokens": 16,
            },
            "algorithm.mask_truncated",
        ),
        ({"algorithm.critic": {}, "algorithm.value_weight": 0}, "algorithm.value_weight"),
    ],
)
def test_a_setting_that_cannot_act_gets_a_warning(settings, key):
    assert list(problem_texts(settings, 0)) == [key]


def test_an_offline_run_hears_nothing_of_the_kl(tmp_path):
    assert "generation.top_k" not in problem_texts(offline_job("dpo", tmp_path) | {"generation.top_k": 5}, 0)
