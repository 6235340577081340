"""Each key and tensor of a model, tokenizer or adapter gives the libraries' result, or is refused by name."""

import json
import random
import warnings

import pytest
import torch
from peft import AutoPeftModelForCausalLM, LoraConfig, get_peft_model
from programs import BRIEF, Run, answers, printed_rows, reins, set_flags, write_rows
from references import expected_logprobs, load_policy
from safetensors.torch import load_file, save_file
from small_models import (
    END,
    TURN_END,
    edit_json,
    make_say,
    save_adapter,
    save_byte_tokenizer,
    save_chat_model,
    save_family,
)
from tokenizers import Tokenizer, decoders, models, normalizers, processors
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

IDS = [number * 37 % END for number in range(48)]
LENGTH = {"rewards": [{"type": "length"}]}


def logprobs(folder, expect=0, env=None):
    return reins("logprobs", "--model", folder, lines=[{"ids": IDS}], expect=expect, env=env)


def assert_same(done, model):
    assert printed_rows(done)[0]["logprobs"] == pytest.approx(expected_logprobs(model.eval(), IDS), abs=1e-3)


def random_rope(draw):
    kind = draw.choice(["default", "linear", "llama3", "yarn", "yarn", "yarn", "dynamic", "longrope"])
    rope = {draw.choice(["rope_type", "type"]): kind} | (
        {} if kind == "default" else {"factor": draw.choice([2.0, 4])}
    )
    if kind in ("llama3", "yarn"):
        rope["original_max_position_embeddings"] = 32
    if kind == "llama3":
        rope |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
    if kind == "longrope":
        rope |= {"short_factor": [2.0] * 4, "long_factor": [3.0] * 4, "original_max_position_embeddings": 32}
    if kind == "yarn":
        options = {"beta_fast": 4, "beta_slow": 0.5, "attention_factor": 1.3, "truncate": False}
        options |= {"mscale": 0.7, "mscale_all_dim": 1.2}
        rope |= dict(draw.sample(sorted(options.items()), draw.randint(0, 3)))
    theta = {"rope_theta": draw.choice([50.0, 1000])}
    older = {"rope_parameters": ..., "rope_scaling": rope} | theta
    return kind, draw.choice([older, {"rope_parameters": rope | theta}])


DECODER_KEYS = {
    "hidden_act": ["swish", "gelu", "gelu_fast", "relu"],
    "rms_norm_eps": [0.1, ...],
    "tie_word_embeddings": [True, False, ...],
    "sliding_window": [None, 6, ...],
    "use_sliding_window": [True, False],
    "max_window_layers": [0, 2],
    "layer_types": [..., ["full_attention", "sliding_attention", "full_attention"]],
    "attention_bias": [True],
    "attention_dropout": [0.5],
    "pretraining_tp": [2],
    "is_causal": [False],
}
GPT2_KEYS = {
    "activation_function": ["gelu", "gelu_pytorch_tanh", "gelu_fast", "relu"],
    "layer_norm_epsilon": [0.1, ...],
    "scale_attn_weights": [False],
    "scale_attn_by_inverse_layer_idx": [True],
    "reorder_and_upcast_attn": [True],
    "num_attention_heads": [2],
    "tie_word_embeddings": [False, ...],
}
GPT_NEOX_KEYS = {
    "hidden_act": ["gelu_new", "relu", ...],
    "layer_norm_eps": [0.1, ...],
    "rotary_pct": [0.5, 0.75, 1.0],
    "rotary_emb_base": [20],
    "partial_rotary_factor": [0.5],
    "use_parallel_residual": [False, ...],
    "attention_bias": [False, ...],
    "tie_word_embeddings": [True, ...],
}
SMOLLM3_KEYS = DECODER_KEYS | {"no_rope_layers": [[0, 1, 1], None, ...], "mlp_bias": [True]}
FAMILY_KEYS = {
    "gpt2": GPT2_KEYS,
    "llama-biases": DECODER_KEYS,
    "mistral": DECODER_KEYS,
    "qwen2": DECODER_KEYS,
    "qwen3": DECODER_KEYS,
    "gpt_neox": GPT_NEOX_KEYS,
    "smollm3": SMOLLM3_KEYS,
}


