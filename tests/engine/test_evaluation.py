"""Named eval sets, and `reins eval`."""

import json
import re
import shutil

import pytest
from algorithm_jobs import PAIRS
from programs import ROOT, Run, problem_texts, reins, set_flags, write_rows

SOURCE = """
import os

def reward(prompts, completions, **columns):
    if os.environ.get("REWARD_KILLS_RANK"):
        # The worker's parent only watches over it, and is the rank's child.
        rank = open(f"/proc/{os.getppid()}/stat").read().rpartition(") ")[2].split()[1]
        assert open(f"/proc/{rank}/comm").read().strip() == "reins-rank"
        os.kill(int(rank), 9)
    return [float(len(prompt)) for prompt in prompts]
"""


def evaluate(run, settings=None, *flags, **more):
    done = reins("eval", run.folder, *set_flags(settings or {}), *flags, **more)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


def recorded(run, step):
    return {name: value for name, value in run.metrics(step).items() if name.startswith(("eval/", "step"))}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    write_rows(folder / "rows.jsonl", [{"prompt": p, "question": c} for p, c, _ in PAIRS])
    (folder / "train.txt").write_text("one\ntwo\nthree\n")
    (folder / "length.py").write_text(SOURCE)
    own = {
        "data": "rows.jsonl",
        "generation": {"max_new_tokens": 3},
        "rewards": [{"type": "python", "file": "length.py", "function": "reward"}],
        "samples_per_prompt": 2,
        "pass_reward": 10,
        "prompt_column": "question",
        "template": "{prompt}?",
    }
    config = {
        "steps": 2,
        "policy": {"model": "builtin:tiny", "precision": "float32"},
        "data": {"train": "train.txt"},
        "generation": {"max_new_tokens": 8, "min_new_tokens": 2},
        "rewards": [{"type": "regex", "pattern": "[a-z]", "measure": "count"}],
        "batch": {"prompts": 8},
        "optimizer": {"lr": 0.01},
        "devices": {"type": "cpu", "ranks": 1},
        "eval": {"every": 1, "sets": {"plain": "rows.jsonl", "2024": own}},
        "checkpoint": {"every": 1},
    }
    (folder / "job.json").write_text(json.dumps(config))
    return Run(folder / "run").train(
        {"eval.sets.plain.generation.max_new_tokens": 5}, config=folder / "job.json"
    )


@pytest.mark.slow
def test_each_set_has_its_own_prompts_sampling_and_rewards(run):
    plain, own = ([s for s in run.samples(2, "eval") if s["set"] == name] for name in ("plain", "2024"))
    assert [s["prompt"] for s in plain] == [prompt for prompt, _, _ in PAIRS]
    assert [max(len(s["tokens"]["ids"]) for s in samples) for samples in (plain, own)] == [5, 3]
    metrics = run.metrics(2)
    letters = [len(re.findall("[a-z]", s["response"])) for s in plain]
    assert metrics["eval/plain/reward/mean"] == pytest.approx(sum(letters) / 7)
    lengths = [len(question) + 1 for _, question, _ in PAIRS]
    assert metrics["eval/2024/reward/mean"] == pytest.approx(sum(lengths) / 7)
    assert metrics["eval/2024/pass@2"] == pytest.approx(sum(n >= 10 for n in lengths) / 7)
    copy = run.json("manifest.json")["reward_sources"]["2024/python"]["copy"]
    assert (run.folder / copy).read_text() == SOURCE


@pytest.mark.slow
def test_eval_repeats_the_record_on_any_layout_and_writes_nothing(run):
    before = contents(run.folder)
    assert recorded(run, 1) | {"step": 2} != recorded(run, 2)
    assert evaluate(run, {}, "--step", 1) == recorded(run, 1)
    sharded = evaluate(run, {"devices.ranks": 2, "devices.sharding": "full"})
    assert sharded == pytest.approx(recorded(run, 2), abs=1e-4)
    assert contents(run.folder) == before


def test_with_no_other_eval_data_the_first_set_picks_the_best(run, tmp_path):
    copy = Run(shutil.copytree(run.folder, tmp_path / "run"))
    for best in (1, 2):
        records = [
            {"step": n, "eval/2024/reward/mean": 9 * (n != best), "eval/plain/reward/mean": int(n == best)}
            for n in (1, 2)
        ]
        write_rows(copy.folder / "metrics.jsonl", records)
        assert f"step {best} " in reins("pin", copy.folder, "--step", "best").stderr


def test_eval_takes_new_data_but_no_other_model(run):
    rows = run.folder.parent / "rows.jsonl"
    got = evaluate(run, {"eval.sets": {}, "data.eval": rows, "generation.max_new_tokens": 5})
    assert got["eval/reward/mean"] == run.metrics(2)["eval/plain/reward/mean"]
    assert "eval/plain/reward/mean" not in got
    assert "no eval data" in evaluate(run, {"eval.sets.plain": None, "eval.sets.2024": None}, expect=2)
    assert "cannot change" in evaluate(run, {"policy.lora": {}}, expect=2)


def test_a_sets_changed_file_is_refused_until_it_is_named(run):
    rows = run.folder.parent / "rows.jsonl"
    original = rows.read_text()
    try:
        rows.write_text(original + '{"prompt": "more", "question": "more"}\n')
        for command in ("eval", "resume"):
            output = reins(command, run.folder, "--set", "steps=3", expect=2).stderr
            assert f"--set eval.sets.plain.data={rows}" in output
        evaluate(run, {"eval.sets.plain.data": rows, "eval.sets.2024": None})
    finally:
        rows.write_text(original)


