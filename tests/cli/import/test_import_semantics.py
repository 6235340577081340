"""An imported job scores and tokenizes as TRL does."""

import json

import pytest
from imports import imported
from programs import answers, reins, set_flags


def imported_file(write, rows, **fields):
    data = write("rows.jsonl", json.dumps(rows))
    job = write("trl.json", {"model_name_or_path": "builtin:tiny", "dataset_name": str(data)} | fields)
    return write("imported.json", imported(job)[0])


@pytest.mark.slow
def test_trls_reasoning_reward_reads_the_solution_after_the_reasoning(write):
    row = {"prompt": "p", "solution": "6", "answer": "B"}
    config = imported_file(write, row, reward_funcs=["reasoning_accuracy_reward"], max_completion_length=8)
    responses = [r"<think>\boxed{6}, or", r"\boxed{6}", r"<think>so</think>\boxed{6}"]
    scores = answers("score", config, lines=[row | {"response": response} for response in responses])
    assert [score["reward"] for score in scores] == [0, 0, 1]


def test_a_reward_model_gets_no_bos_token_as_in_trl(write, tmp_path):
    import torch
    from small_models import END, save_family
    from tokenizers import Tokenizer, processors
    from transformers import AutoModelForSequenceClassification

    judge = save_family(tmp_path / "judge", "llama", labels=("score",))
    tokenizer = Tokenizer.from_file(str(judge / "tokenizer.json"))
    ids = tokenizer.encode("Fine day").ids
    tokenizer.post_processor = processors.TemplateProcessing(
        "<|endoftext|> $A", None, [("<|endoftext|>", END)]
    )
    tokenizer.save(str(judge / "tokenizer.json"))
    config = imported_file(
        write, {"prompt": "p"}, reward_model_name_or_path=str(judge), max_completion_length=8
    )
    (score,) = answers("score", config, lines=[{"prompt": "Fine", "response": " day"}])
    theirs = AutoModelForSequenceClassification.from_pretrained(judge)(torch.tensor([ids])).logits.item()
    assert score["reward"] == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("field", ["text", "formatted"])
def test_sft_learns_all_of_the_text_field_whatever_the_other_fields(field, write):
    row = {field: "Ask. Tell.", "instruction": "Ask.", "output": "Tell."}
    config = json.loads(imported_file(write, row, dataset_text_field=field).read_text())
    flags = set_flags({key: config[key] for key in ("algorithm", "policy", "data")})
    (text,) = json.loads(reins("data", config["data"]["train"], *flags).stdout)["texts"]
    assert text["learned"] == [0] + [1] * len(row[field])
