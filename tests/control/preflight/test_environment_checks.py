"""Preflight tries the environment, and says what is wrong with it, its template or its lengths."""

import json
import os
import re

import pytest
from episode_jobs import SOURCE, episode_job
from programs import ROOT, Run, check, problem_texts, problems, reins, set_flags, write_rows
from tool_models import save_tool_model

NO_REWARD = SOURCE.replace("def get_reward", "def _get_reward")


def with_reset(body):
    return SOURCE.replace('return f" Start at {n}."', body)


@pytest.fixture
def job(tmp_path):
    def make(kind="factory", source=SOURCE):
        return episode_job(tmp_path, kind, source) | {"data.max_prompt_tokens": 100}

    return make


def test_the_preview_is_the_prompt_with_its_tools_and_the_text_of_reset(job):
    checked = check(job())
    assert checked["problems"] == []
    assert [row["prompt"] for row in checked["preview"]["rows"]] == [
        "<|im_start|>tools\nadd;<|im_end|>\n"
        "<|im_start|>user\nSum Start at 0.<|im_end|>\n<|im_start|>assistant\n"
    ]


def test_prompts_that_fit_only_without_the_tools_are_refused_with_the_limit_that_fits(job):
    # A byte is a token. The rows have 22 to 26, the tools add 13, and reset() 12.
    problem = problems(job() | {"data.max_prompt_tokens": 48}, expect=2)["data.max_prompt_tokens"]
    assert "adds 25 tokens" in problem["message"] and "3 of 5 prompts" in problem["message"]
    assert "Raise this to 51" in problem["fix"]
    assert problems(job() | {"data.max_prompt_tokens": 50})["data.max_prompt_tokens"]["level"] == "warning"
    assert problems(job() | {"data.max_prompt_tokens": 51}) == {}


def test_a_budget_with_no_room_for_a_result_is_a_warning(job):
    texts = problem_texts(job() | {"generation.max_new_tokens": 20}, expect=0)
    assert "all turns and results" in texts["generation.max_new_tokens"]


def test_a_template_that_cannot_show_tools_is_refused_unless_an_agent_answers(job):
    plain = {"data.chat.template": "{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}"}
    assert "tools" in problems(job("tools") | plain, "--quick", expect=2)["data.chat.template"]["message"]
    assert problems(job("agent") | plain) == {}
    texts = problem_texts({"environment": job("tools")["environment"]})
    assert "no chat template" in texts["data.chat.template"]
    assert "data.chat.apply" in problem_texts(job("tools") | {"data.chat.apply": "never"})


@pytest.mark.parametrize(
    ("source", "key", "cause", "status"),
    [
        ("import absent_module", "environment.file", "absent_module", 2),
        (SOURCE.replace("Tally", "Other"), "environment.factory", "Tally", 2),
        (with_reset("raise KeyError('no such task')"), "environment.factory", "no such task", 2),
        (with_reset("return [{'role': 'user'}]"), "environment.factory", "Return text, or None.", 2),
        (with_reset("os._exit(3)"), "environment.factory", "before its first turn", 0),
        (SOURCE.replace("self.total / 100", "1 / 0"), "environment.factory", "ZeroDivisionError", 0),
    ],
    ids=["import", "name", "reset raises", "reset gives messages", "reset crashes", "get_reward"],
)
def test_a_fault_in_the_environment_is_found_before_training(job, source, key, cause, status):
    assert cause in problem_texts(job(source=source), expect=status)[key]


def test_the_python_tool_is_refused_where_the_sandbox_cannot_start(job, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions to create a namespace' >&2\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    settings = job() | {"environment": {"python_tool": True}}
    (problem,) = check(settings, expect=2, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})["problems"]
    assert problem["key"] == "environment.python_tool" and "No permissions" in problem["message"]


def test_each_factory_of_a_dict_is_tried(job, tmp_path):
    rows = write_rows(tmp_path / "mixed.jsonl", [{"environment": name} for name in ("a", "a", "b")])
    source = (
        SOURCE + "class Broken(Tally):\n    def reset(self, **row): 1 / 0\nALL = {'a': Tally, 'b': Broken}\n"
    )
    texts = problem_texts(job(source=source) | {"environment.factory": "ALL", "data.train": rows})
    assert "ZeroDivisionError" in texts["environment.factory"]


