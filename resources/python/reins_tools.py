"""Finds the configured tools, factories and agent in the user's file, and turns results into text."""

from __future__ import annotations

import inspect
import json
import sys
from dataclasses import dataclass
from typing import Any, Callable

from reins_listing import list_file
from reins_schema import SchemaError, tool_schema
from reins_source import SettingError, SourceFile, find_dotted
from reins_stand_ins import VERL_MODULES


def text_of_blocks(value: Any) -> str | None:
    """The text of a list of {"type": "text", "text"}, or None for any other value."""
    if not isinstance(value, list) or not value:
        return None
    if all(isinstance(block, dict) and block.get("type") == "text" and "text" in block for block in value):
        return "".join(str(block["text"]) for block in value)
    return None


def verl_text(result: Any) -> str:
    if isinstance(result, tuple):
        if not 1 <= len(result) <= 3:
            raise TypeError(f"A tool returned {len(result)} values, not (response, reward, metrics).")
        result = result[0]
    if type(result).__name__ == "ToolResponse":
        return result.text or ""
    return json.dumps(result, ensure_ascii=False) if isinstance(result, dict) else str(result)


@dataclass
class Tool:
    name: str
    function: Callable[..., Any]
    schema: dict[str, Any]
    # What becomes of a return value before it is shown.
    convert: Callable[[Any], Any] = lambda result: result


def trl_tool(function: Callable[..., Any], name: str, setting: str) -> Tool:
    try:
        return Tool(name, function, tool_schema(function, name))
    except SchemaError as error:
        problem, fix = error.args
        if setting == "factory":
            fix += f" Every public method is a tool, so call it _{name} if it is not meant as one."
        raise SettingError(setting, f"The tool {name}() {problem}.", fix) from None


def verl_tool(entry: Any) -> Tool:
    schema = entry.tool_schema
    if hasattr(schema, "model_dump"):
        schema = schema.model_dump(exclude_unset=True, exclude_none=True)
    if schema is None:
        # verl keeps only these parts of an inferred schema.
        schema = trl_tool(entry.fn, entry.name, "tools").schema
        schema["function"].pop("return", None)
        properties = schema["function"]["parameters"]["properties"]
        for key, fields in properties.items():
            properties[key] = {k: fields[k] for k in ("type", "description", "enum") if k in fields}
    return Tool(entry.name, entry.fn, schema, verl_text)


def method_names(instance: Any) -> list[str]:
    return [name for name, _ in inspect.getmembers(type(instance), inspect.isfunction)]


def method_tools(instance: Any) -> list[Tool]:
    names = method_names(instance)
    if "reset" not in names:
        fix = "Add `def reset(self, **kwargs)`, which starts an episode."
        raise SettingError("factory", f"The environment {type(instance).__name__} has no reset().", fix)
    public = [name for name in names if name not in ("reset", "get_reward") and not name.startswith("_")]
    return [trl_tool(getattr(instance, name), name, "factory") for name in public]


def require_no_arguments(factory: Callable[..., Any], name: str) -> None:
    try:
        inspect.signature(factory).bind()
    except ValueError:
        pass  # it has no signature
    except TypeError as error:
        fix = "Give its parameters defaults, or name a function without any that returns an instance."
        raise SettingError("factory", f"{name} is called with no arguments: {error}.", fix) from None


class Toolbox:
    """Imports the file. `factories` has the one key None, unless rows choose among several."""

    def __init__(self, settings: dict[str, Any], file: SourceFile | None) -> None:
        self.file = file
        self.module = file.execute() if file else None
        if file and self.module:
            named = filter(None, [*settings["tools"], settings["factory"], settings["agent"]])
            file.training.set_up(self.module, [name.partition(".")[0] for name in named])
        self.tools = [tool for name in settings["tools"] for tool in self.find_tools(name)]
        self.factories = self.find_factories(settings["factory"]) if settings["factory"] else {}
        self.agent = self.find_agent(settings["agent"]) if settings["agent"] else None
        if settings["python_tool"]:
            import reins_python_tool

            self.tools.append(trl_tool(reins_python_tool.python, "python", "python_tool"))

    @staticmethod
    def verl_entries() -> list[Any]:
        entries: dict[str, Any] = {}
        for name in VERL_MODULES:
            entries.update(getattr(sys.modules.get(name), "FUNCTION_TOOL_REGISTRY", {}))
        return list(entries.values())

    def not_found(self, setting: str, kind: str, name: str, listed_as: str) -> SettingError:
        if self.file is None:
            return SettingError("file", f"No file is set to look for {name} in.", "Set it to a Python file.")
        names = [item if isinstance(item, str) else item["name"] for item in list_file(self.file)[listed_as]]
        fix = f"Choose from {', '.join(names)}." if names else "Define it at the top level of the file."
        return SettingError(setting, f"Once imported, {self.file.path} has no {kind} {name}.", fix)

    def find_tools(self, name: str) -> list[Tool]:
        entries = self.verl_entries()
        found = find_dotted(self.module, name) or [entry.fn for entry in entries if entry.name == name]
        functions = found if isinstance(found, (list, tuple)) else [found]
        if not functions or not all(callable(f) and not inspect.isclass(f) for f in functions):
            raise self.not_found("tools", "function", name, "functions")
        registered = {id(entry.fn): entry for entry in entries}
        return [
            verl_tool(registered[id(f)])
            if id(f) in registered
            else trl_tool(f, getattr(f, "__name__", name), "tools")
            for f in functions
        ]

    def find_factories(self, name: str) -> dict[str | None, Callable[[], Any]]:
        found = find_dotted(self.module, name)
        factories = found if isinstance(found, dict) else {None: found}
        if hasattr(found, "reset") and not callable(found):
            fix = f"Name its class, {type(found).__name__}, or a function that returns a new instance."
            raise SettingError("factory", f"{name} is an instance, and each episode needs its own.", fix)
        if not factories or not all(map(callable, factories.values())):
            raise self.not_found("factory", "class, function or dict of them called", name, "factories")
        for factory in factories.values():
            require_no_arguments(factory, name)
        return factories

    def find_agent(self, name: str) -> Any:
        found = find_dotted(self.module, name)
        bases = getattr(found, "__mro__", ())
        if any(base.__name__ == "AgentExecutorBase" for base in bases):
            loop = next((base for base in bases if "execute" in vars(base)), found)
            if loop.__name__ != "MultiTurnAgentExecutor":
                fix = "Move its logic into an agent's reset() and step()."
                raise SettingError(
                    "agent", f"{name} has its own execute(), which needs OpenRLHF's engine.", fix
                )
            found = found().agent_instance_cls
        if not inspect.isclass(found) or not hasattr(found, "step"):
            raise self.not_found("agent", "class with step() called", name, "agents")
        return found
