"""`reins reweight` against a run that was trained with the new weights, and named rewards as filters."""

import csv
import io
import json
from collections import defaultdict

import pytest
from programs import ONE_THREAD, Run, printed_rows, reins

# It returns None for a third of the responses, and fails for another third.
PATCHY = """
def patchy(completions, **_):
    return [[None, float("nan"), len(text) / 7][len(text) % 3] for text in completions]
"""
LETTERS = {"name": "letters", "type": "regex", "pattern": "[a-m]", "measure": "count", "input": "response"}
SHORT = {"name": "short", "type": "length", "unit": "characters", "target": 9}
# At this learning rate no weight moves, so runs that differ only in their reward weights sample alike.
FROZEN = ONE_THREAD | {
    "steps": 3,
    "data.eval": None,
    "optimizer.lr": 1e-30,
    "batch": {"prompts": 4, "samples_per_prompt": 4},
    "generation": {"max_new_tokens": 6, "stop_strings": ["e", "t", "a"]},
}
SHAPED = {
    "name": "grpo",
    "missing_end_penalty": 0.7,
    "length_penalty": {"tokens": 3, "weight": 0.4},
    "score": {"center": True, "scale": True, "clip": 0.9},
}


def train(folder, algorithm, weights, patchy=None):
    rewards = [LETTERS, SHORT]
    if patchy is not None:
        (folder.parent / "patchy.py").write_text(PATCHY)
        source = {"file": folder.parent / "patchy.py", "function": "patchy", "max_failures": 1}
        rewards.append({"name": "patchy", "type": "python"} | source | patchy)
    rewards = [reward | {"weight": weight} for reward, weight in zip(rewards, weights, strict=True)]
    return Run(folder).train(FROZEN | {"algorithm": algorithm, "rewards": rewards})


def preview(run, weights, *flags):
    assignments = [f"rewards.{index}.weight={weight}" for index, weight in enumerate(weights)]
    return json.loads(reins("reweight", run.folder, *assignments, "--json", "--examples", 99, *flags).stdout)


def groups_of(run):
    groups = defaultdict(list)
    for sample in run.samples():
        groups[sample["step"], sample["group"]].append(sample)
    return list(groups.values())


def places(group):
    values = [sample["advantage"] for sample in group]
    return [None if a is None else 1 + sum(b is not None and b > a for b in values) for a in values]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("reweight") / "run", {"name": "grpo"}, [1, 0.1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "old", "new", "patchy"),
    [
        (SHAPED, [1, 0.1, 0], [-0.5, 0.3, 2], {}),
        ({"name": "rloo"}, [0, 0, 1], [1, -0.2, 0.5], {"fallback": -1}),
        ({"name": "grpo", "divide_by_std": False}, [1, 0.2, 1], [0, 0, 1], {"fallback": -1}),
    ],
)
def test_the_preview_is_what_the_trainer_computes_with_those_weights(tmp_path, algorithm, old, new, patchy):
    before, after = (train(tmp_path / name, algorithm, w, patchy) for name, w in [("a", old), ("b", new)])
    assert [s["response"] for s in before.samples()] == [s["response"] for s in after.samples()]
    reply = preview(before, new)

    pairs = list(zip(groups_of(before), groups_of(after), strict=True))
    orders = [(places(a), places(b)) for a, b in pairs]
    signs = [
        (x["advantage"] or 0) * (y["advantage"] or 0)
        for x, y in zip(before.samples(), after.samples(), strict=True)
    ]
    assert (reply["groups"], reply["responses"]) == (12, 48)
    assert reply["reordered"] == sum(a != b for a, b in orders) > 0
    assert reply["best_changed"] == sum(a != b and (1, 1) not in zip(a, b, strict=True) for a, b in orders)
    assert reply["flipped"] == sum(sign < -1e-12 for sign in signs) > 0
    for side, trained in [("before", before), ("after", after)]:
        recorded = {sample["id"]: sample for sample in trained.samples()}
        assert reply[side]["unscored"] == sum(sample["reward"] is None for sample in recorded.values())
        for compared in (sample for group in reply["examples"] for sample in group["samples"]):
            for field in ("reward", "advantage"):
                expected = recorded[compared["sample"]["id"]][field]
                assert compared[side][field] == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_a_pass_that_is_trained_but_not_scored_takes_the_rewards_of_the_other(tmp_path):
    second = {"template": "{first_response}", "score": "second", "train": "first"}
    settings = {"algorithm": SHAPED, "rewards": [LETTERS, SHORT], "generation.second_pass": second}
    reply = preview(Run(tmp_path / "run").train(FROZEN | settings), [-1, 1])
    compared = [sample for group in reply["examples"] for sample in group["samples"]]
    assert reply["responses"] == 48 and compared
    for each in compared:
        rewards = each["sample"]["rewards"]
        assert each["before"]["advantage"] == pytest.approx(each["sample"]["advantage"], abs=1e-5)
        assert each["after"]["reward"] == rewards["short"] - rewards["letters"]


