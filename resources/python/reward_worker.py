"""Serves one reward function to a rank, as JSON Lines over the socket on descriptor 3.

The first message has the reward's settings, and gets its reply once the function is loaded. Each later
message has the samples for one call. Any reply may be an error: {"fault": {"setting", "message", "fix"}}.
"""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import sys
from typing import Any, Callable

from reins_forms import Caller
from reins_process import CHANNEL, LOG, exit_as_script, fault_of, run_supervised, to_line
from reins_source import RewardFile


def reply_to(work: Callable[[Any], Any], line: bytes, activity: str) -> None:
    worker = os.getpid()
    try:
        try:
            reply = work(json.loads(line))
        finally:
            if os.getpid() != worker:
                exit_as_script(sys.exc_info()[1])
    except BaseException as error:
        reply = fault_of(error, activity)
    faulthandler.cancel_dump_traceback_later()
    with open(CHANNEL, "wb", closefd=False) as channel:
        channel.write(to_line(reply))


def arm_stack_dump(stall_seconds: float) -> None:
    """Makes a slow call dump its stack to the rank's log, just before the stall diagnosis quotes the log."""
    if stall_seconds > 0:
        # Starting the watchdog thread fails at the process's thread limit.
        with contextlib.suppress(RuntimeError):
            faulthandler.dump_traceback_later(min(0.8 * stall_seconds, 1e6), file=LOG)


def serve() -> None:
    callers: list[Caller] = []
    stall_seconds = 0.0

    def start(settings: dict[str, Any]) -> Any:
        nonlocal stall_seconds
        stall_seconds = settings.get("stall_seconds") or 0
        arm_stack_dump(stall_seconds)
        file = RewardFile(settings["file"], settings.get("source"))
        name = file.choose_function(settings["function"])
        if settings["only_parse"]:
            return {
                "function": name,
                "columns": Caller.required_columns(file, name, settings["arguments"]),
                "takes_environments": file.mentions(name, "environments"),
            }
        callers.append(Caller(file.load(name), name, settings["arguments"], settings["steps"]))
        return {"source": file.source, "takes_groups": callers[0].convention.takes_groups}

    with open(CHANNEL, "rb", closefd=False) as channel:
        reply_to(start, channel.readline(), "Importing the file")
        for line in channel:
            arm_stack_dump(stall_seconds)
            reply_to(callers[0].score, line, f"{callers[0].name}()")


if __name__ == "__main__":
    run_supervised(serve)
