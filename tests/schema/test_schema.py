"""The configuration's JSON Schema, as the `jsonschema` library reads it, agrees with `reins check`."""

import json

import pytest
from jsonschema import Draft7Validator
from programs import ROOT, reins

PUBLISHED = ROOT / "docs" / "config.schema.json"
SMALLEST = {
    "policy": {"model": "builtin:tiny"},
    "data": {"train": str(ROOT / "resources" / "prompts" / "words-train.txt")},
    "generation": {"max_new_tokens": 4},
    "devices": {"type": "cpu"},
    "rewards": [{"type": "regex", "pattern": "a"}],
}
EVAL_SET = str(ROOT / "resources" / "prompts" / "words-eval.txt")


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(reins("reference", "schema").stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def changed(changes):
    """Sections are merged, and `...` removes a key."""
    config = dict(SMALLEST)
    for key, value in changes.items():
        config[key] = config.get(key, {}) | value if isinstance(value, dict) else value
    return json.loads(
        json.dumps(config, default=lambda _: "..."),
        object_hook=lambda section: {key: value for key, value in section.items() if value != "..."},
    )


def check(config, folder, expect):
    (folder / "config.json").write_text(json.dumps(config))
    reins("check", folder / "config.json", "--quick", expect=expect)


def test_the_published_schema_is_current():
    assert PUBLISHED.read_text() == reins("reference", "schema").stdout


def test_presets_and_a_stored_configuration_are_valid(validator):
    presets = list((ROOT / "resources" / "presets").glob("*.json"))
    assert presets
    for file in [*presets, ROOT / "tests" / "fixtures" / "format-1" / "run" / "config.json"]:
        validator.validate(json.loads(file.read_text()))


def test_an_environment_class_stands_in_for_data_and_rewards(validator):
    environment = {"file": "e.py", "factory": "F"}
    for absent in ({"data": ..., "rewards": ...}, {"data": {"train": None}, "rewards": []}):
        validator.validate(changed(absent | {"environment": environment}))


@pytest.mark.parametrize(
    "changes",
    [
        {"$schema": "config.schema.json", "policy": {"lora": {"targets": "all-linear"}}},
        {
            "algorithm": {"name": "grpo"},
            "eval": {"sets": {"a": EVAL_SET, "b": {"data": EVAL_SET, "generation": {"top_k": 1}}}},
        },
        {
            "algorithm": {"name": "sft"},
            "rewards": ...,
            "data": {"train": str(ROOT / "resources/prompts/answers-train.jsonl")},
        },
    ],
)
def test_a_good_configuration_is_valid_as_written_and_as_resolved(validator, tmp_path, changes):
    config = changed(
        changes | {"steps": 1, "batch": {"prompts": 2, "micro": "auto"}, "devices": {"ranks": 1}}
    )
    validator.validate(config)
    (tmp_path / "given.json").write_text(json.dumps(config))
    reins("train", tmp_path / "given.json", "--out", tmp_path / "run")
    resolved = json.loads((tmp_path / "run" / "config.json").read_text())
    assert "optimizer" in resolved and "$schema" not in resolved
    validator.validate(resolved)


@pytest.mark.parametrize(
    "changes",
    [
        {"stpes": 3},
        {"$schema": 1},
        {"version": 3},
        {"steps": 0},
        {"steps": 1.5},
        {"steps": 2**31},
        {"steps": None},
        {"steps": []},
        {"steps": [1, 0]},
        {"steps": [1, 1]},
        {"name": ["a", "b"]},
        {"name": ""},
        {"batch": 3},
        {"batch": {"micro": "some"}},
        {"generation": {"top_p": 0}},
        {"generation": {"top_p": 1.5}},
        {"generation": {"stop_strings": [1]}},
        {"algorithm": {"name": "pop"}},
        {"policy": {"model": ...}},
        {"policy": {"lora": {"r": 4}}},
        {"data": ...},
        {"data": {"train": None}},
        {"data": ..., "environment": {"file": "e.py", "agent": "A"}},
        {"rewards": ..., "environment": {"python_tool": True}},
        {"rewards": ...},
        {"rewards": []},
        {"rewards": [{"pattern": "a"}]},
        {"rewards": [{"type": "regex"}]},
        {"rewards": [{"type": "regex", "pattern": "a", "url": "x"}]},
        {"eval": {"sets": {"a": {}}}},
        {"eval": {"sets": {"a": {"data": EVAL_SET, "steps": 1}}}},
        {"eval": {"sets": {"a": {"data": EVAL_SET, "generation": {"top_k": -1}}}}},
        {"eval": {"sets": {"a": {"data": EVAL_SET, "rewards": [{"type": "regex"}]}}}},
    ],
    ids=lambda changes: repr(changes).replace(EVAL_SET, "FILE"),
)
def test_both_refuse_a_bad_configuration(validator, tmp_path, changes):
    assert not validator.is_valid(changed(changes))
    check(changed(changes), tmp_path, expect=2)


def test_both_accept_what_the_bad_ones_are_made_from(validator, tmp_path):
    validator.validate(SMALLEST)
    check(SMALLEST, tmp_path, expect=0)


def test_both_accept_a_sweep(validator, tmp_path):
    sweep = changed({"seed": [1, 2], "batch": {"micro": ["auto", 1]}, "algorithm": {"name": ["ppo", "grpo"]}})
    validator.validate(sweep)
    check(sweep, tmp_path, expect=0)
