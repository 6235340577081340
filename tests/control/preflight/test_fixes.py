"""A problem comes with the settings that fix it."""

import pytest
from programs import problems


def write_lines(file, lines):
    file.write_text("".join(f"{line}\n" for line in lines))
    return file


@pytest.mark.parametrize(
    ("settings", "expect", "mend"),
    [
        ({"batch.mini": 99}, 2, {"batch.mini": 32}),
        ({"optimizer.schedule": "cosin"}, 2, {"optimizer.schedule": "cosine"}),
        ({"algorithm": {"name": "rloo"}, "batch.samples_per_prompt": 1}, 2, {"batch.samples_per_prompt": 2}),
        ({"policy.trainable_layers": 9}, 2, {"policy.trainable_layers": 2}),
        ({"policy.quantization": "nf4"}, 2, {"policy.lora": {"rank": 16}, "policy.trainable_layers": None}),
        ({"devices.ids": [0]}, 2, {"devices.ids": None}),
        ({"optimizer.eps": 1e-300}, 2, {"optimizer.eps": 1e-8}),
        ({"generation.top_p": 0.9}, 0, {"generation.top_p": 1}),
    ],
)
def test_a_problems_mend_ends_it(settings, expect, mend):
    (problem,) = problems(settings, expect=expect).values()
    assert problem["set"] == mend
    assert problems(settings | mend) == {}


def test_a_held_out_sets_problem_never_offers_to_change_training(tmp_path):
    own = {"data": write_lines(tmp_path / "a.txt", ["zz"]), "generation": {"min_new_tokens": 99}}
    found = problems({"eval.sets": {"a": own}}, expect=2)
    assert found["eval.sets.a.generation.min_new_tokens"]["set"] is None
