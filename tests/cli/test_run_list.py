"""The list of runs from a terminal: sparklines, names, notes, folders elsewhere, and the trash."""

import json
import os
from pathlib import Path
from urllib.parse import unquote

import pytest
from programs import reins


@pytest.fixture
def write_run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("REINS_RUNS", str(tmp_path / "runs"))

    def write(name, rewards=(), config=None, parent=None):
        folder = tmp_path / "runs" / name
        folder.mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps(config or {}))
        (folder / "manifest.json").write_text(json.dumps({"format": 1, "parent": parent}))
        (folder / "status.json").write_text(json.dumps({"name": "any", "state": "finished"}))
        lines = ({"step": i + 1, "eval/reward/mean": -9, "reward/mean": r} for i, r in enumerate(rewards))
        (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return folder.resolve()

    return write


def listed():
    return {Path(run["run"]).name: run for run in json.loads(reins("list", "--json").stdout)}


def test_a_sparkline_shows_the_training_reward_however_long_the_run(write_run):
    write_run("short", [1, "nan", 3])
    write_run("pairs", range(48))
    write_run("long", range(40_000))
    runs = listed()
    assert runs["short"]["sparkline"] == [1, "nan", 3]
    assert runs["pairs"]["sparkline"] == [2 * i + 0.5 for i in range(24)]
    assert runs["long"]["sparkline"] == pytest.approx([40_000 * i / 23 for i in range(24)], abs=800)


def test_a_name_and_notes_are_kept_and_the_name_finds_the_run(write_run):
    first, second = write_run("first"), write_run("second")
    reins("rename", "first", "the good one ✓")
    reins("note", "--", "the good one ✓", "--lr\nhalved")
    assert reins("note", first).stdout == "--lr\nhalved\n"
    assert (listed()["first"]["title"], listed()["first"]["notes"]) == ("the good one ✓", "--lr\nhalved")
    reins("rename", second, "the good one ✓")
    assert f"{first}, {second}" in reins("status", "the good one ✓", expect=2).stderr
    assert "a single line" in reins("rename", first, "a\nb", expect=2).stderr
    reins("rename", first, "")
    reins("note", first, "")
    assert (listed()["first"]["title"], listed()["first"]["notes"]) == ("", "")


def test_a_folder_elsewhere_is_listed_until_it_is_forgotten(write_run, tmp_path):
    far = write_run("../far")
    write_run("near")
    reins("remember", far)
    assert {name: run["elsewhere"] for name, run in listed().items()} == {"far": True, "near": False}
    reins("forget", far)
    assert "stays in the list" in reins("forget", "near", expect=2).stderr
    assert list(listed()) == ["near"]
    assert (far / "config.json").exists()


def test_the_trash_keeps_each_run_intact_with_its_original_path(write_run, tmp_path):
    places = []
    for reward in (1, 2):
        folder = write_run("50% é", [reward])
        places.append(Path(reins("trash", folder).stdout.strip()))
    assert listed() == {}
    for reward, place in enumerate(places, 1):
        assert place.parent == tmp_path / "data/Trash/files"
        assert json.loads((place / "metrics.jsonl").read_text())["reward/mean"] == reward
        info = (tmp_path / "data/Trash/info" / f"{place.name}.trashinfo").read_text(encoding="ascii")
        assert unquote(info.split("\n")[1]) == f"Path={folder}"


def test_a_run_that_others_depend_on_is_trashed_only_by_force(write_run):
    model = write_run("sft")
    write_run("by-name", config={"policy": {"model": "sft@best"}})
    write_run("by-file", config={"data": {"train": str(model / "samples.jsonl")}})
    write_run("child", parent={"run": str(model)})
    write_run("stranger", config={"name": "sft", "policy": {"model": f"{model}-2"}})
    uses = reins("trash", model, "--check").stdout.splitlines()
    assert [use.split()[2] for use in uses] == ["by-file", "by-name", "child"]
    assert "--force" in reins("trash", model, expect=2).stderr
    assert model.exists()
    reins("trash", model, "--force")
    assert not model.exists()


def test_a_run_stays_where_it_is_if_no_trash_takes_it(write_run):
    folder = write_run("kept")
    trash = Path(os.environ["XDG_DATA_HOME"]) / "Trash"
    trash.mkdir(parents=True)
    (trash / "info").touch()
    assert "never deletes a run permanently" in reins("trash", folder, expect=2).stderr
    assert list(listed()) == ["kept"]


def test_the_list_has_the_last_evaluation_however_far_back(write_run):
    config = {"policy": {"model": "org/m"}, "eval": {"sets": {"hard": {}, "easy": {}}}}
    lines = [
        {"step": 1, "eval/hard/loss/total": 9},
        {"step": 2, "eval/hard/loss/total": 0.25},
        {"step": 2, "eval/easy/reward/mean": 7},
        *({"step": step, "loss/total": 1} for step in range(3, 20_000)),
    ]
    text = "".join(json.dumps(line) + "\n" for line in lines) + '{"step": 20000, "eval/hard/loss/total": 0.'
    (write_run("sets", config=config) / "metrics.jsonl").write_text(text)
    write_run("none")
    runs = listed()
    assert (runs["sets"]["model"], runs["sets"]["settings"], runs["none"]["eval"]) == ("org/m", config, None)
    del runs["sets"]["eval"]["setup"]
    assert runs["sets"]["eval"] == {
        "step": 2,
        "metric": "eval/hard/loss/total",
        "value": 0.25,
        "metrics": {"eval/hard/loss/total": 0.25, "eval/easy/reward/mean": 7},
    }
    assert "0.250 hard/loss/total" in reins("list").stdout


def test_tags_and_the_sweep_survive_a_new_name_and_notes(write_run):
    (write_run("run") / "label.json").write_text('{"sweep": "rates"}')
    assert reins("tag", "run", "a", "b", "a").stdout == "a\nb\n"
    assert "one word" in reins("tag", "run", "c", "two words", expect=2).stderr
    reins("rename", "run", "best")
    reins("note", "run", "text")
    assert reins("tag", "--remove", "a", "best", "d").stdout == "b\nd\n"
    assert (listed()["run"]["tags"], listed()["run"]["sweep"]) == (["b", "d"], "rates")
    assert reins("status", "run").stdout.startswith("best  finished")


def test_a_damaged_or_foreign_folder_is_one_entry_with_its_cause(write_run):
    runs = write_run("good").parent
    (write_run("torn") / "config.json").write_text("{")
    (write_run("newer") / "manifest.json").write_text('{"format": 99}')
    (write_run("half") / "manifest.json").unlink()
    (runs / "photos").mkdir()
    (runs / ".hidden").mkdir()
    reins("remember", write_run("project/inner"))
    assert listed().keys() == {"good", "inner", "torn", "newer"}
    assert "photos: This folder is not a run" in reins("list").stderr
    summaries = [run["summary"] for run in json.loads(reins("poll").stdout)]
    errors = {Path(run["run"]).name: run.get("error", "") for run in summaries}
    causes = {"torn": "not valid JSON", "newer": "format 99", "half": "no manifest", "photos": "not a run"}
    assert errors.keys() == causes.keys() | {"good", "inner"}
    assert all(cause in errors[name] for name, cause in causes.items())
    assert errors["good"] == errors["inner"] == ""


def test_a_poll_sends_only_the_runs_that_changed(write_run):
    for name in "abc":
        write_run(name, [1])
    stamps = [run["stamp"] for run in json.loads(reins("poll").stdout)]
    reins("tag", "b", "new")
    a, b, c = json.loads(reins("poll", *stamps).stdout)
    assert (a, c) == ({"stamp": stamps[0]}, {"stamp": stamps[2]})
    assert b["summary"]["tags"] == ["new"]


def test_runs_have_one_eval_setup_unless_their_rewards_or_eval_rows_differ(write_run):
    def setup(name, rows="1", source="1", weight=1, lr=1):
        reward = {"name": "r", "type": "python", "file": f"/{name}.py", "weight": weight}
        config = {"data": {"eval": f"/{name}.txt"}, "rewards": [reward], "optimizer": {"lr": lr}}
        manifest = {"data": {"eval": {"sha256": rows}}, "reward_sources": {"r": {"sha256": source}}}
        (write_run(name, [1], config) / "manifest.json").write_text(json.dumps({"format": 1} | manifest))
        return listed()[name]["eval"]["setup"]

    first = setup("a")
    assert setup("b", weight=1.0, lr=2) == first
    assert first not in (setup("c", rows="2"), setup("d", source="2"), setup("e", weight=2))
