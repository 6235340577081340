"""The process of a worker: its channel to the rank, its output, its errors, and the end of its children."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import sys
import time
import traceback
from typing import Any, Callable, NoReturn

from reins_source import SettingError

CHANNEL = 3
LOG = os.dup(2)  # the rank's log, bypassing the rate limit on the function's output
PR_SET_CHILD_SUBREAPER = 36
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
OWN_FOLDER = os.path.dirname(os.path.abspath(__file__))


def to_line(message: Any) -> bytes:
    return json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n"


def user_traceback(error: BaseException) -> str:
    frames = error.__traceback__
    while frames and os.path.dirname(os.path.abspath(frames.tb_frame.f_code.co_filename)) == OWN_FOLDER:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def exit_as_script(error: BaseException | None) -> NoReturn:
    """Exits as a script that ended with this error would, but with no cleanup, and no reply to the rank."""
    code = error.code if isinstance(error, SystemExit) else error and user_traceback(error)
    if code is not None and not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    os._exit(code or 0)


def fault_of(error: BaseException, activity: str) -> dict[str, Any]:
    """The reply that reports an error: the setting to blame, the cause and the fix."""
    if isinstance(error, SettingError):
        return {"fault": vars(error)}
    cause = {"setting": "file", "fix": "Fix the code there."}
    if isinstance(error, ImportError):
        fix = f"Install what is missing for {sys.executable}, or choose the interpreter that has it."
        cause = {"setting": "interpreter", "fix": fix}
    message = f"{activity} raised an exception:\n{user_traceback(error)}"
    if isinstance(error, SystemExit) and "argparse.py" in message:
        cause["fix"] = "Reins passes the file no command-line options, so give each a default."
    return {"fault": {"message": message, "has_traceback": True, **cause}}


def children() -> list[int]:
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{entry}/stat", "rb") as stat:
            if int(stat.read().rpartition(b") ")[2].split()[1]) == os.getpid():
                found.append(int(entry))
    return found


class OutputLimiter:
    """Forwards the function's output to the log, rate-limited since the log shares the checkpoints' disk."""

    MAX_BYTES = 8 << 20
    BYTES_PER_SECOND = 1024

    def __init__(self) -> None:
        self.read_fd, self.write_fd = os.pipe()
        os.set_blocking(self.read_fd, False)
        self.allowance = float(self.MAX_BYTES)
        self.time = time.monotonic()
        self.warned = -60.0

    def forward_to_log(self) -> None:
        try:
            text = os.read(self.read_fd, 1 << 20)
        except BlockingIOError:
            return
        before, self.time = self.time, time.monotonic()
        self.allowance = min(self.MAX_BYTES, self.allowance + (self.time - before) * self.BYTES_PER_SECOND)
        kept = text[: int(self.allowance)]
        self.allowance -= len(kept)
        if len(kept) < len(text) and self.time - self.warned >= 60:
            self.warned = self.time
            kept += b"\nwarning: Python prints more than 8 MiB plus 1 KiB a second, so some is dropped.\n"
        with contextlib.suppress(OSError), open(LOG, "wb", closefd=False) as log:
            log.write(kept)


def supervise_worker(worker: int, output: OutputLimiter) -> NoReturn:
    """Waits until the worker exits or the rank disconnects, then kills every process the worker started.

    This runs in its own process, because a function that spins in C code blocks every thread of the worker.
    """
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    events = select.poll()
    events.register(CHANNEL, select.POLLHUP)
    events.register(woken, select.POLLIN)
    events.register(output.read_fd, select.POLLIN)
    hung_up = False
    while not hung_up:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == worker:
            break
        if ended == 0:
            ready = dict(events.poll())
            hung_up = CHANNEL in ready
            output.forward_to_log()
            if woken in ready:
                os.read(woken, 4096)
    # Killing a child reparents its children to this process, so repeat until none is left.
    for generation in iter(children, []):
        for child in generation:
            os.kill(child, signal.SIGKILL)
        for child in generation:
            os.waitpid(child, 0)
    output.forward_to_log()
    if hung_up:
        os.killpg(0, signal.SIGKILL)
    os._exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


def ignore_stop_signals() -> None:
    # A scheduler signals every process of a job. Ignore that: the step must finish before the run can save.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)


def run_supervised(serve: Callable[[], None]) -> None:
    os.set_inheritable(CHANNEL, False)
    ignore_stop_signals()
    # Adopt orphans, even those that left the process group. Without ctypes, only the group can be killed.
    with contextlib.suppress(ImportError, OSError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    output = OutputLimiter()
    worker = os.fork()
    if worker != 0:
        supervise_worker(worker, output)
    os.dup2(output.write_fd, 1)
    os.dup2(output.write_fd, 2)
    os.close(output.write_fd)
    os.close(output.read_fd)
    # The function's own children can still be terminated.
    os.register_at_fork(after_in_child=lambda: [signal.signal(n, signal.SIG_DFL) for n in STOP_SIGNALS])
    # Printing a sample must not fail on the locale's encoding.
    sys.stdout = sys.stderr
    with contextlib.suppress(ConnectionError):
        serve()
