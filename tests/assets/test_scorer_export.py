"""Exports of reward models against transformers and peft."""

import json
import warnings

import pytest
import torch
from algorithm_jobs import PAIRS
from peft import PeftModel
from programs import Run, answers, reins, set_flags, write_rows
from safetensors.torch import load_file, save_file
from small_models import END, roughen, save_byte_tokenizer, save_family
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)
from written_runs import WrittenRun

IDS = torch.arange(40)[None] * 37 % END
REWARD_MODEL = {"algorithm": {"name": "reward_model"}}


def save_start(folder, family, task):
    """A model that was saved for another task than scoring."""
    if task in ("generating", "classifying"):
        classes = {"labels": ("no", "yes"), "problem_type": "single_label_classification"}
        return save_family(folder, family, **classes if task == "classifying" else {})
    config = AutoConfig.from_pretrained(save_family(folder, family, labels=("no", "yes")))
    roughen((AutoModel if task == "bare" else AutoModelForMaskedLM).from_config(config)).save_pretrained(
        folder
    )
    return folder


def as_reward_model(folder):
    return AutoModelForSequenceClassification.from_pretrained(
        folder, id2label={0: "LABEL_0"}, problem_type=None, ignore_mismatched_sizes=True
    ).eval()


def load_full_model(folder):
    model, report = AutoModelForSequenceClassification.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    assert load_file(folder / "model.safetensors").keys() == dict(model.named_parameters()).keys()
    assert json.loads((folder / "config.json").read_text())["architectures"] == [type(model).__name__]
    assert model.config.num_labels == 1
    return model.eval()


def trained_top(run):
    """Saves a checkpoint of the last block and the head, and gives the model that it represents."""
    model = as_reward_model(run.base)
    trained = {
        name: parameter
        for name, parameter in model.named_parameters()
        if any(part in name for part in (".2.", "score", "classifier", "pooler"))
    }
    for parameter in trained.values():
        parameter.data += 0.1 * torch.randn_like(parameter)
    run.save(trained, config=REWARD_MODEL)
    return model


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "task"),
    [
        ("gpt2", "bare"),
        ("llama", "generating"),
        ("mistral", "generating"),
        ("qwen2", "classifying"),
        ("qwen3", "generating"),
        ("bert", "masking"),
        ("bert", "bare"),
        ("roberta", "bare"),
        ("distilbert", "classifying"),
    ],
)
def test_a_reward_model_loads_with_nothing_missing_or_left_over(tmp_path, family, task):
    run = WrittenRun(tmp_path)
    save_start(run.base, family, task)
    expected = trained_top(run)
    torch.testing.assert_close(load_full_model(run.export())(IDS).logits, expected(IDS).logits)


def test_berts_legacy_norm_names_are_exported_under_the_current_names(tmp_path):
    run = WrittenRun(tmp_path)
    save_start(run.base, "bert", "bare")
    expected = trained_top(run)
    file = run.base / "model.safetensors"
    save_file(
        {
            name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
            for name, tensor in load_file(file).items()
        },
        file,
    )
    torch.testing.assert_close(load_full_model(run.export())(IDS).logits, expected(IDS).logits)


@pytest.mark.parametrize("closing", ["", "<|endoftext|>"])
def test_a_padded_batch_is_scored_at_each_texts_very_last_token(tmp_path, closing):
    run = WrittenRun(tmp_path)
    save_family(run.base, "gpt2")
    save_byte_tokenizer(run.base, "{% for m in messages %}{{ m.content }}" + closing + "{% endfor %}")
    (run.base / "tokenizer_config.json").write_text('{"pad_token": "<|endoftext|>", "padding_side": "left"}')
    trained_top(run)
    out = run.export()
    model, tokenizer = load_full_model(out), AutoTokenizer.from_pretrained(out)
    chats = [[{"role": "user", "content": p}, {"role": "assistant", "content": c}] for p, c, _ in PAIRS]
    batch = tokenizer.apply_chat_template(chats, padding=True, return_tensors="pt", return_dict=True)
    alone = [torch.tensor([tokenizer(p + closing + c + closing).input_ids]) for p, c, _ in PAIRS]
    expected = [model.score(model.transformer(ids).last_hidden_state[0, -1]) for ids in alone]
    torch.testing.assert_close(model(**batch).logits, torch.stack(expected))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "task"),
    [("gpt2", "generating"), ("bert", "masking"), ("roberta", "bare"), ("distilbert", "classifying")],
)
def test_a_trained_adapter_scores_alike_in_the_run_in_peft_and_merged(tmp_path, family, task):
    base = save_start(tmp_path / "base", family, task)
    (base / "tokenizer_config.json").write_text(
        '{"eos_token": "<|endoftext|>", "tokenizer_class": "PreTrainedTokenizerFast"}'
    )
    rows = [{"prompt": p, "chosen": c, "rejected": r} for p, c, r in PAIRS]
    pairs = write_rows(tmp_path / "pairs.jsonl", rows)
    run = Run(tmp_path / "run").train(
        REWARD_MODEL
        | {"policy.model": base, "policy.lora": {"rank": 2}, "data": {"train": pairs, "eval": pairs}}
        | {"steps": 3, "batch": {"prompts": 7}, "optimizer.lr": 0.02, "devices.ranks": 1}
    )
    reins("export", run.folder, "--out", tmp_path / "adapter")
    reins("export", run.folder, "--out", tmp_path / "merged", "--merge")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*missing adapter keys")
        adapted = PeftModel.from_pretrained(as_reward_model(base), tmp_path / "adapter").eval()
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(base / "tokenizer.json"))
    texts = [torch.tensor([tokenizer(prompt + chosen).input_ids]) for prompt, chosen, _ in PAIRS]
    recorded = run.metrics(3)["eval/preference/chosen"]
    assert abs(recorded) > 0.01
    for model in (adapted, load_full_model(tmp_path / "merged")):
        scores = [model(input_ids=ids).logits.item() for ids in texts]
        assert sum(scores) / len(scores) == pytest.approx(recorded, abs=1e-4)

    if family == "gpt2":
        rewards = [{"type": "adapter", "path": run.folder}, {"type": "classifier", "model": run.folder}]
        flags = set_flags({"policy.model": base, "rewards": rewards})
        given = answers("score", "offline", *flags, lines=[{"prompt": p, "response": c} for p, c, _ in PAIRS])
        for name in ("adapter", "classifier"):
            assert [line["rewards"][name] for line in given] == pytest.approx(scores, abs=1e-4)
