"""What a release stored still opens and goes on as it would have."""

import json
import shutil

import pytest
from programs import ROOT, Run, reins


@pytest.mark.parametrize("fixture", ["format-1"])
def test_a_stored_run_opens_exports_and_resumes(tmp_path, fixture):
    stored = shutil.copytree(ROOT / "tests" / "fixtures" / fixture, tmp_path / fixture)
    run = Run(stored / "run")
    before = run.records("samples")
    assert (run.status()["state"], run.status()["step"]) == ("finished", 2)
    reins("check", run.folder / "config.json")
    reins("export", run.folder, "--out", tmp_path / "model")

    run.resume({"steps": 4})
    assert run.records("samples")[: len(before)] == before
    # From an unbroken run of the release that wrote the fixture.
    expected = json.loads((stored / "step-4.json").read_text())
    assert {name: run.metrics(4)[name] for name in expected} == pytest.approx(expected, rel=1e-3, abs=1e-5)
