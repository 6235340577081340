"""data.exclude_rows in real runs and forks, and the export of prompts as a dataset."""

import json

import pytest
from programs import ONE_THREAD, Run, printed_rows, problem_texts, reins, set_flags, write_rows

ROWS = [{"prompt": f"Say {row}:", "level": row % 3, "tags": {"n": [row]}} for row in range(10)]
SMALL = ONE_THREAD | {"batch.prompts": 4, "generation.max_new_tokens": 2, "data.eval": None}


def drawn(run, after=0):
    samples = sorted((s for s in run.samples() if s["step"] > after), key=lambda s: (s["step"], s["group"]))
    return [row for _, _, row in dict.fromkeys((s["step"], s["group"], s["row"]) for s in samples)]


def fork(parent, folder, *flags, expect=0):
    done = reins("fork", parent.folder, "--out", folder, *flags, expect=expect)
    return Run(folder) if expect == 0 else done.stderr


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("excluded")
    settings = {"data.train": write_rows(folder / "rows.jsonl", ROWS), "steps": 7, "checkpoint.every": 1}
    return Run(folder / "parent").train(SMALL | settings | {"checkpoint.keep": 10})


@pytest.fixture(scope="module")
def child(parent):
    return fork(parent, parent.folder.parent / "child", "--step", 1, "--without", "3,8", "--set", "steps=3")


@pytest.mark.slow
def test_a_fork_skips_the_rows_and_keeps_its_parents_order_through_a_resume_on_more_ranks(
    parent, child, tmp_path
):
    expected = [row for row in drawn(parent, after=1) if row not in (3, 8)]
    assert drawn(child, after=1) == expected[:8]
    longer = fork(child, tmp_path / "longer")
    longer.resume({"steps": 5, "devices.ranks": 2})
    assert drawn(longer, after=1) == expected[:16]
    lines = printed_rows(reins("prompts", longer.folder))
    assert sum(line["samples"] for line in lines) == 20
    assert {line["row"] for line in lines if line["excluded"]} == {3, 8} & set(drawn(parent)[:4])


@pytest.mark.slow
def test_a_fork_of_a_fork_adds_to_the_list_even_from_the_copied_checkpoint(child):
    plan = json.loads(reins("fork", child.folder, "--step", 1, "--without", 0, "--plan").stdout)
    assert plan["config"]["data"]["exclude_rows"] == [0, 3, 8]


@pytest.mark.slow
def test_the_list_is_refused_for_other_data_until_the_user_accepts_it(parent, child, tmp_path):
    other = {"data.train": write_rows(tmp_path / "other.jsonl", ROWS[::-1]), "steps": 4}
    for source, flags in ((child, []), (parent, ["--step", 1, "--without", 2])):
        assert "chosen for other data" in fork(source, tmp_path / "no", *flags, *set_flags(other), expect=2)
    copied = reins("check", child.folder / "config.json", *set_flags(other), expect=2)
    assert "chosen for other data" in copied.stdout + copied.stderr

    accepted = fork(child, tmp_path / "yes", *set_flags(other | {"data.exclude_rows_of": None}))
    done = reins("prompts", accepted.folder)
    assert "data changed after step 3" in done.stderr
    assert {visit["step"] for line in printed_rows(done) for visit in line["history"]} == {4}


def test_rows_out_of_range_or_all_rows_are_refused(tmp_path):
    data = {"data.train": write_rows(tmp_path / "rows.jsonl", [*ROWS[:2], {"prompt": ""}]), "data.eval": None}
    assert (
        "no row 3. Use numbers from 0 to 2"
        in problem_texts(data | {"data.exclude_rows": [3]})["data.exclude_rows"]
    )
    assert "leaves no row" in problem_texts(data | {"data.exclude_rows": [1, 0]})["data.exclude_rows"]


@pytest.mark.slow
def test_an_offline_run_skips_the_rows_and_keeps_its_eval_split(parent, tmp_path):
    config = {
        "policy": {"model": parent.json("config.json")["policy"]["model"]},
        "algorithm": {"name": "sft"},
        "data": {"holdout": 0.2, "train": "texts.jsonl"},
        "batch": {"prompts": 4},
        "steps": 4,
    }
    write_rows(tmp_path / "texts.jsonl", [{"prompt": row["prompt"], "completion": " yes"} for row in ROWS])
    (tmp_path / "sft.json").write_text(json.dumps(config | ONE_THREAD))
    whole = Run(tmp_path / "whole").train({}, config=tmp_path / "sft.json")
    evaluated = {s["row"] for s in whole.samples(split="eval")}
    excluded = [drawn(whole)[1], min(evaluated)]
    fewer = Run(tmp_path / "fewer").train({"data.exclude_rows": excluded}, config=tmp_path / "sft.json")
    assert drawn(fewer)[:14] == [row for row in drawn(whole) if row not in excluded]
    assert {s["row"] for s in fewer.samples(split="eval")} == evaluated


@pytest.mark.slow
def test_exported_prompts_are_the_original_rows_unless_the_file_has_changed(parent):
    export = ("prompts", parent.folder, "--rows", "7,2", "--format", "dataset")
    assert printed_rows(reins(*export)) == [ROWS[2], ROWS[7]]
    file = parent.folder.parent / "rows.jsonl"
    try:
        write_rows(file, ROWS[1:])
        done = reins(*export, expect=2)
        assert "has changed since the run read it" in done.stderr and done.stdout == ""
    finally:
        write_rows(file, ROWS)
