"""The built-in tool that runs the policy's Python in the sandbox. Importing it checks the sandbox."""

from __future__ import annotations

import contextlib
import errno
import os
import signal
import socket
import time
from pathlib import Path
from typing import Iterator

import reins_sandbox
from reins_source import SettingError

LIMITS = reins_sandbox.Limits()
RUNNER = Path(__file__).with_name("reins_cell.py").read_text(encoding="utf-8")

try:
    reins_sandbox.check()
except reins_sandbox.SandboxError as error:
    raise SettingError("python_tool", error.message, error.fix) from None


@contextlib.contextmanager
def free_core() -> Iterator[None]:
    """Waits for a core: hundreds of programs at once would exhaust the memory, and all time out."""
    # An abstract socket's name is a lock between processes that leaves no file, even after a crash.
    with socket.socket(socket.AF_UNIX) as lock:
        while True:
            for core in os.sched_getaffinity(0):
                try:
                    lock.bind(f"\0reins-python-tool-{os.getuid()}-{core}")
                except OSError as failure:
                    if failure.errno != errno.EADDRINUSE:
                        raise
                else:
                    yield
                    return
            time.sleep(0.02)


def python(code: str) -> str:
    """Runs a Python program, and returns what it prints. Nothing is kept between calls.

    Args:
        code: The program.
    """
    if not isinstance(code, str):
        raise TypeError("code must be a string")
    with free_core():
        outcome = reins_sandbox.run(RUNNER, LIMITS, files={"code.txt": code})
    output = (outcome.stdout + outcome.stderr).decode(errors="replace").rstrip("\n")
    if outcome.exceeded:
        cause = {
            "time": f"it ran for over {LIMITS.seconds:g} s",
            "output": f"it printed over {LIMITS.output_bytes} bytes",
            "files": f"it created over {LIMITS.files} files",
        }[outcome.exceeded]
    elif 128 < outcome.status < 128 + signal.NSIG:
        cause = f"it got signal {outcome.status - 128}"
    else:
        return output
    # First, since a long result loses its end.
    return f"The program was stopped: {cause}.\n{output}".rstrip("\n")
