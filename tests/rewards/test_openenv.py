"""Training against a real OpenEnv server on loopback."""

import itertools
import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest
from episode_jobs import episode_job
from programs import Run

PYTHON = os.environ.get("REINS_OPENENV_PYTHON")
FILES = Path(__file__).parents[1] / "environments"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PYTHON, reason="set REINS_OPENENV_PYTHON to a Python that has `openenv`"),
]


@pytest.fixture
def served_job(tmp_path, monkeypatch, sessions):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [PYTHON, "-B", FILES / "openenv_server.py", str(listener.fileno()), str(sessions)]
        server = subprocess.Popen(command, pass_fds=[listener.fileno()])
    try:
        urllib.request.urlopen(f"{url}/health", timeout=300).close()
        monkeypatch.setenv("ADDER_URL", url)
        job = episode_job(tmp_path, "factory", (FILES / "openenv_client.py").read_text())
        job["environment"]["interpreter"] = PYTHON
        job["rewards"] = [
            {"type": "python", "file": tmp_path / "world.py", "interpreter": PYTHON, "workers": 1}
        ]
        yield job
    finally:
        server.kill()
        server.wait()


@pytest.mark.parametrize("sessions", [8])
def test_each_episode_has_a_session_and_later_steps_reuse_them(served_job, tmp_path):
    samples = Run(tmp_path / "run").train(served_job).samples()
    assert len(samples) == 16 and any(sample["reward"] > 0 for sample in samples)
    for sample in samples:
        calls = [call["function"] for turn in sample["turns"] for call in turn.get("tool_calls", [])]
        totals = [int(turn["content"]) for turn in sample["turns"] if turn["role"] == "tool"]
        assert (
            totals == list(itertools.accumulate(sum(c["arguments"].values()) for c in calls))[: len(totals)]
        )
        assert round(sample["reward"] * 100) >= max(totals, default=0)


@pytest.mark.parametrize("sessions", [1])
def test_a_server_with_one_session_fails_the_run_with_the_fix(served_job, tmp_path):
    run = Run(tmp_path / "run").train(served_job, expect=1)
    assert "give create_app() a max_concurrent_envs" in str(run.status())
