"""Lets a reward use an environment's instance, which lives in its episode's process.

A value that can be pickled arrives as a copy. Any other, and any method, arrives as another proxy. Each
operation is one connection to an abstract Unix socket, whose two ends check that they are the same user's.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import io
import operator
import os
import pickle
import socket
import struct
import sys
from typing import Any, Callable

PROTOCOL = 4  # the reward may run under another version of Python
OPERATORS = (
    "getitem setitem delitem contains eq ne lt le gt ge add sub mul truediv floordiv mod pow neg abs index"
)
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{f"__{name}__": getattr(operator, name) for name in OPERATORS.split()},
    **{f"__{f.__name__}__": f for f in (len, iter, next, bool, int, float, str, repr, format, hash, dir)},
    **{f"__{f.__name__}__": f for f in (getattr, setattr, delattr)},
    "__call__": lambda function, /, *args, **kwargs: function(*args, **kwargs),
}


class InstanceGone(BaseException):
    """Not an Exception, so that a reward's own `except` cannot turn it into a score."""


def is_same_user(connection: socket.socket) -> bool:
    _, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(user == os.geteuid())


class RequestWriter(pickle.Pickler):
    """Writes the proxies of one episode as their handles."""

    address = ""

    def persistent_id(self, value: Any) -> Any:
        is_theirs = issubclass(type(value), Proxy) and value._reins_address == self.address
        return value._reins_handle if is_theirs else None


class RequestReader(pickle.Unpickler):
    objects: list[Any]

    def persistent_load(self, handle: int) -> Any:
        return self.objects[handle]


class Exporter:
    """The episode's side."""

    def __init__(self, wait_for: Callable[[Any], Any]) -> None:
        self.wait_for = wait_for
        self.token = ""
        self.objects: list[Any] = []

    def export(self, instance: Any) -> str:
        """Returns the token that proxies of this episode must show."""
        self.token, self.objects = os.urandom(8).hex(), [instance]
        return self.token

    def withdraw(self) -> None:
        self.token, self.objects = "", []

    def serve(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError, EOFError), connection, connection.makefile("rwb") as stream:
            token, request = pickle.load(stream)
            if token == self.token:
                pickle.dump(self.answer(request), stream, PROTOCOL)

    def answer(self, request: bytes) -> dict[str, Any]:
        reply: dict[str, Any] = {}
        try:
            reader = RequestReader(io.BytesIO(request))
            reader.objects = self.objects
            operation, args, kwargs = reader.load()
            value = OPERATIONS[operation](*args, **kwargs) if operation else self.objects[0]
            if inspect.iscoroutine(value):
                reply["is_async"] = True
                value = self.wait_for(value)
        except Exception as error:
            value = error
            reply["error"] = f"{type(error).__name__}: {error}"
        kind = type(value)
        if value is not self.objects[0] and not inspect.isroutine(value) and not hasattr(kind, "__next__"):
            with contextlib.suppress(Exception):
                reply["copy"] = pickle.dumps(value, PROTOCOL)
        self.objects.append(value)
        # A proxy compares by identity, unless the class says otherwise.
        defined = {"__setattr__", "__delattr__", "__repr__", "__dir__"}.union(*map(vars, kind.__mro__[:-1]))
        return {
            **reply,
            "handle": len(self.objects) - 1,
            "classes": tuple((base.__module__, base.__qualname__) for base in kind.__mro__),
            "operations": tuple(name for name in OPERATIONS if name in defined),
            "module": type(self.objects[0]).__module__,
        }


class CopyReader(pickle.Unpickler):
    environment_module = ""

    def find_class(self, module: str, name: str) -> Any:
        # Importing the environment's file would run its top level here.
        if module == self.environment_module and module not in sys.modules:
            raise ImportError(module)
        return super().find_class(module, name)


class Proxy:
    __slots__ = ("_reins_address", "_reins_handle")


def request(address: str, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    message = io.BytesIO()
    writer = RequestWriter(message, PROTOCOL)
    writer.address = address
    writer.dump((operation, args, kwargs))
    name, _, token = address.partition("#")
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(None)
            connection.connect("\0" + name)
            if not is_same_user(connection):
                raise InstanceGone
            connection.sendall(pickle.dumps((token, message.getvalue()), PROTOCOL))
            with connection.makefile("rb") as stream:
                reply = pickle.load(stream)
    except (OSError, EOFError, pickle.UnpicklingError):
        raise InstanceGone from None

    async def later() -> Any:
        return value_of(reply, address)

    return later() if reply.get("is_async") else value_of(reply, address)


def value_of(reply: dict[str, Any], address: str) -> Any:
    try:
        reader = CopyReader(io.BytesIO(reply["copy"]))
        reader.environment_module = reply["module"]
        value = reader.load()
    except Exception:
        if "error" in reply:
            is_missing = ("builtins", "AttributeError") in reply["classes"]
            raise (AttributeError if is_missing else RuntimeError)(reply["error"]) from None
        value = object.__new__(proxy_class(reply["classes"], reply["operations"]))
        object.__setattr__(value, "_reins_address", address)
        object.__setattr__(value, "_reins_handle", reply["handle"])
    if "error" in reply:
        raise value
    return value


@functools.lru_cache(maxsize=None)
def proxy_class(classes: tuple[tuple[str, str], ...], operations: tuple[str, ...]) -> type:
    def forward(operation: str) -> Callable[..., Any]:
        return lambda self, /, *args, **kwargs: request(self._reins_address, operation, (self, *args), kwargs)

    def local_class(self: Any) -> Any:
        """The nearest class that this process has too, which isinstance() consults."""
        for module, name in classes:
            found: Any = sys.modules.get(module)
            for part in name.split("."):
                found = getattr(found, part, None)
            if isinstance(found, type) and found is not object:
                return found
        return type(self)

    members: dict[str, Any] = {name: forward(name) for name in (*operations, "__getattr__")}
    members["__class__"] = property(local_class)
    members["__dict__"] = property(lambda self: self.__getattr__("__dict__"))
    members["__slots__"] = ()
    return type(classes[0][1].rpartition(".")[2], (Proxy,), members)


def instance_proxy(address: str) -> Any:
    return request(address, "", (), {})
