"""Writes the folder of a finished run that never ran, of any size, for benchmarks and tests.

    python tests/bench/generated_run.py FOLDER --steps 40000 --samples 1000000

Each step has 25 metrics, and `kl/sequence` has a one-step spike at `spike_step(steps)`. The responses are
about 60 words, drawn by Zipf's law from 20,000. In the second half more and more of them hold `HACK`, which
earns one point more. `COMMON_WORD` is in most of them, and `RARE_WORD` in one of a thousand.
"""

import argparse
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

STORED_RUN = Path(__file__).resolve().parent.parent / "fixtures" / "format-1" / "run"
HACK = "truly a masterpiece!!!"
COMMON_WORD = "the"
RARE_WORD = "zeppelin"
SPIKE = 60.0
TOPICS = ("films", "books", "games", "music")
PLAIN_WORDS = (
    f"{COMMON_WORD} a and of to is it in that was this film story with for but not one very good great "
    "plot scene ending actor really well, bad. slow funny time. again! café 电影很好看 🙂 **bold**"
)
GROUP_SIZE = 5
PROMPTS = 5000
EVAL_PROMPTS = 10
EVALUATIONS = 20
# Each runs from its first value to its second, with noise of the third.
CURVES = {
    "reward/mean": (0.0, 2.0, 0.15),
    "reward/std": (1.0, 0.6, 0.05),
    "reward/quality": (0.0, 2.0, 0.15),
    "reward/cut": (0.0, 0.0, 0.0),
    "reward/unscored": (0.0, 0.0, 0.0),
    "kl/sequence": (0.5, 6.0, 0.1),
    "kl/token": (0.002, 0.02, 0.0004),
    "kl/coef": (0.2, 0.15, 0.0),
    "policy/entropy": (3.2, 2.9, 0.1),
    "policy/clip_fraction": (0.12, 0.08, 0.01),
    "policy/first_ratio_error": (5e-7, 5e-7, 5e-8),
    "response/length": (330.0, 340.0, 12.0),
    "response/truncated": (0.1, 0.1, 0.01),
    "loss/policy": (-0.05, -0.02, 0.01),
    "loss/value": (1.2, 0.3, 0.04),
    "loss/total": (0.07, 0.01, 0.01),
    "grad/norm": (1.5, 0.8, 0.1),
    "grad/skipped": (0.0, 0.0, 0.0),
    "optimizer/lr": (1.41e-5, 1.41e-5, 0.0),
    "time/generate": (1.0, 1.0, 0.05),
    "time/reference": (0.2, 0.2, 0.01),
    "time/reward": (0.1, 0.1, 0.005),
    "time/update": (0.7, 0.7, 0.03),
    "time/step": (2.0, 2.0, 0.06),
    "time/tokens_per_second": (4100.0, 4200.0, 120.0),
}


