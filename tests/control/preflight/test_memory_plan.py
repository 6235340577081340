"""The memory plan, for this machine or for the one that --for describes."""

import json

import pytest
from algorithm_jobs import offline_job
from programs import DATA, check
from small_models import save_policy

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


def test_a_model_with_no_weights_is_refused_locally_and_still_estimated(plan):
    report = plan({"devices.type": "cpu"}, expect=2)
    assert {"policy.model", "data.train", "rewards"} <= {problem["key"] for problem in report["problems"]}
    assert report["memory"]["per_rank_bytes"] > 16 * 8e9


@pytest.mark.parametrize("hardware", ["8x80GB", "1x24GB", "2x16GiB"])
def test_each_suggested_memory_saving_matches_its_estimate(plan, hardware):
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
    # The weights take 2 bytes each, and the pool cannot use their memory.
    assert 350_000 <= report["plan"]["cache_tokens"] <= (0.93 * 80 * 2**30 - 2 * 8.03e9) / TOKEN_BYTES
    assert report["memory"]["per_rank_bytes"] <= 0.93 * 80 * 2**30


def test_the_micro_batch_is_the_largest_that_fits_and_does_not_limit_generation(plan):
    settings = LORA | {"generation.max_new_tokens": 1024}
    small, large = (plan(settings, "--for", hardware) for hardware in ("1x40GB", "1x80GB"))
    assert 512 <= small["plan"]["pass_tokens"] < large["plan"]["pass_tokens"] < 16384
    recomputed = plan(settings | {"policy.gradient_checkpointing": True}, "--for", "1x80GB")
    assert recomputed["plan"]["pass_tokens"] == 16384
    # 16 prompts of 512 tokens, each with 8 responses.
    for report in (large, plan(settings | {"batch.micro": 1}, "--for", "1x80GB")):
        assert report["memory"]["parts"]["kv_cache"] == (16 * 512 + 128 * 1024) * TOKEN_BYTES


def test_a_configured_cache_that_is_too_large_gets_a_fix_that_fits(plan):
    settings = LORA | {"generation.max_new_tokens": 6000, "generation.cache_tokens": 700_000}
    report = plan(settings, "--for", "1x80GB")
    (problem,) = report["problems"]
    assert problem["key"] == "generation.cache_tokens"
    assert problem["set"] == {"generation.cache_tokens": "auto"}
    assert sum("generation.cache_tokens" in fit["set"] for fit in report["memory"]["fits"]) == 1
    peaks = report["memory"]["peaks"]
    assert peaks["update"] < 80e9 < peaks["generation"] == pytest.approx(report["memory"]["per_rank_bytes"])
    assert plan(settings | problem["set"], "--for", "1x80GB")["problems"] == []


def test_public_configs_are_planned_or_refused_by_their_type():
    if not (DATA / "model_configs").exists():
        pytest.skip("no shared data")
    for folder in (DATA / "model_configs").iterdir():
        kind = json.loads((folder / "config.json").read_text())["model_type"]
        known = kind not in ("mixtral", "qwen3_moe")
        report = check({"policy.model": folder}, "--for", "8x80GB", expect=0 if known else 2)
        assert report["memory"]["per_rank_bytes"] > 0 if known else kind in report["problems"][0]["message"]


def test_the_memory_estimate_counts_the_models_that_an_algorithm_holds(tmp_path):
    policy = save_policy(tmp_path / "policy", n_embd=256)
    weights = (policy / "model.safetensors").stat().st_size

    def memory(settings):
        single = {"policy.model": policy, "batch": {"prompts": 1}, "eval.generations": 0, "devices.ranks": 1}
        results = check(settings | single)["memory"]
        assert sum(results["parts"].values()) == pytest.approx(results["per_rank_bytes"], abs=6)
        return results["parts"]

    def in_models(settings):
        parts = memory(settings)
        return (parts["weights"] + parts["optimizer"]) / weights

    def total(settings):
        return sum(memory(settings).values()) / weights

    # A trained model has a gradient and two moments too, and a reference is one more copy.
    assert in_models(offline_job("sft", tmp_path)) == pytest.approx(4, rel=0.01)
    assert in_models(offline_job("reward_model", tmp_path)) == pytest.approx(4, rel=0.01)
    assert in_models(offline_job("dpo", tmp_path)) == pytest.approx(5, rel=0.01)
    assert in_models({"algorithm.critic": {}}) - in_models({}) == pytest.approx(4, rel=0.01)
    assert (
        memory(offline_job("sft", tmp_path))["activations"]
        < memory(offline_job("reward_model", tmp_path))["activations"]
    )
    assert total({"algorithm.critic": {}}) - total({}) == pytest.approx(4, abs=0.4)
    assert total(offline_job("sft", tmp_path)) < total(offline_job("reward_model", tmp_path))
