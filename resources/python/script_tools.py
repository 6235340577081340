"""Prints the names of a file's verl function tools and OpenRLHF agents, without running the file."""

from __future__ import annotations

import ast
import json
import sys
from pathlib import Path
from typing import Any


def last_name(node: ast.expr) -> str:
    """`c`, for `c`, `a.b.c` and `a.b.c(…)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", getattr(node, "id", "")))


def read(file: Path) -> dict[str, Any]:
    try:
        statements = ast.parse(file.read_bytes()).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return {"error": f"is not valid Python: {error}.", "fix": "Fix it, and save it as UTF-8."}
    functions = [node for node in statements if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]
    classes = [node for node in statements if isinstance(node, ast.ClassDef)]
    agents = [node.name for node in classes if "AgentInstanceBase" in map(last_name, node.bases)]
    return {
        "tools": [node.name for node in functions if "function_tool" in map(last_name, node.decorator_list)],
        # OpenRLHF runs the agent that this class names.
        "agents": [node.name for node in classes if node.name == "AgentExecutor"] or agents,
    }


if __name__ == "__main__":
    print(json.dumps(read(Path(sys.argv[1]))))
