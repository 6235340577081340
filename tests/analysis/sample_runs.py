"""Writes run folders with made-up samples, and queries them."""

import json
import random

from bench.generated_run import write_run
from programs import answers

TEXTS = [
    "A cat sat.",
    "Scatter the CATS!!!",
    "**bold** and 100% sure",
    "这部电影很好看",
    "nice 🙂🙂 cat👍🏽",
    'she said "NEAR(a b)" OR col:umn* -x',
    "ÉCOLE Straße ΟΔΟΣ",
    "don't\nstop",
    "a\0b sat cat",
    "",
]


def sample(step, index, **fields):
    split = fields.get("split", "train")
    return {
        "id": f"{split}-{step}-{index}",
        "step": step,
        "split": split,
        "set": None,
        "rank": index % 2,
        "row": index // 2,
        "group": index // 2,
        "pass": 0,
        "columns": {},
        "prompt": f"Prompt {index // 2}:",
        "response": "",
        "finish": "end",
        "reward": 0.0,
        "rewards": {},
        "advantage": None,
        "kl": None,
        "tokens": None,
    } | fields


def varied(steps):
    records = []
    for step in steps:
        draw = random.Random(step)
        for index in range(12):
            reward = None if index == 7 else round(draw.gauss(0, 1), 1)
            eval_data = {"split": "eval", "set": "hard" if index == 11 else None} if index > 8 else {}
            records.append(
                sample(
                    step,
                    index,
                    response=draw.choice(TEXTS),
                    reward=reward,
                    rewards={"r": reward},
                    finish=draw.choice(["end", "length"]),
                    columns={"topic": draw.choice(["films", "Zoology"]), "level": draw.choice([2, 10, 2.5])},
                    **draw.choice([{"length": index}, {"tokens": {"ids": [65] * index}}, {}]),
                    **eval_data,
                )
            )
    return records


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def run_of(folder, records):
    write_run(folder, 1, 0)
    (folder / "samples.jsonl").write_bytes(as_lines(records))
    return folder


def append(run, data):
    with (run / "samples.jsonl").open("ab") as file:
        file.write(data)


def found(run, *flags):
    return answers("samples", run, *flags, lines=())


def query_service(run, **request):
    lines = answers("samples", run, "--serve", lines=[{"id": 1, "wait": True} | request])
    (reply,) = [line for line in lines if "id" in line]
    return reply


def ids(records):
    return [record["id"] for record in records]
