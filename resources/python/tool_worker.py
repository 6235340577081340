"""Serves a file's tools, environments or agent to a rank, as JSON Lines over the socket on descriptor 3.

The first message has the settings, and its reply describes the tools, or is {"fault"}. Later requests are
{"id", "episode", "method", ...}. Their replies, {"id", "value", "failure", "detail"}, come in any order,
after notices of {"id", "running": tool}. This process runs none of the user's code, so it can time and end
the processes that do.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import resource
import socket
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Callable

from reins_episode import DUMP_AND_EXIT
from reins_listing import list_file
from reins_process import CHANNEL, exit_as_script, fault_of, run_supervised, to_line
from reins_source import SettingError, SourceFile
from reins_template import run_template

MAX_LINE = 1 << 30
SETUP_SECONDS = 600  # to build an instance, which may start a container
RELEASE_SECONDS = 10
DUMP_SECONDS = 0.5
SESSIONS_FIX = (
    "Each live episode holds a session of the server. In an OpenEnv server, set "
    "SUPPORTS_CONCURRENT_SESSIONS = True in the environment's class, and give create_app() a "
    "max_concurrent_envs of at least a step's samples."
)


class Failure(Exception):
    """The episode cannot go on."""

    def __init__(self, kind: str, message: str, fault: dict[str, Any] | None = None) -> None:
        self.kind = kind
        self.fault = fault or {"setting": "file", "message": message, "fix": "", "has_traceback": True}
        if "CAPACITY_REACHED" in message:
            self.fault["fix"] = SESSIONS_FIX
        self.detail = (message + ("" if message.endswith("\n") else " ") + self.fault["fix"]).rstrip()


class Link:
    """JSON Lines to another process."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer

    @staticmethod
    async def over(connection: socket.socket) -> Link:
        return Link(*await asyncio.open_unix_connection(sock=connection, limit=MAX_LINE))

    def send(self, message: Any) -> None:
        if not self.writer.is_closing():
            self.writer.write(to_line(message))

    async def receive(self) -> dict[str, Any] | None:
        """None once the other process has ended."""
        with contextlib.suppress(OSError, ValueError):
            message = json.loads(await self.reader.readline())
            if isinstance(message, dict):
                return message
        return None


@dataclass
class Process:
    pid: int
    link: Link
    environment: str | None
    is_busy: bool = True


@dataclass
class Episode:
    seed: int | None = None
    process: Process | None = None
    failure: Failure | None = None


