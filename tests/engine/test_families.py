"""Every model family against transformers, as policy and as reward model."""

import json

import pytest
import torch
from algorithm_jobs import offline_job
from programs import DATA, Run, answers, printed_rows, reins, set_flags
from reference_ppo import assert_run_follows_reference
from references import assert_samples_come_from, expected_logprobs, load_policy
from safetensors.torch import load_file, save_file
from small_models import DECODERS, END, save_adapter, save_family
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = [
    "The film was a joy from start to finish.",
    "naïve café, 日本語 and 🎬\n\ttabs",
    "a",
    "Scene after scene. " * 6,
]


def assert_policy_matches(name, settings, folder):
    """Every family's test: a full pass equals transformers', and cached decoding equals both."""
    model = load_policy(name)
    results = answers("logprobs", "--model", name, lines=[{"text": text} for text in TEXTS])
    assert len(results) == len(TEXTS)
    for result in results:
        assert result["logprobs"] == pytest.approx(expected_logprobs(model, result["ids"]), abs=1e-3)

    run = Run(folder).train(
        settings | {"policy.model": name, "steps": 1, "data.eval": None, "generation.temperature": 1}
    )
    assert_samples_come_from(model, run.samples(1))
    assert run.metrics(1)["policy/first_ratio_error"] < 1e-3
    assert run.metrics(1)["kl/sequence"] == 0
    return run


@pytest.mark.parametrize("family", DECODERS)
def test_a_policy_matches_and_trains_as_in_pytorch(job, tmp_path, family):
    settings = job | {"generation.max_new_tokens": 30, "optimizer.eps": 1e-5}
    assert_run_follows_reference(
        assert_policy_matches(save_family(tmp_path / "model", family), settings, tmp_path / "run")
    )


@pytest.mark.slow
@pytest.mark.parametrize("family", DECODERS)
def test_a_sharded_policy_trains_as_in_pytorch_and_exports_under_its_own_names(job, tmp_path, family):
    base = save_family(tmp_path / "base", family)
    settings = {"policy.model": base, "steps": 2, "data.eval": None, "optimizer.eps": 1e-5}
    run = Run(tmp_path / "run").train(job | settings | {"devices.ranks": 2, "devices.sharding": "full"})
    assert_run_follows_reference(run)
    out = tmp_path / "out"
    reins("export", run.folder, "--out", out, "--step", 1)
    assert load_file(out / "model.safetensors").keys() == load_file(base / "model.safetensors").keys()
    assert_samples_come_from(load_policy(out), run.samples(2), temperature=0.7)


@pytest.mark.slow
@pytest.mark.parametrize("family", DECODERS)
def test_an_adapter_from_peft_trains_on_nf4_and_exports_alone_and_merged(job, tmp_path, family):
    base = save_family(tmp_path / "base", family)
    adapter = save_adapter(tmp_path / "adapter", base, modules_to_save=["lm_head"])
    policy = {"policy.model": base, "policy.adapter": adapter, "policy.quantization": "nf4"}
    settings = {"steps": 2, "data.eval": None, "devices.ranks": 1, "optimizer.eps": 1e-5}
    run = Run(tmp_path / "run").train(job | policy | settings)
    assert_run_follows_reference(run)
    reins("export", run.folder, "--out", tmp_path / "out", "--step", 1)
    assert_samples_come_from(load_policy(base, tmp_path / "out", nf4=True), run.samples(2), temperature=0.7)
    reins("export", run.folder, "--out", tmp_path / "merged", "--step", 1, "--merge")
    assert_samples_come_from(load_policy(tmp_path / "merged"), run.samples(2), temperature=0.7)


@pytest.mark.slow
@pytest.mark.parametrize("family", DECODERS)
def test_a_new_adapter_generates_with_libtorchs_kernels_and_loads_in_peft(job, tmp_path, family, monkeypatch):
    monkeypatch.setenv("REINS_KERNELS", "libtorch")
    base = save_family(tmp_path / "base", family)
    settings = {"steps": 2, "data.eval": None, "devices.ranks": 1, "optimizer.lr": 0.01}
    run = Run(tmp_path / "run").train(job | settings | {"policy.model": base, "policy.lora": {"rank": 2}})
    assert abs(run.metrics(2)["kl/sequence"]) > 0.01
    reins("export", run.folder, "--out", tmp_path / "out", "--step", 1)
    assert_samples_come_from(load_policy(base, tmp_path / "out"), run.samples(2), temperature=0.7)