@pytest.mark.parametrize("family", FAMILY_KEYS)
@pytest.mark.slow
def test_random_configurations_agree_with_transformers_or_are_refused_by_name(family, tmp_path):
    draw = random.Random(family)
    file = save_family(tmp_path, family) / "config.json"
    saved = file.read_text()
    agreed = 0
    for _ in range(8):
        table = FAMILY_KEYS[family]
        changes = {key: draw.choice(table[key]) for key in draw.sample(sorted(table), 2)}
        names = [*changes, *(value for value in changes.values() if isinstance(value, str))]
        if family != "gpt2":
            kind, rope = random_rope(draw)
            changes, names = changes | rope, [*names, kind]
        file.write_text(saved)
        edit_json(file, **changes)
        if "sliding_attention" in json.loads(file.read_text()).get("layer_types", []):
            edit_json(file, use_sliding_window=True, sliding_window=6)  # transformers needs both then
        done = logprobs(tmp_path, expect=(0, 2))
        if done.returncode == 2:
            # Or the key calls for other tensors than the file has, and one of those is named.
            assert any(name in done.stderr for name in [*names, ".weight", ".bias"]), changes
            continue
        assert_same(done, load_policy(tmp_path))
        agreed += 1
    assert agreed


def test_yarn_is_computed(tmp_path):
    rope = {"rope_type": "yarn", "rope_theta": 50.0, "factor": 4.0, "original_max_position_embeddings": 32}
    assert_same(logprobs(save_family(tmp_path, "qwen3", rope_parameters=rope)), load_policy(tmp_path))


