"""What a run does when a reward function or server fails."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from programs import Run, is_alive

BREAKS_ON_ROW_20 = """
def reward(completions, n, **kwargs):
    return [len(text) * (k - 20) / (k - 20) for text, k in zip(completions, n)]
"""


@pytest.mark.slow
def test_a_broken_reward_saves_the_last_complete_step_and_a_fixed_one_resumes(python_job, tmp_path):
    settings = python_job(BREAKS_ON_ROW_20) | {"steps": 4}
    run = Run(tmp_path / "run").train(settings, expect=1)
    status = run.status()
    assert (status["state"], status["step"]) == ("failed", 2)
    for part in ('"mine"', "Traceback", 'reward.py", line 3', "ZeroDivisionError"):
        assert part in status["diagnosis"]["text"]
    assert not any(is_alive(rank["pid"]) for rank in status["ranks"])
    assert run.state(2)["prompts_used"] == 16

    fixed = BREAKS_ON_ROW_20.replace(" * (k - 20) / (k - 20)", "")
    (tmp_path / "reward.py").write_text(fixed)
    assert 'source of the reward "mine" has changed' in run.resume().stderr
    assert {file.read_text() for file in run.folder.glob("rewards/*/reward.py")} == {BREAKS_ON_ROW_20, fixed}
    whole = Run(tmp_path / "whole").train(settings)
    np.testing.assert_equal(run.tensors(4, "weights"), whole.tensors(4, "weights"))


def test_a_reward_that_breaks_in_evaluation_keeps_that_step(python_job, tmp_path):
    source = """
def reward(n, trainer_state, **kwargs):
    return [1 / (k != 39 or trainer_state.global_step == 0) for k in n]
"""
    settings = python_job(source)
    run = Run(tmp_path / "run").train(
        settings | {"data.eval": settings["data"]["train"], "eval.every": 2, "steps": 3}, expect=1
    )
    assert run.checkpoint(2).exists()
    assert "reward/mean" in run.metrics(2) and "eval/reward/mean" not in run.metrics(2)


SLOW_AND_NAN = """
import time
def compute_score(data_source, solution_str, ground_truth, extra_info=None):
    time.sleep(600 * (ground_truth == "1"))
    return float("nan") if ground_truth == "6" else float(ground_truth)
"""


@pytest.mark.slow
@pytest.mark.parametrize("fallback", [None, -1])
def test_single_failures_are_counted_and_follow_the_rule(python_job, tmp_path, fallback):
    run = Run(tmp_path / "run").train(python_job(SLOW_AND_NAN, timeout_seconds=3, fallback=fallback))
    samples = run.samples(1)
    assert [s["reward"] for s in samples] == [0, fallback, 2, 3, 4, 5, fallback, 7]
    assert [s["advantage"] is None for s in samples] == [s["reward"] is None for s in samples]
    assert [n for n, s in enumerate(samples) if "mine/failure" in s["columns"]] == [1, 6]
    assert (run.metrics(1)["reward/failed"], run.metrics(1)["reward/unscored"]) == (2, 0 if fallback else 2)
    assert run.metrics(2)["reward/failed"] == 0
    assert any("reward/failed" in event["text"] for event in run.records("events"))


def test_failures_above_max_failures_stop_the_run(python_job, tmp_path):
    source = "def reward(n, **kwargs):\n    return [None if k in (8, 9, 15) else k for k in n]\n"
    run = Run(tmp_path / "run").train(python_job(source), expect=1)
    assert "3 of 8 samples" in run.status()["diagnosis"]["text"]
    assert run.checkpoint(1).exists()


@pytest.mark.slow
def test_max_failures_is_a_fraction_of_the_scored_samples_and_one_group_may_fail(python_job, tmp_path):
    settings = python_job(
        "def reward(n, **kwargs):\n    return [float('nan') if k < 2 else k for k in n]\n", when={"n": [0, 1]}
    )
    assert "2 of 2 samples" in Run(tmp_path / "few").train(settings, expect=1).status()["diagnosis"]["text"]
    settings["rewards"][0]["when"] = {"n": [0, 2, 3]}
    run = Run(tmp_path / "group").train(
        settings | {"steps": 1, "batch": {"prompts": 3, "samples_per_prompt": 4}}
    )
    assert run.metrics(1)["reward/failed"] == 4


@pytest.mark.slow
def test_a_function_that_never_returns_a_score_gets_a_warning(python_job, tmp_path):
    settings = python_job("def compute_score(solution_str, ground_truth):\n    pass\n") | {"steps": 1}
    settings["rewards"].append({"type": "length"})
    assert any(
        "None for every sample" in e["text"] for e in Run(tmp_path / "run").train(settings).records("events")
    )


@pytest.mark.slow
def test_a_sample_with_no_score_is_skipped_of_the_others_advantages(python_job, tmp_path):
    settings = python_job("def reward(n, **kwargs):\n    return [(2, float('nan'), 4)[k] for k in n]\n")
    settings |= {"steps": 1, "batch": {"prompts": 3}, "generation.max_new_tokens": 1}
    advantages = [s["advantage"] for s in Run(tmp_path / "run").train(settings).samples(1)]
    assert advantages == [pytest.approx(-0.70711, abs=1e-4), None, pytest.approx(0.70711, abs=1e-4)]


@pytest.mark.slow
def test_a_server_that_is_slow_fails_and_recovers_costs_no_sample(python_job, tmp_path, monkeypatch):
    failures = ["slow", 503, "hang up", 429]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            failure = failures.pop() if failures else None
            if failure in ("slow", "hang up"):
                time.sleep(4 * (failure == "slow"))
                return
            body = json.dumps({"rewards": [len(query) for query in request["query"]]}).encode()
            self.send_response(failure or (200 if self.headers["Authorization"] == "Bearer s3cret" else 401))
            self.send_header("Retry-After", "1")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    monkeypatch.setenv("SCORER_TOKEN", "s3cret")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reward = {
            "type": "http",
            "url": f"http://127.0.0.1:{server.server_port}/get_reward",
            "batch": 2,
            "timeout_seconds": 2,
            "token_variable": "SCORER_TOKEN",
        }
        run = Run(tmp_path / "run").train(python_job("") | {"rewards": [reward]})
        server.shutdown()
    assert not failures
    assert [s["reward"] for s in run.samples()] == [len(s["prompt"] + s["response"]) for s in run.samples()]
    assert not any(b"s3cret" in file.read_bytes() for file in run.folder.rglob("*") if file.is_file())


def test_a_reward_that_breaks_during_training_is_a_failure_and_is_named(tmp_path):
    run = Run(tmp_path).train({"rewards.0.pattern": r"(*LIMIT_MATCH=1)(.*)*\d\d\d"}, expect=1)
    assert "rewards[0]" in run.status()["diagnosis"]["text"]
