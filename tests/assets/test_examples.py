"""`reins data` gives the tokens and masks that TRL and transformers give, and tells of what it leaves out."""

import itertools
import json
import shutil

import pytest
from programs import DATA, answers, reins, set_flags
from small_models import CHATML, save_classifier
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    LlamaConfig,
    PreTrainedTokenizerFast,
)

DEEPSEEK_END = "<\uff5cend\u2581of\u2581sentence\uff5c>"
SPECIAL = [
    "<s>",
    "</s>",
    "<pad>",
    "<|im_start|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<end_of_turn>",
    "<|end|>",
    DEEPSEEK_END,
]
# What each published template writes after an answer, by a part of its file's name.
ENDINGS = {"deepseek": DEEPSEEK_END, "qwen": "<|im_end|>\n", "smollm": "<|im_end|>\n", "llama": "<|eot_id|>"}
ENDINGS |= {"gemma": "<end_of_turn>\n", "phi": "<|end|>\n", "mistral": "</s>"}


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


SYSTEM = {"role": "system", "content": "Be brief."}
TALK = [SYSTEM, user("The sky is"), assistant("blue"), user("And grass?"), assistant("green, é")]
# The second prompt ends inside a token, and the third with a space that joins the next word.
PLAIN = [
    ("The sky is", " blue.", " green."),
    ("The sk", "y is blue", "?"),
    ("The sky is ", "blue</s>", "green"),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A Llama whose tokenizer merges whole words, and puts a start token before a text."""
    folder = tmp_path_factory.mktemp("model")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=SPECIAL, initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    tokenizer.train_from_iterator(["The sky is blue and green\n\n"], trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    fast = PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", pad_token="<pad>"
    )
    fast.save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(fast), bos_token_id=0, eos_token_id=1, pad_token_id=2, **sizes)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def chat_model(model, tmp_path_factory):
    folder = shutil.copytree(model, tmp_path_factory.mktemp("chat") / "model")
    (folder / "chat_template.jinja").write_text(CHATML)
    return folder


@pytest.fixture(scope="module")
def tokenizer(model):
    return PreTrainedTokenizerFast.from_pretrained(model)


@pytest.fixture
def read(tmp_path):
    """Gives the printed rows and the messages."""

    def run(rows, algorithm, model=None, settings=None, expect=0):
        file = rows
        if isinstance(rows, list):
            file = tmp_path / "rows.jsonl"
            file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        given = {"algorithm.name": algorithm} if algorithm else {}
        given |= {"policy.model": model, "devices.type": "cpu"} if model else {}
        done = reins("data", file, *set_flags(given | (settings or {})), expect=expect)
        return [json.loads(line) for line in done.stdout.split("\n")[:-1]], done.stderr

    return run


def learned(tokenizer, text):
    """Each run of learned tokens, as text."""
    runs = itertools.groupby(zip(text["ids"], text["learned"], strict=True), key=lambda pair: pair[1])
    return [tokenizer.decode([token for token, _ in run]) for is_learned, run in runs if is_learned]


def prepared_by_trl(name, folder, rows, scratch):
    import trl
    from datasets import Dataset

    extra = {"ref_model": AutoModelForCausalLM.from_pretrained(folder)} if name == "DPO" else {}
    return getattr(trl, f"{name}Trainer")(
        AutoModelForSequenceClassification.from_pretrained(folder, num_labels=1)
        if name == "Reward"
        else AutoModelForCausalLM.from_pretrained(folder),
        args=getattr(trl, f"{name}Config")(scratch, use_cpu=True, bf16=False, report_to="none"),
        train_dataset=Dataset.from_list(rows),
        processing_class=PreTrainedTokenizerFast.from_pretrained(folder),
        **extra,
    ).train_dataset


AS_TRL = {"data.chat.apply": "never"}
EXAMPLES = {
    "text": [{"text": "The sky is blue"}, {"text": "green</s>"}],
    "completion": [{"prompt": prompt, "completion": completion} for prompt, completion, _ in PLAIN],
    "chat completion": [{"prompt": TALK[:n], "completion": TALK[n : n + 1]} for n in (2, 4)],
    "messages": [{"messages": TALK}, {"messages": TALK[:4]}],
}
PAIRS = {
    "plain": [{"prompt": prompt, "chosen": good, "rejected": bad} for prompt, good, bad in PLAIN],
    "implicit": [{"chosen": "The sky is blue.", "rejected": "The sky is green."}],
    "chat": [{"prompt": TALK[:4], "chosen": TALK[4:], "rejected": [assistant("\nred")]}],
    "implicit chat": [{"chosen": TALK, "rejected": [*TALK[:4], assistant("red")]}],
}


@pytest.mark.parametrize("form", EXAMPLES)
def test_sft_learns_what_trl_learns(form, chat_model, read, tmp_path):
    ours, _ = read(
        EXAMPLES[form], "sft", chat_model, AS_TRL | {"data.learn": "all" if form == "messages" else "auto"}
    )
    for example, theirs in zip(
        ours, prepared_by_trl("SFT", chat_model, EXAMPLES[form], tmp_path), strict=True
    ):
        (text,) = example["texts"]
        assert text["ids"] == theirs["input_ids"]
        assert text["learned"] == [0] + [int(label != -100) for label in theirs["labels"][1:]]


@pytest.mark.parametrize("form", PAIRS)
def test_dpo_splits_a_pair_as_trl_does(form, chat_model, read, tmp_path):
    ours, _ = read(PAIRS[form], "dpo", chat_model, AS_TRL)
    for example, theirs in zip(ours, prepared_by_trl("DPO", chat_model, PAIRS[form], tmp_path), strict=True):
        for text, side in zip(example["texts"], ("chosen_ids", "rejected_ids"), strict=True):
            assert text["ids"] == theirs["prompt_ids"] + theirs[side]
            assert text["learned"] == [0] * len(theirs["prompt_ids"]) + [1] * len(theirs[side])


@pytest.mark.parametrize("form", ["chat", "implicit chat"])
def test_a_reward_model_reads_chats_as_trl_does(form, chat_model, read, tmp_path):
    (ours,), _ = read([PAIRS[form][0] | {"margin": 0.5}], "reward_model", chat_model)
    (theirs,) = prepared_by_trl("Reward", chat_model, PAIRS[form], tmp_path)
    assert [text["ids"] for text in ours["texts"]] == [theirs["chosen_ids"], theirs["rejected_ids"]]
    assert ours["margin"] == 0.5


def test_an_encoder_is_trained_on_the_text_that_it_later_scores(read, tmp_path):
    import torch

    judge = save_classifier(tmp_path / "judge", labels=("SCORE",))
    rows = [{"instruction": "add", "input": "1 2", "system": "be brief", "chosen": "3", "rejected": "4"}]
    (example,), _ = read(rows, "reward_model", judge)
    ids = example["texts"][0]["ids"]
    assert ids == AutoTokenizer.from_pretrained(judge)("be brief\nadd\n\n1 2\n3")["input_ids"]

    (prompt,), _ = read(rows, "ppo")
    rewards = set_flags({"rewards": [{"name": "judge", "type": "classifier", "model": judge}]})
    (score,) = answers("score", "offline", *rewards, lines=[prompt | {"response": "3"}])
    expected = AutoModelForSequenceClassification.from_pretrained(judge)(torch.tensor([ids])).logits.item()
    assert score["reward"] == pytest.approx(expected, abs=1e-4)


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


def published(name):
    if not (DATA / name).exists():
        pytest.skip(f"the public data is not in {DATA}")
    return DATA / name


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


def test_a_text_has_one_start_and_one_end_token(model, tokenizer, read):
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


def test_a_cut_takes_the_prompts_start_alike_for_both_responses(model, tokenizer, read):
    rows = [
        {"prompt": "0123456789", "chosen": "ab", "rejected": "wxyz"},
        {"prompt": "0", "chosen": "x" * 9, "rejected": "y"},
        {"prompt": "0", "chosen": "x", "rejected": "y"},
    ]
    kept, said = read(rows, "dpo", model, {"data.max_tokens": 9, "data.too_long": "skip"})
    assert [example["row"] for example in kept] == [2]
    assert "longer than 9 tokens, and are skipped (lines 1, 2)" in said

    cut = {"data.max_tokens": 9, "data.too_long": "cut"}
    kept, said = read(rows, "dpo", model, cut)
    assert [tokenizer.decode(text["ids"]) for text in kept[0]["texts"]] == ["<s>789ab</s>", "<s>789wxyz</s>"]
    assert "skipped (line 2)" in said
    assert "are truncated from the start (line 1)" in said
    (text,), _ = read([{"text": "0123456789"}], "sft", model, cut)
    assert tokenizer.decode(text["texts"][0]["ids"]) == "<s>3456789</s>"
    assert text["prompt_ids"] == []


def test_only_prompts_with_room_to_generate_have_tokens(model, read):
    rows = [{"prompt": "0" * length, "completion": "x"} for length in (7, 8)]
    kept, _ = read(rows, "sft", model, {"generation.max_new_tokens": 2040})
    assert [len(example["prompt_ids"]) for example in kept] == [8, 0]


def test_rows_that_teach_nothing_are_counted_with_their_lines(model, chat_model, read):
    pairs = [("a", "a"), (" \n", "b"), ("1" + "x" * 9, "2" + "x" * 9), ("a", "")]
    rows = [{"prompt": "p", "chosen": good, "rejected": bad} for good, bad in pairs]
    kept, said = read(
        rows, "reward_model", model, {"data": {"max_tokens": 8, "too_long": "cut", "max_left_out": 1}}
    )
    assert [example["row"] for example in kept] == [3]
    assert "same chosen and rejected response, and are skipped (line 1)" in said
    assert "empty response or text, and are skipped (line 2)" in said
    assert "once truncated to 8 tokens, and are skipped (line 3)" in said

    chats = [[user("a")], [assistant("a")], [user("a"), assistant("")]]
    _, said = read([{"messages": chat} for chat in chats], "sft", chat_model, expect=2)
    for line, cause in enumerate(["no assistant turn", "no prompt", "empty response"], 1):
        assert any(cause in problem and f"(line {line})" in problem for problem in said.splitlines())


def test_a_chat_whose_template_alone_is_too_long_does_not_stop_a_reward_model(chat_model, read):
    rows = [{"prompt": [*TALK[1:3] * turns, user("a")], "chosen": "b", "rejected": "c"} for turns in (0, 9)]
    kept, said = read(rows, "reward_model", chat_model, {"data.max_tokens": 40})
    assert len(kept) == 1
    assert "skipped (line 2)" in said


@pytest.mark.parametrize(
    ("algorithm", "row", "said"),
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
def test_bad_rows_are_refused_with_their_field(algorithm, row, said, chat_model, read):
    assert said in read([row], algorithm, chat_model, expect=2)[1]


def test_a_system_field_is_used_and_an_undesired_completion_is_not(chat_model, read):
    pair = {"system": "Be terse", "question": "q", "chosen": "a", "rejected": "b"}
    (example,), _ = read([pair], "dpo", chat_model)
    assert "Be terse" in example["prompt"]
    rows = [{"prompt": "p", "completion": text, "label": text == "good"} for text in ("good", "bad")]
    (example,), _ = read(rows, "sft", chat_model)
    assert example["texts"][0]["response"] == "good"


def test_a_holdout_goes_by_prompt_whatever_the_order_seed_or_algorithm(model, read):
    rows = [{"prompt": f"p{n % 20}", "chosen": f"a{n}", "rejected": "b"} for n in range(60)]

    def held_out(rows, algorithm, share, seed=0):
        kept, _ = read(rows, algorithm, model, {"data.holdout": share, "seed": seed})
        sides = [{row["prompt"] for row in kept if row["split"] == split} for split in ("train", "eval")]
        assert len(kept) == len(rows)
        assert not sides[0] & sides[1]
        return sides[1]

    assert len(held_out(rows, "dpo", 0.25)) == 5
    assert held_out(rows, "dpo", 0.25) == held_out(rows[::-1], "reward_model", 0.25, seed=1)
    assert len(held_out(rows[:2], "sft", 0.01)) == len(held_out(rows[:2], "sft", 0.9)) == 1
    assert (
        "All rows have the same prompt" in read(rows[::20], "dpo", model, {"data.holdout": 0.5}, expect=2)[1]
    )


def test_held_out_prompts_that_are_trained_on_get_a_warning(model, read, tmp_path):
    (tmp_path / "eval.json").write_text(json.dumps([{"prompt": p, "completion": "y"} for p in "ba"]))
    _, said = read([{"prompt": "a", "completion": "x"}], "sft", model, {"data.eval": tmp_path / "eval.json"})
    assert "also trained on, so they are not truly held out (item 2)" in said


def test_finished_conversations_are_shown_with_no_algorithm_named(read):
    assert read([{"messages": TALK, "n": 1}], None)[0] == [
        {"prompt": TALK[:4], "completion": TALK[4:], "n": 1}
    ]
    assert "ends with the assistant" in read([{"messages": TALK}], "ppo", expect=2)[1]


def test_the_public_preference_files_are_read_whole(chat_model, read):
    kept, said = read(published("preferences/instruction-data-with-preference.json"), "dpo", chat_model)
    assert len(kept) == 1094
    assert "6 of 1100 rows" in said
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
