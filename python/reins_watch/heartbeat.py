"""What one rank says of itself each second, from a thread of its own that looks at the training's stack."""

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

LOOKS_PER_BEAT = 4
KEPT_PHASES = 24
# By a function on the stack. The first that is there counts.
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


def realm() -> str:
    """The same for two processes only if process numbers mean the same to both."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.is_symlink() else ''}"


def is_beating(folder: RunFolder) -> bool:
    """Whether another process leads a job that writes there."""
    beat = read_json(folder.heartbeat(0))
    if not beat or beat["phase"] == "ended" or beat["error"]:
        return False
    if beat["realm"] == realm():
        stat = Path(f"/proc/{beat['pid']}/stat")
        if beat["pid"] == os.getpid() or not stat.exists() or ") Z " in stat.read_text():
            return False
    return bool(time.time() - beat["time"] < beat["silent_seconds"])


def memory_of(device: Any) -> tuple[int, int]:
    """Now and at its peak: the GPU's, or else resident memory."""
    if device.type == "cuda":
        cuda = sys.modules["torch"].cuda
        return cuda.memory_allocated(device), cuda.max_memory_allocated(device)
    statm = Path("/proc/self/statm")
    now = int(statm.read_text().split()[1]) * resource.getpagesize() if statm.exists() else 0
    return now, max(now, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


class Heartbeat:
    """Made on the training's thread. `on_left` is called if `loop` leaves its stack before `end`."""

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
        self._looked = time.time()
        self._beat: Record = {
            "rank": args.process_index,
            "pid": os.getpid(),
            "host": socket.gethostname(),
            "realm": realm(),
            "device": str(args.device) if args.device.type != "cpu" else "cpu",
            "threads": sys.modules["torch"].get_num_threads() if "torch" in sys.modules else 0,
            "silent_seconds": silent_seconds,
            "phase": "load",
            "error": "",
            "timeline": [],
        }

    def start(self) -> None:
        threading.Thread(target=self._keep_beating, name="reins heartbeat", daemon=True).start()

    def tell_step(self, step: int, tokens_per_second: float) -> None:
        with self._writing:
            self._beat |= {"progress": step, "tokens_per_second": tokens_per_second}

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

    def write(self, **news: Any) -> None:
        with self._writing:
            self._beat |= news
            self._write()

    def _write(self) -> None:
        if (started := self._started()) is None:
            return
        now, peak = memory_of(self._device)
        self._beat |= {"started": started, "time": time.time()}
        write_json(self._file, self._beat | {"memory_bytes": now, "peak_memory_bytes": peak})

    def _look(self, frames: list[FrameType]) -> None:
        functions = {frame.f_code.co_name for frame in frames}
        phase = next((PHASES[name] for name in PHASES if name in functions), "update")
        before, self._looked = self._looked, time.time()
        timeline = self._beat["timeline"]
        if not timeline or timeline[-1]["phase"] != phase:
            timeline.append({"phase": phase, "start": before, "seconds": 0.0, "waited": 0.0})
            del timeline[:-KEPT_PHASES]
        timeline[-1]["seconds"] += self._looked - before
        if frames[0].f_code.co_filename.endswith("distributed_c10d.py"):
            timeline[-1]["waited"] += self._looked - before
        stack = (f"{f.f_code.co_name} at {f.f_code.co_filename}:{f.f_lineno}" for f in frames[:32])
        self._beat |= {"phase": phase, "stack": "\n".join(stack)}

    def _trains(self, writes: bool) -> bool:
        frames = frames_from(sys._current_frames().get(self._training_thread))
        trains = any(frame is self._loop for frame in frames)
        with guarded("The heartbeat cannot be written"), self._writing:
            if trains and not self._ended.is_set():
                self._look(frames)
                if writes:
                    self._write()
        return trains

    def _keep_beating(self) -> None:
        looks = absences = 0
        while not self._ended.wait(1 / LOOKS_PER_BEAT):
            absences = 0 if self._trains(looks % LOOKS_PER_BEAT == 0) else absences + 1
            looks += 1
            # An exception that ends the program has told more by then.
            if absences == LOOKS_PER_BEAT:
                self._on_left()
                return
