"""State that a script sets up before it trains, or keeps at its top level."""

import pytest
from episode_jobs import SOURCE, episode_job
from programs import Run, check, problem_texts, problems

SCRIPT = """
import argparse


class GRPOTrainer: ...


class Greeter:
    greeting = "unset"

    def reset(self, **row):
        return " " + self.greeting

    def get_reward(self):
        return 1


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--name", default="Ada")
    args = parser.parse_args()
    dataset = open("only the training needs this")
    Greeter.greeting = "Hello"
    name = args.name

    class Local(Greeter):
        def __init__(self, mark="."):
            self.mark = mark

        def reset(self, **row):
            dataset = super().reset()
            return f"{dataset} {name}{self.mark}"

    def local_reward(environments, **kwargs):
        return [len(name + environment.mark) for environment in environments]

    GRPOTrainer(train_dataset=dataset, environment_factory=lambda: Local("!")).train()


if __name__ == "__main__":
    main()
"""


def job(folder, kind, source):
    return episode_job(folder, kind, source) | {"data.max_prompt_tokens": 100}


@pytest.mark.parametrize(
    ("factory", "text"),
    [("Greeter", "Hello"), ("Local", "Hello Ada."), ("environment_factory", "Hello Ada!")],
)
def test_a_factory_gets_what_main_sets_up_for_it_and_nothing_else_runs(tmp_path, factory, text):
    settings = job(tmp_path, "factory", SCRIPT) | {"environment.factory": factory}
    if factory == "Local":
        settings["rewards"] = [{"type": "python", "file": tmp_path / "world.py", "function": "local_reward"}]
    checked = check(settings)
    assert not [problem for problem in checked["problems"] if problem["level"] == "error"]
    assert f"Sum {text}<|im_end|>" in checked["preview"]["rows"][0]["prompt"]


@pytest.mark.parametrize(
    ("top", "body", "blind"),
    [
        ("STATE = iter(range(9))", "next(STATE)", "the other episodes"),
        ("STATE = 0", "global STATE; STATE += 1", "the other episodes"),
        ("STATE = []\ndef used(completions): return STATE", "STATE.append(a)", "used()"),
        ("STATE = {}", "STATE[a] = STATE.get(a, b)", None),
        ("STATE = []", "STATE = [1]; STATE.pop()", None),
    ],
)
def test_a_global_that_is_treated_as_shared_is_a_warning(tmp_path, top, body, blind):
    source = SOURCE.replace("    return a + b", f"    {body}\n    return a + b") + top
    warning = problem_texts(job(tmp_path, "tools", source), expect=0).get("environment.file")
    assert (
        f"global STATE, but each episode and reward has its own copy, so {blind} will" in warning
        if blind
        else not warning
    )


@pytest.mark.parametrize(
    ("code", "cause"),
    [("Tally = Tally()", "is an instance"), ("Tally.__init__ = lambda self, url: None", "'url'")],
)
def test_a_factory_that_cannot_make_instances_is_refused(tmp_path, code, cause):
    found = problems(job(tmp_path, "factory", SOURCE + code), expect=2)
    assert cause in found["environment.factory"]["message"]


@pytest.mark.slow
def test_episodes_draw_apart_from_a_siblings_generator_and_a_broken_tool_is_named(tmp_path):
    source = "import tasks" + SOURCE.replace("Start at {n}", "{tasks.MAKER.rng.getrandbits(40)}")
    settings = job(tmp_path, "factory", source.replace("self.total += a + b", "self.total += c"))
    (tmp_path / "tasks.py").write_text(
        "import random\nclass Maker:\n    def __init__(self): self.rng = random.Random(0)\nMAKER = Maker()\n"
    )
    run = Run(tmp_path / "run").train(settings)
    assert len({sample["prompt"] for sample in run.samples()}) == 16
    assert any('every call of the tool "add"' in event["text"] for event in run.events("warning"))


def test_spaces_after_args_do_not_hide_the_descriptions(tmp_path):
    assert problems(job(tmp_path, "tools", SOURCE.replace("Args:", "Args:  "))) == {}


def test_a_required_option_of_the_script_is_explained(tmp_path):
    settings = job(tmp_path, "factory", SCRIPT.replace('default="Ada"', "required=True"))
    texts = problem_texts(settings | {"environment.factory": "Local"})
    assert "give each a default" in texts["environment.file"]
