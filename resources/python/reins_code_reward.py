"""Runs a solution against a row's tests, for the `code` reward. Importing it checks the sandbox.

The solution's sandbox never holds a test or an expected output, and nothing that it prints is a verdict.
"""

from __future__ import annotations

import contextlib
import json
import math
import socket
from pathlib import Path
from typing import Any

import reins_sandbox
from reins_sandbox import Limits, Sandbox, SandboxError
from reins_source import SettingError

MAX_OUTPUT_BYTES = 16 << 20
TOLERANCE = 1e-6
BRIDGE, TESTER = (
    Path(__file__).with_name(name).read_text(encoding="utf-8")
    for name in ("reins_bridge.py", "reins_tester.py")
)
EXCEEDED = {"time": "timeout", "output": "too much output", "files": "too many files"}

try:
    reins_sandbox.check()
except SandboxError as error:
    raise SettingError("type", error.message, error.fix) from None


class InvalidTests(Exception):
    pass


def same_word(printed: str, expected: str) -> bool:
    if printed == expected or "." not in expected:
        return printed == expected
    try:
        return math.isclose(float(printed), float(expected), rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    except ValueError:
        return False


def same_output(printed: str, expected: str) -> bool:
    ours, theirs = ([line.split() for line in text.strip().splitlines()] for text in (printed, expected))
    return list(map(len, ours)) == list(map(len, theirs)) and all(
        all(map(same_word, *lines)) for lines in zip(ours, theirs)
    )


def run_with_input(code: str, tests: dict[str, Any], limits: Limits, stops_early: bool) -> list[str]:
    verdicts: list[str] = []
    for case in tests["cases"]:
        outcome = reins_sandbox.run(code, limits, case["input"])
        if outcome.exceeded:
            return [*verdicts, EXCEEDED[outcome.exceeded]]
        is_right = same_output(outcome.stdout.decode(errors="replace"), case["output"])
        verdicts.append("error" if outcome.status != 0 else "passed" if is_right else "wrong answer")
        if stops_early and verdicts[-1] != "passed":
            break
    return verdicts


def run_with_tester(code: str, tests: dict[str, Any], limits: Limits, stops_early: bool) -> list[str]:
    """The tests run in a sandbox of their own, and call the solution through a socket."""
    with contextlib.ExitStack() as sandboxes:
        ends = socket.socketpair()
        with ends[0], ends[1]:

            def start(program: str, end: socket.socket, job: dict[str, Any]) -> Sandbox:
                stdin = json.dumps({**job, "channel": end.fileno()})
                files = {"reins_bridge.py": BRIDGE}
                return sandboxes.enter_context(Sandbox(program, limits, stdin, files, [end.fileno()]))

            serve = "import reins_bridge; reins_bridge.serve_solution()"
            solution = start(serve, ends[0], {"code": code, "stub": tests["stub"]})
            tester = start(TESTER, ends[1], {**tests, "stops_early": stops_early})
        outcome = tester.wait(output_renews_time=True, companion=solution)
    verdicts = outcome.stdout.decode(errors="replace").splitlines()
    if verdicts and verdicts[0].startswith("invalid: "):
        raise InvalidTests(verdicts[0].partition(" ")[2])
    if outcome.exceeded or outcome.status != 0:
        verdicts.append(EXCEEDED.get(outcome.exceeded, "error"))
    return verdicts


def compute_score(
    solution_str: str, ground_truth: dict[str, Any], credit: str, test_seconds: float, memory_mb: int
) -> dict[str, Any]:
    """`ground_truth` has the tests, in the form of rewards/code/code_tests.h."""
    limits = Limits(seconds=test_seconds, memory_bytes=memory_mb << 20, output_bytes=MAX_OUTPUT_BYTES)
    reads_input = ground_truth["cases"] and not ground_truth["function"]
    run_tests = run_with_input if reads_input else run_with_tester
    try:
        verdicts = run_tests(solution_str, ground_truth, limits, credit == "all")
    except SandboxError as failure:
        return {"score": math.nan, "failure": failure.message[0].lower() + failure.message[1:-1]}
    except InvalidTests as failure:
        return {"score": math.nan, "failure": f"the row's tests are not valid Python: {failure}"}
    fraction = verdicts.count("passed") / len(ground_truth["cases"] or ground_truth["scripts"])
    return {
        "score": fraction if credit == "fraction" else float(fraction == 1),
        "verdict": next((each for each in verdicts if each != "passed"), "passed" if verdicts else "error"),
    }
