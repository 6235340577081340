"""However it was trained, an export is self-contained and is the run's policy in transformers and peft."""

import json
import shutil
import warnings

import pytest
import torch
from peft import LoraConfig, get_peft_model
from programs import ONE_THREAD, SMALL_SENTIMENT, Run, answers, reins, write_config, write_rows
from references import expected_logprobs, load_policy
from safetensors.torch import load_file
from small_models import END, TURN_END, edit_json, save_adapter, save_chat_model
from transformers import AutoModelForCausalLM, AutoTokenizer

IDS = [number * 37 % END for number in range(24)]
ASKED = [{"role": "user", "content": "Well?"}]
LORA = {"rank": 2}
POLICIES = {
    "whole": {},
    "top layer": {"trainable_layers": 1},
    "lora": {"lora": LORA},
    "nf4": {"lora": LORA, "quantization": "nf4"},
    "saved table": {"lora": LORA | {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": False}},
    "tied tables": {"lora": LORA | {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}},
    "tied adapter": {"adapter": "tied"},
    "adapter with stored tables": {"adapter": "stored"},
}
ALGORITHMS = ["sft", "dpo", "grpo", "ppo"]
# Each policy from the base and from an earlier run, with the algorithms in turn.
WAYS = [
    (policy, start, ALGORITHMS[(row + shift) % len(ALGORITHMS)])
    for row, policy in enumerate(POLICIES)
    for shift, start in enumerate(["base", "whole run", "lora run"])
    if start == "base" or "adapter" not in policy
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    base = save_chat_model(folder / "base")
    (base / "additional_chat_templates").mkdir()
    (base / "additional_chat_templates" / "tool_use.jinja").write_text("with tools")
    with warnings.catch_warnings(action="ignore"):
        save_adapter(folder / "tied", base, modules_to_save=["embed_tokens"], ensure_weight_tying=True)
        stored = get_peft_model(load_policy(base), LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False))
        stored.save_pretrained(folder / "stored", save_embedding_layers=True)
    write_rows(folder / "rows.jsonl", [{"prompt": ASKED, "chosen": "yes", "rejected": "no"}] * 2)
    return folder


def train(files, out, algorithm, model, policy, steps=2):
    policy = policy | {"model": model, "precision": "float32"}
    if "adapter" in policy:
        policy["adapter"] = files / policy["adapter"]
    config = ONE_THREAD | {"steps": steps, "policy": policy, "algorithm": {"name": algorithm}}
    config |= {"data": {"train": files / "rows.jsonl"}, "optimizer": {"lr": 0.01}, "batch": {"prompts": 2}}
    if algorithm in ("grpo", "ppo"):
        config["generation"] = {"max_new_tokens": 6}
        config["rewards"] = [{"type": "regex", "pattern": "[a-z]", "measure": "count"}]
    out.parent.mkdir(exist_ok=True)
    return Run(out).train({}, config=write_config(out.with_suffix(".json"), config)).folder


@pytest.fixture(scope="module")
def earlier(files):
    runs = files / "earlier"
    for name in ("whole", "lora"):
        train(files, runs / f"{name} run", "sft", files / "base", POLICIES[name])
    return runs


def load_export(folder, nf4):
    if not (folder / "adapter_config.json").exists():
        return load_policy(folder)
    base = json.loads((folder / "adapter_config.json").read_text())["base_model_name_or_path"]
    with warnings.catch_warnings(action="ignore"):
        return load_policy(folder / base, folder, nf4)


def tensors_that_vllm_reads(folder):
    index = folder / "model.safetensors.index.json"
    names = json.loads(index.read_text())["weight_map"].values() if index.exists() else None
    files = [file for file in folder.glob("*.safetensors") if names is None or file.name in names]
    return {name for file in files for name in load_file(file)}


@pytest.mark.slow
@pytest.mark.parametrize(("policy", "start", "algorithm"), WAYS)
def test_an_export_is_the_policy_that_was_trained(policy, start, algorithm, files, earlier, tmp_path):
    runs = tmp_path / "runs"
    model = files / "base" if start == "base" else shutil.copytree(earlier / start, runs / "first")
    run = train(files, runs / "last", algorithm, model, POLICIES[policy])
    (own,) = answers("logprobs", "--model", run, lines=[{"ids": IDS}])
    assert own["logprobs"] != pytest.approx(expected_logprobs(load_policy(files / "base"), IDS), abs=1e-2)
    exports = {tmp_path / "plain": []} | (
        {tmp_path / "merged": ["--merge"]} if policy not in ("whole", "top layer") else {}
    )
    for out, flags in exports.items():
        reins("export", run, "--out", out, *flags)
    shutil.rmtree(runs)

    for out in exports:
        model = load_export(out, nf4=policy == "nf4")
        assert expected_logprobs(model, IDS) == pytest.approx(own["logprobs"], abs=1e-3)
        assert not [file for file in out.rglob("*.json") if str(runs) in file.read_text()]
        assert TURN_END in model.generation_config.eos_token_id
        templates = AutoTokenizer.from_pretrained(out).chat_template
        assert templates == AutoTokenizer.from_pretrained(files / "base").chat_template
        if (out / "config.json").exists():
            assert tensors_that_vllm_reads(out) <= model.state_dict().keys()


def test_transformers_stops_where_sft_taught_it(files, tmp_path):
    reins(
        "export",
        train(files, tmp_path / "run", "sft", files / "base", {}, steps=30),
        "--out",
        tmp_path / "out",
    )
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "out")
    prompt = tokenizer.apply_chat_template(ASKED, add_generation_prompt=True)["input_ids"]
    written = load_policy(tmp_path / "out").generate(
        torch.tensor([prompt]), max_new_tokens=9, do_sample=False
    )
    assert tokenizer.decode(written[0, len(prompt) :]) == "yes<|im_end|>"


def test_a_byte_level_tokenizer_that_names_llamas_class_gives_the_runs_tokens(files, tmp_path):
    base = shutil.copytree(files / "base", tmp_path / "base")
    edit_json(base / "tokenizer_config.json", tokenizer_class="LlamaTokenizerFast")
    reins("export", train(files, tmp_path / "run", "sft", base, {}), "--out", tmp_path / "out")
    ids = AutoTokenizer.from_pretrained(tmp_path / "out")("a b")["input_ids"]
    assert ids == AutoTokenizer.from_pretrained(files / "base")("a b")["input_ids"]


def assert_export_is_the_policy_of_step_two(run, folder, temperature):
    reins("export", run.folder, "--out", folder, "--step", 1)
    model, loading = AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    assert not loading["missing_keys"] and not loading["unexpected_keys"]
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for sample in run.samples(2):
        tokens = sample["tokens"]
        assert tokenizer(sample["prompt"])["input_ids"] == tokens["prompt_ids"]
        expected = expected_logprobs(model.eval(), tokens["prompt_ids"] + tokens["ids"], temperature)
        assert tokens["logprob"] == pytest.approx(expected[-len(tokens["ids"]) :], abs=1e-3)
        assert tokens["logprob"] != pytest.approx(tokens["ref_logprob"], abs=1e-3)
    assert set(load_file(folder / "value_head.safetensors")) == {
        "v_head.summary.weight",
        "v_head.summary.bias",
    }


def test_export_of_a_full_model_loads_in_transformers(job, tmp_path):
    run = Run(tmp_path / "run").train(job | {"steps": 2})
    assert_export_is_the_policy_of_step_two(run, tmp_path / "model", job["generation.temperature"])


@pytest.mark.slow
def test_export_of_the_sentiment_policy_loads_in_transformers(tmp_path):
    settings = SMALL_SENTIMENT | {"policy.precision": "float32", "checkpoint.every": 1}
    run = Run(tmp_path / "run").train(settings, config="sentiment")
    assert_export_is_the_policy_of_step_two(run, tmp_path / "model", 1.0)
    assert run.metrics(2)["policy/first_ratio_error"] < 1e-3
    assert len(json.loads((run.folder / "manifest.json").read_text())["models"]["policy"]["commit"]) == 40
