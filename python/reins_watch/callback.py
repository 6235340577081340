"""The callback that transformers' Trainer calls."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .completions import Completions
from .folder import Record, RunFolder
from .guard import guarded
from .heartbeat import frames_from
from .records import Records
from .watch import Watch


class ReinsCallback:
    """Writes a run folder that `reins` and its window follow live. Its errors never stop the training.

    folder: by default `reins` in the trainer's `output_dir`. All ranks should see the same one.
    name: shown in the list of runs; by default the trainer's `run_name`, or the last part of `output_dir`.
    silent_seconds: how long a rank's heartbeat may be missing before the rank is reported as silent.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        name: str | None = None,
        silent_seconds: float = 30,
    ) -> None:
        if not silent_seconds >= 2:
            raise ValueError(
                f"silent_seconds is {silent_seconds}, but heartbeats are one second apart. Use 2 or more."
            )
        self._folder = folder
        self._name = name
        self._silent_seconds = silent_seconds
        self._watch: Watch | None = None

    def __getattr__(self, name: str) -> Callable[..., None]:
        """Ignores all other events, so that no base class from transformers is needed."""
        if name.startswith("on_"):
            return lambda *arguments, **named: None
        raise AttributeError(name)

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        earlier, self._watch = self._watch, None
        with guarded("This job is not watched"):
            if earlier and not earlier.is_over:
                earlier.end("failed")
            # Callbacks do not receive the trainer, so find it on the call stack.
            owners = ((frame.f_locals.get("self"), frame) for frame in frames_from(sys._getframe()))
            trainer, loop = next(owner for owner in owners if hasattr(owner[0], "callback_handler"))
            output = Path(args.output_dir).resolve()
            folder = RunFolder(Path(self._folder or output / "reins").expanduser().resolve())
            has_name = args.run_name and args.run_name != args.output_dir
            name = self._name or (args.run_name if has_name else output.name)
            self._watch = Watch(trainer, loop, folder, name, self._silent_seconds)
            if self._watch.records:
                print(f"reins-watch: follow this job with `reins-gui {folder.root}`", file=sys.stderr)

    def on_step_begin(self, *arguments: Any, **kwargs: Any) -> None:
        self._with_watch("Some metrics are not recorded", Watch.begin_step)

    def on_substep_end(self, *arguments: Any, **kwargs: Any) -> None:
        self._with_records("Some samples are not recorded", Records.add_samples)

    on_prediction_step = on_substep_end

    def on_step_end(self, *arguments: Any, **kwargs: Any) -> None:
        self.on_substep_end()
        self._with_watch("The run's status is out of date", Watch.end_step)

    def on_log(self, args: Any, state: Any, control: Any, logs: Record | None = None, **kwargs: Any) -> None:
        self._with_records(
            "Some metrics are not recorded",
            lambda records, completions: records.add_log(logs or {}, completions),
        )

    def on_save(self, *arguments: Any, **kwargs: Any) -> None:
        self._with_records("A checkpoint is not recorded", lambda records, _: records.add_checkpoint())

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        ending = "finished" if state.global_step >= state.max_steps else "stopped"
        self._with_watch("The run's end is not recorded", lambda watch: watch.end(ending))
        self._watch = None

    def _with_watch(self, consequence: str, action: Callable[[Watch], object]) -> None:
        if self._watch and not self._watch.is_over:
            with guarded(consequence):
                action(self._watch)

    def _with_records(self, consequence: str, action: Callable[[Records, Completions], object]) -> None:
        self._with_watch(
            consequence, lambda watch: watch.records and action(watch.records, watch.completions)
        )
