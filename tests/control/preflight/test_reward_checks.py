"""`reins check` calls each reward before the run does."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from programs import problems, write_rows


@pytest.fixture
def python_reward(tmp_path):
    rows = write_rows(
        tmp_path / "rows.jsonl", [{"prompt": f"{n}+{n}=", "answer": str(2 * n)} for n in range(4)]
    )

    def settings(source):
        (tmp_path / "reward.py").write_text(source)
        reward = {"type": "python", "file": tmp_path / "reward.py", "function": "f"}
        return {"data": {"train": rows}, "rewards": [reward]}

    return settings


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "expect", "setting", "expected_text"),
    [
        ("import no_such_module\ndef f(completions): pass", 2, "interpreter", "no_such_module"),
        ("class f:\n    def __call__(self, completions): pass", 2, "function", "no function f"),
        ("def f(completions): return [1 / 0]", 2, "function", "ZeroDivisionError"),
        ("def f(completions): return [1 / len(c) for c in completions]", 0, "function", "ZeroDivisionError"),
        ("def f(completions): return [1.0 for c in completions]", 0, "function", "constant"),
        ("def f(prompts, completions): return [int(p[0]) + 1 for p in prompts]", 0, "function", "constant"),
        ("def f(completions): return [0 for c in completions]", 0, "function", "constant"),
    ],
)
def test_a_python_reward_is_called_before_launch(python_reward, source, expect, setting, expected_text):
    assert expected_text in problems(python_reward(source), expect=expect)[f"rewards[0].{setting}"]["message"]


def test_a_quick_check_runs_none_of_the_users_code(python_reward, tmp_path):
    mark = tmp_path / "ran"
    settings = python_reward(
        f"open({str(mark)!r}, 'w')\ndef f(completions): return [len(c) for c in completions]"
    )
    assert problems(settings, "--quick") == {} and not mark.exists()
    assert problems(settings) == {} and mark.exists()


def test_strict_rewards_are_not_taken_for_constant(python_reward):
    settings = python_reward(
        "def f(completions, answer): return [c == a for c, a in zip(completions, answer)]"
    )
    assert problems(settings) == {}
    assert problems(settings | {"rewards": [{"type": "math"}, {"type": "regex", "pattern": r"\d{9}"}]}) == {}


@pytest.mark.parametrize("rule", [{"pattern": ".*"}, {"pattern": "[a-z]", "input": "prompt+response"}])
def test_a_pattern_that_always_matches_is_constant(rule):
    assert "constant" in problems({"rewards": [{"type": "regex"} | rule]})["rewards[0].pattern"]["message"]


@pytest.mark.parametrize(
    ("status", "expect", "levels"), [(200, 0, []), (404, 2, ["error"]), (503, 0, ["warning"])]
)
def test_a_server_gets_one_request(status, expect, levels):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'{"rewards": [1]}')

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings = {"rewards": [{"type": "http", "url": f"http://127.0.0.1:{server.server_port}/score"}]}
        assert problems(settings, "--quick") == {} and not requests
        assert [problem["level"] for problem in problems(settings, expect=expect).values()] == levels
        server.shutdown()
    assert len(requests) == 1


@pytest.mark.parametrize(
    "reward", [{"type": "http"}, {"type": "judge", "model": "m", "template": "{response}"}]
)
def test_a_server_that_is_not_there_is_refused(reward):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = {"rewards": [reward | {"url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}]}
        assert "cannot be reached" in problems(settings, expect=2)["rewards[0].url"]["message"]


def test_samples_beyond_a_reward_models_limit_get_a_warning(job):
    settings = job | {"data.eval": None}
    assert problems(settings) == {}
    assert (
        "64 tokens" in problems(settings | {"generation.max_new_tokens": 50})["rewards[0].model"]["message"]
    )
