"""Stand-ins for the few names that tools import from verl and OpenRLHF, so that neither need be installed."""

from __future__ import annotations

import importlib.util
import logging
import sys
from types import ModuleType, SimpleNamespace
from typing import Any, Callable

VERL_MODULES = ("verl.tools.function_tool", "verl.tools.utils.function_tool")
REGISTRY: dict[str, Any] = {}


def function_tool(name: Any = None, *, schema: Any = None) -> Any:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        key = name if isinstance(name, str) else function.__name__
        REGISTRY[key] = SimpleNamespace(name=key, fn=function, tool_schema=schema)
        return function

    return register(name) if callable(name) else register


class ToolResponse(SimpleNamespace):
    text = image = video = None


class Schema(dict):  # type: ignore[type-arg]
    @classmethod
    def model_validate(cls, fields: dict[str, Any]) -> Schema:
        return cls(fields)


class AgentInstanceBase:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    async def reset(self, states: Any, **kwargs: Any) -> Any:
        return states


class AgentExecutorBase:
    pass


class MultiTurnAgentExecutor(AgentExecutorBase):
    def __init__(self, agent_instance_cls: type) -> None:
        self.agent_instance_cls = agent_instance_cls

    async def execute(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("Reins runs the agent's turns itself.")


def init_logger(name: str) -> logging.Logger:
    logger = logging.getLogger(name)
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    return logger


def install_stand_ins(source: str) -> None:
    """Adds the modules of each package that the source mentions and that this Python lacks."""
    decorator = {"function_tool": function_tool, "FUNCTION_TOOL_REGISTRY": REGISTRY}
    schemas = {f"OpenAIFunction{part}Schema": Schema for part in ("", "Tool", "Parameters", "Property")}
    agents = {kind.__name__: kind for kind in (AgentInstanceBase, AgentExecutorBase, MultiTurnAgentExecutor)}
    packages: dict[str, dict[str, dict[str, Any]]] = {
        "verl.tools": {
            **dict.fromkeys(VERL_MODULES, decorator),
            "verl.tools.schemas": {"ToolResponse": ToolResponse, **schemas},
        },
        "openrlhf.utils.agent": {
            "openrlhf.utils.agent": agents,
            "openrlhf.utils.logging_utils": {"init_logger": init_logger},
        },
    }
    for mention, modules in packages.items():
        package = mention.partition(".")[0]
        if mention in source and package not in sys.modules and not importlib.util.find_spec(package):
            for name, members in modules.items():
                vars(empty_package(name)).update(members)


def empty_package(name: str) -> ModuleType:
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__path__ = []
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(empty_package(parent), child, module)
    return sys.modules[name]
