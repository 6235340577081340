"""data.template and data.draw in real runs, and the checks on them."""

from collections import Counter

import pytest
from programs import Run, problem_messages, write_rows

CONTROLLED = {
    "data.draw": {"control": ["[up]", "[down]", "[even]"]},
    "data.template": "{control} {prompt}",
    "rewards": [
        {"name": "up", "type": "length", "when": {"control": "[up]"}},
        {"name": "down", "type": "length", "weight": -1, "when": {"control": "[down]"}},
        {
            "name": "even",
            "type": "length",
            "target": 20,
            "input": "{raw_prompt}{response}",
            "when": {"control": "[even]"},
        },
    ],
}


@pytest.mark.slow
def test_the_reward_follows_the_drawn_control_on_any_ranks(job, tmp_path):
    settings = job | CONTROLLED | {"steps": 2, "batch.prompts": 30}
    run = Run(tmp_path / "three").train(settings | {"devices.ranks": 3})
    samples = run.records("samples")
    for s in samples:
        control, raw, size = s["columns"]["control"], s["columns"]["raw_prompt"], len(s["response"])
        assert s["prompt"] == f"{control} {raw}"
        assert s["reward"] == {"[up]": size, "[down]": -size, "[even]": -abs(len(raw) + size - 20)}[control]
        assert [name for name, value in s["rewards"].items() if value is not None] == [control[1:-1]]
    assert min(Counter(s["columns"]["control"] for s in run.samples()).values()) > 10
    for step in (0, 2):
        assert [s["columns"]["control"] for s in run.samples(step, "eval")] == (
            ["[up]", "[down]", "[even]"] * 3
        )[:7]
    assert run.rescore(samples) == [s["reward"] for s in samples]
    one = Run(tmp_path / "one").train(settings | {"devices.ranks": 1})
    assert [(s["prompt"], s["response"]) for s in one.records("samples")] == [
        (s["prompt"], s["response"]) for s in samples
    ]


def test_truncation_keeps_the_templates_own_text(job, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", [{"prompt": "0123456789é"}])
    settings = {
        "data": {"train": rows, "template": "Q:{prompt}?", "max_prompt_tokens": 8, "too_long": "cut"},
        "steps": 1,
    }
    assert Run(tmp_path / "run").train(job | settings).samples(1)[0]["prompt"] == "Q:789é?"


def test_setups_that_teach_nothing_get_a_warning(job):
    uncovered = {"data.draw.control": ["[up]", "[down]", "[even]", "[odd]"]}
    assert '{"control":"[odd]"}' in problem_messages(job | CONTROLLED | uncovered, 0)["rewards"]
    assert (
        "never sees" in problem_messages(job | CONTROLLED | {"data.template": "{prompt}"}, 0)["data.template"]
    )
    assert "no response" in problem_messages(job | {"rewards.1.input": "{prompt}"}, 0)["rewards[1].input"]
    unread = {"generation.second_pass": {"template": "{response}", "score": "first"}}
    assert "no reward reads it" in problem_messages(job | unread, 0)["generation.second_pass.train"]
    assert (
        "column's value"
        in problem_messages(job | {"data.template": "{prompt} \\boxed{n}"}, 0)["data.template"]
    )
    assert (
        "{n:.2f} is not filled"
        in problem_messages(job | {"data.template": "{prompt} {n:.2f}"}, 0)["data.template"]
    )
    assert problem_messages(job | CONTROLLED | {"data.eval": None}, 0) == {}


def test_template_mistakes_are_found_before_launch(job):
    assert (
        "line 1: The template has {contrl}"
        in problem_messages(job | CONTROLLED | {"data.template": "{contrl}"})["data.template"]
    )
    assert "Jinja" in problem_messages(job | {"data.template": "{{ prompt }}"})["data.template"]
    assert (
        "No prompt has"
        in problem_messages(job | CONTROLLED | {"rewards.0.when": {"control": "up"}})["rewards[0].when"]
    )
    assert (
        "{first_response}"
        in problem_messages(job | {"rewards.1.input": "{first_response}"})["rewards[1].input"]
    )
    assert "has no placeholder" in problem_messages(job | {"rewards.1.input": "prompt"})["rewards[1].input"]
    assert 'has a column "n"' in problem_messages(job | {"data.draw": {"n": [1]}})["data.train"]
    assert "cannot be drawn" in problem_messages(job | {"data.draw": {"control": []}})["data.draw"]
