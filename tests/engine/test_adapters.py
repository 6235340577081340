"""LoRA, reward adapters, NF4 and gradient checkpointing, against peft and bitsandbytes."""

import json
import shutil

import numpy as np
import pytest
import torch
from peft import PeftModel
from programs import GPT2, ROOT, Run, answers, reins, relative_difference, set_flags
from reference_ppo import assert_run_follows_reference
from references import assert_samples_come_from, expected_logprobs, load_policy
from safetensors.torch import load_file, save_file
from small_models import save_adapter, save_family
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

pytestmark = pytest.mark.slow


def weight_bytes(run):
    return next(event for event in run.records("events") if "weight_bytes" in event)


@pytest.mark.parametrize(
    "family, options, settings",
    [
        ("gpt2", {"modules_to_save": ["ln_f", "lm_head"]}, {"policy.quantization": "nf4"}),
        ("llama", {"target_modules": ["q_proj", "v_proj"], "modules_to_save": ["embed_tokens"]}, {}),
        (
            "qwen2",
            {"use_rslora": True, "rank_pattern": {"up_proj": 2}, "alpha_pattern": {"k_proj": 3}},
            {"policy.quantization": "nf4", "policy.gradient_checkpointing": True},
        ),
        (
            "qwen3",
            {"target_modules": ["down_proj"], "layers_to_transform": [1]},
            {"policy.gradient_checkpointing": True},
        ),
    ],
)
def test_an_adapter_from_peft_trains_as_in_pytorch_and_loads_back_in_peft(
    job, tmp_path, family, options, settings
):
    base = save_family(tmp_path / "base", family)
    adapter = save_adapter(tmp_path / "adapter", base, **options)
    settings |= {
        "policy.model": base,
        "policy.adapter": adapter,
        "steps": 2,
        "batch.micro": 2,
        "optimizer.eps": 1e-5,
    }
    run = Run(tmp_path / "run").train(job | settings)
    # Its reference is the adapter as it began.
    assert_run_follows_reference(run)

    reins("export", run.folder, "--out", tmp_path / "out", "--step", 1)
    trained = load_policy(base, tmp_path / "out", nf4="policy.quantization" in settings)
    assert_samples_come_from(trained, run.samples(2), temperature=0.7)


@pytest.mark.parametrize(
    "family, lora, nf4",
    [
        ("gpt2", {"rank": 4, "alpha": 8, "targets": ["c_attn"]}, False),
        ("llama", {"modules_to_save": ["lm_head", "norm"]}, False),
        ("mistral", {"rank": 2, "targets": "all-linear"}, True),
    ],
)
def test_a_new_adapter_starts_neutral_and_loads_in_peft_and_merged(job, tmp_path, family, lora, nf4):
    base = save_family(tmp_path / "base", family)
    settings = {"policy.model": base, "policy.lora": lora, "policy.quantization": "nf4" if nf4 else "none"}
    run = Run(tmp_path / "run").train(job | settings | {"steps": 3, "optimizer.lr": 0.01})
    assert run.metrics(1)["kl/sequence"] == 0
    assert abs(run.metrics(3)["kl/sequence"]) > 0.01
    assert_samples_come_from(load_policy(base, nf4=nf4), run.samples(3), "ref_logprob", 0.7)

    reins("export", run.folder, "--out", tmp_path / "adapter", "--step", 2)
    assert_samples_come_from(load_policy(base, tmp_path / "adapter", nf4), run.samples(3), temperature=0.7)
    reins("export", run.folder, "--out", tmp_path / "merged", "--step", 2, "--merge")
    assert_samples_come_from(load_policy(tmp_path / "merged"), run.samples(3), temperature=0.7)


def test_an_adapter_can_be_named_in_place_of_its_model(job, tmp_path):
    base = save_family(tmp_path / "base", "llama")
    adapter = save_adapter(tmp_path / "adapter", base)
    (result,) = answers("logprobs", "--model", adapter, lines=[{"text": "A short text."}])
    assert result["logprobs"] == pytest.approx(
        expected_logprobs(load_policy(base, adapter), result["ids"]), abs=1e-3
    )
    policy = (
        Run(tmp_path / "run").train(job | {"policy.model": adapter, "steps": 1}).json("config.json")["policy"]
    )
    assert (policy["model"], policy["adapter"]) == (str(base), str(adapter))


@torch.no_grad()
def adapter_logits(base, adapter, sequences):
    model = AutoModelForSequenceClassification.from_pretrained(base, num_labels=2)
    model = PeftModel.from_pretrained(model, adapter).eval()
    return torch.cat([model(torch.tensor([ids])).logits for ids in sequences])


@pytest.mark.parametrize("lora", [{"rank": 2}, None], ids=["policy adapter", "whole policy"])
def test_reward_adapters_match_peft_and_stay_frozen(job, tmp_path, lora):
    base = save_family(tmp_path / "base", "qwen3")
    first = save_adapter(tmp_path / "first", base, labels=2)
    second = save_adapter(tmp_path / "second", base, labels=2, r=3, target_modules=["o_proj"])
    (second / "config.json").write_text(json.dumps({"id2label": {"0": "good", "1": "bad"}}))
    rewards = [
        {"name": "first", "type": "adapter", "path": first, "label": "LABEL_1", "output": "probability"},
        {"name": "second", "type": "adapter", "path": second, "label": "good", "output": "margin"},
    ]
    settings = {
        "policy.model": base,
        "policy.lora": lora,
        "rewards": rewards,
        "steps": 3,
        "optimizer.lr": 0.01,
    }
    run = Run(tmp_path / "run").train(job | settings)
    samples = run.samples()
    tokenizer = Tokenizer.from_file(str(base / "tokenizer.json"))
    sequences = [tokenizer.encode(s["prompt"] + s["response"]).ids for s in samples]
    assert [s["rewards"]["first"] for s in samples] == pytest.approx(
        adapter_logits(base, first, sequences).softmax(1)[:, 1], abs=1e-4
    )
    assert [s["rewards"]["second"] for s in samples] == pytest.approx(
        -adapter_logits(base, second, sequences).diff()[:, 0], abs=1e-4
    )
    again = answers(
        "score",
        run.folder / "config.json",
        lines=[{"prompt": s["prompt"], "response": s["response"]} for s in samples],
    )
    assert [a["reward"] for a in again] == pytest.approx([s["reward"] for s in samples], abs=1e-4)


