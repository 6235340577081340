"""The completions of GRPO and RLOO as sample records.

TRL gathers each batch's texts and advantages in `trainer._logs`. Lengths, ends and the data's columns are
known only to the rank that generated them, when it scores them. They reach rank 0 in small files, since a
collective of our own could hang the job.
"""

import math
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .folder import Record, RunFolder, read_json, write_json
from .guard import guarded, warn_once
from .translation import reward_weights


@dataclass
class Batch:
    number: int
    step: int
    held_out: bool
    scores: Any  # a tensor [samples of all ranks, reward functions]
    own_facts: list[Record]


def text_of(content: Any) -> str:
    """Of a text, a message's list of parts, or a chat."""
    if isinstance(content, list):
        return "\n\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        calls = [str(call) for call in content.get("tool_calls") or []]
        return text_of([content.get("content"), content.get("text"), *calls])
    return content if isinstance(content, str) else ""


class Completions:
    def __init__(self, trainer: Any, folder: RunFolder, started: Callable[[], float | None]) -> None:
        """`started` tells the launch apart, and is None while this rank is not part of the run."""
        self._trainer = trainer
        self._folder = folder
        self._started = started
        self._batches = 0
        self._latest: Batch | None = None
        self._rows: dict[int, int] = {}
        self._counts: Counter[tuple[str, int]] = Counter()
        self._restore: Callable[[], None] = lambda: None
        self.own_tokens = 0
        self.all_tokens = 0
        if hasattr(trainer, "_calculate_rewards") and hasattr(trainer, "_logs"):
            self._listen()
        elif hasattr(trainer, "reward_funcs"):
            warn_once("This trainer keeps its completions elsewhere, so the run has curves but no samples.")

    def close(self) -> None:
        self._restore()

    def _listen(self) -> None:
        trainer = self._trainer
        score = trainer._calculate_rewards
        was_own = "_calculate_rewards" in vars(trainer)

        def score_and_note(*arguments: Any, **named: Any) -> Any:
            self._batches += 1
            facts: list[Record] = []
            # Before the scoring, which ends in a gather: so rank 0 finds the files when that returns.
            with guarded("Some samples lack their length and columns"):
                facts = self._facts(arguments[0], arguments[3])
                if trainer.args.process_index > 0 and self._started() is not None:
                    write_json(self._facts_file(self._batches, trainer.args.process_index), {"facts": facts})
            scores = score(*arguments, **named)
            with guarded("Some samples are not recorded"):
                training = trainer.model.training
                step = trainer.state.global_step + training
                self._latest = Batch(self._batches, step, not training, scores.detach().clone(), facts)
            return scores

        def restore() -> None:
            if vars(trainer).get("_calculate_rewards") is score_and_note:
                del trainer._calculate_rewards
                if was_own:
                    trainer._calculate_rewards = score

        trainer._calculate_rewards = score_and_note
        self._restore = restore

    def _facts_file(self, batch: int, rank: int) -> Path:
        return self._folder.heartbeats / f"{self._started()}-{batch}-{rank}.facts"

    def _facts(self, rows: list[Record], token_ids: list[list[int]]) -> list[Record]:
        trainer = self._trainer
        tokenizer = getattr(trainer.processing_class, "tokenizer", trainer.processing_class)
        ends = {*getattr(trainer, "eos_token_ids", []), tokenizer.eos_token_id, tokenizer.pad_token_id}
        redact = getattr(sys.modules.get("trl.trainer.utils"), "redact_secrets", lambda value: value)
        if trainer.model.training:
            self.own_tokens += sum(map(len, token_ids))
        return [
            {
                "columns": redact({name: value for name, value in row.items() if name != "prompt"}),
                "length": len(ids),
                "finish": "end" if len(ids) > 0 and ids[-1] in ends else "length",
            }
            for row, ids in zip(rows, token_ids, strict=True)
        ]

    def _all_facts(self, batch: Batch, share: int) -> list[Record]:
        facts = batch.own_facts or [{}] * share
        for rank in range(1, self._trainer.args.world_size):
            file = self._facts_file(batch.number, rank)
            theirs = read_json(file).get("facts", [])
            file.unlink(missing_ok=True)
            facts = facts + (theirs if len(theirs) == share else [{}] * share)
        return facts

    def take(self) -> list[Record]:
        """On rank 0: the batch that was scored since the last call, if any. `name` completes its records."""
        batch, self._latest = self._latest, None
        if batch is None:
            return []
        trainer = self._trainer
        weights = reward_weights(trainer)
        scores = batch.scores.tolist()
        share = len(scores) // trainer.args.world_size
        facts = self._all_facts(batch, share)
        kept = min(len(scores), len(trainer._logs["prompt"]))
        if kept < len(scores):
            warn_once(
                f"TRL keeps {kept} of a held-out batch's {len(scores)} completions, so the others are not "
                "recorded. Lower per_device_eval_batch_size to record all."
            )
        prompts, texts, advantages = (
            list(trainer._logs[name])[-kept:] for name in ("prompt", "completion", "advantages")
        )
        extra = {name: list(values)[-kept:] for name, values in trainer._logs.get("extra", {}).items()}
        samples = []
        for at, place in enumerate(range(len(scores) - kept, len(scores))):
            rewards = {n: None if math.isnan(s) else s for n, s in zip(weights, scores[place], strict=True)}
            terms = [weights[name] * score for name, score in rewards.items() if score is not None]
            columns = facts[place].get("columns", {}) | {
                name: values[at] for name, values in extra.items() if len(values) == kept
            }
            if isinstance(prompts[at], list):
                columns["prompt_messages"] = prompts[at]
            samples.append(
                {
                    "step": batch.step,
                    "split": "eval" if batch.held_out else "train",
                    "rank": place // share,
                    "pass": 0,
                    "columns": columns,
                    "prompt": text_of(prompts[at]),
                    "response": text_of(texts[at]),
                    "finish": facts[place].get("finish", ""),
                    "length": facts[place].get("length"),
                    "reward": sum(terms) if terms else None,
                    "rewards": rewards,
                    "advantage": None if batch.held_out else advantages[at],
                    "kl": None,
                }
            )
        if not batch.held_out:
            self.all_tokens += sum(fact.get("length", 0) for fact in facts)
        return samples

    def name(self, samples: list[Record], held_out_set: str = "") -> list[Record]:
        """Adds ids and groups, and to held-out samples a row: the prompt's place in the first evaluation."""
        trainer = self._trainer
        named = []
        for sample in samples:
            held_out = sample["split"] == "eval"
            size = getattr(trainer, "num_generations_eval" if held_out else "num_generations", None)
            stem = "-".join(filter(None, [sample["split"], held_out_set]))
            place = self._counts[stem, sample["step"]]
            self._counts[stem, sample["step"]] += 1
            names = {"set": held_out_set or None, "group": place // (size or trainer.num_generations)}
            if held_out:
                names["row"] = self._rows.setdefault(hash((stem, sample["prompt"])), len(self._rows))
            named.append({"id": f"{stem}-{sample['step']}-{place}", **sample, **names, "tokens": None})
        return named
