"""Reading a run executes no code, another user's code needs trust, and nothing private becomes readable."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from programs import BRIEF, Run, reins, set_flags, write_rows
from small_models import save_policy

MARKING = """
import pathlib
pathlib.Path({marker!r}).touch()
def reward(completions, **rest):
    return [len(text) for text in completions]
"""


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "ran"


@pytest.fixture
def reward(tmp_path, marker):
    (tmp_path / "their_reward.py").write_text(MARKING.format(marker=str(marker)))
    return {"type": "python", "file": tmp_path / "their_reward.py"}


@pytest.fixture
def received(tmp_path, reward, marker, monkeypatch):
    """A run as another account sees it."""
    settings = {"rewards": [reward], "data.eval": write_rows(tmp_path / "held.jsonl", [{"prompt": "a"}])}
    run = Run(tmp_path / "run").train(BRIEF | settings)
    reins("eval", run.folder)
    marker.unlink()
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another"))
    return run


def test_a_quick_check_starts_no_program_and_imports_no_file(tmp_path, reward, marker):
    program = tmp_path / "python"
    program.write_text(f"#!/bin/sh\ntouch '{marker}'\n")
    program.chmod(0o755)
    for given in (reward, reward | {"interpreter": program}):
        reins("check", "offline", "--quick", *set_flags(BRIEF | {"rewards": [given]}))
    assert not marker.exists()


@pytest.mark.slow
def test_another_users_run_executes_its_code_only_once_it_is_trusted(received, marker, tmp_path):
    run, out = received.folder, tmp_path / "new"
    for looking in (["status", run], ["samples", run], ["check", run / "config.json", "--quick"], ["list"]):
        reins(*looking)
    for command in (
        ["eval", run],
        ["rescore", run, run / "config.json"],
        ["resume", run, "--set", "steps=3"],
        ["fork", run, "--out", out, "--set", "steps=3"],
        ["train", run / "config.json", "--out", out],
        ["check", run / "config.json"],
        ["score", run / "config.json"],
        ["queue", "add", run / "config.json"],
    ):
        output = reins(*command, expect=2).stderr
        assert "their_reward.py" in output and "--trust" in output, command
    assert "their_reward.py" in reins("trust", run, "--check").stdout
    assert not marker.exists() and not out.exists()

    reins("eval", run, "--trust")
    assert marker.exists()
    received.resume({"steps": 3})


@pytest.mark.slow
def test_trust_in_a_runs_copy_of_the_code_ends_when_the_copy_changes(received, reward, tmp_path):
    reward["file"].unlink()
    reins("trust", received.folder)
    reins("eval", received.folder)
    (copy,) = (received.folder / "rewards").rglob("their_reward.py")
    shutil.copy(copy, copy.with_name("json.py"))
    assert "--trust" in reins("eval", received.folder, expect=2).stderr


@pytest.fixture
def open_folder():
    """Others can reach it, unlike tmp_path."""
    before = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
    os.umask(before)


@pytest.mark.slow
@pytest.mark.parametrize("private", ["rows", "code", "template", "model", None])
def test_a_run_is_no_more_readable_than_what_it_copies(private, open_folder, reward):
    files = {"rows": write_rows(open_folder / "rows.jsonl", [{"prompt": "a"}])}
    files["code"] = Path(shutil.copy(reward["file"], open_folder))
    files |= {"template": open_folder / "t.jinja", "model": save_policy(open_folder / "model")}
    files["template"].write_text("{{ messages[0].content }}")
    for name, file in files.items():
        file.chmod(0o700 if name == private else 0o755)
    settings = {"data.train": files["rows"], "rewards": [reward | {"file": files["code"]}]}
    settings |= {"data.chat.template": files["template"], "policy.model": files["model"]}
    run = Run(open_folder / "run").train(BRIEF | settings)
    assert run.folder.stat().st_mode & 0o777 == (0o700 if private else 0o755)


@pytest.mark.parametrize(
    "given", [{"api_key": "made-up"}, {"db": "host=x password=made-up"}, {"words": ["--api-key", "made-up"]}]
)
def test_a_secret_in_a_rewards_arguments_is_refused_before_anything_is_stored(given, tmp_path, reward):
    flags = set_flags(BRIEF | {"rewards": [reward | {"arguments": given}]})
    output = reins("train", "offline", "--out", tmp_path / "run", *flags, expect=2).stderr
    assert f"arguments.{next(iter(given))}" in output and "made-up" not in output
    assert not (tmp_path / "run").exists()
