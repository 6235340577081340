"""Exports of LoRA runs against peft, and NF4 against bitsandbytes."""

import json
import os
import subprocess
import warnings

import pytest
import torch
from bitsandbytes.functional import dequantize_4bit, quantize_4bit
from peft import LoraConfig, PeftModel, get_peft_model
from programs import REINS
from safetensors.torch import load_file, save_file
from small_models import END, edit_json, roughen, save_policy
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.pytorch_utils import Conv1D
from written_runs import BASE, COMMIT, WrittenRun

IDS = torch.arange(40)[None] * 37 % END
VALUE_HEAD = {"v_head.summary.weight": torch.arange(32.0)[None], "v_head.summary.bias": torch.ones(1)}
NF4 = {"policy": {"quantization": "nf4"}}


def base_run(folder, family, dtype=torch.float32, **options):
    """A run over a small random model, with the family's default for tied embeddings unless it is set."""
    run = WrittenRun(folder)
    save_policy(run.base, dtype, **options if family == "gpt2" else {})
    if family != "gpt2":
        sizes = {"hidden_size": 32, "intermediate_size": 50, "num_hidden_layers": 2, "head_dim": 8}
        sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.15}
        config = AutoConfig.for_model(family, vocab_size=END + 1, **sizes | options)
        roughen(AutoModelForCausalLM.from_config(config)).to(dtype).save_pretrained(run.base)
    if "tie_word_embeddings" not in options:
        edit_json(run.base / "config.json", tie_word_embeddings=...)
    return run


def load(folder):
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not any(report.values()), report
    return model.eval()


def through_nf4(matrix):
    # As one row, for the reason that references.round_to_nf4 gives.
    packed = quantize_4bit(matrix.reshape(1, -1), blocksize=64, quant_type="nf4")
    return dequantize_4bit(*packed).view(matrix.shape)


def quantized(model):
    for name, module in model.named_modules():
        if isinstance(module, Conv1D):
            module.weight.data = through_nf4(module.weight.data.T).T
        elif isinstance(module, torch.nn.Linear) and name != "lm_head":
            module.weight.data = through_nf4(module.weight.data)
    return model


