"""A job with a Python reward."""

import json

import pytest


@pytest.fixture
def python_job(tmp_path):
    """The offline preset over numbered rows, with the given source as its reward."""
    rows = tmp_path / "rows.jsonl"
    rows.write_text(
        "".join(json.dumps({"prompt": f"row {n}", "n": n, "answer": str(n)}) + "\n" for n in range(40))
    )

    def settings(source, **reward):
        (tmp_path / "reward.py").write_text(source)
        return {
            "steps": 2,
            "data": {"train": rows, "shuffle": False},
            "batch": {"prompts": 8, "epochs": 1},
            "checkpoint.every": 0,
            "rewards": [{"name": "mine", "type": "python", "file": tmp_path / "reward.py"} | reward],
        }

    return settings
