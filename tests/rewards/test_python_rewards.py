"""A user's TRL or verl reward function in real runs on several ranks."""

import os
import signal

import pytest
from programs import BRIEF, Run, answers, is_alive, printed_rows, reins, set_flags, wait_until, write_rows


def test_a_trl_function_gets_whole_groups_that_span_ranks(python_job, tmp_path):
    source = """
def reward(prompts, completions, completion_ids, n, **kwargs):
    print("seen", len(prompts))
    return [100 * prompts.count(p) + len(ids) + k / 100 for p, ids, k in zip(prompts, completion_ids, n)]
"""
    settings = python_job(source) | {"batch": {"prompts": 2, "samples_per_prompt": 4}, "devices.ranks": 3}
    run = Run(tmp_path / "run").train(settings)
    assert {s["rank"] for s in run.samples(1) if s["group"] == 0} == {0, 1}
    for s in run.samples():
        assert s["reward"] == pytest.approx(400 + len(s["tokens"]["ids"]) + s["columns"]["n"] / 100)
    again = printed_rows(reins("rescore", run.folder, "--limit", 6))
    assert [row["reward"] for row in again] == pytest.approx([s["reward"] for s in run.samples()[:6]])
    assert "seen 4" in "".join(log.read_text() for log in (run.folder / "logs").glob("rank-*.log"))


@pytest.mark.slow
def test_a_verl_functions_fields_become_metrics_and_columns(python_job, tmp_path):
    source = """
def compute_score(data_source, solution_str, ground_truth, extra_info=None):
    return {"score": len(solution_str), "even": int(ground_truth) % 2 == 0, "note": "n" + ground_truth}
"""
    run = Run(tmp_path / "run").train(python_job(source))
    samples = run.samples(1)
    assert [s["columns"]["mine/note"] for s in samples] == [f"n{n}" for n in range(8)]
    assert run.metrics(1)["reward/mine/even"] == 0.5
    lines = [s["columns"] | {"prompt": s["prompt"], "response": s["response"]} for s in samples]
    again = answers("score", run.folder / "config.json", lines=lines)
    assert (
        [a["reward"] for a in again]
        == [s["reward"] for s in samples]
        == [len(s["response"]) for s in samples]
    )


@pytest.mark.slow
def test_none_beside_another_reward_means_that_it_does_not_apply(python_job, tmp_path):
    settings = python_job("def reward(n, **kwargs):\n    return [100 if k % 2 else None for k in n]\n")
    settings["rewards"].append({"type": "length"})
    run = Run(tmp_path / "run").train(settings)
    assert [s["reward"] - len(s["response"]) for s in run.samples(1)] == [0, 100] * 4
    assert run.metrics(1)["reward/failed"] == 0


@pytest.mark.slow
def test_verls_ground_truth_comes_before_other_answer_columns():
    line = {
        "prompt": "",
        "response": "6",
        "label": "easy",
        "solution": "7",
        "reward_model": {"ground_truth": "6"},
    }
    assert (
        answers("score", "offline", *set_flags({"rewards": [{"type": "math"}]}), lines=[line])[0]["reward"]
        == 1
    )


@pytest.mark.slow
def test_no_worker_outlives_a_killed_rank(python_job, live, tmp_path):
    source = (
        f"import os\nopen('{tmp_path}/pid-%d' % os.getpid(), 'w')\ndef reward(n, **kwargs):\n    return n\n"
    )
    run = live(**{key: value for key, value in python_job(source).items() if key != "steps"})
    workers = [int(file.name[4:]) for file in tmp_path.glob("pid-*")]
    assert len(workers) >= 2 and all(map(is_alive, workers))
    os.kill(run.status()["ranks"][0]["pid"], signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, workers)), 10)


def test_a_function_gets_the_completion_as_trl_decodes_it(tmp_path):
    from small_models import make_say, save_family
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    model = make_say(
        save_family(tmp_path / "model", "llama", vocab_size=8, eos_token_id=0, bos_token_id=0), [4, 0]
    )
    pieces = Tokenizer(models.BPE({"</s>": 0, "▁": 1, "q": 2, "B": 3, "▁B": 4}, [("▁", "B")]))
    pieces.pre_tokenizer, pieces.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    pieces.add_special_tokens(["</s>"])
    pieces.save(str(model / "tokenizer.json"))
    (tmp_path / "r.py").write_text("def f(completions): return [{'score': 0, 'got': c} for c in completions]")
    settings = {"policy.model": model, "data.train": write_rows(tmp_path / "q.jsonl", [{"prompt": "q"}])}
    settings["rewards"] = [{"type": "python", "name": "f", "file": tmp_path / "r.py"}]
    sample = Run(tmp_path / "run").train(BRIEF | settings).samples()[0]
    assert (sample["response"], sample["columns"]["f/got"]) == (" B", pieces.decode([4, 0]))


@pytest.mark.slow
def test_what_a_function_prints_is_bounded(python_job, tmp_path):
    source = "def f(completions):\n    print('x' * 2**25)\n    return [len(c) for c in completions]\n"
    run = Run(tmp_path / "run").train(python_job(source, workers=1) | BRIEF)
    assert 2**20 < (run.folder / "logs" / "rank-0.log").stat().st_size < 2**24


@pytest.mark.parametrize("guard", ['if __name__ == "__main__": ', ""])
def test_a_scripts_reward_can_read_its_trl_configuration(guard, tmp_path):
    (tmp_path / "trl.py").write_text(
        "from types import SimpleNamespace as GRPOConfig\ndef GRPOTrainer(**_): raise SystemExit('trained')\n"
    )
    (tmp_path / "train.py").write_text(f"""
from trl import GRPOConfig, GRPOTrainer
args = GRPOConfig(max_completion_length=10)
LIMIT = args.max_completion_length
def reward(completions, **kwargs):
    return [len(text) / LIMIT for text in completions]
{guard}GRPOTrainer(args=args, reward_funcs=reward).train()
""")
    rewards = [{"type": "python", "file": tmp_path / "train.py", "function": "reward"}]
    lines = [{"prompt": "p", "response": "abc"}]
    (scored,) = answers("score", "offline", *set_flags({"rewards": rewards}), lines=lines)
    assert scored["reward"] == 0.3
