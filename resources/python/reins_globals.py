"""The top-level state of the user's code, of which each episode's process has its own copy."""

from __future__ import annotations

import ast
import os
import random
import sys
import sysconfig
from types import ModuleType
from typing import Any, Iterator

from reins_script import FUNCTIONS, bound_by, declared_outside, free_names, root_name, top_level
from reins_source import REWARD_PARAMETERS, SourceFile, declared_parameters

SEARCH_DEPTH = 4
MAX_SEARCHED_ITEMS = 100
TAKING = {"pop", "popleft", "popitem"}
ADDING = {"append", "appendleft", "extend", "add", "update", "insert"}


def user_modules(module: ModuleType | None) -> list[ModuleType]:
    """The file, and the modules that are neither installed nor Reins's."""
    installed = (os.path.join(sysconfig.get_path("stdlib"), ""), os.path.join(os.path.dirname(__file__), ""))
    found = [module] if module else []
    for _, other in sorted(sys.modules.copy().items()):
        path = type(other) is ModuleType and vars(other).get("__file__")
        if isinstance(path, str) and "-packages" not in path and not path.startswith(installed):
            found.append(other)
    return found


def find_generators(module: ModuleType | None) -> list[Any]:
    """The random generators at the top level of the user's modules, and in their classes and objects."""
    numpy = sys.modules.get("numpy.random")
    kinds = (random.Random, *((numpy.RandomState, numpy.Generator) if numpy else ()))
    modules = user_modules(module)
    names = {each.__name__ for each in modules}
    level = [value for each in modules for key, value in vars(each).items() if not key.startswith("__")]
    generators, seen = [], set()
    for _ in range(SEARCH_DEPTH):
        values, level = level, []
        for value in values:
            if id(value) in seen:
                continue
            seen.add(id(value))
            kind = type(value)
            if issubclass(kind, kinds):
                generators.append(value)
            elif kind in (list, tuple, dict) and len(value) <= MAX_SEARCHED_ITEMS:
                level += value.values() if kind is dict else value
            elif (value if issubclass(kind, type) else kind).__module__ in names and kind.__dictoffset__:
                level += vars(value).values()
    return generators


def seed_generators(seed: int | None, generators: list[Any]) -> None:
    """Seeds the libraries' global generators too."""
    seeds = random.Random(seed)
    random.seed(seeds.getrandbits(64))
    numpy, torch = sys.modules.get("numpy.random"), sys.modules.get("torch")
    if numpy:
        numpy.seed(seeds.getrandbits(32))
    if torch:
        torch.default_generator.manual_seed(seeds.getrandbits(63))
    for generator in generators:
        if hasattr(generator, "bit_generator"):
            generator.bit_generator.state = type(generator.bit_generator)(seeds.getrandbits(64)).state
        else:
            generator.seed(seeds.getrandbits(32))


def changes_in(function: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    """What the function changes, and whether it advances it, as it would a counter, iterator or queue."""
    for node in top_level(function):
        if isinstance(node, ast.AugAssign):
            yield node.target, True
        elif isinstance(node, ast.Assign):
            yield from ((target, False) for target in node.targets)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "next" and node.args:
            yield node.args[0], True
        elif isinstance(node, ast.Attribute) and node.attr in TAKING | ADDING:
            yield node.value, node.attr in TAKING


def unshared_state(file: SourceFile, used: set[str]) -> list[str]:
    """Describes each global that the definitions in `used` treat as shared. A mere cache is not one."""
    statements = [*file.tree.body, *file.training.statements]
    definitions = {node.name: node for node in statements if isinstance(node, (*FUNCTIONS, ast.ClassDef))}
    reached = set(used)
    while (
        not (more := {n for key in reached & set(definitions) for n in free_names(definitions[key])})
        <= reached
    ):
        reached |= more
    imported = bound_by(node for node in ast.walk(file.tree) if isinstance(node, ast.alias))
    variables = {*file.bindings, *file.training.names} - imported

    def changed_globals(definition: ast.AST) -> Iterator[tuple[str, bool, int]]:
        for function in (node for node in ast.walk(definition) if isinstance(node, FUNCTIONS)):
            outer = (free_names(function) | declared_outside(function)) & variables
            for target, advances in changes_in(function):
                if root_name(target) in outer:
                    yield root_name(target), advances, target.lineno
                elif root_name(target) == "cls" and advances:
                    yield getattr(definition, "name", ""), True, target.lineno

    def reader_of(name: str) -> str:
        """A tool or reward that reads the global, and never fills it."""
        for key, node in definitions.items():
            is_entry = isinstance(node, FUNCTIONS) and (
                key in used or REWARD_PARAMETERS & {p.name for p in declared_parameters(node)}
            )
            if is_entry and name in free_names(node) - {change[0] for change in changed_globals(node)}:
                return key
        return ""

    found: dict[str, str] = {}
    for key in sorted(reached & set(definitions)):
        for name, advances, line in changed_globals(definitions[key]):
            reader = reader_of(name) if key in used and name not in definitions else ""
            if advances or reader:
                blind = f"{reader}()" if reader else "the other episodes"
                found.setdefault(
                    name,
                    f"Line {line} of {file.path.name} changes the global {name}, but each episode and reward "
                    f"has its own copy, so {blind} will not see the change.",
                )
    return list(found.values())