class Turn:
    """The calls of one turn, as their process reports them."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        self.announce = announce
        self.running: dict[int, tuple[str, float]] = {}
        self.results: dict[int, dict[str, Any]] = {}

    def longest_running(self) -> str:
        return next((name for name, _ in self.running.values()), "")

    def note(self, event: dict[str, Any]) -> None:
        before = self.longest_running()
        self.running.pop(event["place"], None)
        if "started" in event:
            self.running[event["place"]] = event["started"], time.monotonic()
        if "result" in event:
            self.results[event["place"]] = event["result"]
        if self.longest_running() not in (before, ""):
            self.announce(self.longest_running())

    def listed(self, failure: Failure | None) -> list[dict[str, Any]]:
        if failure:
            for place, (name, began) in self.running.items():
                self.results[place] = {
                    "name": name,
                    "content": str({"error": failure.detail}),
                    "seconds": time.monotonic() - began,
                    "failure": failure.kind,
                    "truncated": False,
                }
        return [self.results[place] for place in sorted(self.results)]


class Pool:
    """The episodes' processes. An idle one keeps its instance for the next episode of that environment."""

    def __init__(self, template: Link, setup_seconds: float) -> None:
        self.template = template
        self.setup_seconds = setup_seconds
        self.template_lock = asyncio.Lock()
        self.idle: dict[str | None, list[Process]] = defaultdict(list)
        self.descriptions: dict[str | None, dict[str, Any]] = {}
        self.live: dict[int, Process] = {}

    async def ask_template(self, request: dict[str, Any]) -> dict[str, Any]:
        async with self.template_lock:
            self.template.send(request)
            reply = await self.template.receive()
        if reply is None:
            exit_as_script(SystemExit("The process that imported the environment's file has ended."))
        return reply

    async def take(self, environment: str | None) -> Process:
        while self.idle[environment]:
            process = self.idle[environment].pop()
            if not process.link.reader.at_eof():
                return process
            await self.end(process)
        name = f"reins-{os.urandom(16).hex()}"
        forked = await self.ask_template({"fork": name})
        try:
            if "error" in forked:
                raise OSError(0, forked["error"])
            link = Link(*await asyncio.open_unix_connection("\0" + name, limit=MAX_LINE))
        except OSError as error:
            if "pid" in forked:
                await self.ask_template({"end": forked["pid"]})
            fix = "Use fewer samples in a step, or raise the limits on processes and open files."
            raise Failure("crash", f"No process could be started for it: {error.strerror}. {fix}") from None
        process = self.live[forked["pid"]] = Process(forked["pid"], link, environment)
        self.descriptions[environment] = await self.ask(
            process, "prepare", {"environment": environment}, "Creating the environment", self.setup_seconds
        )
        return process

    def give_back(self, process: Process) -> None:
        if process.pid in self.live:
            self.idle[process.environment].append(process)

    async def end(self, process: Process) -> str:
        process.is_busy = True
        how: str = (await self.ask_template({"end": process.pid}))["how"]
        del self.live[process.pid]
        process.link.writer.close()
        return how

    async def ask(
        self,
        process: Process,
        method: str,
        arguments: dict[str, Any],
        activity: str,
        seconds: float,
        turn: Turn | None = None,
    ) -> Any:
        """Ends the process on any failure, since its instance may be damaged."""
        process.link.send({"method": method, "arguments": arguments, "activity": activity})
        process.is_busy = True
        deadline = time.monotonic() + seconds
        while True:
            subject = f"{turn.longest_running()}()" if turn and turn.running else activity
            try:
                left = max(deadline - time.monotonic(), 0.01)
                message = await asyncio.wait_for(process.link.receive(), left)
            except asyncio.TimeoutError:
                # The log then shows where it was stuck.
                with contextlib.suppress(OSError, asyncio.TimeoutError):
                    os.kill(process.pid, DUMP_AND_EXIT)
                    await asyncio.wait_for(process.link.receive(), DUMP_SECONDS)
                await self.end(process)
                raise Failure("timeout", f"{subject} took over {seconds:g} s.") from None
            if message and "value" in message:
                process.is_busy = False
                return message["value"]
            if message and turn and "place" in message:
                turn.note(message)
                if "started" in message:
                    deadline = time.monotonic() + seconds
                continue
            how = await self.end(process)
            if message and "fault" in message:
                raise Failure("exception", message["fault"]["message"], message["fault"])
            raise Failure("crash", f"{subject} crashed: its Python process {how}.")