def test_what_the_environment_does_not_give_is_still_required(job):
    assert "no get_reward()" in problem_texts(job(source=NO_REWARD) | {"rewards": []})["rewards"]
    assert "rewards[0].type" in problem_texts(job(source=NO_REWARD) | {"rewards": [{"type": "environment"}]})
    texts = problem_texts(job(source=with_reset("return None")) | {"data.train": None})
    assert "reset() returns no prompt" in texts["data.train"]


def test_score_refuses_a_job_whose_only_reward_is_the_environments(job):
    refused = reins("score", "offline", *set_flags(job() | {"rewards": []}), expect=2)
    assert "only reward is the environment's" in refused.stderr


def test_a_reward_is_tried_on_a_live_instance(job, tmp_path):
    reward = {"rewards": [{"type": "python", "file": tmp_path / "world.py", "function": "live_total"}]}
    reward |= {"data.train": write_rows(tmp_path / "one.jsonl", [{"n": 1}]), "batch.samples_per_prompt": 8}
    assert problems(job() | reward) == {}
    misspelt = job(source=SOURCE.replace("environment.total", "environment.totl"))
    assert "totl" in problem_texts(misspelt | reward)["rewards[0].function"]


def test_a_quick_check_parses_the_file_and_runs_nothing(job, tmp_path):
    marker = tmp_path / "ran"
    program = tmp_path / "python"
    program.write_text(f"#!/bin/sh\ntouch '{marker}'\n")
    program.chmod(0o755)
    settings = job(source=f"open({str(marker)!r}, 'w')\n") | {"rewards": []}
    for interpreter in ("python3", program):
        assert problems(settings | {"environment.interpreter": interpreter}, "--quick") == {}
    assert not marker.exists()
    assert "line 2" in problems(job(source="\ndef f(:"), "--quick", expect=2)["environment.file"]["message"]


def test_the_pool_is_planned_for_the_longest_prompt_that_an_environment_may_make(job):
    small = job() | {"generation.cache_tokens": 150}
    assert "generation.cache_tokens" not in problems(small | {"environment": None})
    assert "generation.cache_tokens" in problems(small, expect=2)


@pytest.mark.slow
def test_the_guides_examples_train_as_they_are_written(tmp_path):
    guide = (ROOT / "docs" / "guides" / "tools.md").read_text()
    for name, text in re.findall(r"`(\w+\.(?:py|jsonl|yaml))`[^\n]*:\n\n```\w+\n(.*?)```", guide, re.DOTALL):
        (tmp_path / name).write_text(text)

    def brief(name, calls, answers):
        model = save_tool_model(tmp_path / name, calls, answers, again=0)
        return {"policy.model": model, "steps": 1, "batch.prompts": 2, "devices": {"type": "cpu", "ranks": 1}}

    settings = brief("multiplier", [("multiply", {"a": 4871, "b": 9326})], ["It is 45426946.", "No idea."])
    samples = Run(tmp_path / "one").train(settings, config=tmp_path / "calculator.yaml").samples()
    assert {(s["turns"][1]["content"], s["turns"][2]["content"], s["reward"]) for s in samples} == {
        (str(4871 * 9326), "It is 45426946.", 1),
        (str(4871 * 9326), "No idea.", 0),
    }

    settings = brief("guesser", [("guess", {"number": n}) for n in range(1, 9)], ["Done."])
    run = Run(tmp_path / "two").train(settings, config=tmp_path / "guessing.yaml")
    assert len(run.samples()) == 16
    for sample in run.samples():
        assert "user\nFind my number" in sample["prompt"]
        assert sample["rewards"] == {"environment": sample["turns"][1]["content"] == "correct"}
    tried = json.loads(reins("dry-run", tmp_path / "guessing.yaml", "--json", *set_flags(settings)).stdout)
    assert tried["metrics"]["reward/environment"] == run.metrics(1)["reward/environment"]
