"""What `reins check` tells before a run: its figures, its mends, and its trials of the rewards."""

import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from programs import DATA, Run, reins, set_flags, write_rows

ONE_RANK = {"devices.ranks": 1, "devices.threads": 1}
# Llama-3.1-8B: 8,030,261,248 weights, as its model card says, of which 266,240 are in norms.
LLAMA_8B = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 8192,
    "torch_dtype": "bfloat16",
}


def check(settings, *flags, expect=0, config="offline"):
    return json.loads(reins("check", config, "--json", *set_flags(settings), *flags, expect=expect).stdout)


def problems(settings, *flags, expect=0):
    return {problem["key"]: problem for problem in check(settings, *flags, expect=expect)["problems"]}


def write_lines(file, lines):
    file.write_text("".join(f"{line}\n" for line in lines))
    return file


@pytest.mark.parametrize(
    ("settings", "expect", "mend"),
    [
        ({"batch.mini": 99}, 2, {"batch.mini": 32}),
        ({"optimizer.schedule": "cosin"}, 2, {"optimizer.schedule": "cosine"}),
        ({"algorithm": {"name": "rloo"}, "batch.samples_per_prompt": 1}, 2, {"batch.samples_per_prompt": 2}),
        ({"policy.trainable_layers": 9}, 2, {"policy.trainable_layers": 2}),
        ({"policy.quantization": "nf4"}, 2, {"policy.lora": {"rank": 16}, "policy.trainable_layers": None}),
        ({"devices.ids": [0]}, 2, {"devices.ids": None}),
        ({"optimizer.eps": 1e-300}, 2, {"optimizer.eps": 1e-8}),
        ({"generation.top_p": 0.9}, 0, {"generation.top_p": 1}),
    ],
)
def test_a_problems_mend_ends_it(settings, expect, mend):
    (problem,) = problems(settings, expect=expect).values()
    assert problem["set"] == mend
    assert problems(settings | mend) == {}


def test_a_held_out_sets_problem_never_offers_to_change_training(tmp_path):
    own = {"data": write_lines(tmp_path / "a.txt", ["zz"]), "generation": {"min_new_tokens": 99}}
    found = problems({"eval.sets": {"a": own}}, expect=2)
    assert found["eval.sets.a.generation.min_new_tokens"]["set"] is None


def test_the_batch_is_told_as_arithmetic():
    batch = {"prompts": 5, "samples_per_prompt": 5, "mini": 11, "micro": 4, "epochs": 2}
    told = check({"batch": batch})["batch"]
    assert "5 prompts × 5 responses = 25 samples" in told.pop("text")
    assert told == {
        "samples_per_step": 25,
        "samples_per_rank": 13,
        "samples_per_update": 11,
        "updates_per_step": 6,
        "samples_per_pass": 4,
        "accumulation": 2,
    }


@pytest.mark.parametrize(("too_long", "cut", "left_out"), [("cut", 2, 1), ("skip", 0, 3)])
def test_the_preview_has_the_templated_rows_and_their_uncut_lengths(tmp_path, too_long, cut, left_out):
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
    # Each text gets an end token.
    assert preview["rows"] == [{"prompt": "ab", "tokens": 6, "responses": ["cde", "f"]}]
    assert {i: n for i, n in enumerate(preview["histogram"]["counts"]) if n} == {6: 1, 22: 1}
    assert preview["left_out"] == 1


@pytest.mark.parametrize("share", [1, 0])
def test_the_disk_figures_are_near_what_a_run_writes(tmp_path, share):
    settings = ONE_RANK | {"steps": 3, "checkpoint.every": 2, "samples.token_share": share, "batch.epochs": 1}
    disk = check(settings)["disk"]
    run = Run(tmp_path / "run").train(settings)
    saved = sum(file.stat().st_size for file in (run.folder / "checkpoints").rglob("*.safetensors"))
    assert disk["checkpoints_bytes"] == pytest.approx(saved, rel=0.05)
    assert disk["samples_bytes"] == pytest.approx((run.folder / "samples.jsonl").stat().st_size, rel=0.2)


