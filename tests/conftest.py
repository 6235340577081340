import json
import os
import signal
from textwrap import dedent

import pytest
from programs import Run, signal_if_live


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keeps the tests' runs out of the user's lists. Downloaded models stay in the shared cache."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))
    os.environ.pop("REINS_RUNS", None)


@pytest.fixture
def live(tmp_path):
    """Starts a detached run of the offline preset that would go on for hours, and ends it after the test."""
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
