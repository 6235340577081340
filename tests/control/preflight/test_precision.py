"""A family that is inaccurate in bfloat16 gets float32, whatever the hardware."""

import json

import pytest
from programs import check

SIZES = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16, "num_attention_heads": 16}


@pytest.fixture
def plan(tmp_path):
    """Plans a run for a GPU with bfloat16. A setting whose value is a family gets a model of it."""
    for family in ("gpt_neox", "llama"):
        (tmp_path / family).mkdir()
        config = SIZES | {"model_type": family, "vocab_size": 50304, "max_position_embeddings": 2048}
        (tmp_path / family / "config.json").write_text(json.dumps(config))
    (tmp_path / "job.yaml").write_text("algorithm: {name: grpo, kl: {coef: 0.1}}\n")

    def plan(models, precision):
        settings = {key: tmp_path / family for key, family in models.items()}
        return check(
            settings | {"policy.precision": precision}, "--for", "1x80GB", config=tmp_path / "job.yaml"
        )

    return plan


@pytest.mark.parametrize(
    "models, expected",
    [
        ({"policy.model": "llama"}, "bfloat16"),
        ({"policy.model": "gpt_neox"}, "float32"),
        ({"policy.model": "llama", "policy.reference": "gpt_neox"}, "float32"),
    ],
)
def test_auto_follows_the_models(plan, models, expected):
    memory = {precision: plan(models, precision)["memory"] for precision in ("auto", "float32", "bfloat16")}
    assert memory["auto"] == memory[expected] and memory["float32"] != memory["bfloat16"]
    suggested = any("policy.precision" in fit["set"] for fit in memory["float32"]["fits"])
    assert not suggested or expected == "bfloat16"


def test_bfloat16_on_request_gets_a_warning(plan):
    (problem,) = plan({"policy.model": "gpt_neox"}, "bfloat16")["problems"]
    assert (problem["level"], problem["set"]) == ("warning", {"policy.precision": "float32"})
    assert plan({"policy.model": "llama"}, "bfloat16")["problems"] == []
