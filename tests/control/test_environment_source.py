"""The environment's file is kept, watched and trusted as a Python reward's is."""

import pytest
from episode_jobs import SOURCE, episode_job
from programs import Run, reins, write_rows

WORTH = SOURCE.replace("return self.total / 100", "import worth; return worth.WORTH")


@pytest.fixture
def run(tmp_path):
    job = episode_job(tmp_path, "factory", WORTH) | {"steps": 1, "rewards": [], "data.max_prompt_tokens": 100}
    (tmp_path / "worth.py").write_text("WORTH = 1\n")
    held = write_rows(tmp_path / "held.jsonl", [{"n": 7}])
    return Run(tmp_path / "run").train(job | {"eval.sets": {"held": held}})


@pytest.mark.slow
def test_a_resume_notices_an_edit_and_a_fork_uses_the_copy_of_a_file_that_is_gone(run, tmp_path):
    assert run.metrics(1)["eval/held/reward/environment"] == 1
    (tmp_path / "worth.py").write_text("WORTH = 22\n")
    assert "source of the environment has changed" in run.resume({"steps": 2}).stderr
    assert [run.metrics(step)["reward/mean"] for step in (1, 2)] == [1, 22]
    assert [reward["name"] for reward in run.json("config.json")["rewards"]] == ["environment"]

    (tmp_path / "world.py").unlink()
    fork = Run(tmp_path / "fork")
    assert (
        "the run's copy" in reins("fork", f"{run.folder}@1", "--out", fork.folder, "--set", "steps=2").stderr
    )
    assert fork.metrics(2)["reward/mean"] == 1


@pytest.mark.slow
def test_another_users_environment_runs_only_once_it_is_trusted(run, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    (tmp_path / "world.py").write_text(f"open({str(marker)!r}, 'w')\n{WORTH}")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another"))
    config = run.folder / "config.json"
    reins("check", config, "--quick")
    reins("explain", run.folder, "--step", 1)
    for command in (
        ["generate", run.folder],
        ["eval", run.folder],
        ["check", config],
        ["dry-run", config],
        ["resume", run.folder, "--set", "steps=2"],
    ):
        output = reins(*command, expect=2).stderr
        assert "world.py" in output and "--trust" in output, command
    assert not marker.exists()
    assert "Start at 5" in reins("generate", run.folder, "--trust", lines=[{"prompt": "Sum", "n": 5}]).stdout
    assert marker.exists()