def test_scaling_all_weights_reorders_nothing_and_negating_them_flips_every_advantage(run):
    scaled = preview(run, [3, 0.3])
    assert (scaled["reordered"], scaled["flipped"], scaled["examples"]) == (0, 0, [])
    negated = preview(run, [-1, -0.1], "--step", "2:")
    later = [sample for sample in run.samples() if sample["step"] >= 2]
    assert negated["groups"] == 8
    assert negated["flipped"] == sum(abs(sample["advantage"]) > 1e-9 for sample in later) > 0
    printed = reins("reweight", run.folder, "rewards.letters.weight=-.5").stdout
    assert "Weight of letters: 1 -> -0.5" in printed and printed.count("\nStep ") == 3


def test_a_bad_weight_is_refused_by_name(run):
    for assignment, expected in {
        "rewards.2.weight=1": "rewards.1.weight (short)",
        "rewards.lettres.weight=1": "no such reward",
        "rewards.0.weight=heavy": "is not allowed",
        "optimizer.lr=1": "not a reward's weight",
    }.items():
        assert expected in reins("reweight", run.folder, assignment, expect=2).stderr


def test_a_named_reward_filters_and_sorts_the_samples(run):
    flags = ["--reward", "letters=1:", "--reward", "short=:-1", "--reward", "-9:", "--sort", "reward:short"]
    expected = [s for s in run.samples() if s["rewards"]["letters"] >= 1 and s["rewards"]["short"] <= -1]
    expected.sort(key=lambda sample: sample["rewards"]["short"])
    assert 1 < len(expected) < 48
    assert printed_rows(reins("samples", run.folder, *flags)) == expected
    table = csv.DictReader(io.StringIO(reins("samples", run.folder, *flags, "--format", "csv").stdout))
    assert [float(row["rewards/short"]) for row in table] == [s["rewards"]["short"] for s in expected]
    for bad in (["--reward", "lettres=1"], ["--sort", "reward:lettres"]):
        assert "Did you mean letters?" in reins("samples", run.folder, *bad, expect=2).stderr


def test_an_unknown_column_is_answered_with_the_columns_of_the_data(run, tmp_path):
    for name in ("config.json", "manifest.json", "status.json"):
        (tmp_path / name).write_bytes((run.folder / name).read_bytes())
    columns = {"topic": "films", "raw_prompt": "Hi", "plain_prompt": True, "prompt_messages": []}
    (tmp_path / "samples.jsonl").write_text(json.dumps(run.samples()[0] | {"columns": columns}) + "\n")
    assert "Use one of: topic." in reins("samples", tmp_path, "--column", "language=en", expect=2).stderr
    assert len(printed_rows(reins("samples", tmp_path, "--column", "raw_prompt=Hi"))) == 1
