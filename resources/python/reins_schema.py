"""A tool's JSON schema, from its type hints and its Google-style docstring.

The result equals that of transformers' get_json_schema(), key for key and in the same order. That function
imports torch, which would cost seconds at each start, and every user a large installation.
"""

from __future__ import annotations

import inspect
import json
import re
import types
import typing
from typing import Any, Callable

SCALARS = {int: "integer", float: "number", str: "string", bool: "boolean", type(None): "null"}
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))


class SchemaError(Exception):
    """Has two arguments: what is wrong with the tool, as the end of a sentence, and the fix."""


def hint_schema(hint: Any) -> dict[str, Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is None:
        return {} if hint is Any else {"type": SCALARS.get(hint, "object")}
    if origin in UNIONS:
        options = [hint_schema(option) for option in arguments if option is not type(None)]
        names: list[Any] = [option.get("type") for option in options]
        nullable = {"nullable": True} if len(options) < len(arguments) else {}
        if len(options) == 1:
            return {**options[0], **nullable}
        if all(isinstance(name, str) for name in names):
            return {"type": sorted(names), **nullable}
        return {"anyOf": options, **nullable}
    if origin is typing.Literal and all(type(value) in SCALARS for value in arguments):
        names = list(dict.fromkeys(SCALARS[type(value)] for value in arguments))
        return {"type": names if len(names) > 1 else names[0], "enum": list(arguments)}
    if origin in (list, tuple, dict) and not arguments:
        return {"type": "object" if origin is dict else "array"}
    if origin is list:
        return {"type": "array", "items": hint_schema(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": hint_schema(arguments[-1])}
    if origin is tuple and len(arguments) > 1 and ... not in arguments:
        return {"type": "array", "prefixItems": [hint_schema(item) for item in arguments]}
    raise SchemaError(
        f"has the type hint {hint}, which has no JSON schema",
        "Use str, int, float, bool, Literal, or a list, dict or union of those.",
    )


def text_before(text: str, *headings: str) -> str:
    return re.split("|".join(headings), text, maxsplit=1)[0].strip()


def section(docstring: str, heading: str, *later_headings: str) -> str | None:
    start = re.search(rf"\n\s*{heading}\n", docstring)
    return text_before(docstring[start.end() :], *later_headings) if start else None


def argument_descriptions(docstring: str) -> dict[str, str]:
    listed = section(docstring, r"Args:[ \t]*", "Returns:", "Raises:") or ""
    entries: dict[str, list[str]] = {}
    lines: list[str] | None = None
    for line in filter(None, map(str.strip, listed.split("\n"))):
        start = re.match(r"(\w+):(.*)", line)
        # After a bare "name:", the next line is its description, whatever it looks like.
        if start and lines != []:
            lines = entries[start[1]] = [start[2].strip()] if start[2] else []
        elif lines is not None:
            lines.append(line)
    return {name: " ".join(text) for name, text in entries.items()}


def described(schema: dict[str, Any], description: str) -> dict[str, Any]:
    choices = re.search(r"(?i)\(choices:(.*)\)$", description)
    if not choices:
        return {**schema, "description": description}
    try:
        values = [value.strip() if isinstance(value, str) else value for value in json.loads(choices[1])]
    except (ValueError, TypeError):
        raise SchemaError("lists choices that are not JSON", 'Write (choices: ["a", "b"]).') from None
    return {**schema, "enum": values, "description": description[: choices.start()].strip()}


def tool_schema(function: Callable[..., Any], name: str) -> dict[str, Any]:
    docstring = (inspect.getdoc(function) or "").strip()
    if not docstring:
        raise SchemaError("has no docstring", "Add one that describes it, with an Args: section.")
    try:
        hints = typing.get_type_hints(function)
    except (NameError, TypeError) as error:
        raise SchemaError(f"has type hints that cannot be read: {error}", "Use a plain function.") from None
    parameters = list(inspect.signature(function).parameters.values())
    if parameters and parameters[0].name in ("self", "cls") and parameters[0].name not in hints:
        del parameters[0]
    descriptions = argument_descriptions(docstring)
    for key in (parameter.name for parameter in parameters):
        if key not in hints:
            raise SchemaError(f"has no type hint for {key}", f"Add one, as in `{key}: str`.")
        if key not in descriptions and re.search(rf"^\s*{key}\s*\(.*\):", docstring, re.MULTILINE):
            raise SchemaError(
                f"gives {key} a type in its docstring",
                f"Write `{key}: ...`, with no type, as transformers requires.",
            )
        if key not in descriptions:
            raise SchemaError(f"does not describe {key}", f"Add `{key}: ...` under Args: in its docstring.")
    properties = {
        key: described(hint_schema(hint), descriptions[key])
        for key, hint in hints.items()
        if key != "return" and key in descriptions
    }
    required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    schema = {
        "name": name,
        "description": text_before(docstring, "Args:", "Returns:", "Raises:"),
        "parameters": {
            "type": "object",
            "properties": properties,
            **({"required": required} if required else {}),
        },
    }
    if "return" in hints:
        returns = section(docstring, "Returns:", "Raises:")
        schema["return"] = {
            **hint_schema(hints["return"]),
            **({} if returns is None else {"description": returns}),
        }
    return {"type": "function", "function": schema}
