import json
import os
import shutil
import signal
from pathlib import Path
from textwrap import dedent

import programs
import pytest
from chats import TEMPLATE, user
from programs import Run, signal_if_live, write_rows


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keeps the tests' runs out of the user's lists. Downloaded models stay in the shared cache."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))
    os.environ.pop("REINS_RUNS", None)


@pytest.fixture
def live(tmp_path):
    """Starts a detached run of the offline preset that would run for hours, and ends it after the test."""
    runs = []

    def start(**settings):
        run = Run(tmp_path / f"live-{len(runs)}")
        runs.append(run)
        run.train({"steps": 100_000, "checkpoint.every": 0, "eval.every": 0} | settings, "--detach")
        run.wait_for(lambda status: status["step"] >= 2)
        return run

    yield start
    for run in runs:
        signal_if_live(run.status(), signal.SIGKILL)


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    from small_models import small_job  # importing transformers takes seconds, and most tests need none

    return small_job(tmp_path_factory.mktemp("job"))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(dedent(content) if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return write


@pytest.fixture(scope="module")
def chat_job(job, tmp_path_factory):
    from small_models import save_family

    folder = tmp_path_factory.mktemp("chat")
    rows = [
        {"prompt": [user("Hi")]},
        {
            "prompt": [
                {"role": "system", "content": "Own"},
                user("A"),
                {"role": "assistant", "content": "B"},
                user("C"),
            ]
        },
        {"prompt": "plain"},
        {"prompt": [user("x" * 60 + "tail")]},
    ]
    return job | {
        "policy.model": save_family(folder / "policy", "llama", chat_template=TEMPLATE),
        "data": {"train": write_rows(folder / "rows.jsonl", rows), "shuffle": False, "max_prompt_tokens": 28},
        "data.chat": {"system": "S"},
        "batch": {"prompts": 4, "epochs": 1},
        "steps": 1,
    }


@pytest.fixture
def rank_script(tmp_path, monkeypatch):
    """Makes the test run a private copy of `reins`, whose reins-rank is the given shell script."""

    def install(script):
        folder = tmp_path / "install" / "bin"
        folder.mkdir(parents=True)
        (folder.parent / "share").symlink_to(programs.REINS.parent.parent / "share")
        monkeypatch.setattr(programs, "REINS", Path(shutil.copy(programs.REINS, folder)))
        (folder / "reins-rank").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "reins-rank").chmod(0o755)

    return install


@pytest.fixture
def idle_ranks(rank_script):
    """Ranks that never load, so a run holds its devices at no cost until it is stopped."""
    rank_script("exec cat <&3 >/dev/null")