def test_a_run_that_would_fill_its_disk_is_told_how_many_checkpoints_to_keep(tmp_path):
    one = check({"steps": 1})["disk"]["checkpoints_bytes"]
    steps = 2 * shutil.disk_usage(tmp_path).free // one
    settings = {"steps": steps, "checkpoint.every": 1, "eval.every": 0, "batch.prompts": 1}
    problem = problems(settings, "--out", tmp_path / "new" / "run")["checkpoint.keep"]
    assert problem["level"] == "warning" and str(tmp_path) in problem["message"]
    assert problems(settings | problem["set"], "--out", tmp_path / "new" / "run") == {}


def test_held_out_prompts_that_are_trained_on_are_counted(tmp_path):
    train = write_lines(tmp_path / "train.txt", ["one", "two", "three"])
    mixed = write_lines(tmp_path / "mixed.txt", ["four", "three", "one"])
    more = write_lines(tmp_path / "more.txt", ["two", "six"])
    apart = write_lines(tmp_path / "apart.txt", ["five"])
    found = problems(
        {"data": {"train": train, "eval": mixed}, "eval.sets": {"a": apart, "b": more, "c": train}}
    )
    assert found.keys() == {"data.eval", "eval.sets.b.data", "eval.sets.c.data"}
    assert "2 of 3" in found["data.eval"]["message"] and '"three"' in found["data.eval"]["message"]


def test_an_offline_runs_named_set_is_compared_with_its_training_rows(tmp_path):
    def examples(name, prompts):
        return write_rows(tmp_path / name, [{"prompt": prompt, "completion": name} for prompt in prompts])

    settings = {
        "algorithm": {"name": "sft"},
        "rewards": [],
        "batch": {},
        "data": {"train": examples("a.jsonl", "xy")},
    }
    found = problems(settings | {"eval.sets": {"b": examples("b.jsonl", "yz")}})
    assert "1 of 2" in found["eval.sets.b.data"]["message"]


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


