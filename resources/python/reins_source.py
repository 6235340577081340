"""Reads the syntax tree of a user's file, finds a reward function in it, and imports the file."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import inspect
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, Callable

from reins_script import FUNCTIONS, TrainingScope, top_level
from reins_stand_ins import install_stand_ins

REWARD_PARAMETERS = {"completions", "completion_ids", "environments", "solution_str", "solution_strs"}


class SettingError(Exception):
    """An error in one of the settings of a reward or an environment."""

    def __init__(self, setting: str, message: str, fix: str) -> None:
        self.setting = setting
        self.message = message
        self.fix = fix


def declared_parameters(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[inspect.Parameter]:
    args, Parameter = function.args, inspect.Parameter
    positional = args.posonlyargs + args.args
    defaults = [None] * (len(positional) - len(args.defaults)) + [*args.defaults, *args.kw_defaults]
    named = [
        Parameter(arg.arg, Parameter.KEYWORD_ONLY, default=default or Parameter.empty)
        for arg, default in zip(positional + args.kwonlyargs, defaults)
    ]
    return named + ([Parameter(args.kwarg.arg, Parameter.VAR_KEYWORD)] if args.kwarg else [])


def find_dotted(root: Any, name: str) -> Any:
    for part in name.split("."):
        root = getattr(root, part, None)
    return root


class SourceFile:
    def __init__(self, path: str, source: str | None) -> None:
        """Parses the file without executing it. If `source` is set, it replaces the file's content."""
        self.path = Path(path).absolute()
        try:
            self.source = importlib.util.decode_source(self.path.read_bytes()) if source is None else source
            compile(self.source, str(self.path), "exec", dont_inherit=True)
        except OSError as error:
            raise SettingError(
                "file", f"{path} cannot be read: {error.strerror}.", "Check the path."
            ) from None
        except (SyntaxError, ValueError) as error:
            line = getattr(error, "lineno", None)
            location = f"{path}, line {line}" if line else path
            fix = "Fix it, and save it as UTF-8. It was read by Python {}.{}.".format(*sys.version_info)
            raise SettingError(
                "file", f"{location} is not valid Python: {getattr(error, 'msg', error)}.", fix
            ) from None
        self.tree = ast.parse(self.source)
        self.training = TrainingScope(self.tree)
        self.bindings: dict[str, list[ast.AST]] = {}
        for node in top_level(self.tree):
            if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                self.bindings.setdefault(node.name, []).append(node)
            elif isinstance(node, ast.alias):
                self.bindings.setdefault(node.asname or node.name.partition(".")[0], []).append(node)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.bindings.setdefault(node.id, []).append(node)

    def enter_search_path(self) -> str:
        """Makes the file's sibling modules importable, and returns its module name."""
        folder, name = self.path.parent, self.path.stem.replace(".", "_")
        if any(isinstance(node, ast.ImportFrom) and node.level > 0 for node in ast.walk(self.tree)):
            package = [folder]
            while (package[0].parent / "__init__.py").exists():
                package.insert(0, package[0].parent)
            sys.path.insert(0, str(package[0].parent))
            sys.path.append(str(folder))
            return ".".join([*(part.name for part in package), name])
        # A file called math_verify.py must still be able to import the library of that name.
        other = None if name in sys.modules else importlib.util.find_spec(name)
        if name in sys.modules or (other and other.origin and other.origin != str(self.path)):
            sys.path.append(str(folder))
            return f"{name}_reward"
        sys.path.insert(0, str(folder))
        return name

    def execute(self) -> ModuleType:
        """Imports the file, without any training that it would do as a script."""
        sys.argv = [str(self.path)]
        install_stand_ins(self.source)
        module_name = self.enter_search_path()
        if "." in module_name:
            importlib.import_module(module_name.rpartition(".")[0])
        loader = SourceFileLoader(module_name, str(self.path))
        spec = importlib.util.spec_from_loader(module_name, loader)
        assert spec is not None
        module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
        exec(compile(self.training.on_import, str(self.path), "exec", dont_inherit=True), vars(module))
        return module


class RewardFile(SourceFile):
    def choose_function(self, name: str | None) -> str:
        functions = {key: node[-1] for key, node in self.bindings.items() if isinstance(node[-1], FUNCTIONS)}
        public = [key for key in functions if not key.startswith("_")]
        rewards = [
            key for key in public if REWARD_PARAMETERS & {p.name for p in declared_parameters(functions[key])}
        ]
        choices = rewards or public
        fix = f"Set it to one of {', '.join(choices)}." if choices else "Name a function that it defines."
        if name is not None:
            if name.partition(".")[0] in {*self.bindings, *self.training.names} or "*" in self.bindings:
                return name
            raise SettingError("function", f"{self.path} has no function {name}.", fix)
        if "compute_score" in self.bindings:
            return "compute_score"
        if len(choices) == 1:
            return choices[0]
        count = "several functions, and none is chosen" if choices else "no reward function"
        raise SettingError("function", f"{self.path} has {count}.", fix)

    def parameters_of(self, name: str) -> list[inspect.Parameter] | None:
        """None if the parameters cannot be known without executing the file."""
        nodes = self.bindings.get(name, [])
        if len(nodes) == 1 and isinstance(nodes[0], FUNCTIONS) and not nodes[0].decorator_list:
            return declared_parameters(nodes[0])
        return None

    def mentions(self, function: str, argument: str) -> bool:
        """Whether the function declares the argument, or has its name as a string, as in kwargs["name"]."""
        return any(
            argument in (getattr(node, "arg", None), getattr(node, "value", None))
            for definition in self.bindings.get(function) or self.training.definitions(function)
            for node in ast.walk(definition)
        )

    def load(self, name: str) -> Callable[..., Any]:
        module = self.execute()
        if self.training.trains_on_import or find_dotted(module, name) is None:
            self.training.set_up(module, [name.partition(".")[0]])
        found = find_dotted(module, name)
        if inspect.isclass(found) or not callable(found):
            fix = "Name a function or a callable object."
            raise SettingError("function", f"Once imported, {self.path} has no function {name}.", fix)
        function: Callable[..., Any] = found
        return function