class Host:
    def __init__(self, rank: Link, template: Link, settings: dict[str, Any]) -> None:
        self.rank = rank
        self.pool = Pool(template, settings["import_seconds"] or SETUP_SECONDS)
        self.timeout: float = settings["timeout_seconds"] or 1e9
        self.environments: list[str | None] = []
        self.has_instances = False
        self.episodes: dict[int, Episode] = defaultdict(Episode)
        self.tasks: set[asyncio.Future[None]] = set()
        self.growing = asyncio.Lock()

    async def describe(self) -> dict[str, Any]:
        loaded = await self.pool.template.receive()
        if loaded is None:
            message = "Python crashed or exited while it imported the file."
            return {"fault": Failure("crash", f"{message} Its output may show the cause.").fault}
        if "fault" in loaded:
            return loaded
        self.environments = loaded["environments"] or [None]
        self.has_instances = bool(loaded["environments"]) or loaded["is_agent"]
        try:
            for environment in self.environments:
                self.pool.give_back(await self.pool.take(environment))
        except Failure as failure:
            return {"fault": failure.fault}
        described = self.pool.descriptions.values()
        schemas = {json.dumps(schema): schema for one in described for schema in one["schemas"]}
        return {
            "schemas": list(schemas.values()),
            "has_reward": any(one["has_reward"] for one in described),
            "unshared": loaded["unshared"],
        }

    async def serve(self) -> None:
        self.rank.send(await self.describe())
        while request := await self.rank.receive():
            if request["method"] == "release":
                await self.release()
            elif request["method"] == "seed":
                self.episodes[request["episode"]].seed = request["seed"]
            else:
                task = asyncio.ensure_future(self.answer(request, self.episodes[request["episode"]]))
                self.tasks.add(task)
                task.add_done_callback(self.forget)
        await self.abandon_requests()
        for process in self.pool.live.values():
            process.link.writer.close()
        self.pool.template.writer.close()
        await asyncio.sleep(0)

    def forget(self, task: asyncio.Future[None]) -> None:
        self.tasks.discard(task)
        # An error here is Reins's own, and the rank would wait forever for the reply.
        if not task.cancelled() and task.exception():
            exit_as_script(task.exception())

    async def abandon_requests(self) -> None:
        """Ends every process that is still working on a request."""
        if not self.tasks:
            return
        # With the lock, no request is cancelled between a question to the template and its answer.
        async with self.pool.template_lock:
            for task in self.tasks:
                task.cancel()
            await asyncio.gather(*self.tasks, return_exceptions=True)
        for process in [process for process in self.pool.live.values() if process.is_busy]:
            await self.pool.end(process)

    async def release(self) -> None:
        async def release_one(process: Process) -> None:
            # A reward that timed out may have left the instance stuck in one of its methods.
            with contextlib.suppress(Failure):
                await self.pool.ask(process, "release", {}, "", min(self.timeout, RELEASE_SECONDS))
                self.pool.give_back(process)

        await self.abandon_requests()
        held = [episode.process for episode in self.episodes.values() if episode.process]
        self.episodes.clear()
        await asyncio.gather(*(release_one(process) for process in held if process.pid in self.pool.live))

    async def answer(self, request: dict[str, Any], episode: Episode) -> None:
        method, value = request["method"], None
        turn = Turn(lambda name: self.rank.send({"id": request["id"], "running": name}))
        try:
            if episode.failure:
                pass
            elif method == "reset":
                value = await self.reset(episode, request["row"])
            elif method == "call":
                await self.call(episode, request["calls"], turn)
            elif method == "agent_step":
                value = await self.ask(episode, method, {"state": request["state"]}, "step()")
            else:
                value = (
                    await self.ask(episode, method, {}, "get_reward()")
                    if self.has_instances
                    else {"reward": None}
                )
        except Failure as failure:
            episode.failure, episode.process = failure, None
        reply = {"id": request["id"], "value": turn.listed(episode.failure) if method == "call" else value}
        if episode.failure:
            reply.update(failure=episode.failure.kind, detail=episode.failure.detail)
        self.rank.send(reply)

    async def ask(
        self,
        episode: Episode,
        method: str,
        arguments: dict[str, Any],
        activity: str,
        turn: Turn | None = None,
    ) -> Any:
        assert episode.process is not None, "An episode starts with a reset."
        return await self.pool.ask(episode.process, method, arguments, activity, self.timeout, turn)

    async def reset(self, episode: Episode, row: dict[str, Any]) -> dict[str, Any]:
        environment = None if self.environments == [None] else row.pop("environment", None)
        if environment not in self.environments:
            choices = ", ".join(map(str, self.environments))
            message = f"The row's `environment` is {json.dumps(environment)}. Set it to one of {choices}."
            raise Failure("exception", message)
        started = {"observation": None, "instance": ""}
        if self.has_instances:
            episode.process = await self.pool.take(environment)
            started = await self.ask(episode, "reset", {"row": row, "seed": episode.seed}, "reset()")
        return {**started, "tools": self.pool.descriptions[environment]["schemas"]}

    async def call(self, episode: Episode, calls: list[Any], turn: Turn) -> None:
        if episode.seed is not None:
            episode.seed += 1 << 64  # another for each turn
        arguments = {"calls": calls, "seed": episode.seed}
        if self.has_instances:
            await self.ask(episode, "call", arguments, "A tool", turn)
            return
        # Forking one at a time lets quick calls share a few processes.
        async with contextlib.AsyncExitStack() as stack:
            if not self.pool.idle[None]:
                await stack.enter_async_context(self.growing)
            process = await self.pool.take(None)
        await self.pool.ask(process, "call", arguments, "A tool", self.timeout, turn)
        self.pool.give_back(process)


async def run_host(template: socket.socket, settings: dict[str, Any]) -> None:
    rank = await Link.over(socket.socket(fileno=os.dup(CHANNEL)))
    await Host(rank, await Link.over(template), settings).serve()


def serve() -> None:
    with open(CHANNEL, "rb", closefd=False) as channel:
        settings = json.loads(channel.readline())
    if settings.get("only_list"):
        try:
            reply: dict[str, Any] = list_file(SourceFile(settings["file"], None))
        except SettingError as error:
            reply = fault_of(error, "")
        with open(CHANNEL, "wb", closefd=False) as out:
            out.write(to_line(reply))
        return
    ours, theirs = socket.socketpair()
    template = os.fork()
    if template == 0:
        ours.close()
        os.close(CHANNEL)
        run_template(theirs, settings)
        return
    theirs.close()
    # Each episode's process takes a descriptor.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    asyncio.run(run_host(ours, settings))
    os.waitpid(template, 0)


if __name__ == "__main__":
    run_supervised(serve)
