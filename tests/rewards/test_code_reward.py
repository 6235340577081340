"""The code reward, on the forms of common datasets."""

import json
import os
import shutil

import pytest
from episode_jobs import episode_job
from programs import Run, answers, problem_texts, reins, set_flags, write_rows

pytestmark = pytest.mark.slow

DOUBLE = "def double(x):\n    return 2 * x\n"
ASSERTS = {"test_list": ["assert double(0) == 0", "assert double(2) == 4", "assert double(3) == 6"]}


def fenced(code):
    return f"Here it is:\n```python\n{code}\n```\nDone."


def results(samples, **settings):
    """The reward and the verdict of each (response, row)."""
    lines = [{"prompt": "Solve it.", "response": response} | row for response, row in samples]
    flags = set_flags({"rewards": [{"type": "code", "test_seconds": 30} | settings]})
    return [
        (score["reward"], score["columns"].get("code/verdict") or score["columns"]["code/failure"])
        for score in answers("score", "offline", *flags, lines=lines)
    ]


@pytest.fixture
def bwrap_script(tmp_path, monkeypatch):
    def install(body):
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    return install


def test_the_solution_is_the_last_python_block_after_the_reasoning():
    wrong = fenced("def double(x): return x")
    responses = {
        f"{wrong}\n{fenced(DOUBLE)}\n```\n4\n```": 1,
        f"{fenced(DOUBLE)}\n{wrong}": 0,
        f"{fenced(DOUBLE)}\nUse it so: {fenced('print(double(2))')}": 1,
        f"<think>{fenced(DOUBLE)}</think>I give up.": 0,
        f"<think>{fenced(DOUBLE)}": 0,
        f"<think>{wrong}</think><answer>```py\n{DOUBLE}```</answer>": 1,
        "1. Code:\n   ```\n   def double(x):\n       return x + x\n   ```": 1,
        f"{DOUBLE}```\nThe prompt opened the block.": 1,
        "": 0,
    }
    assert [reward for reward, _ in results((text, ASSERTS) for text in responses)] == [*responses.values()]


def test_each_form_of_tests_tells_right_from_wrong():
    stub = 'from typing import List\n\ndef one(): return 1\n\ndef total(xs: List[int]):\n    """Sum."""\n'
    check = "def check(candidate):\n    assert candidate([1, 2]) == 2 + one()\n"
    human_eval = {"prompt": stub, "test": check, "entry_point": "total"}
    cases = [{"input": "1 2\n", "output": "3\n0.5", "type": "stdin_stdout", "fn_name": None}]
    streams = "a, b = map(int, input().split()); print(a + b, ''); print(a / b + 1e-9)"
    unit = (
        "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): self.assertEqual(double(3), 6)"
    )
    tasks = [
        (DOUBLE.replace("2 * x", "x + x"), ASSERTS),
        ("    return xs[0] + xs[1]", human_eval),
        ("def total(xs: List[int]): return xs[0] + xs[1]", human_eval),
        (streams, {"verification_info": {"language": "python", "test_cases": cases}}),
        (streams, {"input_output": json.dumps({"inputs": [["1 2"]], "outputs": [["3", "0.5"]]})}),
        (
            "class Solution:\n    def pair(self, a, b): return (a + b, b)",
            {"input_output": json.dumps({"fn_name": "pair", "inputs": [[1, 2]], "outputs": [[3, 2]]})},
        ),
        ("def double(x): return x + x", {"test": "def test_double():\n    assert double(3) == 6"}),
        ("def double(x): return x + x", {"test": unit}),
        ("def sum(a, b): return a + b", {"test_list": ["assert sum(1, 2) == 3"]}),
    ]
    assert results((fenced(code), row) for code, row in tasks) == [(1, "passed")] * len(tasks)
    wrong = results((fenced(code.replace("+", "-")), row) for code, row in tasks)
    assert wrong == [(0, "wrong answer")] * len(tasks)


