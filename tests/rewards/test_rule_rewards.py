"""The regex, length and math rewards."""

import pytest
from programs import Run, answers, set_flags


def test_rule_rewards_have_their_hand_worked_values():
    rewards = [
        {"name": "any", "type": "regex", "pattern": "go+d"},
        {"name": "count", "type": "regex", "pattern": "go+d", "measure": "count", "input": "prompt+response"},
        {"name": "share", "type": "regex", "pattern": "é+", "measure": "share", "weight": 0},
        {"name": "characters", "type": "length", "weight": 0.5},
        {"name": "words", "type": "length", "unit": "words", "target": 5},
    ]
    lines = [{"prompt": "good ", "response": "god éé bad"}, {"prompt": "good", "response": ""}]
    assert answers("score", "offline", *set_flags({"rewards": rewards}), lines=lines) == [
        {"reward": 6, "rewards": {"any": 1, "count": 2, "share": 0.2, "characters": 10, "words": -2}},
        {"reward": -4, "rewards": {"any": 0, "count": 1, "share": 0, "characters": 0, "words": -5}},
    ]


def test_a_pattern_that_backtracks_for_ever_fails_only_its_sample():
    flags = set_flags({"rewards": [{"type": "regex", "pattern": "^(a+)+$"}]})
    stuck, fine = answers(
        "score",
        "offline",
        *flags,
        lines=[{"prompt": "", "response": text} for text in ("a" * 40 + "b", "aa")],
    )
    assert (stuck["reward"], fine["reward"]) == (None, 1)
    assert "backtracked" in stuck["columns"]["regex/failure"]


@pytest.mark.slow
def test_math_shows_the_answer_that_it_found(python_job, tmp_path):
    settings = python_job("") | {"rewards": [{"type": "math", "input": "So the answer is {n}."}], "steps": 1}
    samples = Run(tmp_path / "run").train(settings).samples(1)
    assert [(s["reward"], s["columns"]["math/answer"]) for s in samples] == [(1, str(n)) for n in range(8)]


def test_a_backreference_that_is_too_slow_on_a_long_response_fails_its_sample():
    flags = set_flags({"rewards": [{"type": "regex", "pattern": r"(?s)(.{20,}).*\1"}]})
    unrepeated = " ".join(map(str, range(3000)))
    lines = [{"prompt": "a", "response": response} for response in (unrepeated, "ab" * 30)]
    assert [score["reward"] for score in answers("score", "offline", *flags, lines=lines)] == [None, 1]
