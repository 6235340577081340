"""Writes one rank's heartbeat each second, from a thread that samples the training thread's stack."""

import os
import re
import resource
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

from .folder import Record, RunFolder, read_json, write_json
from .guard import guarded

POLLS_PER_HEARTBEAT = 4
KEPT_PHASES = 24
# Maps a function on the stack to a phase. The first entry that matches wins.
PHASES = {
    "_save_checkpoint": "checkpoint",
    "evaluate": "evaluate",
    "_calculate_rewards": "reward",
    "_generate": "generate",
    "_generate_and_score_completions": "reference",
}
LOST_A_PEER = re.compile(
    r"Connection (closed|reset) by (remote )?peer|Broken pipe.*gloo|remote process exited|ncclRemoteError"
)


def frames_from(frame: FrameType | None) -> list[FrameType]:
    """Innermost first."""
    frames = []
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames


def pid_scope() -> str:
    """Identifies the host and pid namespace, within which pids can be compared."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.is_symlink() else ''}"


def has_live_writer(folder: RunFolder) -> bool:
    """Whether another live process is rank 0 of a job that writes to `folder`."""
    heartbeat = read_json(folder.heartbeat(0))
    if not heartbeat or heartbeat["phase"] == "ended" or heartbeat["error"]:
        return False
    if heartbeat["realm"] == pid_scope():
        stat = Path(f"/proc/{heartbeat['pid']}/stat")
        if heartbeat["pid"] == os.getpid() or not stat.exists() or ") Z " in stat.read_text():
            return False
    return bool(time.time() - heartbeat["time"] < heartbeat["silent_seconds"])


def memory_of(device: Any) -> tuple[int, int]:
    """Current and peak bytes: GPU memory on CUDA, otherwise resident memory."""
    if device.type == "cuda":
        cuda = sys.modules["torch"].cuda
        return cuda.memory_allocated(device), cuda.max_memory_allocated(device)
    statm = Path("/proc/self/statm")
    now = int(statm.read_text().split()[1]) * resource.getpagesize() if statm.exists() else 0
    return now, max(now, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


class Heartbeat:
    """Create it on the training thread. `on_left` is called if `loop` leaves the stack before `end`."""

    def __init__(
        self,
        folder: RunFolder,
        args: Any,
        silent_seconds: float,
        started: Callable[[], float | None],
        loop: FrameType,
        on_left: Callable[[], None],
    ) -> None:
        self._file = folder.heartbeat(args.process_index)
        self._device = args.device
        self._started = started
        self._loop: FrameType | None = loop
        self._on_left = on_left
        self._training_thread = threading.get_ident()
        self._writing = threading.Lock()
        self._ended = threading.Event()
        self._last_poll = time.time()
        self._state: Record = {
            "rank": args.process_index,
            "pid": os.getpid(),
            "host": socket.gethostname(),
            "realm": pid_scope(),
            "device": str(args.device) if args.device.type != "cpu" else "cpu",
            "threads": sys.modules["torch"].get_num_threads() if "torch" in sys.modules else 0,
            "silent_seconds": silent_seconds,
            "phase": "load",
            "error": "",
            "timeline": [],
        }

    def start(self) -> None:
        threading.Thread(target=self._run, name="reins heartbeat", daemon=True).start()

    def set_progress(self, step: int, tokens_per_second: float) -> None:
        with self._writing:
            self._state |= {"progress": step, "tokens_per_second": tokens_per_second}

    def _stop(self) -> None:
        self._ended.set()
        self._loop = None  # its variables hold tensors

    def end(self) -> None:
        self._stop()
        self.write(phase="ended", stack="")

    def fail(self, error: BaseException | None) -> None:
        self._stop()
        if error is None:
            self.write(
                error="The training ended early, by an exception that the script caught, or by its exit."
            )
            return
        text = f"{type(error).__name__}: {error}".strip()
        frames = reversed(traceback.extract_tb(error.__traceback__))
        self.write(
            error=text[:2000],
            lost_a_peer=bool(LOST_A_PEER.search(text)),
            stack="\n".join(f"{frame.name} at {frame.filename}:{frame.lineno}" for frame in frames),
        )

    def write(self, **fields: Any) -> None:
        with self._writing:
            self._state |= fields
            self._write()

    def _write(self) -> None:
        if (started := self._started()) is None:
            return
        now, peak = memory_of(self._device)
        self._state |= {"started": started, "time": time.time()}
        write_json(self._file, self._state | {"memory_bytes": now, "peak_memory_bytes": peak})

    def _sample_stack(self, frames: list[FrameType]) -> None:
        functions = {frame.f_code.co_name for frame in frames}
        phase = next((PHASES[name] for name in PHASES if name in functions), "update")
        before, self._last_poll = self._last_poll, time.time()
        timeline = self._state["timeline"]
        if not timeline or timeline[-1]["phase"] != phase:
            timeline.append({"phase": phase, "start": before, "seconds": 0.0, "waited": 0.0})
            del timeline[:-KEPT_PHASES]
        timeline[-1]["seconds"] += self._last_poll - before
        if frames[0].f_code.co_filename.endswith("distributed_c10d.py"):
            timeline[-1]["waited"] += self._last_poll - before
        stack = (f"{f.f_code.co_name} at {f.f_code.co_filename}:{f.f_lineno}" for f in frames[:32])
        self._state |= {"phase": phase, "stack": "\n".join(stack)}

    def _poll(self, writes: bool) -> bool:
        frames = frames_from(sys._current_frames().get(self._training_thread))
        is_training = any(frame is self._loop for frame in frames)
        with guarded("The heartbeat cannot be written"), self._writing:
            if is_training and not self._ended.is_set():
                self._sample_stack(frames)
                if writes:
                    self._write()
        return is_training

    def _run(self) -> None:
        polls = absences = 0
        while not self._ended.wait(1 / POLLS_PER_HEARTBEAT):
            absences = 0 if self._poll(polls % POLLS_PER_HEARTBEAT == 0) else absences + 1
            polls += 1
            # Wait one heartbeat, so that a fatal exception can report its details first.
            if absences == POLLS_PER_HEARTBEAT:
                self._on_left()
                return