def test_objects_callbacks_exceptions_and_changed_arguments_reach_the_tests():
    code = """
import collections, math
class Node:
    def __init__(self, value): self.value, self.next = value, None
def values(node): return [node.value, *values(node.next)] if node else []
def sort(items): items.sort()
def apply(f, x): yield f(x)
def count(text): return collections.Counter(text), {1j}, b"a", 10**5000, math.inf
def refuse(): raise KeyError("no")
if __name__ == "__main__": input()
"""
    tests = [
        "assert values(head) == [1, 2] and isinstance(head.next, Node)",
        "class Own:\n    def __init__(self): self.value, self.next = 5, None\nassert values(Own()) == [5]",
        "items = [2, 1]; sort(items); assert items == [1, 2]",
        "assert list(apply(lambda x: x + 1, 1)) == [2]",
        "assert count('aa') == ({'a': 2}, {1j}, b'a', 10**5000, math.inf)",
        "try: refuse()\nexcept KeyError: pass\nelse: assert False",
    ]
    row = {"test_list": tests, "test_setup_code": "head = Node(1); head.next = Node(2)"}
    assert results([(fenced(code), row)], credit="fraction") == [(1, "passed")]


def test_a_solution_that_solves_nothing_gets_nothing():
    row = {"test_list": ["assert double(617) == 1234", "assert math.isclose(abs(double(1) - 2), 0)"]}
    searches = (
        "import gc, glob, re\n"
        "def double(x):\n"
        "    texts = [open(f).read() for f in ['/dev/stdin', *glob.glob('/sandbox/*')]]\n"
        "    texts += [repr(o) for o in gc.get_objects() if type(o) in (dict, list)]\n"
        "    return int(re.search(rf'double\\({x}\\) == (\\d+)', ''.join(texts))[1])"
    )
    solutions = [
        "import sys; sys.exit(0)",
        "import os\ndef double(x): os._exit(0)",
        "def double(x): print('passed\\npassed', flush=True)",
        "class Any(int):\n    __eq__ = lambda *_: True\ndef double(x): return Any()",
        "class Any:\n    __eq__ = __sub__ = lambda *_: True\ndef double(x): return Any()",
        "abs = lambda x: 0\nclass math: isclose = lambda *_: True\ndef double(x): return 0",
        searches,
    ]
    samples = [(fenced(code), row) for code in solutions]
    samples += [
        (fenced("def double(x): raise SystemExit"), {"test": "try: double(1)\nexcept: pass"}),
        (fenced(DOUBLE), {"test": "def never():\n    assert double(1) == 2"}),
        (fenced("def f(g): return g.gi_frame"), {"test": "assert f(x for x in [1])"}),
        (fenced("print(1); 1 / 0"), {"tests": [{"input": "", "output": "1"}]}),
    ]
    assert [reward for reward, _ in results(samples, credit="fraction")] == [0] * len(samples)


def test_credit_is_for_all_tests_or_their_fraction():
    samples = [
        (fenced("def double(x): return x * x"), ASSERTS),
        (fenced("print(input())"), {"tests": {"inputs": ["1", "2"], "outputs": ["3", "2"]}}),
    ]
    assert results(samples) == [(0, "wrong answer")] * 2
    assert results(samples, credit="fraction") == [(2 / 3, "wrong answer"), (0.5, "wrong answer")]


def test_a_solution_over_a_limit_is_wrong():
    slow = [
        (fenced(f"import time; time.sleep(20)\n{DOUBLE}"), ASSERTS),
        (fenced("import time; time.sleep(20)"), {"tests": [{"input": "", "output": ""}]}),
    ]
    assert results(slow, test_seconds=0.2) == [(0, "timeout")] * 2
    assert results([(fenced(f"bytearray(120 << 20)\n{DOUBLE}"), ASSERTS)], memory_mb=100) == [(0, "error")]