def test_pythias_older_keys_and_saved_buffers_are_read(tmp_path):
    folder = save_family(tmp_path, "gpt_neox", dtype=torch.float16)
    edit_json(folder / "config.json", rope_parameters=..., rotary_pct=0.5, rotary_emb_base=20)
    tensors = {name: value.clone() for name, value in load_file(folder / "model.safetensors").items()}
    assert "embed_out.weight" in tensors
    buffers = {
        "bias": torch.ones(1, 1, 128, 128, dtype=torch.bool).tril(),
        "masked_bias": torch.tensor(-1e9),
        "rotary_emb.inv_freq": torch.ones(4),
    }
    tensors |= {f"gpt_neox.layers.0.attention.{name}": value for name, value in buffers.items()}
    torch.save(tensors, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    reins("check", "offline", *set_flags({"policy.model": folder}))
    assert_same(logprobs(folder), load_policy(folder))


@pytest.mark.parametrize("interval, slides", [(1, True), (3, True), (3, False), (..., True)])
def test_smollm3s_interval_chooses_the_layers_without_rope_and_with_a_window(interval, slides, tmp_path):
    folder = save_family(tmp_path, "smollm3", num_hidden_layers=5)
    absent = dict.fromkeys(["no_rope_layers", "layer_types", "rope_parameters", "tie_word_embeddings"], ...)
    edit_json(folder / "config.json", **absent, no_rope_layer_interval=interval, use_sliding_window=slides)
    assert_same(logprobs(folder), load_policy(folder))


def test_a_stored_head_overrules_the_tied_flag(tmp_path):
    untied = load_policy(save_family(tmp_path, "qwen2"))
    edit_json(tmp_path / "config.json", tie_word_embeddings=True)
    assert_same(logprobs(tmp_path), untied)


@pytest.mark.parametrize(
    "family, embedding, head",
    [("llama", "model.embed_tokens", "lm_head"), ("gpt_neox-sequential", "gpt_neox.embed_in", "embed_out")],
)
def test_a_tied_matrix_may_be_stored_as_the_head(tmp_path, family, embedding, head):
    model = load_policy(save_family(tmp_path, family))
    tensors = {name: value.clone() for name, value in load_file(tmp_path / "model.safetensors").items()}
    tensors[f"{head}.weight"] = tensors.pop(f"{embedding}.weight")
    save_file(tensors, tmp_path / "other.safetensors")
    (tmp_path / "other.safetensors").replace(tmp_path / "model.safetensors")
    assert_same(logprobs(tmp_path), model)


ADAPTER_OPTIONS = {
    "use_rslora": [True],
    "use_dora": [True],
    "lora_bias": [True],
    "bias": ["all"],
    "lora_dropout": [0.3],
    "rank_pattern": [{"q_proj": 2}],
    "alpha_pattern": [{r"layers\.1\.mlp\.up_proj": 20}],
    "exclude_modules": [["v_proj"]],
    "modules_to_save": [["embed_tokens"], ["lm_head"], ["embed_tokens", "lm_head"], ["norm"]],
    "ensure_weight_tying": [True],
    "trainable_token_indices": [[0, 37]],
    "layer_replication": [[[0, 2], [1, 3]]],
    "target_modules": [["q_proj", "lm_head"], ["embed_tokens"], r".*\.(k|down)_proj"],
    "alora_invocation_tokens": [[37, 74]],
}


@pytest.mark.parametrize("family", ["llama", "qwen2"], ids=["tied", "untied"])
@pytest.mark.slow
def test_random_adapters_agree_with_peft_or_are_refused_by_name(family, tmp_path):
    draw = random.Random(family)
    base = save_family(tmp_path / "base", family)
    agreed = 0
    for number in range(14):
        options = {key: draw.choice(ADAPTER_OPTIONS[key]) for key in draw.sample(sorted(ADAPTER_OPTIONS), 2)}
        with warnings.catch_warnings(action="ignore"):
            try:
                adapter = save_adapter(tmp_path / str(number), base, **options)
            except ValueError:  # peft itself refuses some pairs
                continue
            done = logprobs(adapter, expect=(0, 2))
            if done.returncode == 2:
                assert any(name in done.stderr for name in [*options, "lm_head", "embed_tokens"]), options
                continue
            assert_same(done, load_policy(base, adapter))
        agreed += 1
    assert agreed


@pytest.mark.parametrize("saved", [["wte"], ["lm_head"], ["wte", "lm_head"]], ids="+".join)
def test_gpt2s_tables_are_tied_where_peft_ties_them(saved, tmp_path):
    base = save_family(tmp_path / "base", "gpt2")
    with warnings.catch_warnings(action="ignore"):
        adapter = save_adapter(tmp_path / "adapter", base, modules_to_save=saved, ensure_weight_tying=True)
        assert_same(logprobs(adapter), load_policy(base, adapter))


def test_a_pythia_adapter_may_call_its_head_embed_out(tmp_path):
    base = save_family(tmp_path / "base", "gpt_neox")
    adapter = save_adapter(tmp_path / "adapter", base, modules_to_save=["lm_head"])
    expected = load_policy(base, adapter)
    weights = adapter / "adapter_model.safetensors"
    tensors = {
        name.replace("lm_head", "embed_out"): value.clone() for name, value in load_file(weights).items()
    }
    assert "base_model.model.embed_out.weight" in tensors
    save_file(tensors, tmp_path / "renamed")
    (tmp_path / "renamed").replace(weights)
    edit_json(adapter / "adapter_config.json", modules_to_save=["embed_out"])
    assert_same(logprobs(adapter), expected)

    run = Run(tmp_path / "run").train(BRIEF | LENGTH | {"policy.model": adapter})
    reins("export", run.folder, "--out", tmp_path / "exported")
    trained = load_file(tmp_path / "exported" / "adapter_model.safetensors")[
        "base_model.model.lm_head.weight"
    ]
    assert 0 < (trained - tensors["base_model.model.embed_out.weight"]).abs().max() < 0.05


def test_an_adapters_base_is_read_at_its_revision(tmp_path):
    cached = tmp_path / "models--org--base"
    then = save_family(cached / "snapshots" / ("a" * 40), "llama")
    save_family(cached / "snapshots" / ("b" * 40), "llama", initializer_range=0.3)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("b" * 40)
    adapter = save_adapter(tmp_path / "adapter", then)
    expected = load_policy(then, adapter)
    edit_json(adapter / "adapter_config.json", base_model_name_or_path="org/base", revision="a" * 40)
    assert_same(logprobs(adapter, env={"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}), expected)


@pytest.mark.parametrize("added", [2, 9], ids=["in spare rows", "resized"])
def test_an_adapter_brings_its_tokenizer_and_its_rows(added, tmp_path):
    base = save_chat_model(tmp_path / "base", "qwen2")
    tokenizer, model = AutoTokenizer.from_pretrained(base), load_policy(base)
    tokenizer.add_tokens([f"<new{n}>" for n in range(added)])
    model.resize_token_embeddings(max(len(tokenizer), END + 8), mean_resizing=False)
    options = {"modules_to_save": ["embed_tokens", "lm_head"], "init_lora_weights": False}
    get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", **options)).save_pretrained(tmp_path / "adapter")
    tokenizer.save_pretrained(tmp_path / "adapter")
    text = f"a<new0>b<new{added - 1}>c"
    (ours,) = answers("logprobs", "--model", tmp_path / "adapter", lines=[{"text": text}])
    assert ours["ids"] == tokenizer(text)["input_ids"]
    theirs = AutoPeftModelForCausalLM.from_pretrained(tmp_path / "adapter").eval()
    assert ours["logprobs"] == pytest.approx(expected_logprobs(theirs, ours["ids"]), abs=1e-3)


def assert_same_tokens(folder, texts):
    theirs = AutoTokenizer.from_pretrained(folder)
    ours = answers("tokenize", "--model", folder, lines=[{"text": text} for text in texts])
    assert [answer["ids"] for answer in ours] == theirs(texts)["input_ids"]


def test_tokens_that_only_the_tokenizers_settings_list_get_their_ids(tmp_path):
    save_family(tmp_path, "qwen2")
    listed = {
        str(END + n): {"content": text, "special": n == 0}
        for n, text in enumerate(["<|endoftext|>", "<t>", "</t>"])
    }
    edit_json(
        tmp_path / "tokenizer_config.json", tokenizer_class="Qwen2Tokenizer", added_tokens_decoder=listed
    )
    assert_same_tokens(tmp_path, ["<t>12 e\u0301</t>b"])


@pytest.mark.parametrize("add_prefix_space", [True, ...])
def test_a_gpt_neox_tokenizer_normalizes_and_ignores_its_files_post_processor(add_prefix_space, tmp_path):
    file = str(save_byte_tokenizer(tmp_path) / "tokenizer.json")
    made = Tokenizer.from_file(file)
    made.add_tokens(["   ", "  "])
    made.post_processor = processors.TemplateProcessing(
        "<|endoftext|> $A", special_tokens=[("<|endoftext|>", END)]
    )
    made.save(file)
    settings = {"tokenizer_class": "GPTNeoXTokenizer", "add_prefix_space": add_prefix_space}
    edit_json(tmp_path / "tokenizer_config.json", **settings, add_bos_token=True)
    assert_same_tokens(tmp_path, ["e\u0301     x<|endoftext|>y", " a  b"])


@pytest.mark.parametrize("legacy", [True, False, ...])
@pytest.mark.parametrize("add_prefix_space", [True, False, ...])
def test_a_llama_tokenizer_follows_its_settings_and_not_its_stale_file(legacy, add_prefix_space, tmp_path):
    pieces = ["<unk>", "<s>", "</s>", "▁", "x", "▁x"]
    made = Tokenizer(models.BPE({p: n for n, p in enumerate(pieces)}, [("▁", "x")], unk_token="<unk>"))
    made.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    made.decoder = decoders.Metaspace()
    made.add_special_tokens(pieces[:3])
    made.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    made.save(str(tmp_path / "tokenizer.json"))
    settings = {"tokenizer_class": "LlamaTokenizer", "legacy": legacy, "add_prefix_space": add_prefix_space}
    edit_json(tmp_path / "tokenizer_config.json", **settings)
    assert_same_tokens(tmp_path, ["x</s>x x", " x", "</s> x  "])


def first_sample(folder, tmp_path, prompt):
    settings = {
        "policy.model": folder,
        "data.train": write_rows(tmp_path / "rows.jsonl", [{"prompt": prompt}] * 2),
    }
    return Run(tmp_path / "run").train(BRIEF | LENGTH | settings | {"steps": 1}).samples()[0]


def test_end_tokens_come_from_the_generation_settings_alone(tmp_path):
    folder = make_say(save_chat_model(tmp_path / "model", template=None), [2, 19, END])
    edit_json(folder / "config.json", eos_token_id=2)
    theirs = load_policy(folder).generate(torch.tensor([[64]]), max_new_tokens=4)[0, 1:].tolist()
    assert first_sample(folder, tmp_path, "a")["tokens"]["ids"] == theirs == [2, 19, END]


def test_the_templates_end_of_turn_ends_a_response(tmp_path):
    folder = make_say(save_chat_model(tmp_path / "model"), [70, TURN_END, 71])
    sample = first_sample(folder, tmp_path, [{"role": "user", "content": "a"}])
    assert (sample["tokens"]["ids"], sample["finish"]) == ([70, TURN_END], "end")


def score(folder, settings=None, **reward):
    flags = set_flags({"rewards": [{"type": "classifier", "model": folder} | reward]} | (settings or {}))
    return answers("score", "offline", *flags, lines=[{"prompt": "Fine", "response": " day"}])[0]["reward"]


def test_a_multi_label_probability_is_the_pipelines(tmp_path):
    save_family(tmp_path, "bert", labels=("rude", "calm", "odd"), problem_type="multi_label_classification")
    edit_json(tmp_path / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    theirs = {
        s["label"]: s["score"] for s in pipeline("text-classification", str(tmp_path))("Fine day", top_k=None)
    }
    assert score(tmp_path, label="calm", output="probability") == pytest.approx(theirs["calm"], abs=1e-4)


def test_the_stored_head_gives_the_number_of_labels(tmp_path):
    save_family(tmp_path, "llama", labels=("score",))
    ids = Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode("Fine day").ids
    theirs = AutoModelForSequenceClassification.from_pretrained(tmp_path)(torch.tensor([ids])).logits.item()
    edit_json(tmp_path / "config.json", id2label=..., label2id=...)
    assert "num_labels" not in json.loads((tmp_path / "config.json").read_text())
    assert score(tmp_path) == pytest.approx(theirs, abs=1e-4)


def test_a_chat_reward_model_gets_the_templates_arguments_and_is_read_before_its_pad_token(tmp_path):
    template = "{{ mood }}{% for m in messages %}{{ m.content }}<|endoftext|>{% endfor %}"
    save_family(tmp_path, "llama", labels=("score",), pad_token_id=END, chat_template=template)
    text = "calmFine<|endoftext|> day<|endoftext|>"
    ids = Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode(text).ids
    theirs = AutoModelForSequenceClassification.from_pretrained(tmp_path)(torch.tensor([ids])).logits.item()
    chat = {"template": "{{ messages[0].content }}", "arguments": {"mood": "calm"}}
    assert score(tmp_path, {"data.chat": chat}) == pytest.approx(theirs, abs=1e-4)
