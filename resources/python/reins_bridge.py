"""Lets tests in one sandbox call a solution in another.

Data crosses by value, as JSON, so a solution cannot return an object that claims to equal everything.
Any other object stays where it is, and the other side gets a proxy.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import importlib
import json
import operator
import os
import sys
import types

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from typing import Any, Callable

COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
COLLECTIONS["deque"] = collections.deque
# Numbers that are rebuilt from their text, each with its module.
NUMBERS = {"complex": "builtins", "Decimal": "decimal", "Fraction": "fractions"}


class Disconnected(BaseException):
    """The other side has ended, or has sent nonsense. A test's `except Exception` does not catch this."""


class Proxy:
    def __init__(self, bridge: Bridge, index: int) -> None:
        vars(self).update(_bridge=bridge, _index=index)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._bridge.request("call", self, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__name__":
            raise AttributeError(name)
        return self._bridge.request("getattr", self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._bridge.request("setattr", self, name, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Proxy) and (self is other or self._bridge.request("eq", self, other) is True)

    def __hash__(self) -> int:
        return 0


def forwarded(name: str) -> Callable[..., Any]:
    return lambda proxy, *args: proxy._bridge.request(name, proxy, *args)


# No arithmetic, ordering or `in`: with those, a proxy could satisfy abs(result - expected) < 1e-6.
PROTOCOLS: dict[str, Callable[..., Any]] = {
    **{name: getattr(builtins, name) for name in ("bool", "len", "iter", "next", "str", "repr")},
    "getitem": operator.getitem,
    "setitem": operator.setitem,
    "instancecheck": lambda kind, value: isinstance(value, kind),
}
for protocol in PROTOCOLS:
    setattr(Proxy, f"__{protocol}__", forwarded(protocol))
OPERATIONS: dict[str, Callable[..., Any]] = {
    **PROTOCOLS,
    "getattr": getattr,
    "setattr": setattr,
    "eq": operator.eq,
    "call": lambda function, /, *args, **kwargs: function(*args, **kwargs),
}


def is_field(owner: Any, name: str) -> bool:
    """Whether it is an ordinary object's own data, such as a node's `next`, and no path to the tests."""
    is_code = isinstance(owner, (type, types.ModuleType, types.FunctionType))
    return not is_code and not name.startswith("_") and name in getattr(owner, "__dict__", ())


class Bridge:
    def __init__(self, channel: int, holds_tests: bool) -> None:
        self.reader = os.fdopen(channel, "rb")
        self.writer = os.fdopen(channel, "wb", closefd=False)
        self.holds_tests = holds_tests
        self.shared: dict[int, Any] = {}  # our objects that the other side has proxies of
        self.proxies: dict[int, Proxy] = {}
        self.calls = 0
        self.is_disconnected = False
        # The sides exchange integers of any size.
        getattr(sys, "set_int_max_str_digits", int)(0)

    def encode(self, value: Any) -> Any:
        if isinstance(value, Proxy):
            return ["yours", value._index]
        if value is None or isinstance(value, (bool, int, float, str)):
            return value
        if isinstance(value, dict):
            return ["dict", [[self.encode(key), self.encode(item)] for key, item in value.items()]]
        for name, kind in COLLECTIONS.items():
            if isinstance(value, kind):
                return [name, [self.encode(item) for item in value]]
        if isinstance(value, (bytes, bytearray)):
            return ["bytes", value.hex()]
        name, module = type(value).__name__, type(value).__module__
        if NUMBERS.get(name) == module:
            return [name, str(value)]
        if module == "numpy" and hasattr(value, "tolist"):
            return ["array", self.encode(value.tolist())] if value.ndim else self.encode(value.tolist())
        if isinstance(value, types.ModuleType):
            return ["module", value.__name__]
        self.shared[id(value)] = value
        return ["mine", id(value)]

    def decode(self, data: Any) -> Any:
        if not isinstance(data, list):
            return data
        tag, content = data
        if tag in COLLECTIONS:
            return COLLECTIONS[tag](map(self.decode, content))
        if tag in NUMBERS:
            return getattr(importlib.import_module(NUMBERS[tag]), tag)(content)
        if tag == "dict":
            return {self.decode(key): self.decode(item) for key, item in content}
        if tag == "bytes":
            return bytes.fromhex(content)
        if tag == "array":
            return importlib.import_module("numpy").array(self.decode(content))
        if tag == "module":
            return importlib.import_module(content)
        if tag == "yours":
            return self.shared[content]
        return self.proxies.setdefault(content, Proxy(self, content))

    def send(self, kind: str, content: Any) -> None:
        line = json.dumps([kind, self.encode(content)]).encode() + b"\n"
        with contextlib.suppress(OSError):  # the next read finds the end
            self.writer.write(line)
            self.writer.flush()

    def receive(self) -> tuple[str, Any]:
        try:
            kind, content = json.loads(self.reader.readline())
            return kind, self.decode(content)
        except BaseException:
            self.is_disconnected = True
            raise Disconnected from None

    def request(self, operation: str, /, *args: Any, **kwargs: Any) -> Any:
        self.calls += operation == "call"
        self.send(operation, (args, kwargs))
        result, changed = self.reply()
        # A function may work in place.
        for ours, theirs in zip(args, changed):
            if isinstance(ours, list):
                ours[:] = theirs
            elif isinstance(ours, (dict, set)):
                ours.clear()
                ours.update(theirs)
        return result

    def reply(self) -> Any:
        """Serves the other side's requests until it replies."""
        while True:
            kind, content = self.receive()
            if kind == "return":
                return content
            if kind == "raise":
                error = getattr(builtins, content[0], None)
                is_error = isinstance(error, type) and issubclass(error, Exception)
                raise error(content[1]) if error and is_error else RuntimeError(content[1])
            self.serve(kind, *content)

    def serve(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        try:
            if self.holds_tests and not self.allows(operation, args):
                raise AttributeError("The solution cannot inspect the tests.")
            before = [self.encode(arg) for arg in args]
            result = OPERATIONS[operation](*args, **kwargs)
            self.send("return", (result, args if [self.encode(arg) for arg in args] != before else ()))
        except Exception as error:
            builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
            self.send("raise", (builtin.__name__, str(error)))

    def allows(self, operation: str, args: tuple[Any, ...]) -> bool:
        if id(args[0]) not in self.shared:
            return False
        return operation not in ("getattr", "setattr") or is_field(*args[:2])


def is_valid_python(source: str) -> bool:
    try:
        compile(source, "<code>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


def discard_output() -> None:
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 1)
    os.dup2(null, 2)


def serve_solution() -> None:
    job = json.load(sys.stdin)
    bridge = Bridge(job["channel"], holds_tests=False)
    discard_output()
    stub, code = job["stub"], job["code"]
    # The code either continues the prompt's stub, or is whole and may rely on the stub's imports.
    parts = [stub + code] if not is_valid_python(code) else [stub, code] if is_valid_python(stub) else [code]
    # Not __main__, so that a demonstration under a main guard is skipped.
    sys.modules["solution"] = module = types.ModuleType("solution")
    for part in parts:
        exec(compile(part, "<solution>", "exec", dont_inherit=True), vars(module))
    bridge.send("return", lambda names: {name: vars(module)[name] for name in names if name in vars(module)})
    bridge.reply()
