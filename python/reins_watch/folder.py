"""A Reins run folder, format 1: creating it, appending records, and rolling it back on resume."""

import hashlib
import itertools
import json
import math
import os
import shutil
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def to_json(value: Any) -> Any:
    """Converts to JSON as Reins writes it: non-finite floats become "nan", "inf" or "-inf"."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(float(value))
    if isinstance(value, dict):
        return {str(key): to_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(part) for part in value]
    return value if value is None or isinstance(value, str | int) else f"<{type(value).__name__}>"


def encoded(value: Any, indent: int | None = None) -> bytes:
    separators = None if indent else (",", ":")
    text = json.dumps(to_json(value), ensure_ascii=False, indent=indent, separators=separators)
    return text.encode(errors="replace") + b"\n"


def write_json(file: Path, value: Any) -> None:
    """Writes atomically: readers see the old content or the new."""
    temporary = file.with_name(f"{file.name}.{os.getpid()}-{threading.get_ident()}.tmp")
    try:
        temporary.write_bytes(encoded(value, 2))
        temporary.replace(file)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(file)) from None


def read_json(file: Path) -> Record:
    """Empty if the file is missing or damaged."""
    try:
        value = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def end_of_step(file: Path, step: int) -> int:
    """The byte offset after the last complete line up to `step`. Steps never decrease, so this bisects."""
    with file.open("rb") as lines:
        low, high = 0, file.stat().st_size
        while low < high:
            middle = (low + high) // 2
            lines.seek(middle - 1 if middle > 0 else 0)
            if middle > 0:
                lines.readline()
            line = lines.readline()
            try:
                stays = line.endswith(b"\n") and json.loads(line)["step"] <= step
            except (ValueError, KeyError, TypeError):
                stays = False
            if stays:
                low = lines.tell()
            else:
                high = middle
        return low


class RunFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.status = root / "status.json"
        self.manifest = root / "manifest.json"
        self.heartbeats = root / "heartbeats"

    def heartbeat(self, rank: int) -> Path:
        return self.heartbeats / f"rank-{rank}.json"

    def log(self, rank: int) -> Path:
        return self.root / "logs" / f"rank-{rank}.log"

    def holds_watched_run(self) -> bool:
        return bool(read_json(self.manifest).get("watched"))

    def is_free(self) -> bool:
        return not self.root.exists() or not any(self.root.iterdir())

    def make(self) -> None:
        for folder in (self.heartbeats, self.log(0).parent):
            folder.mkdir(parents=True, exist_ok=True)
        for stream in ("metrics", "samples", "events"):
            (self.root / f"{stream}.jsonl").touch()

    def remember(self) -> None:
        """Puts the run in `reins list` and the window's list."""
        home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        links = home / "reins" / "elsewhere"
        links.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (links / hashlib.sha256(bytes(self.root)).hexdigest()[:16]).symlink_to(self.root)

    def move_aside(self) -> "RunFolder":
        """Renames the folder to NAME-1 or the next free number, and numbers the run's title likewise."""
        number = next(n for n in itertools.count(1) if not os.path.lexists(f"{self.root}-{n}"))
        moved = RunFolder(self.root.rename(f"{self.root}-{number}"))
        label = read_json(moved.root / "label.json")
        if label.get("title") == read_json(moved.status).get("name") and label.get("title"):
            write_json(moved.root / "label.json", label | {"title": f"{label['title']}-{number}"})
        return moved

    def append(self, stream: str, records: Iterable[Record]) -> None:
        """Appends all of the records or, if the write fails, none."""
        lines = memoryview(b"".join(map(encoded, records)))
        with (self.root / f"{stream}.jsonl").open("ab", buffering=0) as file:
            before = file.tell()
            try:
                while lines:
                    lines = lines[file.write(lines) :]
            except OSError:
                file.truncate(before)
                raise

    def add_event(self, step: int, kind: str, text: str, **details: Any) -> None:
        self.append("events", [{"time": time.time(), "step": step, "type": kind, "text": text, **details}])

    def roll_back_to(self, step: int) -> Path | None:
        """Moves later records and incomplete lines to a new folder under overtaken/, and returns it."""
        aside = None
        for stream in ("metrics", "samples", "events"):
            file = self.root / f"{stream}.jsonl"
            end = file.read_bytes().rfind(b"\n") + 1 if stream == "events" else end_of_step(file, step)
            if end == file.stat().st_size:
                continue
            if aside is None:
                folders = (self.root / "overtaken" / str(number) for number in itertools.count(1))
                aside = next(folder for folder in folders if not folder.exists())
                aside.mkdir(parents=True)
            with file.open("r+b") as records, (aside / file.name).open("wb") as copy:
                records.seek(end)
                shutil.copyfileobj(records, copy)
                copy.flush()
                records.truncate(end)
        return aside
