"""A resume sets damaged checkpoints and records aside, and continues from what is valid."""

import json
import os

from baseline_run import STEPS, assert_equal_runs, contents, corrupt, lose_after, saved
from programs import reins


def test_a_finished_run_whose_last_checkpoint_is_damaged_makes_it_again(run, uninterrupted):
    with (run.checkpoint(8) / "part-0.safetensors").open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(b"oops")
    assert "damaged" in reins("pin", run.folder, expect=2).stderr
    run.resume()
    assert_equal_runs(run, uninterrupted)


def test_damaged_checkpoints_are_set_aside_and_the_newest_valid_one_is_used(run, uninterrupted):
    corrupt(run, 8)
    manifest = run.json("checkpoints/step-000007/manifest.json")
    manifest["state"]["updates"] += 1
    (run.checkpoint(7) / "manifest.json").write_text(json.dumps(manifest))
    os.truncate(run.checkpoint(6) / "part-0.safetensors", 1000)
    (run.checkpoint(5) / "manifest.json").unlink()
    damaged = {step: contents(run.checkpoint(step)) for step in (5, 6, 7, 8)}

    reported = run.resume({"steps": STEPS}).stderr
    assert "step 8 is damaged: part-1.safetensors does not match its checksum" in reported
    assert "step 7 is damaged: its manifest does not match its checksum" in reported
    assert reported.count("the run continues from step 4") == 4
    for step, files in damaged.items():
        assert contents(run.folder / "checkpoints" / "damaged" / f"step-{step:06}") == files
    assert_equal_runs(run, uninterrupted)


def test_a_detached_resume_names_a_damaged_file_by_its_real_path(run):
    manifest = run.checkpoint(STEPS) / "manifest.json"
    manifest.unlink()
    assert f"Cannot read {manifest}" in run.resume({"steps": STEPS}, "--detach").stderr
    run.wait_for(lambda status: status["state"] == "finished")
    assert any(f"Cannot read {manifest}" in event["text"] for event in run.records("events"))


def test_a_refused_resume_moves_nothing(run):
    corrupt(run, STEPS)
    before = contents(run.folder)
    assert "error: seed" in run.resume({"seed": 1}, expect=2).stderr
    assert contents(run.folder) == before

    for step in range(1, STEPS):
        corrupt(run, step)
    before = contents(run.folder)
    assert "No checkpoint of this run is valid" in run.resume({"steps": 9}, expect=2).stderr
    assert contents(run.folder) == before


def test_a_checkpoint_of_a_newer_format_is_not_taken_for_damage(run):
    (run.checkpoint(STEPS) / "manifest.json").write_text('{"format": 99}')
    assert "Upgrade Reins" in run.resume({"steps": 9}, expect=2).stderr
    assert saved(run)[-1] == STEPS


def test_torn_last_lines_are_named_and_set_aside(run, uninterrupted):
    lose_after(run, 7)
    (run.folder / "status.json").write_text(
        json.dumps(uninterrupted.json("status.json") | {"state": "running"})
    )
    streams = ("metrics", "samples", "events")
    for stream in streams:
        with (run.folder / f"{stream}.jsonl").open("a") as file:
            file.write('{"step": 9, "to')

    reported = run.resume().stderr
    for stream in streams:
        assert f"{stream}.jsonl ended in an incomplete line" in reported
        (aside,) = run.folder.glob(f"overtaken/*/{stream}.jsonl")
        assert aside.read_bytes().endswith(b'{"step": 9, "to')
    earlier = uninterrupted.records("events")
    assert run.records("events")[: len(earlier)] == earlier
    assert_equal_runs(run, uninterrupted)


def test_records_that_lack_saved_steps_are_refused(run):
    metrics = run.folder / "metrics.jsonl"
    os.truncate(metrics, metrics.stat().st_size - 9)
    before = contents(run.folder)
    assert "metrics.jsonl is shorter than it was" in run.resume({"steps": 9}, expect=2).stderr
    assert contents(run.folder) == before
