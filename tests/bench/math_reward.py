"""Seconds of the `math` reward for 1,000 GSM8K model solutions on one core, beside math-verify alone."""

import json
import os
import subprocess
import sys
import time

from programs import DATA, answers, set_flags

ALONE = """import json, sys
from math_verify import parse, verify
for right, given in json.load(sys.stdin):
    verify(parse(right), parse(given))"""


def main():
    rows = map(
        json.loads, (DATA / "gsm8k" / "example_model_solutions.first300.jsonl").read_text().splitlines()
    )
    solutions = [(row, one) for row in rows for one in row.values() if isinstance(one, dict)][:1000]
    lines = [
        {"prompt": "q", "answer": row["ground_truth"], "response": one["solution"]} for row, one in solutions
    ]
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    flags = set_flags({"rewards": [{"type": "math"}]})
    answers("score", "offline", *flags, lines=lines[:1])  # compiles the libraries, the first time

    began = time.monotonic()
    scores = answers("score", "offline", *flags, lines=lines)
    seconds = time.monotonic() - began
    pairs = [[f"${line[side].rpartition('A: ')[2]}$" for side in ("answer", "response")] for line in lines]
    began = time.monotonic()
    subprocess.run([sys.executable, "-c", ALONE], input=json.dumps(pairs), text=True, check=True)
    alone = time.monotonic() - began
    agreed = sum(
        score["reward"] == one["is_correct"] for score, (_, one) in zip(scores, solutions, strict=True)
    )
    print(
        json.dumps({"seconds": seconds, "library_seconds": alone, "ratio": seconds / alone, "agreed": agreed})
    )


if __name__ == "__main__":
    main()
