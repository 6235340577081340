"""Calls a reward function as TRL or verl would, and turns what it returns into scores."""

from __future__ import annotations

import contextlib
import enum
import inspect
import math
import reprlib
import sys
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, Callable

from reins_source import Fault, RewardFile

TRL_NAMES = {"prompts", "completions", "completion_ids", "trainer_state", "log_metric", "log_extra"}
VERL_NAMES = ("data_source", "solution_str", "ground_truth", "extra_info")
DEEPEST_FIELD = 16


class Form(enum.Enum):
    TRL = enum.auto()
    VERL = enum.auto()
    VERL_BATCH = enum.auto()

    @property
    def takes_groups(self) -> bool:
        return self is not Form.VERL


class Signature:
    def __init__(self, name: str, parameters: Iterable[inspect.Parameter], arguments: dict[str, Any]) -> None:
        parameters = list(parameters)
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.names = [p.name for p in named]
        self.takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters)
        self.solution_name = "solution_str"
        self.form = self.find_form(name)
        given = {
            Form.TRL: TRL_NAMES,
            Form.VERL: {*VERL_NAMES, self.solution_name},
            Form.VERL_BATCH: {f"{key}s" for key in VERL_NAMES},
        }[self.form]
        # Those that only a column can fill.
        self.columns = [p.name for p in named if p.default is p.empty and p.name not in {*given, *arguments}]
        for key in arguments:
            if key in given or not self.takes(key):
                why = "is given by Reins" if key in given else f"is no parameter of {name}()"
                raise Fault("arguments", f"{key} {why}.", "Remove it, or mend its name.")

    def takes(self, key: str) -> bool:
        return self.takes_any or key in self.names

    def find_form(self, name: str) -> Form:
        if "solution_strs" in self.names:
            return Form.VERL_BATCH
        if "solution_str" in self.names:
            return Form.VERL
        if {"prompts", "completions", "completion_ids"} & set(self.names):
            return Form.TRL
        # verl's own scorers are called by position, and some have another name for the text.
        if self.names[1:2] == ["ground_truth"] and self.names[0] not in VERL_NAMES:
            self.solution_name = self.names[0]
            return Form.VERL
        if self.takes_any:
            return Form.VERL if name == "compute_score" or "data_source" in self.names else Form.TRL
        raise Fault(
            "function",
            f"{name}({', '.join(self.names)}) has neither TRL's form nor verl's.",
            "Write f(completions, **kwargs), or f(data_source, solution_str, ground_truth, extra_info).",
        )


def to_json(value: Any, depth: int = 0) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, Mapping) and depth < DEEPEST_FIELD:
        return {str(key): to_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple)) and depth < DEEPEST_FIELD:
        return [to_json(item, depth + 1) for item in value]
    number = to_number(value)
    if number is None:
        return str(value)
    return number if math.isfinite(number) else None


def to_number(value: Any) -> float | None:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if hasattr(value, "__float__"):
        with contextlib.suppress(TypeError, ValueError):
            try:
                return float(value)
            except OverflowError:
                return math.inf
    return None