@pytest.mark.parametrize(
    ("source", "expect", "setting", "words"),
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
def test_a_python_reward_is_tried(python_reward, source, expect, setting, words):
    assert words in problems(python_reward(source), expect=expect)[f"rewards[0].{setting}"]["message"]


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


def test_samples_beyond_a_reward_models_limit_are_foretold(job):
    settings = job | {"data.eval": None}
    assert problems(settings) == {}
    assert (
        "64 tokens" in problems(settings | {"generation.max_new_tokens": 50})["rewards[0].model"]["message"]
    )


def test_weights_of_another_shape_than_the_models_config_are_refused(job, tmp_path):
    folder = shutil.copytree(job["policy.model"], tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    for change, words in (
        ({"n_inner": 40}, "needs [32, 40]"),
        ({"n_layer": 4}, "no tensor transformer.h.3"),
    ):
        (folder / "config.json").write_text(json.dumps(config | change))
        assert words in problems({"policy.model": folder}, expect=2)["policy.model"]["message"]


@pytest.fixture
def plan(tmp_path):
    """Plans a GRPO run that names nothing but a folder with Llama-3.1-8B's config.json."""
    (tmp_path / "config.json").write_text(json.dumps(LLAMA_8B))
    (tmp_path / "job.yaml").write_text(f"policy: {{model: '{tmp_path}'}}\nalgorithm: {{name: grpo}}\n")
    return lambda settings, *flags, **more: check(settings, *flags, config=tmp_path / "job.yaml", **more)


def test_a_plan_needs_only_a_config_json(plan):
    report = plan({"devices.sharding": "full", "policy.precision": "float32", "steps": 10}, "--for", "8x80GB")
    memory = report["memory"]
    assert report["problems"] == [] and report["preview"] is None and memory["assumes_limits"]
    assert memory["available_bytes"] == 80e9 and report["disk"]["free_bytes"] is None
    assert sum(memory["parts"].values()) == memory["per_rank_bytes"]
    weights = 8_030_261_248 - 266_240
    assert memory["parts"]["weights"] == 2 * 4 * weights / 8
    assert memory["parts"]["optimizer"] == 3 * 4 * weights / 8
    # A rank has 2 prompts of 512 tokens and 16 responses of 64, and 32 layers of 8 KV heads of 128.
    assert memory["parts"]["kv_cache"] == (2 * 512 + 16 * 64) * 32 * 2 * 8 * 128 * 4
    assert report["disk"]["checkpoints_bytes"] == 12 * weights


def test_without_for_such_a_folder_is_refused_and_still_estimated(plan):
    report = plan({"devices.type": "cpu"}, expect=2)
    assert {"policy.model", "data.train", "rewards"} <= {problem["key"] for problem in report["problems"]}
    assert report["memory"]["per_rank_bytes"] > 16 * 8e9


@pytest.mark.parametrize("hardware", ["8x80GB", "1x24GB", "2x16GiB"])
def test_each_way_to_fit_gives_what_it_promises(plan, hardware):
    report = plan({}, "--for", hardware)
    for fit in report["memory"]["fits"]:
        assert plan(fit["set"], "--for", hardware)["memory"]["per_rank_bytes"] == fit["per_rank_bytes"]
        assert fit["per_rank_bytes"] < report["memory"]["per_rank_bytes"]
    (problem,) = report["problems"]
    assert plan(problem["set"], "--for", hardware)["problems"] == []


LORA = {"policy.lora": {"rank": 16}}
# Keys and values of 8 heads of 128 in 32 layers, in bfloat16.
TOKEN_BYTES = 32 * 2 * 8 * 128 * 2


@pytest.mark.parametrize("response", [2048, 8192])
def test_llama_8b_with_lora_gets_a_large_cache_within_93_percent_of_80_gib(plan, response):
    folder = DATA / "model_configs" / "Meta-Llama-3.1-8B"
    if not folder.exists():
        pytest.skip("no shared data")
    settings = LORA | {"policy.model": folder, "generation.max_new_tokens": response}
    report = plan(settings, "--for", "1x80GiB")
    assert report["problems"] == []
    # The weights take 2 bytes each, and the pool cannot have their room.
    assert 350_000 <= report["plan"]["cache_tokens"] <= (0.93 * 80 * 2**30 - 2 * 8.03e9) / TOKEN_BYTES
    assert report["memory"]["per_rank_bytes"] <= 0.93 * 80 * 2**30


def test_the_pass_is_the_largest_that_fits_and_does_not_limit_generation(plan):
    settings = LORA | {"generation.max_new_tokens": 1024}
    small, large = (plan(settings, "--for", hardware) for hardware in ("1x40GB", "1x80GB"))
    assert 512 <= small["plan"]["pass_tokens"] < large["plan"]["pass_tokens"] < 16384
    recomputed = plan(settings | {"policy.gradient_checkpointing": True}, "--for", "1x80GB")
    assert recomputed["plan"]["pass_tokens"] == 16384
    # 16 prompts of 512 tokens, each with 8 responses.
    for report in (large, plan(settings | {"batch.micro": 1}, "--for", "1x80GB")):
        assert report["memory"]["parts"]["kv_cache"] == (16 * 512 + 128 * 1024) * TOKEN_BYTES


def test_a_run_that_fits_only_above_93_percent_of_a_gpu_is_told_so(plan):
    settings = LORA | {"batch.micro": 4}
    need = plan(settings, "--for", "1x80GB")["memory"]["per_rank_bytes"]
    assert plan(settings, "--for", f"1x{need / 0.92e9:.3f}GB")["problems"] == []
    (problem,) = plan(settings, "--for", f"1x{need / 0.94e9:.3f}GB")["problems"]
    assert "93% of a GPU" in problem["message"]


def test_a_given_cache_must_hold_the_longest_sequence_in_whole_pages(plan):
    # 100 + 50 tokens take 7 + 4 pages of 16.
    settings = LORA | {"data.max_prompt_tokens": 100, "generation.max_new_tokens": 50}
    report = plan(settings | {"generation.cache_tokens": 176}, "--for", "1x80GB")
    assert report["problems"] == [] and report["plan"]["cache_tokens"] == 176
    assert report["memory"]["parts"]["kv_cache"] == 176 * TOKEN_BYTES
    (problem,) = plan(settings | {"generation.cache_tokens": 175}, "--for", "1x80GB", expect=2)["problems"]
    assert problem["key"] == "generation.cache_tokens" and "at least 176" in problem["fix"]


def test_a_given_cache_that_is_too_large_is_told_what_fits(plan):
    settings = LORA | {"generation.max_new_tokens": 6000, "generation.cache_tokens": 700_000}
    report = plan(settings, "--for", "1x80GB")
    (problem,) = report["problems"]
    assert problem["key"] == "generation.cache_tokens"
    assert problem["set"] == {"generation.cache_tokens": "auto"}
    assert sum("generation.cache_tokens" in fit["set"] for fit in report["memory"]["fits"]) == 1
    peaks = report["memory"]["peaks"]
    assert peaks["update"] < 80e9 < peaks["generation"] == pytest.approx(report["memory"]["per_rank_bytes"])
    assert plan(settings | problem["set"], "--for", "1x80GB")["problems"] == []


def test_auto_gathers_the_policy_whole_only_where_a_useful_cache_remains(plan):
    settings = LORA | {"devices.sharding": "full", "generation.max_new_tokens": 6000}

    def planned(gather, hardware):
        return plan(settings | {"devices.gather": gather}, "--for", hardware)

    assert planned("auto", "8x40GB")["plan"] == planned("rollout", "8x40GB")["plan"]
    assert planned("auto", "8x28GB")["plan"] == planned("layer", "8x28GB")["plan"]
    assert planned("auto", "8x40GB")["problems"] == planned("layer", "8x28GB")["problems"] == []
    (problem,) = planned("auto", "8x28GB")["problems"]
    assert problem["key"] == "devices.gather" and "nf4" in problem["fix"]
    (problem,) = planned("rollout", "8x28GB")["problems"]
    assert problem["key"] == "generation.cache_tokens" and "may be slow" in problem["message"]


def test_a_held_out_set_has_no_cache_of_its_own(tmp_path):
    own = {"data": write_lines(tmp_path / "a.txt", ["zz"]), "generation": {"cache_tokens": 999}}
    assert "eval.sets.a.generation.cache_tokens" in problems({"eval.sets": {"a": own}}, expect=2)


def test_a_run_that_never_generates_has_no_cache(plan):
    settings = LORA | {"algorithm.name": "reward_model"}
    assert plan(settings, "--for", "1x80GB")["plan"]["cache_tokens"] == 0


@pytest.mark.parametrize("hardware", ["H100", "0x80GB", "8x", "8x0GB"])
def test_hardware_that_cannot_be_read_is_refused(hardware):
    assert "8x80GB" in problems({}, "--for", hardware, expect=2)["--for"]["fix"]


def test_public_configs_are_planned_or_refused_by_their_type():
    if not (DATA / "model_configs").exists():
        pytest.skip("no shared data")
    for folder in (DATA / "model_configs").iterdir():
        kind = json.loads((folder / "config.json").read_text())["model_type"]
        known = kind not in ("mixtral", "qwen3_moe")
        report = check({"policy.model": folder}, "--for", "8x80GB", expect=0 if known else 2)
        assert report["memory"]["per_rank_bytes"] > 0 if known else kind in report["problems"][0]["message"]


def test_the_terminal_shows_the_figures_and_the_mend():
    done = reins("check", "offline", "--set", "generation.top_k=5")
    assert "--set generation.top_k=0" in done.stderr
    labels = [line.split(":")[0] for line in done.stdout.splitlines() if not line.startswith(" ")]
    assert labels == ["Ready to train", "Ranks", "Batch", "Plan", "Memory", "Disk", "Data"]