@pytest.mark.slow
@pytest.mark.parametrize("family", DECODERS)
def test_a_policy_trains_into_a_reward_model_that_transformers_loads(tmp_path, family):
    base = save_family(tmp_path / "base", family)
    settings = {"policy.model": base, "optimizer.lr": 0.02}
    run = Run(tmp_path / "run").train(offline_job("reward_model", tmp_path) | settings)
    out = tmp_path / "out"
    reins("export", run.folder, "--out", out)
    _, report = AutoModelForSequenceClassification.from_pretrained(out, output_loading_info=True)
    assert not any(report.values()), report
    texts = ["Fine day", "It rains, and rains."]
    expected = logits_alone(out, AutoTokenizer.from_pretrained(out)(texts)["input_ids"])[:, 0]
    assert [result["reward"] for result in scored(out, texts)] == pytest.approx(expected, abs=1e-4)
    assert expected.abs().min() > 1e-3


def test_a_window_matches_over_several_blocks_of_queries(tmp_path):
    folder = save_family(tmp_path, "mistral", sliding_window=150, max_position_embeddings=2048)
    lines = [{"ids": [n * 37 % END for n in range(length)]} for length in (200, 1300)]
    done = reins("logprobs", "--model", folder, lines=lines, env={"REINS_KERNELS": "libtorch"})
    for line, ours in zip(lines, printed_rows(done), strict=True):
        assert ours["logprobs"] == pytest.approx(
            expected_logprobs(load_policy(folder), line["ids"]), abs=1e-3
        )


@pytest.mark.slow
def test_a_real_chat_model_matches(tmp_path):
    settings = {
        "policy.lora": {"rank": 2},
        "data.chat.system": "Be brief.",
        "batch": {"prompts": 3, "epochs": 1},
        "generation.max_new_tokens": 8,
        "devices.ranks": 1,
    }
    run = assert_policy_matches(SMOL, settings, tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    for sample in run.samples(1):
        chat = sample["columns"]["prompt_messages"]
        assert [message["role"] for message in chat] == ["system", "user"]
        assert (
            sample["tokens"]["prompt_ids"]
            == tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
        )


def test_weights_in_16_bits_and_the_older_config_and_files_match(job, tmp_path):
    folder = save_family(tmp_path / "model", "llama", dtype=torch.bfloat16)
    config = json.loads((folder / "config.json").read_text())
    rope = config.pop("rope_parameters")
    (folder / "config.json").write_text(
        json.dumps(config | {"rope_theta": rope.pop("rope_theta"), "rope_scaling": rope})
    )
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    assert_policy_matches(folder, job, tmp_path / "run")


def scored(model, texts, **reward):
    flags = set_flags({"rewards": [{"type": "classifier", "model": model} | reward]})
    return answers(
        "score", "offline", *flags, lines=[{"prompt": text[:1], "response": text[1:]} for text in texts]
    )


@torch.no_grad()
def logits_alone(folder, sequences):
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32).eval()
    return torch.cat([model(torch.tensor([ids])).logits for ids in sequences])


@pytest.mark.parametrize("family", [*DECODERS, "bert", "roberta"])
def test_a_reward_model_matches_alone_and_in_a_batch(job, tmp_path, family):
    # RoBERTa gives its pad id no position, so that must be one which no text has.
    options = {"pad_token_id": END, "max_position_embeddings": END + 130} if family == "roberta" else {}
    folder = save_family(tmp_path / "judge", family, labels=("bad", "good"), dtype=torch.bfloat16, **options)
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "PreTrainedTokenizerFast"}))
    reward = {"type": "classifier", "model": folder, "label": "good"}
    samples = Run(tmp_path / "run").train(job | {"steps": 1, "rewards": [reward]}).samples(1)
    texts = [sample["prompt"] + sample["response"] for sample in samples]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    expected = logits_alone(folder, [tokenizer.encode(text).ids for text in texts])[:, 1]
    assert [sample["reward"] for sample in samples] == pytest.approx(expected, abs=1e-3)
    assert expected.std() > 0.01


