"""The process that runs one episode at a time. The host calls Episode's methods by name.

Before the reply, {"value"} or {"fault"}, a turn reports each call's start and result, so that the host knows
them even if the process then hangs or crashes.
"""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import faulthandler
import gc
import inspect
import io
import json
import math
import os
import reprlib
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Mapping
from typing import Any, Callable, NoReturn

from reins_forms import to_json, to_number
from reins_globals import find_generators, seed_generators
from reins_process import exit_as_script, fault_of, to_line
from reins_proxy import Exporter, is_same_user
from reins_source import SettingError
from reins_tools import Tool, Toolbox, method_names, method_tools, text_of_blocks

DUMP_AND_EXIT = signal.SIGUSR2
TRUNCATED = "\n[truncated]"


def to_reward(value: Any, source: str) -> float | None:
    number = to_number(value)
    if number is None and value is not None:
        raise SettingError("file", f"{source} gave {reprlib.repr(value)} as a reward.", "Return a number.")
    return number if number is not None and math.isfinite(number) else None


def to_observation(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    text = text_of_blocks(value)
    if text is None:
        raise SettingError("factory", f"reset() returned {reprlib.repr(value)}.", "Return text, or None.")
    return text


def agent_fields(returned: Any, method: str, *keys: str) -> list[Any]:
    if not isinstance(returned, Mapping) or not all(key in returned for key in keys):
        fix = f"Return a dict with {', '.join(keys)}."
        raise SettingError("agent", f"{method}() returned {reprlib.repr(returned)}.", fix)
    return [returned[key] for key in keys]


class Episode:
    toolbox: Toolbox

    def __init__(
        self, listener: socket.socket, name: str, load: Callable[[], Toolbox], max_characters: int
    ) -> None:
        self.listener = listener
        self.socket_name = name
        self.load = load
        self.max_characters = max_characters
        self.pid = os.getpid()
        self.host = self.accept()
        self.loop: asyncio.AbstractEventLoop | None = None
        self.exporter = Exporter(self.wait_for)
        self.instance: Any = None
        self.tools: dict[str, Tool] = {}
        self.generators: list[Any] = []

    def accept(self) -> socket.socket:
        connection = self.listener.accept()[0]
        connection.settimeout(None)
        if not is_same_user(connection):
            connection.close()
        return connection

    def serve(self) -> NoReturn:
        atexit._clear()  # the template runs those of the import, once
        faulthandler.enable()
        faulthandler.register(DUMP_AND_EXIT, chain=True)
        # A child that held the socket would hide this process's end from the host.
        os.register_at_fork(after_in_child=self.close_sockets)
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(1)  # OpenMP's threads do not survive a fork
        events = select.poll()
        events.register(self.host, select.POLLIN)
        events.register(self.listener, select.POLLIN)
        self.lines = self.host.makefile("rb")
        while True:
            if self.host.fileno() not in dict(events.poll()):
                self.exporter.serve(self.accept())
                continue
            line = self.lines.readline()
            if not line:
                self.exit()
            self.answer(**json.loads(line))

    def exit(self) -> NoReturn:
        """Cleans up after the user's code alone. A full exit takes seconds for hundreds of processes."""
        with contextlib.suppress(Exception):
            atexit._run_exitfuncs()
            self.exporter.withdraw()
            self.instance, self.tools = None, {}
            gc.collect()
            for value in vars(self.toolbox.module).values():
                if isinstance(value, io.IOBase) and not value.closed:
                    value.flush()
        os._exit(0)

    def close_sockets(self) -> None:
        if self.host.fileno() >= 0:
            os.close(self.host.detach())
            self.listener.close()

    def answer(self, method: str, arguments: dict[str, Any], activity: str) -> None:
        try:
            self.send({"value": getattr(self, method)(**arguments)})
        except Exception as error:
            self.exit_if_forked(error)
            self.send(fault_of(error, activity))
        except BaseException as error:
            exit_as_script(error)

    def exit_if_forked(self, error: BaseException | None) -> None:
        if os.getpid() != self.pid:
            exit_as_script(error)

    def send(self, message: dict[str, Any]) -> None:
        self.exit_if_forked(None)
        self.host.sendall(to_line(message))

    def wait_for(self, value: Any) -> Any:
        """Awaits on one lasting loop. As in TRL it has its own thread, so that sync code may run another."""
        if not inspect.isawaitable(value):
            return value
        if self.loop is None:
            self.loop = asyncio.new_event_loop()
            threading.Thread(target=self.loop.run_forever, daemon=True).start()

        async def awaited() -> Any:
            try:
                return await value
            except (SystemExit, KeyboardInterrupt) as error:
                exit_as_script(error)

        return asyncio.run_coroutine_threadsafe(awaited(), self.loop).result()

    def limited(self, text: str) -> tuple[str, bool]:
        if 0 < self.max_characters < len(text):
            return text[: self.max_characters] + TRUNCATED, True
        return text, False

    def prepare(self, environment: str | None) -> dict[str, Any]:
        self.toolbox = self.load()
        seed_generators(None, find_generators(self.toolbox.module))
        tools = self.toolbox.tools
        has_reward = self.toolbox.agent is not None
        if self.toolbox.factories:
            self.instance = self.wait_for(self.toolbox.factories[environment]())
            tools = tools + method_tools(self.instance)
            has_reward = "get_reward" in method_names(self.instance)
        self.tools = {tool.name: tool for tool in tools}
        self.generators = find_generators(self.toolbox.module)
        return {"schemas": [tool.schema for tool in tools], "has_reward": has_reward}

    def new_agent(self) -> Any:
        kind: Any = self.toolbox.agent
        if not inspect.iscoroutinefunction(kind.__init__):
            return kind()
        # Agents that were written to be Ray actors have an async constructor.
        agent = kind.__new__(kind)
        self.wait_for(agent.__init__())
        return agent

    def reset(self, row: dict[str, Any], seed: int | None) -> dict[str, Any]:
        seed_generators(seed, self.generators)
        if self.toolbox.agent:
            self.instance = self.new_agent()
            started = self.wait_for(self.instance.reset(row)) if hasattr(self.instance, "reset") else row
            observation = to_json(agent_fields(started, "reset", "observation")[0])
        else:
            observation = to_observation(self.wait_for(self.instance.reset(**row)))
        address = f"{self.socket_name}#{self.exporter.export(self.instance)}"
        return {"observation": observation, "instance": address}

    def call(self, calls: list[dict[str, Any]], seed: int | None) -> None:
        """As in TRL, sync calls run in order, and then the async ones together, whose results come last."""
        if self.instance is None:
            seed_generators(seed, self.generators)
        waiting = []
        for place, call in enumerate(calls):
            name, began = call["name"], time.monotonic()
            tool = self.tools.get(name) if isinstance(name, str) else None
            if tool is None:
                self.report(place, name, began, {"error": f"Tool {name} not found."}, "unknown_tool")
                continue
            self.send({"place": place, "started": name})
            try:
                result = tool.function(**call["arguments"])
                if inspect.iscoroutine(result):
                    self.send({"place": place, "deferred": True})
                    waiting.append(self.finish_async(len(calls) + place, tool, result))
                else:
                    self.report(place, name, began, tool.convert(result), "")
            except Exception as error:
                self.exit_if_forked(error)
                self.report(place, name, began, {"error": str(error)}, "exception")

        async def together() -> None:
            await asyncio.gather(*waiting)

        if waiting:
            self.wait_for(together())

    async def finish_async(self, place: int, tool: Tool, coroutine: Any) -> None:
        began = time.monotonic()
        self.send({"place": place, "started": tool.name})
        try:
            self.report(place, tool.name, began, tool.convert(await coroutine), "")
        except (Exception, asyncio.CancelledError) as error:
            self.report(place, tool.name, began, {"error": str(error)}, "exception")
        except BaseException as error:
            exit_as_script(error)

    def report(self, place: int, name: str, began: float, value: Any, failure: str) -> None:
        seconds = time.monotonic() - began
        text = text_of_blocks(value)
        content, truncated = self.limited(str(value) if text is None else text)
        result = {
            "name": name,
            "content": content,
            "seconds": seconds,
            "failure": failure,
            "truncated": truncated,
        }
        if isinstance(value, list) and not truncated:
            result["items"] = to_json(value)
        self.send({"place": place, "result": result})

    def agent_step(self, state: dict[str, Any]) -> dict[str, Any]:
        began = time.monotonic()
        returned = self.wait_for(self.instance.step({"sampling_params": None, **state}))
        rewards, feedback, done = agent_fields(returned, "step", "rewards", "environment_feedback", "done")
        reward = to_reward(rewards, "step()")
        text, truncated = self.limited("" if feedback is None else str(feedback))
        logs = returned.get("extra_logs") or {}
        numbers = {key: to_number(value) for key, value in logs.items() if to_number(value) is not None}
        return {
            "feedback": text,
            "reward": reward,
            "done": bool(done),
            "seconds": time.monotonic() - began,
            "truncated": truncated,
            "logs": to_json({**logs, **numbers}),
        }

    def finish(self) -> dict[str, Any]:
        if self.toolbox.agent or "get_reward" not in method_names(self.instance):
            return {"reward": None}
        return {"reward": to_reward(self.wait_for(self.instance.get_reward()), "get_reward()")}

    def release(self) -> None:
        self.exporter.withdraw()
