"""Converts the completions of GRPO and RLOO to sample records.

TRL gathers each batch's texts and advantages in `trainer._logs`. Lengths, finish reasons and dataset columns
are known only to the rank that generated them, when it scores them. That metadata reaches rank 0 in small
files, since a collective of our own could hang the job.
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
    is_eval: bool
    scores: Any  # a tensor [samples of all ranks, reward functions]
    own_metadata: list[Record]


def text_of(content: Any) -> str:
    """The text of a string, a message's list of parts, or a chat."""
    if isinstance(content, list):
        return "\n\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        calls = [str(call) for call in content.get("tool_calls") or []]
        return text_of([content.get("content"), content.get("text"), *calls])
    return content if isinstance(content, str) else ""


class Completions:
    def __init__(self, trainer: Any, folder: RunFolder, started: Callable[[], float | None]) -> None:
        """`started` returns the launch's start time, or None while this rank is not part of the run."""
        self._trainer = trainer
        self._folder = folder
        self._started = started
        self._batches = 0
        self._latest: Batch | None = None
        self._rows: dict[int, int] = {}
        self._counts: Counter[tuple[str, int]] = Counter()
        self._restores: list[Callable[[], None]] = []
        self._tool_masks: list[list[int]] = []  # of the batch that is scored next
        self.own_tokens = 0
        self.all_tokens = 0
        if hasattr(trainer, "_calculate_rewards") and hasattr(trainer, "_logs"):
            self._hook_rewards()
            if hasattr(trainer, "_tool_call_loop"):
                self._hook_tools()
        elif hasattr(trainer, "reward_funcs"):
            warn_once("This trainer does not expose its completions, so the run has curves but no samples.")

    def close(self) -> None:
        for restore in self._restores:
            restore()

    def _replace_method(self, name: str, replacement: Callable[..., Any]) -> None:
        trainer = self._trainer
        own = vars(trainer).get(name)

        def restore() -> None:
            if vars(trainer).get(name) is replacement:
                delattr(trainer, name)
                if own is not None:
                    setattr(trainer, name, own)

        setattr(trainer, name, replacement)
        self._restores.append(restore)

    def _hook_tools(self) -> None:
        run_tools = self._trainer._tool_call_loop

        def run_and_keep_masks(*arguments: Any, **named: Any) -> Any:
            result = run_tools(*arguments, **named)
            with guarded("Some samples' lengths include their tool results"):
                self._tool_masks = list(result[0])
            return result

        self._replace_method("_tool_call_loop", run_and_keep_masks)

    def _hook_rewards(self) -> None:
        trainer = self._trainer
        score = trainer._calculate_rewards

        def score_and_record(*arguments: Any, **named: Any) -> Any:
            self._batches += 1
            metadata: list[Record] = []
            # Write before scoring, which ends in a gather, so that the files exist when rank 0 returns.
            with guarded("Some samples lack their length and columns"):
                metadata = self._metadata(arguments[0], arguments[2], arguments[3])
                if trainer.args.process_index > 0 and self._started() is not None:
                    write_json(
                        self._metadata_file(self._batches, trainer.args.process_index), {"facts": metadata}
                    )
            scores = score(*arguments, **named)
            with guarded("Some samples are not recorded"):
                training = trainer.model.training
                step = trainer.state.global_step + training
                self._latest = Batch(self._batches, step, not training, scores.detach().clone(), metadata)
            return scores

        self._replace_method("_calculate_rewards", score_and_record)

    def _metadata_file(self, batch: int, rank: int) -> Path:
        return self._folder.heartbeats / f"{self._started()}-{batch}-{rank}.facts"

    def _metadata(
        self, rows: list[Record], completions: list[Any], token_ids: list[list[int]]
    ) -> list[Record]:
        trainer = self._trainer
        tokenizer = getattr(trainer.processing_class, "tokenizer", trainer.processing_class)
        eos_ids = {*getattr(trainer, "eos_token_ids", []), tokenizer.eos_token_id, tokenizer.pad_token_id}
        redact = getattr(sys.modules.get("trl.trainer.utils"), "redact_secrets", lambda value: value)
        masks, self._tool_masks = self._tool_masks, []
        has_tools = list(map(len, masks)) == list(map(len, token_ids))
        lengths = [sum(mask) for mask in masks] if has_tools else [len(ids) for ids in token_ids]
        if trainer.model.training:
            self.own_tokens += sum(lengths)
        return [
            {
                "columns": redact({name: value for name, value in row.items() if name != "prompt"}),
                "length": length,
                "finish": "end" if len(ids) > 0 and ids[-1] in eos_ids else "length",
            }
            | ({"turns": completion} if has_tools else {})
            for row, completion, ids, length in zip(rows, completions, token_ids, lengths, strict=True)
        ]

    def _all_metadata(self, batch: Batch, per_rank: int) -> list[Record]:
        metadata = batch.own_metadata or [{}] * per_rank
        for rank in range(1, self._trainer.args.world_size):
            file = self._metadata_file(batch.number, rank)
            rank_metadata = read_json(file).get("facts", [])
            file.unlink(missing_ok=True)
            metadata = metadata + (rank_metadata if len(rank_metadata) == per_rank else [{}] * per_rank)
        return metadata

    def take(self) -> list[Record]:
        """On rank 0: the samples scored since the last call, if any. `add_ids` completes their records."""
        batch, self._latest = self._latest, None
        if batch is None:
            return []
        trainer = self._trainer
        weights = reward_weights(trainer)
        scores = batch.scores.tolist()
        per_rank = len(scores) // trainer.args.world_size
        metadata = self._all_metadata(batch, per_rank)
        kept = min(len(scores), len(trainer._logs["prompt"]))
        if kept < len(scores):
            warn_once(
                f"TRL keeps {kept} of an eval batch's {len(scores)} completions, so the others are not "
                "recorded. Lower per_device_eval_batch_size to record all."
            )
        prompts, texts, advantages = (
            list(trainer._logs[name])[-kept:] for name in ("prompt", "completion", "advantages")
        )
        extra = {name: list(values)[-kept:] for name, values in trainer._logs.get("extra", {}).items()}
        samples = []
        for i, position in enumerate(range(len(scores) - kept, len(scores))):
            rewards = {
                n: None if math.isnan(s) else s for n, s in zip(weights, scores[position], strict=True)
            }
            terms = [weights[name] * score for name, score in rewards.items() if score is not None]
            columns = metadata[position].get("columns", {}) | {
                name: values[i] for name, values in extra.items() if len(values) == kept
            }
            if isinstance(prompts[i], list):
                columns["prompt_messages"] = prompts[i]
            samples.append(
                {
                    "step": batch.step,
                    "split": "eval" if batch.is_eval else "train",
                    "rank": position // per_rank,
                    "pass": 0,
                    "columns": columns,
                    "prompt": text_of(prompts[i]),
                    "response": text_of(texts[i]),
                    "finish": metadata[position].get("finish", ""),
                    "length": metadata[position].get("length"),
                    "reward": sum(terms) if terms else None,
                    "rewards": rewards,
                    "advantage": None if batch.is_eval else advantages[i],
                    "kl": None,
                }
                | ({"turns": metadata[position]["turns"]} if "turns" in metadata[position] else {})
            )
        if not batch.is_eval:
            self.all_tokens += sum(item.get("length", 0) for item in metadata)
        return samples

    def add_ids(self, samples: list[Record], eval_set_name: str = "") -> list[Record]:
        """Adds ids and groups. Eval samples also get a row: the prompt's position in the first evaluation."""
        trainer = self._trainer
        named = []
        for sample in samples:
            is_eval = sample["split"] == "eval"
            size = getattr(trainer, "num_generations_eval" if is_eval else "num_generations", None)
            stem = "-".join(filter(None, [sample["split"], eval_set_name]))
            position = self._counts[stem, sample["step"]]
            self._counts[stem, sample["step"]] += 1
            names = {"set": eval_set_name or None, "group": position // (size or trainer.num_generations)}
            if is_eval:
                names["row"] = self._rows.setdefault(hash((stem, sample["prompt"])), len(self._rows))
            named.append({"id": f"{stem}-{sample['step']}-{position}", **sample, **names, "tokens": None})
        return named
