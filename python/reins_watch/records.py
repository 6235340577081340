"""What rank 0 writes: the run's settings, status, metrics, samples and events."""

import os
import sys
import time
from collections import deque
from typing import Any

from .completions import Completions
from .folder import Record, RunFolder, read_json, write_json
from .guard import guarded
from .heartbeat import has_live_writer
from .translation import algorithm_of, config_of, describe_trainer, eval_set_name, metrics_of
from .version import VERSION

FORMAT = 1


def launch_address() -> str:
    """The same on all ranks of one job, and different for a concurrent job."""
    return ":".join(
        os.environ.get(name, "") for name in ("MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID")
    )


def claim(folder: RunFolder, step: int) -> list[str]:
    """Prepares the folder for a job that starts at `step`, deleting no record. Returns what it did."""
    notes = []
    if not folder.is_free():
        if not folder.holds_watched_run():
            raise FileExistsError(
                f"{folder.root} holds other files. Pass ReinsCallback a new or empty folder"
            )
        if read_json(folder.manifest).get("format") != FORMAT:
            raise FileExistsError(f"{folder.root} has a newer format. Upgrade reins-watch")
        if has_live_writer(folder):
            raise FileExistsError(f"Another job is writing {folder.root}. Pass ReinsCallback another folder")
        if step == 0:
            earlier = folder.move_aside()
            notes.append(f"The run that was in this folder is now in {earlier.root}.")
            with guarded("The earlier run is not in the list of runs"):
                earlier.remember()
    folder.make()
    for left in folder.heartbeats.glob("*.facts"):
        left.unlink()
    if step > 0:
        notes.append(f"Resuming from the checkpoint of step {step}.")
        if aside := folder.roll_back_to(step):
            notes.append(f"Later records were moved to {aside.relative_to(folder.root)}.")
    return notes


class Records:
    def __init__(self, folder: RunFolder, trainer: Any, name: str, started: float) -> None:
        self._folder = folder
        self._trainer = trainer
        self._name = name
        self._step: int = trainer.state.global_step
        self._status: Record = {
            "name": name,
            "state": "running",
            "steps": trainer.state.max_steps,
            "pid": os.getpid(),
            "checkpoint_step": self._step or None,
            "started": started,
            "watched": describe_trainer(trainer),
            "launch": launch_address(),
        }
        self._pending_metrics: Record = {}  # a step's metrics, while an evaluation may still add to them
        self._written_step = self._step if self._step > 0 else -1
        self._eval_samples: list[Record] = []  # buffered until the eval log names their set
        self._recent_seconds: deque[float] = deque(maxlen=20)
        self._unlogged_seconds: list[float] = []
        self._logged_tokens = 0

    def begin(self, notes: list[str]) -> None:
        folder, trainer = self._folder, self._trainer
        write_json(folder.root / "config.json", config_of(trainer, self._name))
        with guarded("The trainer's own settings are not recorded"):
            write_json(folder.root / "trainer.json", trainer.args.to_dict())  # to_dict masks access tokens
        if not (folder.root / "label.json").exists():
            write_json(folder.root / "label.json", {"title": self._name, "notes": ""})
        libraries = (name for name in ("trl", "transformers", "torch") if name in sys.modules)
        versions = {"reins-watch": VERSION} | {name: str(sys.modules[name].__version__) for name in libraries}
        self._publish()
        first: Record = {"format": FORMAT, "created": time.time(), "parent": None, "models": {}, "data": {}}
        now = {"versions": versions, "watched": self._status["watched"]}
        write_json(folder.manifest, first | read_json(folder.manifest) | now)
        for note in notes:
            folder.add_event(self._step, "info", note)
        folder.add_event(self._step, "state", f"Training with {self._status['watched']}.", state="running")
        with guarded("The run is not in the list of runs, so open its folder"):
            folder.remember()

    def add_samples(self, completions: Completions) -> None:
        samples = completions.take()
        if samples and samples[0]["split"] == "eval":
            self._eval_samples += samples
        elif samples:
            self._folder.append("samples", completions.add_ids(samples))

    def end_step(self, seconds: float) -> None:
        self._step = self._trainer.state.global_step
        self._recent_seconds.append(seconds)
        self._unlogged_seconds.append(seconds)
        left = self._status["steps"] - self._step
        self._status["seconds_left"] = left * sum(self._recent_seconds) / len(self._recent_seconds)
        self._publish()

    def add_log(self, logs: Record, completions: Completions) -> None:
        if "train_runtime" in logs:
            return  # the summary of the whole training
        metrics = metrics_of(logs, algorithm_of(self._trainer))
        if (eval_set := eval_set_name(logs)) is not None:
            samples, self._eval_samples = self._eval_samples, []
            with guarded("Some samples are not recorded"):
                self._folder.append("samples", completions.add_ids(samples, eval_set))
        elif seconds := self._unlogged_seconds:
            metrics["time/step"] = sum(seconds) / len(seconds)
            if tokens := completions.all_tokens - self._logged_tokens:
                metrics["time/tokens_per_second"] = tokens / sum(seconds)
            self._logged_tokens, self._unlogged_seconds = completions.all_tokens, []
        self._pending_metrics |= metrics

    def flush_metrics(self) -> None:
        line, self._pending_metrics = self._pending_metrics, {}
        if not line:
            return
        if self._step <= self._written_step:
            text = f"Step {self._step} has its metrics already, so later values are stored in this event."
            self._folder.add_event(self._step, "info", text, metrics=line)
            return
        self._folder.append("metrics", [{"step": self._step} | line])
        self._written_step = self._step
        if "loss/total" in line:
            loss = None if "reward/mean" in line else line["loss/total"]
            self._status |= {"reward": line.get("reward/mean"), "kl": line.get("kl/sequence"), "loss": loss}
            self._publish()

    def add_checkpoint(self) -> None:
        args = self._trainer.args
        if "epoch" not in (args.eval_strategy, args.logging_strategy) or args.save_strategy == "epoch":
            self.flush_metrics()
        path = os.path.abspath(os.path.join(args.output_dir, f"checkpoint-{self._step}"))
        self._folder.add_event(self._step, "checkpoint", f"The trainer saved step {self._step}.", path=path)
        self._status["checkpoint_step"] = self._step
        self._publish()

    def end(self, state: str) -> None:
        with guarded("The last step's metrics are not recorded"):
            self.flush_metrics()
            self._folder.add_event(
                self._step, "state", f"The run {state} after step {self._step}.", state=state
            )
        self._status |= {"state": state, "seconds_left": None}
        self._publish()

    def _publish(self) -> None:
        write_json(self._folder.status, self._status | {"step": self._step})
