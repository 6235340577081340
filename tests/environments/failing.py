"""A tool for each way in which a tool can fail."""

import asyncio
import ctypes
import os
import re
import signal
import sys
import time


def works() -> str:
    """Succeeds."""
    return "fine"


def raises() -> str:
    """Raises an exception."""
    raise ValueError("it's broken")


def sleeps(seconds: float) -> str:
    """Takes its time.

    Args:
        seconds: How long.
    """
    time.sleep(seconds)
    return "awake"


def hangs() -> str:
    """Never returns."""
    time.sleep(1e6)


def spins() -> str:
    """Never returns, and holds the interpreter's lock."""
    re.match("(a+)+b", "a" * 99)


async def awaits_forever() -> str:
    """Never returns."""
    await asyncio.Event().wait()


def segfaults() -> str:
    """Reads address 0."""
    ctypes.string_at(0)


def exits() -> str:
    """Ends its process."""
    os._exit(7)


async def quits() -> str:
    """Raises SystemExit."""
    sys.exit(5)


def killed() -> str:
    """Ends as it would when memory runs out."""
    os.kill(os.getpid(), signal.SIGKILL)


def floods() -> str:
    """Returns ten million characters."""
    return "é" * 10_000_000


ALL = [works, raises, sleeps, hangs, spins, awaits_forever, segfaults, exits, quits, killed, floods]


class Fragile:
    """Fails in the method that the row's `fails_in` names, as the tool that `how` names does."""

    def reset(self, fails_in=None, how="raises", **row):
        self._fails_in, self._how = fails_in, how
        self._reach("reset")

    def act(self) -> str:
        """Acts."""
        self._reach("act")
        return "done"

    def get_reward(self):
        self._reach("get_reward")
        return 1.0

    def _reach(self, method):
        if method == self._fails_in:
            globals()[self._how]()