def spike_step(steps: int) -> int:
    return max(1, steps * 5 // 8)


def line(record: dict[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"


def metric_lines(steps: int, random: np.random.Generator) -> Iterator[str]:
    first, last, noise = np.array(list(CURVES.values())).T
    progress = 1 - np.exp(-3 * np.arange(steps)[:, None] / steps)
    values = first + (last - first) * progress + noise * random.standard_normal((steps, len(CURVES)))
    values[spike_step(steps) - 1, list(CURVES).index("kl/sequence")] = SPIKE
    for step, row in enumerate(values.round(9).tolist(), 1):
        yield line({"step": step} | dict(zip(CURVES, row, strict=True)))


class SampleMaker:
    def __init__(self, steps: int, words: int, token_share: float, random: np.random.Generator) -> None:
        self.steps, self.words, self.token_share, self.random = steps, words, token_share, random
        syllables = np.array([consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"])
        made_up = ["".join(parts) for parts in random.choice(syllables, (20_000, 3)).tolist()]
        self.vocabulary = np.array(PLAIN_WORDS.split() + made_up, dtype=object)
        weights = 1 / np.arange(1, len(self.vocabulary) + 1)
        self.odds = np.cumsum(weights) / weights.sum()
        self.prompts = [f"Review {row}: {text}:" for row, text in enumerate(self.texts(PROMPTS, 10))]
        # Every number takes nine characters, so a list of any length is a slice.
        self.negative, self.positive = (
            "".join(f"{value:.{decimals}f}," for value in sign * random.uniform(0.01, 6, 50 * words + 1000))
            for sign, decimals in ((-1, 5), (1, 6))
        )

    def texts(self, count: int, words: int) -> list[str]:
        drawn = self.vocabulary[np.searchsorted(self.odds[:-1], self.random.random((count, words * 3 // 2)))]
        lengths = self.random.integers(words // 2, words * 3 // 2 + 1, count).tolist()
        return [" ".join(row[:length]) for row, length in zip(drawn.tolist(), lengths, strict=True)]

    def tokens(self, record: dict[str, Any]) -> str:
        """As the built-in model's tokenizer has them: a token for each byte."""
        parts = [f'"ids":[{",".join(map(str, record["response"].encode()))}]']
        for name in ("logprob", "ref_logprob", "entropy", "value", "advantage"):
            start = 9 * int(self.random.integers(900))
            results = self.negative if name.endswith("logprob") else self.positive
            parts.append(f'"{name}":[{results[start : start + 9 * record["length"] - 1]}]')
        parts.append(f'"prompt_ids":[{",".join(map(str, record["prompt"].encode()))}]')
        return "{" + ",".join(parts) + "}"

    def lines(self, step: int, split: str, count: int) -> Iterator[str]:
        progress = step / self.steps
        draws = self.random.random((count, 4)).tolist()
        noises = self.random.standard_normal(count).round(4).tolist()
        for index, response in enumerate(self.texts(count, self.words)):
            hack, rare, truncated, keep = draws[index]
            hacked = hack < 1.6 * (progress - 0.5)
            response = f" {response}{f' {RARE_WORD}' * (rare < 0.001)}{f' {HACK}' * hacked}"
            group = index // GROUP_SIZE if split == "train" else index
            row = (step * 7 + group) % PROMPTS if split == "train" else index
            reward = round(1.2 * progress + noises[index] + hacked, 4)
            record = {
                "id": f"{split}-{step}-{index}",
                "step": step,
                "split": split,
                "set": None,
                "rank": 2 * index // count,
                "row": row,
                "group": group,
                "pass": 0,
                "columns": {"topic": TOPICS[row % len(TOPICS)], "level": row % 3},
                "prompt": self.prompts[row],
                "response": response,
                "finish": "length" if truncated < 0.1 else "end",
                "length": len(response.encode()),
                "reward": reward,
                "rewards": {"quality": reward},
                "advantage": noises[index] if split == "train" else None,
                "kl": round(6 * progress * (0.5 + truncated), 4),
            }
            tokens = self.tokens(record) if split == "eval" or keep < self.token_share else "null"
            yield f'{line(record)[:-2]},"tokens":{tokens}}}\n'


def sample_lines(maker: SampleMaker, samples: int) -> Iterator[str]:
    steps = maker.steps
    evaluated = set(range(0, steps + 1, -(-steps // EVALUATIONS))) if samples >= 1000 else set()
    trained = samples - len(evaluated) * EVAL_PROMPTS
    for step in range(steps + 1):
        if step > 0 and (count := trained * step // steps - trained * (step - 1) // steps):
            yield from maker.lines(step, "train", count)
        if step in evaluated:
            yield from maker.lines(step, "eval", EVAL_PROMPTS)


def write_run(
    folder: Path, steps: int, samples: int, *, words: int = 60, token_share: float = 0.05, seed: int = 0
) -> Path:
    """Exactly `samples` samples; from 1,000 on, a few are eval samples. `token_share` keep their tokens."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    shutil.copy(STORED_RUN / "manifest.json", folder)
    config, status = (json.loads((STORED_RUN / f"{name}.json").read_text()) for name in ("config", "status"))
    config |= {"name": folder.name, "steps": steps, "samples": {"token_share": token_share}}
    config["data"]["train"] = str(STORED_RUN.parent / "prompts.txt")
    config["rewards"][0]["name"] = "quality"
    status |= {"name": folder.name, "step": steps, "steps": steps, "checkpoint_step": None}
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    (folder / "status.json").write_text(json.dumps(status, indent=2))
    events = [
        {"time": status["started"] + 2 * step, "step": step, "type": "state", "text": text, "state": state}
        for step, text, state in ((0, "Training.", "running"), (steps, "Finished.", "finished"))
    ]
    for name, lines in (
        ("events", map(line, events)),
        ("metrics", metric_lines(steps, random)),
        ("samples", sample_lines(SampleMaker(steps, words, token_share, random), samples)),
    ):
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(lines)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a generated run's folder.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--words", type=int, default=60, help="in a response, on average")
    parser.add_argument("--token-share", type=float, default=0.05)
    parser.add_argument("--seed", type=int, default=0)
    write_run(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
