"""Which tokens of an example are trained on."""

import itertools
import json

import pytest
from chats import DEEPSEEK_END, TALK, assistant, user
from programs import DATA
from references import published

# What each published template writes after an answer, by a part of its file's name.
ENDINGS = {"deepseek": DEEPSEEK_END, "qwen": "<|im_end|>\n", "smollm": "<|im_end|>\n", "llama": "<|eot_id|>"}
ENDINGS |= {"gemma": "<end_of_turn>\n", "phi": "<|end|>\n", "mistral": "</s>"}


def learned(tokenizer, text):
    """Each run of learned tokens, as text."""
    runs = itertools.groupby(zip(text["ids"], text["learned"], strict=True), key=lambda pair: pair[1])
    return [tokenizer.decode([token for token, _ in run]) for is_learned, run in runs if is_learned]


@pytest.mark.parametrize("file", sorted(DATA.glob("chat_templates/*.jinja")), ids=lambda file: file.stem)
def test_each_turn_and_its_end_are_learned_under_published_templates(file, model, tokenizer, read):
    # One refuses a system prompt, and the other drops it from a finished chat.
    talk = TALK[1:] if "gemma-2" in file.name or "Nemo" in file.name else TALK
    # Some templates write today's date, unless they are given one.
    settings = {"data.chat": {"template": file, "arguments": {"date_string": "today"}}}
    (example,), _ = read([{"messages": talk}], "sft", model, settings)
    end = next(end for part, end in ENDINGS.items() if part in file.name.lower())
    thought = "<think>\n\n</think>\n\n" if "qwen3" in file.name.lower() else ""
    closing = "</s>" if "phi" in file.name.lower() else ""
    # Llama's header ends with two line breaks. They are one token in the prompt, and two before a word.
    gap = "\n\n" if "meta-llama" in file.name or "llama3" in file.name else ""
    assert learned(tokenizer, example["texts"][0]) == [
        f"{gap}blue{end}",
        f"{gap}{thought}green, é{end}{closing}",
    ]
    if "SmolLM3" not in file.name:
        ids = tokenizer.apply_chat_template(talk, chat_template=file.read_text(), date_string="today")
        assert example["texts"][0]["ids"] == ids["input_ids"]


CALL = {"id": "abcdef123", "type": "function", "function": {"name": "weather", "arguments": {"city": "Bern"}}}
TOOL_TALK = [
    user("Sky?"),
    assistant("", tool_calls=[CALL]),
    {"role": "tool", "content": "clear", "tool_call_id": "abcdef123"},
    assistant("<think>\nEasy.\n</think>\n\nBlue"),
    user("Sure?"),
    assistant("<think>\nStill.\n</think>\n\nYes"),
]
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {}}}]


def test_the_mask_is_that_of_generation_tags_without_them(model, tokenizer, read):
    tagged = published("chat_templates/trl-qwen2_5_training.jinja").read_text()
    theirs = tokenizer.apply_chat_template(
        TOOL_TALK, tools=TOOLS, chat_template=tagged, return_assistant_tokens_mask=True
    )
    settings = {"data.chat.template": published("chat_templates/Qwen-Qwen2.5-7B-Instruct.jinja")}
    (example,), _ = read([{"messages": TOOL_TALK, "tools": json.dumps(TOOLS)}], "sft", model, settings)
    expected = {"ids": theirs["input_ids"], "learned": theirs["assistant_masks"]}
    assert example["texts"][0]["ids"] == expected["ids"]
    # Those tags also take in the line break that ends the generation prompt.
    assert learned(tokenizer, example["texts"][0]) == [
        turn.removeprefix("\n") for turn in learned(tokenizer, expected)
    ]


def test_turns_are_found_where_a_template_rewrites_or_moves_earlier_text(model, tokenizer, read):
    def turns(name, talk=TOOL_TALK):
        settings = {"data.chat.template": published(f"chat_templates/{name}.jinja")}
        (example,), _ = read([{"messages": talk, "tools": TOOLS}], "sft", model, settings)
        return learned(tokenizer, example["texts"][0])

    call = '{"name": "weather", "arguments": {"city": "Bern"}'
    assert turns("Qwen-Qwen3-0.6B", [*TOOL_TALK[:3], assistant("Blue"), *TOOL_TALK[4:]]) == [
        f"<tool_call>\n{call}}}\n</tool_call><|im_end|>\n",
        "Blue<|im_end|>\n",
        TOOL_TALK[5]["content"] + "<|im_end|>\n",
    ]
    assert turns("mistralai-Mistral-Nemo-Instruct-2407") == [
        f'[TOOL_CALLS][{call}, "id": "abcdef123"}}]</s>',
        *(TOOL_TALK[n]["content"] + "</s>" for n in (3, 5)),
    ]


def test_data_learn_and_weights_pick_the_turns(chat_model, tokenizer, read):
    def turns(row, learn):
        (example,), _ = read([row], "sft", chat_model, {"data.learn": learn})
        return [turn.removesuffix("<|im_end|>\n") for turn in learned(tokenizer, example["texts"][0])]

    assert turns({"messages": TALK}, "completion") == ["green, é"]
    assert turns({"prompt": TALK[:4], "completion": "red<|im_end|>"}, "assistant") == ["blue", "red"]
    assert turns({"messages": [user("a"), assistant("b", weight=0), user("c"), assistant("d")]}, "auto") == [
        "d"
    ]
    share_gpt = [
        {"from": "human", "value": "a"},
        {"from": "gpt", "value": "b"},
        {"from": "human", "value": "c"},
    ]
    assert turns({"conversations": share_gpt}, "auto") == ["b"]
    assert "data.learn" in read([{"text": "a"}], "sft", chat_model, {"data.learn": "assistant"}, expect=2)[1]


def test_a_text_has_one_bos_and_one_eos_token(model, tokenizer, read):
    def whole(row, settings=None):
        (example,), _ = read([row], "sft", model, settings)
        return tokenizer.decode(example["texts"][0]["ids"]), learned(tokenizer, example["texts"][0])

    assert whole({"text": "<s>a</s>"}) == ("<s>a</s>", ["a</s>"])
    assert whole({"prompt": "<s>b", "completion": "a"}) == ("<s>ba</s>", ["a</s>"])
    endless = {"data.chat.template": "{% for m in messages %}{{ m.content }};{% endfor %}"}
    assert whole({"messages": [user("a"), assistant("b"), user("c"), assistant("d")]}, endless) == (
        "a;b;c;d;</s>",
        ["b;", "d;</s>"],
    )
    alpaca = {"system": "S", "history": [["a", "b"]], "instruction": "c", "input": None, "output": "d"}
    assert whole(alpaca) == (
        "<s>S\n\nInstruction:\na\n\nResponse:\nb</s>\n\nInstruction:\nc\n\nResponse:\nd</s>",
        ["d</s>"],
    )
