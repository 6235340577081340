"""Runs a row's tests inside a sandbox, and prints a verdict for each. The solution is in another sandbox."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import importlib
import json
import math
import os
import sys
import types

from reins_bridge import Bridge, Disconnected, discard_output, is_valid_python

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from typing import Any, Callable


def import_used_modules(nodes: list[ast.AST], scope: dict[str, Any]) -> None:
    """Tests often leave `import math` to the solution, which could then supply its own math.isclose."""
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            with contextlib.suppress(ImportError):
                scope.setdefault(node.value.id, importlib.import_module(node.value.id))


def solution_names(nodes: list[ast.AST], scope: dict[str, Any]) -> list[str]:
    """The names that the tests take from the solution."""
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {node.id for node in names if not isinstance(node.ctx, ast.Load)}
    bound |= {getattr(node, field, "") for node in nodes for field in ("name", "asname", "arg")}
    free = {node.id for node in names} - bound - set(scope)
    # A solution replaces a builtin only if the tests call nothing else, as when the task is to write `sum`.
    return sorted(free - set(vars(builtins)) or free)


def run_script(script: types.CodeType, scope: dict[str, Any]) -> None:
    """Also runs the tests that the script defines for pytest or unittest."""
    known = set(scope)
    exec(script, scope)
    unittest = sys.modules.get("unittest")
    for name, value in [item for item in scope.items() if item[0] not in known]:
        if isinstance(value, types.FunctionType) and name.startswith("test"):
            if value.__code__.co_argcount == 0:
                value()
        elif unittest and isinstance(value, type) and issubclass(value, unittest.TestCase):
            result = unittest.defaultTestLoader.loadTestsFromTestCase(value).run(unittest.TestResult())
            assert result.wasSuccessful()


def same_value(ours: Any, expected: Any) -> bool:
    """`expected` comes from JSON, which has no tuples, and only strings as keys."""
    if isinstance(expected, list) and isinstance(ours, (list, tuple)):
        return len(ours) == len(expected) and all(map(same_value, ours, expected))
    if isinstance(expected, dict) and isinstance(ours, dict):
        named = {str(key): value for key, value in ours.items()}
        return named.keys() == expected.keys() and all(same_value(named[k], expected[k]) for k in named)
    if isinstance(expected, float) and isinstance(ours, (int, float)):
        return math.isclose(ours, expected, rel_tol=1e-6, abs_tol=1e-6)
    return bool(ours == expected)


def run_case(case: dict[str, Any], name: str, scope: dict[str, Any]) -> None:
    arguments, expected = case["input"], case["output"]
    if isinstance(arguments, str):  # a line of JSON for each argument
        arguments = [json.loads(line) for line in arguments.splitlines()]
        with contextlib.suppress(TypeError, ValueError):
            expected = json.loads(expected)
    result = (scope[name] if name in scope else getattr(scope["Solution"](), name))(*arguments)
    # APPS wraps some of its outputs in a list.
    assert same_value(result, expected) or same_value([result], expected)


def verdict_of(test: Callable[[], None], bridge: Bridge, earlier_calls: int) -> str:
    try:
        test()
    except AssertionError:
        return "wrong answer"
    except BaseException:
        return "error"
    if bridge.is_disconnected:
        return "error"
    return "passed" if bridge.calls > earlier_calls else "not called"


def main() -> None:
    job = json.load(sys.stdin)
    bridge = Bridge(job["channel"], holds_tests=True)
    report = functools.partial(print, file=os.fdopen(os.dup(1), "w"), flush=True)
    discard_output()
    try:
        trees = [ast.parse(source) for source in (job["setup"], *job["scripts"])]
        setup, *scripts = (compile(tree, "<tests>", "exec", dont_inherit=True) for tree in trees)
    except (SyntaxError, ValueError) as error:
        report(f"invalid: {error}")
        return
    scope: dict[str, Any] = {"__name__": "tests"}
    # The stub's other functions check the result, so the tests have their own copies.
    if is_valid_python(job["stub"]):
        exec(job["stub"], scope)
    nodes = [node for tree in trees for node in ast.walk(tree)]
    import_used_modules(nodes, scope)
    function = job["function"]
    scope.pop(function, None)
    names = solution_names(nodes, scope)
    if function:
        names = [function, "Solution", *(name for name in names if name not in vars(builtins))]
    try:
        found = bridge.reply()(names)
        scope.update({name: found[name] for name in names if name in found})
        earlier_calls = bridge.calls
        exec(setup, scope)
    except (Exception, Disconnected):
        report("error")
        return
    tests = [functools.partial(run_script, script, scope) for script in scripts]
    tests += [functools.partial(run_case, case, function, scope) for case in job["cases"]]
    for test in tests:
        report(verdict := verdict_of(test, bridge, earlier_calls))
        if job["stops_early"] and verdict != "passed":
            return


if __name__ == "__main__":
    main()
