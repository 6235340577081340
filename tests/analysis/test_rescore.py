"""`reins rescore` scores stored samples with other rewards."""

import re

import pytest
from programs import Run, answers, reins, set_flags

pytestmark = pytest.mark.slow


def test_rescoring_gives_the_new_reward_and_changes_nothing(tmp_path):
    run = Run(tmp_path / "run").train({"steps": 2, "devices.ranks": 1, "devices.threads": 1})
    stored = (run.folder / "samples.jsonl").read_bytes()
    assert reins("samples", run.folder).stdout == stored.decode()
    chosen = [run.folder, "--step", 2, "--split", "train"]
    same = answers("rescore", *chosen, lines=())
    assert [(r["id"], r["reward"]) for r in same] == [
        (r["id"], pytest.approx(r["reward"])) for r in run.samples(2)
    ]

    digits = {
        "rewards": [
            {"name": "digits", "type": "regex", "pattern": "[0-9]", "measure": "count", "input": "response"}
        ]
    }
    rescored = answers("rescore", *chosen, *set_flags(digits), lines=())
    assert [(r["old_reward"], r["reward"]) for r in rescored] == [
        (r["reward"], len(re.findall("[0-9]", r["response"]))) for r in run.samples(2)
    ]
    assert (
        "rewards[0]" in reins("rescore", *chosen, *set_flags({"rewards": [{"type": "no"}]}), expect=2).stderr
    )
    assert (run.folder / "samples.jsonl").read_bytes() == stored


def test_rescoring_gives_an_unscored_turn_the_reward_of_the_scored_one(tmp_path):
    settings = {"steps": 1, "devices.ranks": 1, "devices.threads": 1, "eval.every": 0}
    run = Run(tmp_path / "run").train(settings | {"generation.second_pass": {"template": "{response} So:"}})
    stored = run.samples(1)
    assert {r["pass"] for r in stored} == {0, 1} and len({r["reward"] for r in stored}) > 1
    rescored = answers("rescore", run.folder, "--split", "train", lines=())
    assert [r["reward"] for r in rescored] == pytest.approx([r["reward"] for r in stored[1::2] for _ in "01"])