@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "google-bert/bert-base-uncased"])
@pytest.mark.slow
def test_a_real_encoder_tokenizes_anew_and_matches(tmp_path, name):
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=1)
    model.save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(name, truncation_side="left")
    tokenizer.save_pretrained(tmp_path)
    texts = [*TEXTS, "dull " * 400 + "but wonderful " * 113]
    expected = logits_alone(tmp_path, tokenizer(texts, truncation=True, max_length=512)["input_ids"])[:, 0]
    results = scored(tmp_path, texts)
    assert [result["reward"] for result in results] == pytest.approx(expected, abs=1e-4)
    assert [result.get("cut", 0) for result in results] == [0, 0, 0, 0, 1]


def test_a_decoder_is_read_at_its_last_token_whatever_pads_the_prompt_holds(tmp_path):
    folder = save_family(tmp_path, "llama", labels=("score",), pad_token_id=END)
    text = "ab<|endoftext|><|endoftext|>cd"
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    at_each_token = model.score(model.model(torch.tensor([ids])).last_hidden_state)[0, :, 0].tolist()
    assert ids.count(END) == 2
    assert scored(folder, [text])[0]["reward"] == pytest.approx(at_each_token[-1], abs=1e-4)
    assert at_each_token[1] != pytest.approx(at_each_token[-1], abs=1e-2)


def test_a_chat_reward_model_matches_apply_chat_template(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    folder = save_family(tmp_path, "llama", labels=("score",), vocab_size=len(tokenizer), pad_token_id=0)
    tokenizer.save_pretrained(folder)
    chat = [{"role": "user", "content": "W"}, {"role": "assistant", "content": "hy not?"}]
    expected = logits_alone(folder, [tokenizer.apply_chat_template(chat)["input_ids"]]).item()
    assert scored(folder, ["Why not?"])[0]["reward"] == pytest.approx(expected, abs=1e-4)


def test_a_relative_folder_is_not_taken_for_a_hub_name(tmp_path, monkeypatch):
    save_family(tmp_path / "org/name", "llama")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for command in ("tokenize", "logprobs"):
        assert len(answers(command, "--model", "org/name", lines=[{"text": "abc"}])[0]["ids"]) == 3


def refusal(settings):
    return reins("check", "offline", *set_flags(settings), expect=2).stderr


def test_a_decoder_with_no_score_head_is_refused(tmp_path):
    folder = save_family(tmp_path, "qwen2", labels=("score",))
    tensors = load_file(folder / "model.safetensors")
    save_file(
        {name: value.clone() for name, value in tensors.items() if name != "score.weight"},
        folder / "model.safetensors",
    )
    assert "no tensor score.weight" in refusal({"rewards": [{"type": "classifier", "model": folder}]})


@pytest.mark.parametrize(
    "change, named",
    [
        (
            {"model_type": "gemma2"},
            '"gemma2" is not supported as a policy. Choose a model of type gpt2, llama',
        ),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 4}}, '"dynamic" is not supported'),
        ({"quantization_config": {"quant_method": "awq"}}, "quantized, by awq"),
        ({"layer_types": ["linear_attention"] * 3}, '"linear_attention" is not supported'),
        ({"num_key_value_heads": 3}, "sizes that no model can have"),
    ],
)
def test_what_cannot_be_computed_is_refused_by_name(tmp_path, change, named):
    file = save_family(tmp_path, "qwen3") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert named in refusal({"policy.model": tmp_path})


@pytest.mark.skipif(not DATA.exists(), reason="../shared/data is absent")
def test_published_configurations_are_read_or_refused_by_name(tmp_path):
    folder = save_family(tmp_path, "llama")
    files = sorted(DATA.glob("model_configs/*/config.json"))
    assert files
    for file in files:
        (folder / "config.json").write_text(file.read_text())
        if (model_type := json.loads(file.read_text())["model_type"]) in ("mixtral", "qwen3_moe"):
            assert f'"{model_type}" is not supported' in refusal({"policy.model": folder})
        else:
            reins("check", "offline", "--for", "1x80GB", *set_flags({"policy.model": file.parent}))
