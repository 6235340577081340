"""Which rows become examples, and which are truncated, skipped or rejected."""

import json

import pytest
from chats import TALK, assistant, user
from references import published


def test_truncation_drops_the_same_prompt_tokens_for_both_responses(model, tokenizer, read):
    rows = [
        {"prompt": "0123456789", "chosen": "ab", "rejected": "wxyz"},
        {"prompt": "0", "chosen": "x" * 9, "rejected": "y"},
        {"prompt": "0", "chosen": "x", "rejected": "y"},
    ]
    kept, output = read(rows, "dpo", model, {"data.max_tokens": 9, "data.too_long": "skip"})
    assert [example["row"] for example in kept] == [2]
    assert "longer than 9 tokens, and are skipped (lines 1, 2)" in output

    cut = {"data.max_tokens": 9, "data.too_long": "cut"}
    kept, output = read(rows, "dpo", model, cut)
    assert [tokenizer.decode(text["ids"]) for text in kept[0]["texts"]] == ["<s>789ab</s>", "<s>789wxyz</s>"]
    assert "skipped (line 2)" in output
    assert "are truncated from the start (line 1)" in output
    (text,), _ = read([{"text": "0123456789"}], "sft", model, cut)
    assert tokenizer.decode(text["texts"][0]["ids"]) == "<s>3456789</s>"
    assert text["prompt_ids"] == []


def test_only_prompts_that_leave_space_to_generate_have_tokens(model, read):
    rows = [{"prompt": "0" * length, "completion": "x"} for length in (7, 8)]
    kept, _ = read(rows, "sft", model, {"generation.max_new_tokens": 2040})
    assert [len(example["prompt_ids"]) for example in kept] == [8, 0]


def test_rows_that_teach_nothing_are_counted_with_their_lines(model, chat_model, read):
    pairs = [("a", "a"), (" \n", "b"), ("1" + "x" * 9, "2" + "x" * 9), ("a", "")]
    rows = [{"prompt": "p", "chosen": good, "rejected": bad} for good, bad in pairs]
    kept, output = read(
        rows, "reward_model", model, {"data": {"max_tokens": 8, "too_long": "cut", "max_left_out": 1}}
    )
    assert [example["row"] for example in kept] == [3]
    assert "same chosen and rejected response, and are skipped (line 1)" in output
    assert "empty response or text, and are skipped (line 2)" in output
    assert "once truncated to 8 tokens, and are skipped (line 3)" in output

    chats = [[user("a")], [assistant("a")], [user("a"), assistant("")]]
    _, output = read([{"messages": chat} for chat in chats], "sft", chat_model, expect=2)
    for line, cause in enumerate(["no assistant turn", "no prompt", "empty response"], 1):
        assert any(cause in problem and f"(line {line})" in problem for problem in output.splitlines())


def test_a_chat_whose_template_alone_is_too_long_does_not_stop_a_reward_model(chat_model, read):
    rows = [{"prompt": [*TALK[1:3] * turns, user("a")], "chosen": "b", "rejected": "c"} for turns in (0, 9)]
    kept, output = read(rows, "reward_model", chat_model, {"data.max_tokens": 40})
    assert len(kept) == 1
    assert "skipped (line 2)" in output


@pytest.mark.parametrize(
    ("algorithm", "row", "output"),
    [
        (
            "dpo",
            {"prompt": "p", "chosen": True, "rejected": "b"},
            'line 1: the field "chosen" is the boolean true',
        ),
        (
            "dpo",
            {"chosen": "a", "rejected": [assistant(None)]},
            'null content. It is in the field "rejected"',
        ),
        ("dpo", {"prompt": "p", "completion": "a"}, "has no preference pairs"),
        (
            "reward_model",
            {"prompt": "p", "chosen": "a", "rejected": "b", "margin": "one"},
            '"margin" is a string, not a number',
        ),
        ("sft", {"instruction": "p", "output": None}, 'line 1: the field "output" is null'),
        ("sft", {"prompt": "p", "reply": "a"}, "has prompts and no completions"),
        (
            "sft",
            {"messages": TALK, "tools": "[weather"},
            'line 1: the field "tools" is a string, not a JSON list',
        ),
        (
            "sft",
            {"prompt": [user("a")], "completion": [TALK[2] | {"role": "bot"}]},
            "no assistant turn",
        ),
    ],
)
def test_bad_rows_are_refused_with_their_field(algorithm, row, output, chat_model, read):
    assert output in read([row], algorithm, chat_model, expect=2)[1]


def test_a_system_field_is_used_and_an_undesired_completion_is_not(chat_model, read):
    pair = {"system": "Be terse", "question": "q", "chosen": "a", "rejected": "b"}
    (example,), _ = read([pair], "dpo", chat_model)
    assert "Be terse" in example["prompt"]
    rows = [{"prompt": "p", "completion": text, "label": text == "good"} for text in ("good", "bad")]
    (example,), _ = read(rows, "sft", chat_model)
    assert example["texts"][0]["response"] == "good"


def test_finished_conversations_are_shown_with_no_algorithm_named(read):
    assert read([{"messages": TALK, "n": 1}], None)[0] == [
        {"prompt": TALK[:4], "completion": TALK[4:], "n": 1}
    ]
    assert "ends with the assistant" in read([{"messages": TALK}], "ppo", expect=2)[1]


def test_the_public_preference_files_are_read_whole(chat_model, read):
    kept, output = read(published("preferences/instruction-data-with-preference.json"), "dpo", chat_model)
    assert len(kept) == 1094
    assert "6 of 1100 rows" in output
    file = published("preferences/v1_dpo_demo.jsonl")
    kept, _ = read(file, "dpo", chat_model, {"data.max_tokens": 2048, "data.too_long": "cut"})
    rows = [json.loads(line) for line in file.read_text().split("\n") if line]
    assert len(kept) >= 8
    for example in kept:
        sides = [
            rows[example["row"]][f"{side}_messages"][-1]["content"][0]["value"]
            for side in ("chosen", "rejected")
        ]
        assert [text["response"] for text in example["texts"]] == sides
