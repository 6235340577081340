"""The batch sizes, data preview and disk space that `reins check` reports."""

import shutil

import pytest
from programs import Run, check, problems, write_rows

ONE_RANK = {"devices.ranks": 1, "devices.threads": 1}


def test_the_batch_sizes_are_reported_with_their_arithmetic():
    batch = {"prompts": 5, "samples_per_prompt": 5, "mini": 11, "micro": 4, "epochs": 2}
    reported = check({"batch": batch})["batch"]
    assert "5 prompts × 5 responses = 25 samples" in reported.pop("text")
    assert reported == {
        "samples_per_step": 25,
        "samples_per_rank": 13,
        "samples_per_update": 11,
        "updates_per_step": 6,
        "samples_per_pass": 4,
        "accumulation": 2,
    }


@pytest.mark.parametrize(("too_long", "cut", "left_out"), [("cut", 2, 1), ("skip", 0, 3)])
def test_the_preview_has_the_templated_rows_and_their_untruncated_lengths(tmp_path, too_long, cut, left_out):
    texts = ["a", "", "bb", "x" * 30, "ccc", "d", "e", "y" * 47]
    rows = write_rows(tmp_path / "rows.jsonl", [{"prompt": text} for text in texts])
    data = {"train": rows, "template": "Q: {prompt}", "max_prompt_tokens": 10, "too_long": too_long}
    report = check({"data": data})
    preview = report["preview"]
    assert preview["rows"][:2] == [
        {"prompt": "Q: a", "tokens": 4, "responses": []},
        {"prompt": "Q: bb", "tokens": 5, "responses": []},
    ]
    assert len(preview["rows"]) == 5
    assert [preview[key] for key in ("row_count", "limit", "cut", "left_out")] == [8, 10, cut, left_out]
    assert preview["histogram"]["width"] == 2
    assert {i: n for i, n in enumerate(preview["histogram"]["counts"]) if n} == {2: 4, 3: 1, 16: 1, 25: 1}
    assert report["problems"][-1]["set"] == {"data.max_prompt_tokens": 50}


def test_the_preview_of_pairs_has_both_responses(tmp_path):
    pairs = [
        {"prompt": "ab", "chosen": "cde", "rejected": "f"},
        {"prompt": "a", "chosen": "z" * 20, "rejected": "f"},
    ]
    data = {"train": write_rows(tmp_path / "pairs.jsonl", pairs), "max_tokens": 12}
    preview = check({"algorithm": {"name": "dpo"}, "rewards": [], "batch": {}, "data": data})["preview"]
    # Each text gets an EOS token.
    assert preview["rows"] == [{"prompt": "ab", "tokens": 6, "responses": ["cde", "f"]}]
    assert {i: n for i, n in enumerate(preview["histogram"]["counts"]) if n} == {6: 1, 22: 1}
    assert preview["left_out"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("share", [1, 0])
def test_the_disk_estimates_are_near_what_a_run_writes(tmp_path, share):
    settings = ONE_RANK | {"steps": 3, "checkpoint.every": 2, "samples.token_share": share, "batch.epochs": 1}
    disk = check(settings)["disk"]
    run = Run(tmp_path / "run").train(settings)
    saved = sum(file.stat().st_size for file in (run.folder / "checkpoints").rglob("*.safetensors"))
    assert disk["checkpoints_bytes"] == pytest.approx(saved, rel=0.05)
    assert disk["samples_bytes"] == pytest.approx((run.folder / "samples.jsonl").stat().st_size, rel=0.2)


def test_a_run_that_would_fill_its_disk_gets_a_checkpoint_limit_as_its_fix(tmp_path):
    one = check({"steps": 1})["disk"]["checkpoints_bytes"]
    steps = 2 * shutil.disk_usage(tmp_path).free // one
    settings = {"steps": steps, "checkpoint.every": 1, "eval.every": 0, "batch.prompts": 1}
    problem = problems(settings, "--out", tmp_path / "new" / "run")["checkpoint.keep"]
    assert problem["level"] == "warning" and str(tmp_path) in problem["message"]
    assert problems(settings | problem["set"], "--out", tmp_path / "new" / "run") == {}
