"""`reins explain`: its output, its refusals, and the history that a replay must follow."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import programs
import pytest
from algorithm_jobs import offline_job
from explained import cache_of, column, explain, explain_command, terms
from programs import Run, is_alive, printed_rows, reins, set_flags, wait_until, write_rows
from tool_models import save_tool_model

pytestmark = pytest.mark.slow

SMALL = {
    "steps": 4,
    "devices": {"type": "cpu", "ranks": 1, "threads": 1},
    "data.eval": None,
    "batch": {"prompts": 4, "epochs": 1},
    "generation.max_new_tokens": 8,
    "checkpoint.every": 2,
}
LETTERS = {"name": "letters", "type": "regex", "pattern": "[a-m]", "measure": "count"}
ADDER = '''
def add(a: int, b: int) -> int:
    """Adds two numbers.

    Args:
        a: The first.
        b: The second.
    """
    return a + b
'''


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    code = folder / "size.py"
    code.write_text("def size(completions, **_):\n    return [len(set(text)) for text in completions]\n")
    rewards = [LETTERS, {"name": "size", "type": "python", "file": code, "function": "size"}]
    run = Run(folder / "run").train(SMALL | {"rewards": rewards})
    for file in [code, *run.folder.glob("rewards/**/*.py")]:
        file.write_text("raise SystemExit('the reward was loaded')\n")
    return run


@pytest.fixture
def run(trained, tmp_path):
    return Run(shutil.copytree(trained.folder, tmp_path / "run"))


def contents(run):
    files = run.folder.rglob("*")
    return {file: (file.stat().st_mtime_ns, file.is_file() and file.read_bytes()) for file in files}


def plan(run, step):
    return json.loads(explain_command(run, step, "--plan").stdout)


def test_it_prints_each_sample_leaves_the_run_untouched_and_keeps_its_result(run, rank_script):
    before = contents(run)
    planned = plan(run, 4)
    assert planned.pop("seconds") > 0
    assert planned == {"step": 4, "checkpoint": 2, "steps": 2, "kept": False}
    done = explain_command(run, 4)
    assert done.stderr.startswith("Replaying 2 steps from the checkpoint of step 2, which will take about")
    assert all(
        text in done.stderr for text in ("reward letters", "reward size", "KL", "By prompt", "matches")
    )
    rows = printed_rows(done)
    assert [(r["id"], r["response"]) for r in rows] == [(s["id"], s["response"]) for s in run.samples(4)]
    assert sum(row["gradient_share"] for row in rows) == pytest.approx(1)
    assert all(row["logprob_change"] == pytest.approx(sum(row["token_changes"]), abs=1e-6) for row in rows)
    assert contents(run) == before

    rank_script("exit 1")
    shutil.rmtree(run.checkpoint(2))
    assert plan(run, 4)["kept"]
    assert printed_rows(reins("explain", f"{run.folder}@4", env=cache_of(run))) == rows


def test_an_edited_record_is_a_mismatch_even_after_a_kept_result(run):
    lines = printed_rows(explain_command(run, 3, "--json"))
    assert lines[:-1] == [{"progress": {"replayed": done, "steps": 1}} for done in (0, 1)]
    assert lines[-1]["check"]["matches"]
    samples = run.records("samples")
    next(sample for sample in samples if sample["step"] == 3)["reward"] += 5
    write_rows(run.folder / "samples.jsonl", samples)
    assert "warning: The replay does not match the run" in explain_command(run, 3).stderr
    check = explain(run, 4)["check"]
    assert not check["matches"]
    assert "step 3 recorded grad/norm" in check["text"]


def test_a_step_with_tools_is_explained_without_them(tmp_path):
    code = tmp_path / "tools.py"
    code.write_text(ADDER)
    settings = SMALL | {
        "steps": 2,
        "policy.model": save_tool_model(tmp_path / "model"),
        "data.train": write_rows(tmp_path / "rows.jsonl", [{"prompt": f"Sum {n}?"} for n in range(4)]),
        "environment": {"file": str(code), "tools": ["add"]},
        "algorithm": {"name": "grpo"},
        "batch": {"prompts": 2, "samples_per_prompt": 4, "epochs": 1},
        "generation": {"max_new_tokens": 100, "temperature": 1},
        "rewards": [{"name": "right", "type": "regex", "pattern": "42"}],
    }
    run = Run(tmp_path / "run").train(settings)
    for file in [code, *run.folder.rglob("*.py")]:
        file.unlink()

    explanation = explain(run, 2)
    assert explanation["check"]["matches"] and explanation["gradient_norm"] > 0
    assert terms(explanation)["right"] == pytest.approx(1, abs=0.02)
    for explained, sample in zip(explanation["samples"], run.samples(2), strict=True):
        mask = sample["tokens"]["mask"]
        assert (explained["turns"], explained["token_mask"]) == (sample["turns"], mask)
        tokens = list(zip(explained["token_texts"], explained["token_changes"], mask, strict=True))
        assert sample["turns"][1]["content"] in "".join(text for text, _, kept in tokens if not kept)
        assert {change for _, change, kept in tokens if not kept} == {0}
    assert any(column(explanation, "logprob_change"))

    records = run.records("samples")
    records[-1]["tokens"]["mask"].pop()
    write_rows(run.folder / "samples.jsonl", records)
    assert "The mask of the sample train-2-7 does not fit" in explain_command(run, 2, expect=2).stderr


def test_a_damaged_checkpoint_is_skipped(run):
    with (run.checkpoint(2) / "part-0.safetensors").open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(b"oops")
    explanation = explain(run, 3)
    assert (explanation["checkpoint"], explanation["check"]["matches"]) == (None, True)


def test_what_cannot_be_replayed_is_refused(run):
    def refusal(step, *flags):
        return explain_command(run, step, *flags, expect=2).stderr

    assert "from 1 to 4" in refusal(5)
    assert "count from 1" in refusal(0)
    assert "optimizer.lr: A replay keeps this setting" in refusal(1, "--set", "optimizer.lr=1")
    samples = run.records("samples")
    samples[0]["tokens"]["ids"][0] = 10**6
    write_rows(run.folder / "samples.jsonl", samples[:-1])
    assert "train-1-0 do not fit the run's model" in refusal(1)
    assert "3 recorded training samples instead of 4" in refusal(4)
    edited = {"step": 2, "type": "info", "text": 'batch.epochs changed from "x" to 1.'}
    write_rows(run.folder / "events.jsonl", [*run.records("events"), edited])
    assert "Restore events.jsonl" in refusal(2)
    (run.folder / "status.json").write_text(
        json.dumps(run.json("status.json") | {"watched": "TRL's GRPOTrainer"})
    )
    assert "TRL's GRPOTrainer" in refusal(1, "--plan")


@pytest.mark.parametrize(
    "settings, note",
    [
        ({"rewards.0.weight": 1e300}, "not finite"),
        ({"algorithm": {"name": "grpo"}, "rewards.0.weight": 0}, "gradient was 0"),
        (
            {"algorithm": {"name": "grpo", "mask_truncated": True}, "generation.min_new_tokens": 8},
            "no sample",
        ),
    ],
)
def test_a_step_without_a_usable_gradient_has_no_shares(tmp_path, settings, note):
    run = Run(tmp_path / "run").train(SMALL | {"steps": 2, "checkpoint.every": 1} | settings)
    explanation = explain(run, 2)
    assert explanation["check"]["matches"]
    assert note in explanation["notes"][0]
    assert not any(column(explanation, "gradient_share") + list(terms(explanation).values()))


def test_a_gradient_of_rounding_errors_has_no_shares(tmp_path):
    answers = [" is a joy", " drags"]
    pairs = [{"prompt": "The film", "chosen": a, "rejected": b} for a, b in (answers, answers[::-1])]
    settings = offline_job("dpo", tmp_path) | {"steps": 1, "policy.precision": "bfloat16"}
    settings |= {"data": {"train": write_rows(tmp_path / "pairs.jsonl", pairs)}}
    explanation = explain(Run(tmp_path / "run").train(settings | {"batch": {"prompts": 2, "micro": 1}}), 1)
    assert explanation["gradient_norm"] > 0
    assert "mostly rounding error" in explanation["notes"][0]
    assert not any(column(explanation, "gradient_share"))


def test_only_missing_tokens_that_the_replay_needs_are_refused(tmp_path):
    run = Run(tmp_path / "run").train(SMALL | {"steps": 2, "samples.token_share": 0.1})
    run.resume({"steps": 3, "samples.token_share": 1})
    for flags in ([], ["--plan"]):
        assert "samples.token_share" in explain_command(run, 2, *flags, expect=2).stderr
    assert explain(run, 3)["check"]["matches"]


def test_an_offline_replay_needs_its_rows_unchanged(tmp_path):
    run = Run(tmp_path / "run").train(offline_job("sft", tmp_path) | {"samples.token_share": 0})
    data = tmp_path / "sft.jsonl"
    shutil.copy(data, tmp_path / "copy.jsonl")
    data.write_text(data.read_text().replace('"completion": "', '"completion": "!'))
    assert "data.train: Row" in explain_command(run, 2, expect=2).stderr
    data.unlink()
    assert explain(run, 2, {"data.train": tmp_path / "copy.jsonl"})["check"]["matches"]


def test_a_replay_follows_live_changes_resumes_and_forks(live, tmp_path):
    settings = {key: value for key, value in SMALL.items() if key not in ("steps", "checkpoint.every")}
    rewards = [LETTERS, {"name": "size", "type": "length"}]
    run = live(**settings | {"rewards": rewards, "policy.lora": {"rank": 2}, "algorithm.score.scale": True})
    reins("pause", run.folder)
    changed = run.status()["step"] + 1
    reins("set", run.folder, "optimizer.lr=0.001", "algorithm.kl.coef=0.5", "rewards.0.weight=0")
    assert explain(run, changed - 1)["check"]["matches"]
    reins("resume", run.folder)
    run.wait_for(lambda status: status["step"] >= changed)
    reins("stop", run.folder)
    stopped = run.status()["step"]
    run.resume(
        {"steps": stopped + 2, "batch.epochs": 2, "optimizer.beta1": 0.5, "optimizer.schedule": "linear"}
    )

    fork = Run(tmp_path / "fork")
    changes = {"steps": stopped + 4, "seed": 7, "data.exclude_rows": [0, 1], "generation.temperature": 0.5}
    reins("fork", run.folder, "--out", fork.folder, *set_flags(changes))
    from_checkpoint = explain(fork, stopped + 4)
    shutil.rmtree(fork.checkpoint(stopped + 2))
    shutil.rmtree(tmp_path / "cache")
    from_start = explain(fork, stopped + 4)
    assert (from_checkpoint["checkpoint"], from_start["checkpoint"]) == (stopped + 2, None)
    assert from_checkpoint["check"]["matches"]
    assert from_start["check"]["matches"], from_start["check"]
    assert column(from_start, "gradient_share") == pytest.approx(
        column(from_checkpoint, "gradient_share"), abs=1e-3
    )
    assert terms(from_start)["letters"] == 0
    # The pause comes at any step, and a reward that is constant in a step has no share.
    varied = [n for n in range(1, changed) if len({s["rewards"]["letters"] for s in fork.samples(n)}) > 1]
    assert terms(explain(fork, varied[-1]))["letters"] != 0


def test_a_replay_ignores_changes_that_were_rolled_back(tmp_path):
    first = SMALL | {"steps": 1, "checkpoint.every": 1, "generation.temperature": 1, "rewards": [LETTERS]}
    run = Run(tmp_path / "run").train(first)
    run.resume({"steps": 2, "generation.temperature": 0.5})
    run.resume({"steps": 3, "generation.temperature": 2})
    for step in (2, 3):
        shutil.rmtree(run.checkpoint(step))
    run.resume({"steps": 2, "generation.temperature": 1})
    assert explain(run, 2)["check"]["matches"]


def test_a_changed_weight_stays_with_its_reward_when_the_rewards_are_reordered(tmp_path):
    size = {"name": "size", "type": "length", "weight": 0.5}
    run = Run(tmp_path / "run").train(SMALL | {"steps": 1, "rewards": [LETTERS, size]})
    expected = terms(explain(run, 1))
    run.resume({"steps": 2, "rewards": [size | {"weight": 3}, LETTERS]})
    for folder in (run.checkpoint(1), tmp_path / "cache"):
        shutil.rmtree(folder)
    assert terms(explain(run, 1)) == pytest.approx(expected)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_ending_the_command_ends_its_ranks(run, number):
    command = [programs.REINS, "explain", run.folder, "--step", "4", "--set", "devices.ranks=2"]
    with subprocess.Popen(command, env=os.environ | cache_of(run), stdout=subprocess.DEVNULL) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        ranks = wait_until(lambda: len(pids := children.read_text().split()) == 2 and pids)
        process.send_signal(number)
    assert process.returncode != 0
    wait_until(lambda: not any(map(is_alive, ranks)))
    assert not (run.folder.parent / "cache" / "reins" / "explanations").exists()


def test_the_oldest_kept_results_make_room(run):
    kept = run.folder.parent / "cache" / "reins" / "explanations"
    kept.mkdir(parents=True)
    for age, name in enumerate(("newer", "older")):
        (kept / name).touch()
        os.truncate(kept / name, 600 << 20)  # sparse
        os.utime(kept / name, (0, 100 - age))
    explain_command(run, 3)
    assert plan(run, 3)["kept"] and (kept / "newer").exists() and not (kept / "older").exists()