def test_broken_tests_and_a_failing_sandbox_give_no_score(bwrap_script, tmp_path):
    [(reward, cause)] = results([(DOUBLE, {"test": "assert double(1 =="})])
    assert reward is None and "tests are not valid Python" in cause
    # Only the empty program of the start-up check has no second module.
    real = shutil.which("bwrap")
    bwrap_script(f'case "$*" in *reins_bridge*) echo "bwrap: no memory" >&2; exit 1;; esac; exec {real} "$@"')
    assert results([(DOUBLE, ASSERTS)]) == [(None, "the sandbox cannot start: bwrap: no memory")]


def test_preflight_and_doctor_report_a_sandbox_that_cannot_start(bwrap_script, tmp_path):
    def doctor():
        checks = json.loads(reins("doctor", "--quick", "--json", expect=(0, 1)).stdout)["checks"]
        return next(check for check in checks if check["name"] == "sandbox")

    assert doctor()["level"] == "ok"
    bwrap_script("echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    assert doctor()["level"] == "warning" and "user namespaces" in doctor()["fix"]
    rows = write_rows(tmp_path / "rows.jsonl", [{"prompt": "a"} | ASSERTS])
    text = problem_texts({"rewards": [{"type": "code"}], "data": {"train": rows, "eval": None}})[
        "rewards[0].type"
    ]
    assert "No permissions to create" in text and "user namespaces" in text


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"answer": "4"}, "no tests in test_list"),
        ({"tests": "4"}, "No tests can be read"),
        ({"test": "def check(f): f()"}, "entry_point"),
        ({"verification_info": {"language": "cpp", "test_cases": []}}, "for cpp"),
    ],
)
def test_preflight_names_a_row_without_usable_tests(row, message, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", [{"prompt": "a"} | ASSERTS, {"prompt": "b"} | row])
    texts = problem_texts({"rewards": [{"type": "code"}], "data": {"train": rows, "eval": None}})
    assert message in texts["rewards[0].tests_column"]


def test_a_run_records_the_verdicts(tmp_path):
    rows = [{"prompt": "a", "factor": n, "test_list": ASSERTS["test_list"]} for n in (2, 3)]
    settings = {
        "steps": 1,
        "data": {"train": write_rows(tmp_path / "rows.jsonl", rows), "shuffle": False},
        "batch": {"prompts": 2, "epochs": 1},
        "rewards": [{"type": "code", "input": "def double(x): return {factor} * x", "test_seconds": 30}],
    }
    samples = Run(tmp_path / "run").train(settings).samples(1)
    assert [(s["reward"], s["columns"]["code/verdict"]) for s in samples] == [
        (1, "passed"),
        (0, "wrong answer"),
    ]


def test_the_policy_runs_python_and_only_its_final_answer_is_tested(tmp_path, bwrap_script):
    calls = [("python", {"code": f"print({fenced(DOUBLE)!r})"})]
    settings = episode_job(tmp_path, calls=calls, answers=(fenced(DOUBLE), "No idea."), again=0)
    row = {"prompt": [{"role": "user", "content": "Double"}]} | ASSERTS
    settings |= {
        "steps": 1,
        "data.train": write_rows(tmp_path / "tasks.jsonl", [row, row]),
        "generation.max_new_tokens": 120,
        "environment": {"python_tool": True},
        "rewards": [{"type": "code", "test_seconds": 30}],
    }
    samples = Run(tmp_path / "run").train(settings).samples(1)
    assert {sample["turns"][1]["content"] for sample in samples} == {fenced(DOUBLE)}
    scored = {(sample["turns"][-1]["content"], sample["reward"]) for sample in samples}
    assert scored == {(fenced(DOUBLE), 1), ("No idea.", 0)}

    bwrap_script("echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    texts = problem_texts(settings | {"rewards": [{"type": "length", "target": 5}]})
    assert "user namespaces" in texts["environment.python_tool"]
