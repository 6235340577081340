"""`reins check` rejects models that cannot serve in their role."""

import json
import shutil

from algorithm_jobs import offline_job
from programs import check, problem_texts, problems
from small_models import save_adapter, save_classifier, save_family, save_policy


def test_weights_of_another_shape_than_the_models_config_are_refused(job, tmp_path):
    folder = shutil.copytree(job["policy.model"], tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    for change, expected_text in (
        ({"n_inner": 40}, "calls for [32, 40]"),
        ({"n_layer": 4}, "no tensor transformer.h.3"),
    ):
        (folder / "config.json").write_text(json.dumps(config | change))
        assert expected_text in problems({"policy.model": folder}, expect=2)["policy.model"]["message"]


def test_a_critic_must_read_the_policys_samples(tmp_path):
    policy = save_policy(tmp_path / "policy")
    shuffled = save_policy(tmp_path / "shuffled")
    spec = json.loads((shuffled / "tokenizer.json").read_text())
    expected_text = spec["model"]["vocab"]
    expected_text["a"], expected_text["b"] = expected_text["b"], expected_text["a"]
    (shuffled / "tokenizer.json").write_text(json.dumps(spec))
    for critic, more, output in [
        (save_classifier(tmp_path / "encoder"), {}, "is an encoder"),
        (shuffled, {}, '"a" to the policy and "b" to it'),
        (save_policy(tmp_path / "short", n_positions=32), {}, "reads 32 tokens, and a sample may have 96"),
        (save_adapter(tmp_path / "one", policy, labels=1), {}, "Set policy.lora"),
        (save_adapter(tmp_path / "two", policy, labels=2), {"policy.lora": {}}, "has 2 outputs"),
        (save_family(tmp_path / "llama", "llama"), {"policy.lora.targets": ["c_attn"]}, "no such layer"),
    ]:
        found = problem_texts({"policy.model": policy, "algorithm.critic.model": critic} | more)
        assert output in found["algorithm.critic.model"]
    check(
        {"policy.model": policy, "algorithm.critic.model": tmp_path / "short", "data.max_prompt_tokens": 16}
    )


def test_replacing_a_classifier_head_gets_a_warning(tmp_path):
    settings = offline_job("reward_model", tmp_path)
    two = problem_texts(settings | {"policy.model": save_classifier(tmp_path / "two")}, 0)
    assert "has 2 outputs" in two["policy.model"]
    one = save_classifier(tmp_path / "one", labels=("score",))
    assert "policy.model" not in problem_texts(settings | {"policy.model": one}, 0)
