"""Calls a reward function with TRL's or verl's calling convention, and converts its result to scores."""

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

from reins_proxy import InstanceGone, instance_proxy
from reins_source import RewardFile, SettingError

TRL_NAMES = {
    "prompts",
    "completions",
    "completion_ids",
    "environments",
    "trainer_state",
    "log_metric",
    "log_extra",
}
VERL_NAMES = ("data_source", "solution_str", "ground_truth", "extra_info")
MAX_FIELD_DEPTH = 16


class Convention(enum.Enum):
    TRL = enum.auto()
    VERL = enum.auto()
    VERL_BATCH = enum.auto()

    @property
    def takes_groups(self) -> bool:
        return self is not Convention.VERL


class Signature:
    def __init__(self, name: str, parameters: Iterable[inspect.Parameter], arguments: dict[str, Any]) -> None:
        parameters = list(parameters)
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.names = [p.name for p in named]
        self.accepts_kwargs = any(p.kind == p.VAR_KEYWORD for p in parameters)
        self.solution_name = "solution_str"
        self.convention = self.find_convention(name)
        supplied = {
            Convention.TRL: TRL_NAMES,
            Convention.VERL: {*VERL_NAMES, self.solution_name},
            Convention.VERL_BATCH: {f"{key}s" for key in VERL_NAMES},
        }[self.convention]
        self.required = [p.name for p in named if p.default is p.empty]
        # Required parameters that only a dataset column can supply.
        self.columns = [key for key in self.required if key not in {*supplied, *arguments}]
        for key in arguments:
            if key in supplied or not self.accepts(key):
                why = "is passed by Reins" if key in supplied else f"is not a parameter of {name}()"
                raise SettingError("arguments", f"{key} {why}.", "Remove it, or fix its name.")

    def accepts(self, key: str) -> bool:
        return self.accepts_kwargs or key in self.names

    def find_convention(self, name: str) -> Convention:
        if "solution_strs" in self.names:
            return Convention.VERL_BATCH
        if "solution_str" in self.names:
            return Convention.VERL
        if {"prompts", "completions", "completion_ids", "environments"} & set(self.names):
            return Convention.TRL
        # verl's built-in reward functions are called positionally, and some name the response differently.
        if self.names[1:2] == ["ground_truth"] and self.names[0] not in VERL_NAMES:
            self.solution_name = self.names[0]
            return Convention.VERL
        if self.accepts_kwargs:
            return (
                Convention.VERL if name == "compute_score" or "data_source" in self.names else Convention.TRL
            )
        raise SettingError(
            "function",
            f"{name}({', '.join(self.names)}) has neither TRL's signature nor verl's.",
            "Write f(completions, **kwargs), or f(data_source, solution_str, ground_truth, extra_info).",
        )


def to_json(value: Any, depth: int = 0) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, Mapping) and depth < MAX_FIELD_DEPTH:
        return {str(key): to_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple)) and depth < MAX_FIELD_DEPTH:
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


def completion_of(sample: dict[str, Any]) -> Any:
    if sample["turns"] is not None:
        return sample["turns"]
    text = sample["text"]
    return text if isinstance(sample["prompt"], str) else [{"role": "assistant", "content": text}]


