"""A run keeps a copy of its reward code, and a resume or fork uses the right version."""

import pytest
from programs import BRIEF, Run, reins

pytestmark = pytest.mark.slow

SIGNED = "import sign\ndef reward(completions, **rest):\n    return [sign.SIGN for _ in completions]\n"


@pytest.fixture
def signed(tmp_path):
    """A run of two steps whose reward is a number in a module beside it."""
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "sign.py").write_text("SIGN = 1\n")
    (tmp_path / "code" / "reward.py").write_text(SIGNED)
    reward = {"type": "python", "file": tmp_path / "code" / "reward.py"}
    return Run(tmp_path / "run").train(BRIEF | {"rewards": [reward], "checkpoint.every": 1})


def rewards(run):
    return [record["reward/mean"] for record in run.records("metrics")]


def test_a_resume_uses_the_runs_copy_where_the_code_is_gone(signed, tmp_path):
    (tmp_path / "code").rename(tmp_path / "elsewhere")
    assert "copy" in signed.resume({"steps": 3}).stderr
    assert rewards(signed) == [1, 1, 1]


def test_a_changed_import_is_reported_on_a_resume_and_on_a_fork_from_before_it(signed, tmp_path):
    (tmp_path / "code" / "sign.py").write_text("SIGN = -1\n")
    assert "sign.py" in signed.resume({"steps": 3}).stderr
    assert rewards(signed) == [1, 1, -1]
    for step, is_reported in ((2, True), (3, False)):
        fork = ["fork", signed.folder, "--step", step, "--out", tmp_path / f"fork-{step}", "--set", "steps=4"]
        assert ("sign.py" in reins(*fork).stderr) == is_reported


def test_a_module_in_a_folder_that_the_reward_adds_to_the_search_path_is_kept_too(tmp_path):
    for folder in ("code", "lib"):
        (tmp_path / "project" / folder).mkdir(parents=True)
    (tmp_path / "project/lib/sign.py").write_text("SIGN = 1\n")
    adds = "import os, sys\nsys.path.insert(0, os.path.join(os.path.dirname(__file__), '..', 'lib'))\n"
    (tmp_path / "project/code/reward.py").write_text(adds + SIGNED)
    reward = {"type": "python", "file": tmp_path / "project/code/reward.py"}
    run = Run(tmp_path / "run").train(BRIEF | {"rewards": [reward]})
    (tmp_path / "project/lib/sign.py").write_text("SIGN = -1\n")
    assert "sign.py" in run.resume({"steps": 3}).stderr
    (tmp_path / "project").rename(tmp_path / "elsewhere")
    run.resume({"steps": 4})
    assert rewards(run) == [1, 1, -1, -1]