def test_eval_names_a_rank_that_dies(run):
    output = evaluate(run, env={"REWARD_KILLS_RANK": "1"}, expect=1)
    assert "Rank 0 was killed by SIGKILL" in output
    assert run.status()["state"] == "finished"


@pytest.mark.slow
def test_eval_works_beside_a_live_run(live):
    run = live(**{"devices.ranks": 1, "eval.every": 2, "checkpoint.every": 2})
    reins("pause", run.folder)
    assert evaluate(run, {}, "--step", 2) == recorded(run, 2)
    assert run.status()["state"] == "paused"


@pytest.mark.slow
def test_an_offline_run_scores_prompts_where_a_set_has_rewards(tmp_path):
    texts = write_rows(tmp_path / "texts.jsonl", [{"prompt": p, "completion": c} for p, c, _ in PAIRS])
    (tmp_path / "asked.txt").write_text("one\ntwo\n")
    sets = {
        "texts": texts,
        "asked": {"data": tmp_path / "asked.txt", "rewards": [{"type": "regex", "pattern": "."}]},
    }
    run = Run(tmp_path / "run").train(
        {"algorithm": {"name": "sft"}, "data": {"train": texts, "holdout": 0.3}, "eval.sets": sets}
        | {"steps": 1, "batch": {"prompts": 4}, "devices.ranks": 1}
    )
    assert {"eval/loss/total", "eval/texts/loss/total", "eval/asked/reward/mean"} <= run.metrics(1).keys()
    assert "seed" in evaluate(run, {"seed": 1}, expect=2)
    got = evaluate(run, {"data.eval": texts})
    assert (
        got["eval/loss/total"] == run.metrics(1)["eval/texts/loss/total"] != run.metrics(1)["eval/loss/total"]
    )


def test_a_sets_problems_name_its_own_setting(tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", [{"prompt": "a"}])
    cases = {
        "a.generation.temperature": {"generation": {"temperature": 0}},
        "b.generation.top-p": {"generation": {"top-p": 0.5}},
        "c.generation.stop_tokens": {"generation": {"stop_tokens": ["two"]}},
        "d.generation.max_new_tokens": {"generation": {"max_new_tokens": 100_000}},
        "e.generation": {"generation": 3},
        "f.rewards[0].pattern": {"rewards": [{"type": "regex"}]},
        "g.rewards[0].model": {"rewards": [{"type": "classifier", "model": tmp_path / "absent"}]},
        "h.samples_per_prompt": {"samples_per_prompt": 0},
        "i.template": {"template": "fixed"},
        "j.temperature": {"temperature": 0.5},
        "k.data": {"data": tmp_path / "absent.jsonl"},
        "l.data": {"data": None},
        "m.rewards[0].when": {"rewards": [{"type": "regex", "pattern": "a", "when": {"kind": "x"}}]},
        "reward": {},
        "n o": {},
    }
    sets = {key.split(".")[0]: {"data": rows} | own for key, own in cases.items()} | {"p": 3}
    found = problem_texts({"eval.sets": sets})
    assert found.keys() == {f"eval.sets.{key}" for key in [*cases, "p"]}
    assert "eval.sets.j.generation.temperature" in found["eval.sets.j.temperature"]

    pairs = write_rows(tmp_path / "pairs.jsonl", [{"prompt": "a", "chosen": "b", "rejected": "c"}])
    scoring = {"algorithm": {"name": "reward_model"}, "data": {"train": pairs}}
    own = {"data": pairs, "rewards": [{"type": "regex", "pattern": "a"}]}
    assert "generates nothing" in problem_texts(scoring | {"eval.sets.a": own})["eval.sets.a.rewards"]


def test_a_set_must_suit_the_rewards_that_it_inherits(tmp_path):
    rows = write_rows(tmp_path / "train.jsonl", [{"prompt": "a", "kind": k, "answer": "1"} for k in "xy"])
    rewards = [
        {"type": "regex", "pattern": "a", "when": {"kind": "x"}},
        {"type": "math", "answer_column": "answer", "when": {"kind": "y"}},
    ]
    settings = {"data": {"train": rows}, "rewards": rewards}
    one_kind = write_rows(tmp_path / "x.jsonl", [{"prompt": "b", "kind": "x"}])
    assert problem_texts(settings | {"eval.sets.x": one_kind}, 0) == {}
    unanswered = write_rows(tmp_path / "y.jsonl", [{"prompt": "b", "kind": "y"}])
    (output,) = problem_texts(settings | {"eval.sets.y": unanswered}).values()
    assert "y.jsonl" in output


def test_a_setting_that_an_older_run_lacks_counts_as_its_default(tmp_path):
    old = shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", tmp_path / "old")
    settings = {"data.train": old / "prompts.txt", "algorithm.critic": {}}
    refusal = Run(old / "run").resume(settings, expect=2).stderr
    assert 'algorithm.critic: "Separate critic" cannot change: the run started without' in refusal


def test_reward_weights_that_sum_to_one_count_as_a_pass(tmp_path):
    rewards = [
        {"name": f"r{n}", "type": "regex", "pattern": "^", "weight": w} for n, w in enumerate((0.7, 0.2, 0.1))
    ]
    run = Run(tmp_path).train({"steps": 1, "rewards": rewards, "eval.samples_per_prompt": 2})
    assert run.metrics(0)["eval/pass@1"] == 1
