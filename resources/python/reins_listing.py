"""Lists a file's tools, environments and agents from its syntax tree, without running any of it."""

from __future__ import annotations

import ast
from typing import Any

from reins_script import FUNCTIONS
from reins_source import REWARD_PARAMETERS, SourceFile, declared_parameters


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def signature_of(file: SourceFile, function: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    def source(prefix: str, node: Any) -> str:
        text = ast.get_source_segment(file.source, node) if isinstance(node, ast.AST) else None
        return prefix + one_line(text) if text else ""

    arguments = function.args.posonlyargs + function.args.args + function.args.kwonlyargs
    parts = [
        argument.arg + source(": ", argument.annotation) + source(" = ", parameter.default)
        for argument, parameter in zip(arguments, declared_parameters(function))
        if argument.arg != "self"
    ]
    return f"({', '.join(parts)})"


def listed_tool(file: SourceFile, function: ast.FunctionDef | ast.AsyncFunctionDef) -> dict[str, str]:
    paragraph = (ast.get_docstring(function) or "").partition("\n\n")[0].partition("Args:")[0]
    return {
        "name": function.name,
        "signature": signature_of(file, function),
        "description": one_line(paragraph),
    }


def looks_like_tool(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    if any("function_tool" in ast.dump(decorator) for decorator in function.decorator_list):
        return True
    is_reward = REWARD_PARAMETERS & {parameter.name for parameter in declared_parameters(function)}
    is_public = not function.name.startswith("_") and function.name != "main"
    return is_public and not is_reward and bool(ast.get_docstring(function))


def list_file(file: SourceFile) -> dict[str, list[Any]]:
    classes: dict[str, dict[str, Any]] = {}  # the methods of each, with those of its bases in this file
    factories: dict[str, list[Any]] = {}
    agents: list[str] = []

    def tools_made_by(node: ast.AST | None) -> list[Any] | None:
        """For a class's name, or a call or lambda that builds one."""
        if isinstance(node, ast.Lambda):
            return tools_made_by(node.body)
        if isinstance(node, ast.Call):
            return tools_made_by(
                node.args[0] if "partial" in ast.dump(node.func) and node.args else node.func
            )
        return factories.get(node.id) if isinstance(node, ast.Name) else None

    local = file.training.statements if file.training.function else []
    for node in [*file.tree.body, *file.training.statements]:
        if isinstance(node, ast.ClassDef):
            bases = [getattr(base, "id", getattr(base, "attr", "")) for base in node.bases]
            methods = {key: f for base in reversed(bases) for key, f in classes.get(base, {}).items()}
            methods.update({f.name: f for f in node.body if isinstance(f, FUNCTIONS)})
            classes[node.name] = methods
            step = [p.name for p in declared_parameters(methods["step"])] if "step" in methods else []
            if {"AgentInstanceBase", *agents} & set(bases) or "states" in step:
                agents.append(node.name)
            elif "reset" in methods:
                factories[node.name] = [
                    listed_tool(file, method)
                    for key, method in sorted(methods.items())
                    if key not in ("reset", "get_reward") and not key.startswith("_") and is_plain(method)
                ]
        elif isinstance(node, FUNCTIONS) and isinstance(node.body[-1], ast.Return):
            tools = tools_made_by(node.body[-1].value)
            if tools is not None:
                factories[node.name] = tools
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            values = node.value.values if isinstance(node.value, ast.Dict) else [node.value]
            made = [tools_made_by(value) for value in values if not is_instance(value)]
            if isinstance(target, ast.Name) and made and None not in made:
                factories[target.id] = list({t["name"]: t for tools in made for t in tools or []}.values())
    functions = [nodes[-1] for name, nodes in file.bindings.items() if name not in factories]
    return {
        "functions": [
            listed_tool(file, f)
            for f in [*functions, *local]
            if isinstance(f, FUNCTIONS) and looks_like_tool(f)
        ],
        "factories": [{"name": name, "tools": tools} for name, tools in factories.items()],
        "agents": agents,
    }


def is_instance(value: ast.AST | None) -> bool:
    return isinstance(value, ast.Call) and "partial" not in ast.dump(value.func)


def is_plain(method: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    names = {getattr(node, "id", getattr(node, "attr", "")) for node in method.decorator_list}
    return not names & {"property", "cached_property", "setter", "classmethod"}
