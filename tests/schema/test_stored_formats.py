"""What a release stored still opens and resumes as it would have."""

import json
import shutil

import pytest
from programs import ROOT, Run, reins, set_flags


@pytest.mark.parametrize("fixture", ["format-1", "format-2"])
def test_a_stored_run_opens_exports_and_resumes(tmp_path, fixture):
    stored = shutil.copytree(ROOT / "tests" / "fixtures" / fixture, tmp_path / fixture)
    run = Run(stored / "run")
    before = run.records("samples")
    assert (run.status()["state"], run.status()["step"]) == ("finished", 2)
    reins("check", run.folder / "config.json")
    reins("export", run.folder, "--out", tmp_path / "model")

    run.resume({"steps": 4})
    assert run.records("samples")[: len(before)] == before
    # From an uninterrupted run of the release that wrote the fixture.
    expected = json.loads((stored / "step-4.json").read_text())
    assert {name: run.metrics(4)[name] for name in expected} == pytest.approx(expected, rel=1e-3, abs=1e-5)


@pytest.mark.slow
def test_a_run_of_format_1_keeps_its_original_defaults_and_reports_later_fixes(tmp_path):
    stored = shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", tmp_path / "stored")
    reins(
        "fork",
        stored / "run",
        "--out",
        tmp_path / "fork",
        *set_flags({"steps": 3, "data.train": stored / "prompts.txt"}),
    )
    for steps in (3, 4):
        Run(stored / "run").resume({"steps": steps})
    for run in (Run(stored / "run"), Run(tmp_path / "fork")):
        config = run.json("config.json")
        kept = (
            config["data"]["chat"]["apply"],
            config["data"]["max_left_out"],
            config["data"]["extra_columns"],
        )
        assert (config["version"], kept) == (2, ("never", 1, ["*"]))
        assert (
            sum("began with configuration format 1" in event["text"] for event in run.records("events")) == 1
        )


@pytest.mark.parametrize(
    ("file", "field", "kind", "commands"),
    [
        ("manifest.json", "format", "run format 2", ["status", "resume", "export", "fork", "eval"]),
        (
            "checkpoints/step-000002/manifest.json",
            "format",
            "checkpoint format 2",
            ["resume", "export", "fork", "eval"],
        ),
        ("config.json", "version", "configuration has format 3", ["resume", "check", "train"]),
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(tmp_path, file, field, kind, commands):
    run = shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", tmp_path / "stored") / "run"
    number = int(kind[-1])
    newer = json.loads((run / file).read_text()) | {field: number, "of_the_future": True}
    (run / file).write_text(json.dumps(newer))
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    arguments = {
        "resume": [run, "--set", "steps=4"],
        "export": [run, "--out", tmp_path / "new"],
        "fork": [run, "--out", tmp_path / "new"],
        "check": [run / file],
        "train": [run / file, "--out", tmp_path / "new"],
    }
    for command in commands:
        refusal = reins(command, *arguments.get(command, [run]), expect=2).stderr
        assert f"{kind}, and this Reins reads up to {number - 1}. Upgrade Reins." in refusal, command
        assert "of_the_future" not in refusal, command
    assert {path: path.read_bytes() for path in before} == before
    assert not (tmp_path / "new").exists()
