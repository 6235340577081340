"""Tools' schemas equal those of transformers, and `reins tools` lists a file without running it."""

import importlib.util
import json
import sys
import typing
from pathlib import Path
from typing import Any, Literal

import pytest
from episode_jobs import assert_same_episodes, episode_job
from programs import Run, reins

TESTS = Path(__file__).parents[1]
spec = importlib.util.spec_from_file_location("schema", TESTS.parent / "resources/python/reins_schema.py")
schema = importlib.util.module_from_spec(spec)
spec.loader.exec_module(schema)

HINTS = [
    *(int, float, str, bool, None, Any, Path, list, dict, tuple, "int", list[str], list[list[float]]),
    *(typing.List, typing.Dict, typing.Optional[int], str | int | None, list[int] | str, Any | int),  # noqa: UP006, UP045
    *(Literal["a", "b"], Literal[1, "a", None], Literal[1, "a"] | float, tuple[int, str], dict[str, int]),
    *(typing.Annotated[int, "note"], tuple[int], tuple[int, ...], set[int], Literal[b"x"]),
]
DOCSTRINGS = [
    "Does.\n\nArgs:\n    a: One.\n    b: Two.",
    "\n  Does it\n  well.\n\n  More.\n"
    "  Args:\n    b: Two,\n\n      wrapped.  \n    a:One\n  Returns:\n    x\n    y\n",
    'Does.\nArgs:\n  a: Pick (Choices: [" x", 1])\n  b:\n    Note: two\nRaises:\n  E: never\nReturns:\n  It.',
    "Does.\nArgs:\n  a: One\n    note: inner\n  b: See http://x.\nReturns: inline",
    "Does.\nArgs:\n  a: One\n  b: Two\nReturns:\n  It.\nRaises:\n  E: never",
    "Does.\nArgs:\n  a: One\n  b:",
    "Does.\nArgs:\n  a (int): One.\n  b: Two.",
    "Does.\nArgs:\n  a: Pick (choices: x, y)\n  b: Two.",
    "Args:\n  a: One.\n  b: Two.",
    "Does.",
    None,
]


def tool_with(hint, docstring):
    def tool(self, a, b=1):
        pass

    tool.__annotations__ = {"a": hint, "b": int, "return": hint}
    tool.__doc__ = docstring
    return tool


@pytest.mark.slow
def test_a_schema_equals_that_of_transformers_or_both_refuse():
    from transformers.utils import get_json_schema

    tools = [tool_with(hint, DOCSTRINGS[0]) for hint in HINTS] + [tool_with(str, text) for text in DOCSTRINGS]
    for tool in tools:
        try:
            expected = json.dumps(get_json_schema(tool))
        except Exception:
            with pytest.raises(schema.SchemaError):
                schema.tool_schema(tool, "tool")
        else:
            assert json.dumps(schema.tool_schema(tool, "tool")) == expected


def listing(file):
    return json.loads(reins("tools", file, "--json").stdout)


def test_a_file_is_listed_without_being_run(write):
    source = (TESTS / "environments/guessing.py").read_text() + (TESTS / "environments/agent.py").read_text()
    source += '''
class Harder(GuessingGame):
    @property
    def left(self): ...
def make_counter(): return Counter()
def roll(sides: int = 6):
    """Rolls\\x1b a
    die.

    Args:
        sides: How many.
    """
raise SystemExit
'''
    file = write("all.py", source)
    listed = listing(file)
    assert listed["functions"] == [
        {"name": "roll", "signature": "(sides: int = 6)", "description": "Rolls a die."}
    ]
    assert {f["name"]: [tool["name"] for tool in f["tools"]] for f in listed["factories"]} == {
        "GuessingGame": ["guess"],
        "Counter": ["increment"],
        "GAMES": ["guess", "increment"],
        "Harder": ["guess"],
        "make_counter": ["increment"],
    }
    assert listed["agents"] == ["AgentInstance"]
    assert (
        "factory: Counter\n  increment(step: int)  Increments the counter.\n" in reins("tools", file).stdout
    )


def test_a_file_that_cannot_be_listed_is_invalid_input(write, tmp_path):
    assert "line 1 is not valid Python" in reins("tools", write("bad.py", "def ("), expect=2).stderr
    assert "cannot be read" in reins("tools", tmp_path / "absent.py", expect=2).stderr


RANDOM_GAME = """
import random, numpy
generator = numpy.random.default_rng(0)
class Tally:
    def reset(self, **row):
        self.draws = random.random(), numpy.random.rand(), generator.random()
    def get_reward(self):
        return sum(self.draws)
def draws(environments, log_extra, **kwargs):
    log_extra("draws", [environment.draws for environment in environments])
    return [0] * len(environments)
"""


@pytest.mark.slow
def test_a_random_environment_differs_between_episodes_but_not_with_the_rank_count(tmp_path):
    job = episode_job(tmp_path, "factory", RANDOM_GAME) | {"environment.interpreter": sys.executable}
    job["rewards"] = [
        {"name": "f", "type": "python", "file": tmp_path / "world.py", "interpreter": sys.executable}
    ]
    one, two = (Run(tmp_path / f"{n}").train(job | {"devices.ranks": n}) for n in (1, 2))
    assert_same_episodes(two, one)
    assert len({draw for sample in one.samples() for draw in sample["columns"]["f/draws"]}) == 3 * 16