def test_the_multi_adapter_preset_is_the_same_on_1_2_and_4_ranks_with_one_base(tmp_path):
    settings = {
        "steps": 2,
        "batch": {"prompts": 6, "mini": 3, "epochs": 1},
        "generation.max_new_tokens": 6,
        "data.eval": None,
        "devices.type": "cpu",
    }
    one, *others = (
        Run(tmp_path / str(n)).train(settings | {"devices.ranks": n}, config="multi-adapter")
        for n in (1, 2, 4)
    )
    for run in others:
        assert [s["tokens"]["ids"] for s in run.samples()] == [s["tokens"]["ids"] for s in one.samples()]
        assert [s["reward"] for s in run.samples()] == pytest.approx(
            [s["reward"] for s in one.samples()], abs=1e-4
        )
        assert relative_difference(run.tensors(2, "first_moment"), one.tensors(2, "first_moment")) < 1e-4

    texts = [s["prompt"] + s["response"] for s in one.samples()]
    logits = adapter_logits(
        GPT2, ROOT / "resources/adapters/sentiment", AutoTokenizer.from_pretrained(GPT2)(texts)["input_ids"]
    )
    assert [s["reward"] for s in one.samples()] == pytest.approx(logits.diff()[:, 0], abs=1e-3)
    base_bytes = 4 * 81_912_576  # distilgpt2's parameters, in float32
    assert base_bytes < weight_bytes(one)["weight_bytes"] < 1.02 * base_bytes


def test_nf4_weights_take_under_30_percent_of_bfloat16(job, tmp_path):
    base = save_family(tmp_path / "base", "llama", dtype=torch.bfloat16)
    settings = job | {"policy.model": base, "policy.lora": {}, "policy.precision": "bfloat16", "steps": 1}
    plain = weight_bytes(Run(tmp_path / "plain").train(settings))
    run = Run(tmp_path / "nf4").train(settings | {"policy.quantization": "nf4"})
    linear_bytes = sum(
        t.nbytes for name, t in load_file(base / "model.safetensors").items() if "_proj." in name
    )
    nf4 = weight_bytes(run)
    assert 0.25 * linear_bytes < nf4["nf4_bytes"] < 0.3 * linear_bytes
    assert plain["weight_bytes"] - nf4["weight_bytes"] == linear_bytes - nf4["nf4_bytes"]
    assert run.metrics(1)["kl/sequence"] == 0


@pytest.mark.parametrize(
    "trained", [{}, {"policy.trainable_layers": 1}, {"policy.lora": {"rank": 2}}], ids=["all", "top", "lora"]
)
def test_checkpointing_and_resuming_change_nothing(job, tmp_path, trained):
    settings = job | trained | {"steps": 3, "batch.epochs": 2}
    plain = Run(tmp_path / "plain").train(settings)
    run = Run(tmp_path / "run").train(settings | {"steps": 1, "policy.gradient_checkpointing": True})
    run.resume({"steps": 3})
    np.testing.assert_equal(run.tensors(3, "first_moment"), plain.tensors(3, "first_moment"))


def test_adapters_that_do_not_fit_are_refused_before_launch(tmp_path):
    def refusal(settings):
        return reins("check", "offline", *set_flags({"policy.model": base} | settings), expect=2).stderr

    def as_reward(path):
        return {"rewards": [{"type": "adapter", "path": path, "label": "LABEL_1"}]}

    base = save_family(tmp_path / "base", "llama")
    policy, reward = (
        save_adapter(tmp_path / "policy", base),
        save_adapter(tmp_path / "reward", base, labels=2),
    )
    assert "Choose among q_proj, k_proj" in refusal({"policy.lora.targets": ["c_attn"]})
    assert "modules_to_save" in refusal({"policy.lora.targets": ["lm_head"]})
    assert "Did you mean policy.lora.rank" in refusal({"policy.lora": {"r": 8}})
    assert "Set policy.lora" in refusal({"policy.quantization": "nf4"})
    assert "no tensor base_model.model.score.weight" in refusal(as_reward(policy))
    assert "has a score head" in refusal({"policy.adapter": reward})
    assert "full model" in refusal(as_reward(base))
    assert "is an adapter" in refusal({"rewards": [{"type": "classifier", "model": reward}]})
    wider = save_family(tmp_path / "wider", "llama", intermediate_size=48)
    assert "needs [48, 4]" in refusal({"policy.model": wider, "policy.adapter": policy})
    shallow = save_family(tmp_path / "shallow", "llama", num_hidden_layers=2)
    assert "model.layers.2." in refusal({"policy.model": shallow, "policy.adapter": policy})

    halved = shutil.copytree(policy, tmp_path / "halved")
    tensors = load_file(policy / "adapter_model.safetensors")
    save_file(
        {k: v for k, v in tensors.items() if "0.mlp.up_proj.lora_B" not in k},
        halved / "adapter_model.safetensors",
    )
    assert "model.layers.0.mlp.up_proj. Save the adapter again" in refusal({"policy.adapter": halved})
