"""The sample index follows its file, survives damage, and can be deleted at any time."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from bench.generated_run import HACK, write_run
from programs import REINS, Run, reins
from sample_runs import append, as_lines, found, query_service, run_of, sample, varied


def test_damage_is_counted_and_a_torn_line_is_read_once_it_is_complete(tmp_path):
    first, broken, last = (sample(1, i, response=text) for i, text in enumerate(["one", "a?b", "three"]))
    run = run_of(tmp_path / "run", [first])
    append(
        run, b'{"id": "cut", "st\n[]\n' + as_lines([broken]).replace(b"?", b"\xff") + as_lines([last])[:30]
    )
    done = reins("samples", run)
    repaired = broken | {"response": "a\ufffdb"}
    assert [json.loads(line) for line in done.stdout.splitlines()] == [first, repaired]
    assert re.search(
        "2 lines with no sample.*lines 2, 3.*\n.*broken UTF-8.*line 4.*\n.*incomplete", done.stderr
    )
    facts = query_service(run, ask="facts")["facts"]
    assert (facts["damaged"], facts["torn_bytes"]) == ({"count": 2, "lines": [2, 3]}, 30)
    append(run, as_lines([last])[30:])
    assert found(run) == [first, repaired, last]


def test_the_index_follows_a_file_that_is_truncated_rewritten_or_replaced(tmp_path):
    run = run_of(tmp_path / "run", [])
    file = run / "samples.jsonl"

    def check():
        for word in ("old", "new"):
            expected = [r for r in Run(run).records("samples") if r["response"] == word]
            assert found(run, "--search", word, "--match", "words") == expected

    for step in range(1, 6):
        append(run, as_lines([sample(step, 0, response="old")]))
        check()
    os.truncate(file, file.stat().st_size * 4 // 5)
    append(run, as_lines(sample(step, 0, response="new") for step in (5, 6)))
    check()
    file.write_bytes(file.read_bytes().replace(b"old", b"new", 1))
    check()
    (run / "other").write_bytes(file.read_bytes().replace(b"new", b"old", 1) + as_lines([sample(7, 0)]))
    (run / "other").replace(file)
    check()
    file.unlink()
    assert found(run) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"no database" * 999,
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"scatter", b"smatter"),
    ],
)
def test_a_damaged_index_is_built_again(run, cache, damage):
    expected = found(run, "--search", "scatter")
    (database,) = cache.glob("*/index.sqlite")
    database.write_bytes(damage(database.read_bytes()))
    assert "will be rebuilt" in reins("samples", run, "--search", "scatter").stderr
    assert expected and found(run, "--search", "scatter") == expected


def test_search_writes_nothing_to_the_run_and_needs_no_cache(run, records, tmp_path):
    (tmp_path / "cache").write_text("a file, so no folder can be made here")
    scratch = tmp_path / "scratch"
    (abandoned := scratch / "reins-index-killed").mkdir(parents=True)
    (abandoned / "owner").touch()
    os.utime(abandoned, (0, 0))
    before = {path: path.stat().st_mtime_ns for path in (run, *run.iterdir())}
    done = reins("samples", run, "--limit", 1, env={"TMPDIR": str(scratch)})
    assert json.loads(done.stdout) == records[0]
    assert {path: path.stat().st_mtime_ns for path in (run, *run.iterdir())} == before
    assert not list(scratch.iterdir())


def test_indexes_of_lost_and_long_unused_runs_are_deleted_unless_open(tmp_path, cache, service):
    runs = {name: run_of(tmp_path / name, varied([1])) for name in ("lost", "unused", "open", "kept", "new")}

    def owners():
        return {Path(owner.read_text().split("\n")[1]).name: owner for owner in cache.glob("*/owner")}

    for name in ("lost", "unused", "kept"):
        found(runs[name])
    service(runs["open"]).has(samples=12)
    shutil.rmtree(runs["lost"])
    for name in ("unused", "open"):
        os.utime(owners()[name], (0, 0))
    found(runs["new"])
    assert set(owners()) == {"open", "kept", "new"}


def test_programs_that_index_at_once_all_get_every_sample(tmp_path):
    run = write_run(tmp_path / "run", 60, 1500, token_share=0.5)
    command = [REINS, "samples", run, "--search", "masterpiece", "--match", "words"]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(3)]
    lines = (run / "samples.jsonl").read_bytes().splitlines(keepends=True)
    for process in started:
        output, errors = process.communicate(timeout=600)
        assert output == b"".join(line for line in lines if HACK.encode() in line)
        assert b"warning" not in errors and process.returncode == 0
