"""Writes many short runs with different settings, for the runs table's benchmark."""

import json
import os
from pathlib import Path

from generated_run import write_run

RATES = (1e-5, 3e-5, 1e-4, 3e-4, 1e-3)
STEPS = 200


def write_table_runs(runs: Path, count: int) -> None:
    """Sweeps of five learning rates over five seeds, and one folder that is not a run."""
    model = write_run(runs / ".model", STEPS, 0)
    config, status = (json.loads((model / f"{name}.json").read_text()) for name in ("config", "status"))
    config["data"]["eval"] = config["data"]["train"]
    span = {"phase": "generate", "start": status["started"], "seconds": 0.019, "waited": 0.004}
    status["ranks"] = [rank | {"timeline": [span] * 24} for rank in status["ranks"]]  # as in a real run
    *earlier, last = (model / "metrics.jsonl").read_text().splitlines(keepends=True)
    for number in range(count):
        folder = runs / f"run-{number}"
        folder.mkdir()
        sweep, seed, rate = f"sweep-{number // 25}", number // 5 % 5, RATES[number % 5]
        for name in ("manifest.json", "events.jsonl", "samples.jsonl"):
            os.link(model / name, folder / name)
        files = {
            "config": config | {"seed": seed, "optimizer": config["optimizer"] | {"lr": rate}},
            "status": status | {"started": status["started"] + number},
            "label": {"title": f"{sweep}-seed={seed}-lr={rate}", "notes": "", "sweep": sweep},
        }
        for name, content in files.items():
            (folder / f"{name}.json").write_text(json.dumps(content, indent=2))
        evaluated = json.loads(last) | {"eval/reward/mean": number * 37 % 101 / 100, "eval/kl/sequence": 6.0}
        (folder / "metrics.jsonl").write_text("".join(earlier) + json.dumps(evaluated) + "\n")
    (model / "manifest.json").unlink()
    (runs / "stray").mkdir()
