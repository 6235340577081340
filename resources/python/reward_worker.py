"""Serves one reward function to a rank: a JSON object a line, over the socket on descriptor 3.

The first message has the reward's settings, and is answered when the function is loaded. Each later one
has the samples of a call. Any answer may be {"fault": {"setting", "message", "fix"}}.
"""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import select
import signal
import sys
import time
import traceback
from typing import Any, Callable, NoReturn

from reins_forms import Caller
from reins_source import Fault, RewardFile

CHANNEL = 3
LOG = os.dup(2)  # the rank's, past the limit on what the function prints
PR_SET_CHILD_SUBREAPER = 36
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
OWN_FOLDER = os.path.dirname(os.path.abspath(__file__))


def users_traceback(error: BaseException) -> str:
    frames = error.__traceback__
    while frames and os.path.dirname(os.path.abspath(frames.tb_frame.f_code.co_filename)) == OWN_FOLDER:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def end_forked_child(error: BaseException | None) -> NoReturn:
    """A child that the function forked ends as it would in a script, and never answers the rank."""
    code = error.code if isinstance(error, SystemExit) else error and users_traceback(error)
    if code is not None and not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    os._exit(code or 0)


def answer(work: Callable[[Any], Any], line: bytes, doing: str) -> None:
    worker = os.getpid()
    try:
        try:
            reply = work(json.loads(line))
        finally:
            if os.getpid() != worker:
                end_forked_child(sys.exc_info()[1])
    except Fault as fault:
        reply = {"fault": vars(fault)}
    except BaseException as error:
        fault_of = {"setting": "file", "fix": "Mend the code there."}
        if isinstance(error, ImportError):
            fix = f"Install what is missing for {sys.executable}, or choose the interpreter that has it."
            fault_of = {"setting": "interpreter", "fix": fix}
        reply = {"fault": {"message": f"{doing} raised an exception:\n{users_traceback(error)}", **fault_of}}
    faulthandler.cancel_dump_traceback_later()
    with open(CHANNEL, "wb", closefd=False) as channel:
        channel.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")


def watch(stall_seconds: float) -> None:
    """A call that lasts puts its stack in the rank's log, just before the diagnosis quotes that."""
    if stall_seconds > 0:
        # There may be no thread to spare.
        with contextlib.suppress(RuntimeError):
            faulthandler.dump_traceback_later(min(0.8 * stall_seconds, 1e6), file=LOG)


def serve() -> None:
    callers: list[Caller] = []
    patience = 0.0

    def start(settings: dict[str, Any]) -> Any:
        nonlocal patience
        patience = settings.get("stall_seconds") or 0
        watch(patience)
        file = RewardFile(settings["file"], settings.get("source"))
        name = file.choose_function(settings["function"])
        if settings["only_parse"]:
            return {"function": name, "columns": Caller.foresee(file, name, settings["arguments"])}
        callers.append(Caller(file.load(name), name, settings["arguments"], settings["steps"]))
        return {"source": file.source, "takes_groups": callers[0].form.takes_groups}

    with open(CHANNEL, "rb", closefd=False) as channel:
        answer(start, channel.readline(), "Importing the file")
        for line in channel:
            watch(patience)
            answer(callers[0].score, line, f"{callers[0].name}()")


def children() -> list[int]:
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{entry}/stat", "rb") as stat:
            if int(stat.read().rpartition(b") ")[2].split()[1]) == os.getpid():
                found.append(int(entry))
    return found


class Output:
    """Passes on what the function prints, within an allowance, since the log is on the checkpoints' disk."""

    MOST_BYTES = 8 << 20
    BYTES_PER_SECOND = 1024

    def __init__(self) -> None:
        self.reading, self.writing = os.pipe()
        os.set_blocking(self.reading, False)
        self.allowance = float(self.MOST_BYTES)
        self.time = time.monotonic()
        self.warned = -60.0

    def pass_on(self) -> None:
        try:
            text = os.read(self.reading, 1 << 20)
        except BlockingIOError:
            return
        before, self.time = self.time, time.monotonic()
        self.allowance = min(self.MOST_BYTES, self.allowance + (self.time - before) * self.BYTES_PER_SECOND)
        kept = text[: int(self.allowance)]
        self.allowance -= len(kept)
        if len(kept) < len(text) and self.time - self.warned >= 60:
            self.warned = self.time
            kept += b"\nwarning: The reward prints more than 8 MiB and 1 KiB a second, so some is left out.\n"
        with contextlib.suppress(OSError), open(LOG, "wb", closefd=False) as log:
            log.write(kept)


def keep(worker: int, output: Output) -> NoReturn:
    """Waits until the worker ends or the rank hangs up, and then ends all that the worker started.

    This is a process of its own, because a function that spins in C code stops every thread of the worker.
    """
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    events = select.poll()
    events.register(CHANNEL, select.POLLHUP)
    events.register(woken, select.POLLIN)
    events.register(output.reading, select.POLLIN)
    hung_up = False
    while not hung_up:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == worker:
            break
        if ended == 0:
            ready = dict(events.poll())
            hung_up = CHANNEL in ready
            output.pass_on()
            if woken in ready:
                os.read(woken, 4096)
    # Each one's death makes its children ours.
    for generation in iter(children, []):
        for child in generation:
            os.kill(child, signal.SIGKILL)
        for child in generation:
            os.waitpid(child, 0)
    output.pass_on()
    if hung_up:
        os.killpg(0, signal.SIGKILL)
    os._exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


def main() -> None:
    os.set_inheritable(CHANNEL, False)
    # A scheduler signals every process of a job, and the step must end before the run can save.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    # Orphans come to this process, also those that left its group. Without ctypes the group has to do.
    with contextlib.suppress(ImportError, OSError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    output = Output()
    worker = os.fork()
    if worker != 0:
        keep(worker, output)
    os.dup2(output.writing, 1)
    os.dup2(output.writing, 2)
    os.close(output.writing)
    os.close(output.reading)
    # The function's own children can still be terminated.
    os.register_at_fork(after_in_child=lambda: [signal.signal(n, signal.SIG_DFL) for n in STOP_SIGNALS])
    # Printing a sample must not fail on the locale's encoding.
    sys.stdout = sys.stderr
    with contextlib.suppress(ConnectionError):
        serve()


if __name__ == "__main__":
    main()