class Caller:
    def __init__(
        self, function: Callable[..., Any], name: str, arguments: dict[str, Any], steps: int
    ) -> None:
        self.function = function
        self.name = name
        self.arguments = arguments
        self.steps = steps
        # A torch module's __call__ hides the parameters of its forward().
        described = function.forward if hasattr(function, "forward") else function
        self.signature = Signature(name, inspect.signature(described).parameters.values(), arguments)
        self.form = self.signature.form
        self.loop: Any = None
        self.told_of_no_answer = False

    @staticmethod
    def foresee(file: RewardFile, name: str, arguments: dict[str, Any]) -> list[str]:
        """The columns that the function cannot do without, as far as the file's text tells."""
        parameters = file.parameters_of(name)
        return [] if parameters is None else Signature(name, parameters, arguments).columns

    def score(self, request: dict[str, Any]) -> Any:
        samples = request["samples"]
        metrics: dict[str, list[float]] = {}
        extras: dict[str, list[Any]] = {}
        if self.form is Form.TRL:
            keys = {key: None for sample in samples for key in sample["columns"]}
            values: dict[str, Any] = {key: [s["columns"].get(key) for s in samples] for key in keys}
            values.update(
                prompts=[s["prompt"] for s in samples],
                completions=[
                    s["text"]
                    if isinstance(s["prompt"], str)
                    else [{"role": "assistant", "content": s["text"]}]
                    for s in samples
                ],
                completion_ids=[s["ids"] for s in samples],
                # TRL counts the steps that are done.
                trainer_state=SimpleNamespace(global_step=max(request["step"] - 1, 0), max_steps=self.steps),
                log_metric=lambda name, value: metrics.setdefault(str(name), []).append(float(value)),
                log_extra=lambda column, values: extras.setdefault(str(column), []).extend(values),
            )
        else:
            values = self.verl_values(samples)
        returned = self.call(values)
        results = self.one_each(returned, len(samples), "returned") if self.form.takes_groups else [returned]
        scores = [self.to_score(result) for result in results]
        for column, logged in extras.items():
            for score, value in zip(scores, self.one_each(logged, len(samples), f"logged as {column}")):
                score["fields"][column] = to_json(value)
        return {"scores": scores, "metrics": {key: to_json(sum(v) / len(v)) for key, v in metrics.items()}}

    def verl_values(self, samples: list[dict[str, Any]]) -> dict[str, Any]:
        if not self.told_of_no_answer and any(sample["answer"] is None for sample in samples):
            self.told_of_no_answer = True
            print(f"A row has no answer column, so {self.name}() gets None as its ground truth.")
        rows = [sample["columns"] for sample in samples]
        lists = {
            "data_source": [row.get("data_source", "") for row in rows],
            self.signature.solution_name: [sample["text"] for sample in samples],
            "ground_truth": [sample["answer"] for sample in samples],
            "extra_info": [row.get("extra_info", row) for row in rows],
        }
        columns = {key: [row.get(key) for row in rows] for key in self.signature.columns if key in rows[0]}
        if self.form is Form.VERL:
            return {key: values[0] for key, values in {**columns, **lists}.items()}
        return {**columns, **{f"{key}s": values for key, values in lists.items()}}

    def call(self, values: dict[str, Any]) -> Any:
        for column in self.signature.columns:
            if column not in values:
                fix = "Add a column of that name, or give it in the reward's arguments."
                raise Fault("function", f"{self.name}() needs {column}, and there is no such column.", fix)
        taken = {key: value for key, value in values.items() if self.signature.takes(key)}
        result = self.function(**{**taken, **self.arguments})
        if not inspect.isawaitable(result):
            return result
        # One loop for all calls, since the function's clients are bound to the first that they meet.
        if self.loop is None:
            import asyncio

            # Before Python 3.10, a lock that the file made is already bound to the default loop.
            self.loop = asyncio.get_event_loop() if sys.version_info < (3, 10) else asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        return self.loop.run_until_complete(result)

    def one_each(self, values: Any, count: int, verb: str) -> list[Any]:
        if hasattr(values, "tolist"):
            values = values.tolist()
        fix = "Give a list with one value for each completion."
        if isinstance(values, (str, bytes, Mapping, set)) or not isinstance(values, Iterable):
            raise Fault("function", f"{self.name}() {verb} {reprlib.repr(values)}, which is no list.", fix)
        listed = list(values)
        if len(listed) != count:
            raise Fault(
                "function", f"{self.name}() {verb} {len(listed)} values for {count} completions.", fix
            )
        return listed

    def to_score(self, result: Any) -> dict[str, Any]:
        value, fields = result, {}
        if isinstance(result, Mapping) and ("score" in result or "reward" in result):
            fields = dict(result)
            value = fields.pop("score" if "score" in result else "reward")
        number = to_number(value)
        if number is None and value is not None:
            fix = 'Give a number, None, or a dict with a number under "score".'
            raise Fault("function", f"{self.name}() gave {reprlib.repr(result)} as a score.", fix)
        written = number if number is None or math.isfinite(number) else str(number)
        return {"value": written, "fields": to_json(fields)}
