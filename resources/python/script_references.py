"""Names a traced script's tools, environments and rewards so that a worker can load them."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Any

from reins_script import TrainingScope
from script_tracer import Script
from script_values import Function, Imported


class References:
    def __init__(self, script: Script, file: Path, tree: ast.Module) -> None:
        self.script = script
        self.notes = script.notes
        self.file = file
        self.training = TrainingScope(tree)

    def note_set_up(self, key: str) -> bool:
        """Says which statements a worker runs to create the trainer's argument. False if it cannot."""
        statements = self.training.needed_for([key]) if key in self.training.arguments else None
        if statements:
            lines = ", ".join(str(statement.lineno) for statement in statements)
            self.notes[key] = (
                f"To set it up, each rank runs the script's statements at line {lines}. Command-line options "
                "that they read have their defaults, so edit those in the script."
            )
        elif statements is None and key in self.training.arguments:
            self.notes[key] = "Not carried over: what the script does to it before training."
        return statements is not None

    def set_up_name(self, key: str) -> str | None:
        """For an argument of the trainer that exists only when the script trains."""
        if self.script.trains_on_import or not self.note_set_up(key):
            return None
        name = getattr(self.training.arguments[key], "id", key)
        return f"{self.file}:{name}"

    def top_level_name(self, value: Any) -> str:
        return next((name for name, bound in self.script.importable.items() if bound is value), "")

    def importable_name(self, key: str, value: Any) -> str | None:
        """Where a worker finds `value`: as FILE:name, or as a dotted path. None, with a note, if nowhere."""
        if (name := self.top_level_name(value)) and not self.script.trains_on_import:
            self.note_set_up(key)
            return f"{self.file}:{name}"
        if isinstance(value, Imported):
            return value.path
        if key == "environment_factory" and (reference := self.set_up_name(key)):
            return reference
        subject = value.node.name if isinstance(value, Function) else "it"
        self.notes[key if subject == "it" else f"{key}.{subject}"] = (
            f"Not carried over: importing the script would start its training. Move {subject} to a file of "
            'its own, or put the training under `if __name__ == "__main__"`.'
            if self.script.trains_on_import
            else f"Not carried over: the script creates {subject} only when it trains. Define {subject} at "
            "the top level of the file, outside any function or main guard, and import again."
        )
        return None

    def tool_names(self, value: Any) -> list[str | None]:
        tools = value if isinstance(value, list) else [value]
        are_named = all(isinstance(tool, Imported) or self.top_level_name(tool) for tool in tools)
        whole = None if are_named else self.set_up_name("tools")
        return [whole] if whole else [self.importable_name("tools", tool) for tool in tools]

    def reward_name(self, function: Function) -> str | None:
        if not self.script.trains_on_import:
            return f"{self.file}:{function.node.name}"
        self.notes[f"reward_funcs.{function.node.name}"] = (
            "Not carried over: importing the script would start its training. Move the function to a "
            'file of its own, or put the training under `if __name__ == "__main__"`.'
        )
        return None