class Caller:
    def __init__(
        self, function: Callable[..., Any], name: str, arguments: dict[str, Any], steps: int
    ) -> None:
        self.function = function
        self.name = name
        self.arguments = arguments
        self.steps = steps
        # A torch module's __call__ hides the parameters of its forward().
        inspected = function.forward if hasattr(function, "forward") else function
        self.signature = Signature(name, inspect.signature(inspected).parameters.values(), arguments)
        self.convention = self.signature.convention
        self.loop: Any = None
        self.warned_no_answer = False

    @staticmethod
    def required_columns(file: RewardFile, name: str, arguments: dict[str, Any]) -> list[str]:
        """The columns that the function requires, as far as its source shows without executing it."""
        parameters = file.parameters_of(name)
        return [] if parameters is None else Signature(name, parameters, arguments).columns

    def score(self, request: dict[str, Any]) -> Any:
        try:
            return self.score_samples(request["samples"], request["step"])
        except InstanceGone:
            failed: dict[str, Any] = {
                "value": None,
                "fields": {},
                "failure": "an environment's process ended while it was read",
            }
            return {"scores": [failed] * len(request["samples"]), "metrics": {}}

    def score_samples(self, samples: list[dict[str, Any]], step: int) -> Any:
        metrics: dict[str, list[float]] = {}
        extras: dict[str, list[Any]] = {}
        if self.convention is Convention.TRL:
            keys = {key: None for sample in samples for key in sample["columns"]}
            values: dict[str, Any] = {key: [s["columns"].get(key) for s in samples] for key in keys}
            values.update(
                prompts=[s["prompt"] for s in samples],
                completions=[completion_of(s) for s in samples],
                completion_ids=[s["ids"] for s in samples],
                # TRL's global_step counts completed steps.
                trainer_state=SimpleNamespace(global_step=max(step - 1, 0), max_steps=self.steps),
                log_metric=lambda name, value: metrics.setdefault(str(name), []).append(float(value)),
                log_extra=lambda column, values: extras.setdefault(str(column), []).extend(values),
            )
            if any(s["environment"] for s in samples):
                values["environments"] = [instance_proxy(s["environment"]) for s in samples]
        else:
            values = self.verl_values(samples)
        returned = self.call(values)
        results = (
            self.one_per_sample(returned, len(samples), "returned")
            if self.convention.takes_groups
            else [returned]
        )
        scores = [self.to_score(result) for result in results]
        for column, logged in extras.items():
            for score, value in zip(scores, self.one_per_sample(logged, len(samples), f"logged as {column}")):
                score["fields"][column] = to_json(value)
        return {"scores": scores, "metrics": {key: to_json(sum(v) / len(v)) for key, v in metrics.items()}}

    def verl_values(self, samples: list[dict[str, Any]]) -> dict[str, Any]:
        if not self.warned_no_answer and any(sample["answer"] is None for sample in samples):
            self.warned_no_answer = True
            print(f"A row has no answer column, so {self.name}() gets None as its ground truth.")
        rows = [sample["columns"] for sample in samples]
        lists = {
            "data_source": [row.get("data_source", "") for row in rows],
            self.signature.solution_name: [sample["text"] for sample in samples],
            "ground_truth": [sample["answer"] for sample in samples],
            "extra_info": [row.get("extra_info", row) for row in rows],
        }
        columns = {key: [row.get(key) for row in rows] for key in self.signature.columns if key in rows[0]}
        if self.convention is Convention.VERL:
            return {key: values[0] for key, values in {**columns, **lists}.items()}
        return {**columns, **{f"{key}s": values for key, values in lists.items()}}

    def call(self, values: dict[str, Any]) -> Any:
        for column in self.signature.columns:
            if column not in values:
                fix = "Add a column of that name, or set it in the reward's arguments."
                raise SettingError(
                    "function", f"{self.name}() needs {column}, and there is no such column.", fix
                )
        accepted = {key: value for key, value in values.items() if self.signature.accepts(key)}
        arguments = {**accepted, **self.arguments}
        if "environments" in self.signature.required and "environments" not in arguments:
            raise self.no_environments()
        try:
            return self.wait_for(self.function(**arguments))
        except KeyError as error:
            if error.args == ("environments",) and "environments" not in arguments:
                raise self.no_environments() from None
            raise

    def no_environments(self) -> SettingError:
        return SettingError(
            "function",
            f"{self.name}() reads `environments`, and these samples have no live instances: one exists only "
            "while its episode is generated and scored, with environment.factory set.",
            "To score recorded samples, leave this reward out, or compute it from `completions`.",
        )

    def wait_for(self, result: Any) -> Any:
        if not inspect.isawaitable(result):
            return result
        # Reuse one event loop, since async clients stay bound to the first loop that they run on.
        if self.loop is None:
            import asyncio

            # Before Python 3.10, a lock created at import is already bound to the default loop.
            self.loop = asyncio.get_event_loop() if sys.version_info < (3, 10) else asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        return self.loop.run_until_complete(result)

    def one_per_sample(self, values: Any, count: int, verb: str) -> list[Any]:
        if hasattr(values, "tolist"):
            values = values.tolist()
        fix = "Use a list with one value for each completion."
        if isinstance(values, (str, bytes, Mapping, set)) or not isinstance(values, Iterable):
            raise SettingError(
                "function", f"{self.name}() {verb} {reprlib.repr(values)}, which is not a list.", fix
            )
        listed = list(values)
        if len(listed) != count:
            raise SettingError(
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
            fix = 'Return a number, None, or a dict with a number under "score".'
            raise SettingError("function", f"{self.name}() returned {reprlib.repr(result)} as a score.", fix)
        written = number if number is None or math.isfinite(number) else str(number)
        return {"value": written, "fields": to_json(fields)}
