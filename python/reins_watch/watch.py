"""Watches one call of `trainer.train()` on one rank, however that call ends."""

import atexit
import os
import sys
import threading
import time
import traceback
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any
from weakref import WeakValueDictionary

from .completions import Completions
from .folder import RunFolder, read_json
from .guard import guarded
from .heartbeat import Heartbeat
from .records import Records, claim, launch_address

_latest: "WeakValueDictionary[Path, Watch]" = WeakValueDictionary()


class Watch:
    def __init__(
        self, trainer: Any, loop: FrameType, folder: RunFolder, name: str, silent_seconds: float
    ) -> None:
        # A script may catch an exception and train again before the earlier watch has noticed.
        if (earlier := _latest.get(folder.root)) and not earlier.is_over:
            earlier.end("failed")
        self._trainer = trainer
        self._folder = folder
        self._pid = os.getpid()
        self._ending = threading.RLock()
        self._started: float | None = None
        self._step_began = time.monotonic()
        self._step_tokens = 0
        self._earlier_error = getattr(sys, "last_value", None)
        self._failed = False
        self.is_over: bool = False
        self.records: Records | None = None
        self._heartbeat = Heartbeat(
            folder, trainer.args, silent_seconds, self._launch, loop, self._left_early
        )
        if trainer.args.process_index == 0:
            notes = claim(folder, trainer.state.global_step)
            self._started = round(time.time(), 3)
            self._heartbeat.write()
            self.records = Records(folder, trainer, name, self._started)
            self.records.begin(notes)
        self.completions = Completions(trainer, folder, self._launch)
        self._next_hook = sys.excepthook
        sys.excepthook = self._on_exception
        atexit.register(self._left_early)
        self._heartbeat.start()
        _latest[folder.root] = self

    def begin_step(self) -> None:
        self._step_began, self._step_tokens = time.monotonic(), self.completions.own_tokens
        if self.records:
            self.records.flush_metrics()

    def end_step(self) -> None:
        seconds = time.monotonic() - self._step_began
        tokens = self.completions.own_tokens - self._step_tokens
        self._heartbeat.set_progress(self._trainer.state.global_step, tokens / seconds)
        if self.records:
            self.records.end_step(seconds)

    def end(self, state: str, error: BaseException | None = None) -> None:
        """`state` is finished, stopped or failed. The cause of a failure may come in a later call."""
        if os.getpid() != self._pid:
            return  # a forked worker
        with self._ending:
            was_over, self.is_over = self.is_over, True
            if was_over and not (self._failed and error):
                return
            self._failed = state == "failed"
            if self._failed:
                with guarded("The failure is not recorded"):
                    self._heartbeat.fail(error)
                    if error and self._started is not None:
                        with self._folder.log(self._trainer.args.process_index).open("a") as log:
                            log.writelines(traceback.format_exception(error))
            if self.records and not (was_over and self._failed):
                with guarded("The run's end is not recorded"):
                    self.records.end(state)
            if not self._failed:
                with guarded("The run's end is not recorded"):
                    self._heartbeat.end()
                if sys.excepthook == self._on_exception:
                    sys.excepthook = self._next_hook
            self.completions.close()
            atexit.unregister(self._left_early)

    def _launch(self) -> float | None:
        """The time when rank 0 began this launch. Other ranks write nothing until the status has it."""
        if self._trainer.args.process_index > 0 and not (self._failed and self._started):
            status = read_json(self._folder.status)
            if status.get("launch") == launch_address() and status.get("state") == "running":
                self._started = status["started"]
        return self._started

    def _end_by(self, error: BaseException | None) -> None:
        self.end("stopped" if isinstance(error, KeyboardInterrupt) else "failed", error)

    def _on_exception(
        self, kind: type[BaseException], error: BaseException, at: TracebackType | None
    ) -> None:
        self._end_by(error)
        self._next_hook(kind, error, at)

    def _left_early(self) -> None:
        error = getattr(sys, "last_value", None)  # where a notebook stores the last exception
        self._end_by(None if error is self._earlier_error else error)