def train(run, model=None, config=None, **options):
    """Saves a checkpoint of an adapter with random weights, and gives peft's logits with it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of Conv1D and of tied embeddings
        settings = LoraConfig(
            task_type="CAUSAL_LM", r=4, lora_alpha=6, **{"target_modules": "all-linear"} | options
        )
        model = get_peft_model(model or load(run.base), settings).eval()
    before = model(IDS).logits
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data.add_(0.1 * torch.randn_like(parameter))
    model.save_pretrained(run.folder / "peft", save_embedding_layers=False)
    adapter = json.loads((run.folder / "peft" / "adapter_config.json").read_text())
    run.save(
        load_file(run.folder / "peft" / "adapter_model.safetensors") | VALUE_HEAD,
        {"adapter": adapter},
        config,
    )
    after = model(IDS).logits
    assert (after - before).abs().max() > 0.1
    return after


def assert_logits(model, expected):
    torch.testing.assert_close(model(IDS).logits, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_an_adapter_export_loads_in_peft_and_needs_no_base_weights(tmp_path, family):
    run = base_run(tmp_path, family)
    expected = train(run, modules_to_save=["ln_f", "model.norm"])
    base = load(run.base)
    (run.base / "model.safetensors").unlink()
    out = run.export()
    files = {"adapter_config.json", "adapter_model.safetensors", "value_head.safetensors", "tokenizer.json"}
    files |= {"generation_config.json"} | ({"tokenizer_config.json"} if family == "gpt2" else set())
    assert {file.name for file in out.iterdir()} == files
    assert (
        load_file(out / "adapter_model.safetensors").keys()
        == load_file(tmp_path / "peft/adapter_model.safetensors").keys()
    )
    torch.testing.assert_close(load_file(out / "value_head.safetensors"), VALUE_HEAD)
    config = json.loads((out / "adapter_config.json").read_text())
    assert (config["base_model_name_or_path"], config["revision"]) == (BASE, COMMIT)
    assert_logits(PeftModel.from_pretrained(base, out), expected)


@pytest.mark.parametrize(
    ("family", "base", "adapter", "tied"),
    [
        ("gpt2", {}, {}, True),
        ("gpt2", {"dtype": torch.float16}, {"target_modules": ["c_attn"], "use_rslora": True}, True),
        ("gpt2", {}, {"modules_to_save": ["wte"]}, False),
        ("gpt2", {}, {"modules_to_save": ["lm_head", "ln_1"]}, False),
        ("gpt2", {}, {"modules_to_save": ["wte"], "ensure_weight_tying": True}, False),
        ("llama", {"dtype": torch.bfloat16}, {}, False),
        (
            "llama",
            {},
            {"alpha_pattern": {r"1\.mlp\..*": 20, "proj": 1, "v_proj": 3}, "rank_pattern": {"k_proj": 2}},
            False,
        ),
        ("llama", {"tie_word_embeddings": True}, {}, True),
        ("llama", {"tie_word_embeddings": True}, {"modules_to_save": ["embed_tokens", "lm_head"]}, False),
        ("mistral", {}, {}, False),
        ("qwen2", {}, {}, False),
        ("qwen3", {}, {}, False),
    ],
)
def test_a_merged_export_equals_peft_with_the_adapter(tmp_path, family, base, adapter, tied):
    run = base_run(tmp_path, family, **base)
    expected = train(run, **adapter)
    out = run.export("--merge")
    assert json.loads((out / "config.json").read_text())["tie_word_embeddings"] == tied
    assert ("lm_head.weight" in load_file(out / "model.safetensors")) != tied
    assert_logits(load(out), expected)


@pytest.mark.parametrize("form", ["without its prefix", "as .bin"])
def test_merging_works_from_an_older_base(tmp_path, form):
    run = base_run(tmp_path, "gpt2")
    expected = train(run, modules_to_save=["lm_head"])
    model = load(run.base)
    if form == "as .bin":
        torch.save(model.state_dict(), run.base / "pytorch_model.bin")
        (run.base / "model.safetensors").unlink()
    else:
        save_file(model.transformer.state_dict(), run.base / "older.safetensors")
        (run.base / "older.safetensors").replace(run.base / "model.safetensors")
    assert_logits(load(run.export("--merge")), expected)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_merging_on_an_nf4_base_gives_the_policy_that_was_trained(tmp_path, family):
    run = base_run(tmp_path, family)
    targets = ["c_attn", "q_proj", "down_proj"]
    expected = train(run, quantized(load(run.base)), NF4, target_modules=targets)
    assert_logits(load(run.export("--merge")), expected)


@pytest.mark.slow
def test_nf4_values_equal_those_of_bitsandbytes(tmp_path):
    """Equal values mean equal scales, as each block holds its own, and so equal codes."""
    torch.manual_seed(0)
    levels = quantize_4bit(torch.ones(64), blocksize=64, quant_type="nf4")[1].code
    halfway = (levels[1:] + levels[:-1]) / 2
    near = torch.cat(
        [halfway, halfway.nextafter(levels[1:]), halfway.nextafter(levels[:-1]), levels, torch.zeros(3)]
    )
    matrices = [torch.randn(256, 320) * 0.02, torch.randn(7, 19), torch.randn(1, 1), torch.zeros(3, 50)]
    matrices += [torch.randn(4, 64) * 1e-39, near[None], near * torch.rand(500, 1)]
    matrices += [near[None, :61] * scale for scale in torch.rand(50)]  # a short block rounds differently
    run = WrittenRun(tmp_path)
    tensors = run.as_llama(matrices)
    save_file(tensors, run.base / "model.safetensors")
    ours = load_file(run.save(VALUE_HEAD, config=NF4).export("--merge") / "model.safetensors")
    torch.testing.assert_close(ours, {name: through_nf4(m) for name, m in tensors.items()}, atol=0, rtol=0)


def test_a_merged_export_needs_less_memory_than_the_model(tmp_path):
    run = WrittenRun(tmp_path)
    tensors = run.as_llama([torch.ones(1024, 1024, dtype=torch.bfloat16) for _ in range(32)])
    save_file(tensors, run.base / "model.safetensors")
    matrices = list(tensors)[:32]
    modules = [name.removesuffix(".weight") for name in matrices]
    pair = {"lora_A": torch.ones(1, 1024), "lora_B": torch.ones(1024, 1)}
    trained = {f"base_model.model.{m}.{name}.weight": value for m in modules for name, value in pair.items()}
    run.save(trained, {"adapter": {"peft_type": "LORA", "lora_alpha": 2}})
    # The limit leaves out mapped files. The merged model has 128 MiB.
    command = [
        "prlimit",
        f"--data={48 << 20}",
        REINS,
        "export",
        tmp_path / "run",
        "--out",
        tmp_path / "out",
        "--merge",
    ]
    subprocess.run(command, env=os.environ | run.env, check=True)
    merged = load_file(tmp_path / "out" / "model.safetensors")
    assert all((merged[name] == 3).all() for name in matrices)


@pytest.mark.parametrize("flags", [[], ["--merge"]])
def test_an_export_carries_the_chat_template_of_the_run(tmp_path, flags):
    run = base_run(tmp_path, "llama")
    (run.base / "chat_template.jinja").write_text("the base's")
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": "the base's"}
    (run.base / "tokenizer_config.json").write_text(json.dumps(settings))
    train(run, config={"data": {"chat": {"template": "<{{ messages[0].content }}>"}}})
    out = run.export(*flags)
    chat = [{"role": "user", "content": "é"}]
    assert AutoTokenizer.from_pretrained(out).apply_chat_template(chat, tokenize=False) == "<é>"
    assert "the base's" not in (out / "tokenizer_config.json").read_text()


@pytest.mark.parametrize("other", [{"n_layer": 2}, {"n_inner": 64}])
def test_an_adapter_that_does_not_fit_the_base_is_refused(tmp_path, other):
    run = base_run(tmp_path, "gpt2")
    train(run)
    save_policy(run.base, **other)
    output = run.export("--merge", expect=2)
    assert "does not fit the base model" in output
    assert "transformer.h." in output
