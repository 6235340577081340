"""The template process, which imports the user's file once, and forks the processes that run episodes."""

from __future__ import annotations

import contextlib
import fcntl
import gc
import json
import os
import signal
import socket
import stat
import sys
import threading
from typing import Any

from reins_episode import Episode
from reins_globals import unshared_state
from reins_process import fault_of, ignore_stop_signals, to_line
from reins_source import SourceFile
from reins_stand_ins import VERL_MODULES
from reins_tools import Toolbox


def open_descriptors() -> dict[int, int]:
    """The mode of each."""
    modes = {}
    for number in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            modes[number] = os.fstat(number).st_mode
    return modes


def is_listening(descriptor: int) -> bool:
    with socket.socket(fileno=os.dup(descriptor)) as copy:
        return bool(copy.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))


def can_share_import(descriptors_before: dict[int, int]) -> bool:
    """A forked process has none of its parent's threads, and shares its connections and file positions."""
    opened = {number: mode for number, mode in open_descriptors().items() if number not in descriptors_before}
    # A server that the file started keeps running here, and its port can be bound only once.
    if any(stat.S_ISSOCK(mode) and is_listening(number) for number, mode in opened.items()):
        return True
    for number, mode in opened.items():
        is_log = stat.S_ISREG(mode) and fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
        if not is_log and not stat.S_ISCHR(mode):
            return False
    threads = [thread for thread in threading.enumerate() if not type(thread).__module__.startswith("tqdm")]
    return len(threads) == 1


class Template:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        descriptors, modules = open_descriptors(), set(sys.modules)
        self.file = SourceFile(settings["file"], None) if settings["file"] else None
        self.toolbox = Toolbox(settings, self.file)
        self.is_shared = self.file is None or can_share_import(descriptors)
        self.imported = {name: module for name, module in sys.modules.copy().items() if name not in modules}

    def entry_names(self) -> set[str]:
        """The names in the file that episodes start from. For a lambda, those that it uses."""
        box = self.toolbox
        entries: list[Any] = [*(tool.function for tool in box.tools), *box.factories.values(), box.agent]
        names: set[str] = set()
        for entry in entries:
            name = getattr(getattr(entry, "func", entry), "__name__", "")
            names.update(getattr(entry, "func", entry).__code__.co_names if name == "<lambda>" else [name])
        return names

    def own_toolbox(self) -> Toolbox:
        """In a forked process. If need be, it imports the user's modules again, but not the libraries."""
        if self.is_shared or self.file is None:
            return self.toolbox
        folder = os.path.join(self.file.path.parent, "")
        for name, module in self.imported.items():
            path = str(getattr(module, "__dict__", {}).get("__file__"))
            if path.startswith(folder) and "-packages" not in path[len(folder) :]:
                sys.modules.pop(name, None)
        for name in VERL_MODULES:
            getattr(sys.modules.get(name), "FUNCTION_TOOL_REGISTRY", {}).clear()
        return Toolbox(self.settings, self.file)


def end_process(pid: int) -> str:
    """Kills a process with its group, and says how it ended."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
    try:
        status = os.waitpid(pid, 0)[1]
    except ChildProcessError:
        return "ended"
    if os.WIFSIGNALED(status):
        return f"was ended by signal {os.WTERMSIG(status)} ({signal.strsignal(os.WTERMSIG(status))})"
    return f"exited with status {os.WEXITSTATUS(status)}"


def serve_forks(host: socket.socket) -> tuple[socket.socket, str] | None:
    """Answers {"fork": socket name} and {"end": pid}. In a forked process, returns its listening socket."""
    forked = set()
    with host, host.makefile("rb") as lines:
        for request in map(json.loads, lines):
            if "end" in request:
                forked.discard(request["end"])
                host.sendall(to_line({"how": end_process(request["end"])}))
                continue
            try:
                with socket.socket(socket.AF_UNIX) as listener:
                    listener.bind("\0" + request["fork"])
                    listener.listen()
                    pid = os.fork()
                    if pid == 0:
                        return listener.dup(), request["fork"]
                forked.add(pid)
                host.sendall(to_line({"pid": pid}))
            except OSError as error:
                host.sendall(to_line({"error": error.strerror}))
    for pid in forked:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
    return None


def run_template(host: socket.socket, settings: dict[str, Any]) -> None:
    ignore_stop_signals()
    try:
        template = Template(settings)
    except BaseException as error:
        host.sendall(to_line(fault_of(error, "Importing the file")))
        return
    toolbox = template.toolbox
    unshared = unshared_state(template.file, template.entry_names()) if template.file else []
    host.sendall(
        to_line(
            {
                "environments": list(toolbox.factories),
                "is_agent": toolbox.agent is not None,
                "unshared": unshared,
            }
        )
    )
    # Collecting garbage would write to every object, and so copy the shared memory into each process.
    gc.freeze()
    forked = serve_forks(host)
    if forked:
        os.setpgid(0, 0)
        ignore_stop_signals()
        Episode(*forked, template.own_toolbox, settings["max_result_characters"]).serve()
