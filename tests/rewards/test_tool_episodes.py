"""Scripted episodes: their ids, masks and messages against TRL's tool loop, and the rules that TRL lacks."""

import json
import random
import runpy
import subprocess
import sys
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import pytest
from chats import SYSTEM, assistant, user
from programs import REINS, ROOT, printed_rows, reins, set_flags, write_config, write_rows
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

FILE = ROOT / "tests" / "environments" / "scripted.py"
TEMPLATES = Path(find_spec("trl").origin).parent / "chat_templates"
SPECIAL = [
    "<|endoftext|>",
    "<|im_start|>",
    "<|im_end|>",
    "<|start_header_id|>",
    "<|end_header_id|>",
    "<|eot_id|>",
]
TAGS = ["<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<think>", "</think>"]
FOUR = ["qwen2_5", "qwen3", "qwen3_5_think", "llama3_2"]
BUDGET = 400
RANDOM_TURNS = 80
POSITIONS = 4096
ADD = ("add", {"a": 1, "b": 2})


class Model:
    """A folder with one of TRL's templates, and a tokenizer that merges words and line breaks."""

    def __init__(self, folder, template, special_tags=False, **arguments):
        self.folder, self.template = folder, template
        self.arguments = arguments | ({"date_string": "today"} if "llama" in template else {})
        self.end = "<|eot_id|>" if "llama" in template else "<|im_end|>"
        self.tokenizer = Tokenizer(models.BPE())
        self.tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        self.tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            special_tokens=SPECIAL, initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
        )
        self.tokenizer.train_from_iterator(['user assistant\n\n\n {"name": "add"} error\n\n'], trainer)
        (self.tokenizer.add_special_tokens if special_tags else self.tokenizer.add_tokens)(TAGS)
        self.tokenizer.save(str(folder / "tokenizer.json"))
        roles = {"eos_token": self.end, "bos_token": SPECIAL[0], "pad_token": SPECIAL[0]}
        write_config(folder / "tokenizer_config.json", roles | {"tokenizer_class": "PreTrainedTokenizerFast"})
        self.sizes = {
            "hidden_size": 8,
            "intermediate_size": 8,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
        }
        self.sizes |= {"vocab_size": self.tokenizer.get_vocab_size(), "max_position_embeddings": POSITIONS}
        write_config(folder / "config.json", self.sizes | {"model_type": "llama"})
        (folder / "chat_template.jinja").write_text((TEMPLATES / f"{template}.jinja").read_text())
        # Its generation prompt opens the reasoning.
        self.opening = "Hm.\n</think>\n\n" if template == "qwen3_5_think" and not arguments else ""

    def call(self, name, arguments):
        if "llama" in self.template:
            return json.dumps({"name": name, "parameters": arguments})
        if "qwen3_5" not in self.template:
            return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"
        tags = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items())
        return f"<tool_call>\n<function={name}>\n{tags}</function>\n</tool_call>"

    def ids(self, text):
        return self.tokenizer.encode(text).ids

    def spelled(self, text):
        """One id for each character, which encoding the text again would not give."""
        return [token for character in text for token in self.ids(character)]

    def text(self, ids):
        return self.tokenizer.decode(ids, skip_special_tokens=False)

    def turn(self, *parts):
        """Each part is a text, a call, or ids."""
        ids = self.ids(self.opening)
        for part in parts:
            ids += (
                part
                if isinstance(part, list)
                else self.ids(part if isinstance(part, str) else self.call(*part))
            )
        return {"ids": ids + self.ids(self.end), "finish": "end"}

    def play(self, episodes, expect=0, data=None, **environment):
        config = {
            "policy": {"model": self.folder},
            "algorithm": {"name": "grpo"},
            "data": {
                "train": "unread.jsonl",
                "max_prompt_tokens": POSITIONS,
                "chat": {"arguments": self.arguments},
            }
            | (data or {}),
            "generation": {"max_new_tokens": BUDGET},
            "environment": {"file": FILE, "interpreter": sys.executable}
            | ({} if "agent" in environment else {"factory": "Desk"})
            | environment,
        }
        done = subprocess.run(
            [
                REINS.parent.parent / "tests" / "scripted_policy",
                write_config(self.folder / "run.json", config),
            ],
            input="".join(json.dumps({"prompt": [user("Sum?")]} | episode) + "\n" for episode in episodes),
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == expect, done.stderr
        return done.stderr if expect else printed_rows(done)


def trl_player(model):
    """Runs TRL's trainer from the row to the rewards, with only its sampling replaced."""
    from datasets import Dataset
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
    from trl import GRPOConfig, GRPOTrainer

    seen = {}

    def capture(prompts, completions, completion_ids, environments, **_):
        seen.update(
            chat=prompts[0], messages=completions[0], ids=completion_ids[0], reward=environments[0].total
        )
        return [0.0] * len(prompts)

    tokenizer = AutoTokenizer.from_pretrained(model.folder)
    trainer = GRPOTrainer(
        LlamaForCausalLM(LlamaConfig(**model.sizes, eos_token_id=tokenizer.eos_token_id)),
        reward_funcs=capture,
        args=GRPOConfig(
            model.folder / "trl",
            num_generations=2,
            per_device_train_batch_size=2,
            chat_template_kwargs=model.arguments,
            use_cpu=True,
            bf16=False,
            report_to="none",
        ),
        train_dataset=Dataset.from_list([{"prompt": [user("")]}]),
        processing_class=tokenizer,
        environment_factory=runpy.run_path(FILE)["Desk"],
    )
    trainer.model.train()

    def play(episode, iterations=sys.maxsize):
        turns = iter(episode["turns"])
        trainer.max_completion_length = episode.get("budget", BUDGET)
        trainer.max_tool_calling_iterations = iterations

        def sample(prompt_ids, *_, **__):
            ids = next(turns)["ids"][: trainer.max_completion_length]
            return [list(ids) for _ in prompt_ids], None, None

        trainer._generate_single_turn = sample
        row = {"prompt": episode.get("prompt", [user("Sum?")])} | episode.get("columns", {})
        batch = trainer._generate_and_score_completions([dict(row), dict(row)])
        return seen | {"prompt_ids": batch["prompt_ids"][0].tolist(), "mask": batch["tool_mask"][0].tolist()}

    return play


def scripts(model):
    turn, answer = model.turn, model.turn("It is 3. ")
    call = model.call(*ADD)
    typed = {"text": "007", "items": '[1, "a"]', "flag": "True", "size": "1_0e1"}
    firsts = [
        turn(ADD),
        turn("Let me see.\n", ADD),
        turn("<think>\nAdd them.\n</think>\n\n", ADD),
        turn(ADD, "\n", ("add", {"a": 30, "b": "+4"})),
        turn(ADD, " Done."),
        turn(model.spelled(call)),
        turn(("show", {"text": ' é "☀"\n\n<b>\\ \n'})),
        turn(("show", {"text": ""})),
        turn(("show", typed)),
        turn(("show", {"text": "x", "items": "None", "flag": "maybe", "size": "2.0"})),
        turn(("divide", {"a": 1, "b": 0})),
        turn(("missing", {})),
        turn(("add", {"a": 1})),
        turn(call.replace("}", "", 1).replace("=add", " add")),
        turn(ADD, "<tool_call>[]</tool_call>"),
        turn('<tool_call>{"name": "add"}</tool_call>'),
        turn("<think>\n", ADD),
        turn(call.removesuffix("</tool_call>")),
        {"ids": turn(ADD)["ids"][:-1] + model.ids("<|endoftext|>"), "finish": "end"},
        turn(),
    ]
    # For Qwen3, TRL swaps in qwen3_training, which adds empty reasoning to a prompt's earlier answers.
    history = [] if model.template == "qwen3" else [user("A"), assistant("B")]
    return [{"turns": [first, answer]} for first in firsts] + [
        {"turns": [turn(ADD), turn(("add", {"a": 3, "b": 4})), answer]},
        {"turns": [answer], "columns": {"note": " The desk is open.\n"}},
        {"turns": [turn(ADD), answer], "prompt": [SYSTEM, *history, user("C")]},
        {"turns": [answer], "prompt": [user("")], "columns": {"note": "Only this"}},
        {"turns": [answer], "prompt": [SYSTEM, user("")], "columns": {"note": "prompt"}},
    ]


def as_trl_gives(episode):
    keys = ("prompt_ids", "ids", "mask", "messages", "reward")
    return {key: episode[key] for key in keys} | {"chat": episode["columns"]["prompt_messages"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "options"),
    [(name, {}) for name in [*FOUR, "qwen3_training"]]
    + [("qwen3", {"enable_thinking": False}), ("qwen3_5_nothink", {}), ("qwen2_5", {"special_tags": True})],
    ids=str,
)
def test_episodes_equal_those_of_trl(template, options, tmp_path):
    model = Model(tmp_path, template, **options)
    theirs = trl_player(model)
    episodes = scripts(model)
    # Budgets on each side of the end of the call, and of the end of its result.
    mask = theirs(episodes[0])["mask"]
    edges = (mask.index(0), mask.index(0) + mask.count(0))
    episodes += [episodes[0] | {"budget": edge + step} for edge in edges for step in (-3, -1, 0, 1)]
    for episode, ours in zip(episodes, model.play(episodes), strict=True):
        assert as_trl_gives(ours) == theirs(episode), model.text(episode["turns"][0]["ids"])

    endless = {"turns": [model.turn(ADD)] * 3}
    (ours,) = model.play([endless], max_turns=2)
    assert as_trl_gives(ours) == theirs(endless, iterations=1)
    assert ours["finish"] == "max_turns"


@pytest.mark.slow
@pytest.mark.parametrize("template", FOUR[1:])
def test_random_turns_are_parsed_as_trl_parses_them(template, tmp_path):
    from transformers import AutoTokenizer
    from trl.chat_template_utils import add_response_schema, parse_response

    model = Model(tmp_path, template)
    tokenizer = add_response_schema(AutoTokenizer.from_pretrained(tmp_path))
    desk = runpy.run_path(FILE)["Desk"]()
    values = [
        "1",
        " -2 ",
        "1.50",
        "1e2",
        "1__0",
        "0x1",
        "inf",
        "FALSE",
        "null",
        "[]",
        '["[1]"]',
        "{}",
        "",
        "é",
    ]
    rng = random.Random(0)

    def piece():
        keys = rng.sample(["a", "text", "items", "flag", "size"], 2)
        call = model.call(rng.choice(["add", "show"]), {key: rng.choice(values) for key in keys})
        cut = rng.randrange(len(call))
        others = [*TAGS, "\n", " ", "\u2003", "x", "}", model.end, "<|endoftext|>"]
        return rng.choice([call, call, call[:cut] + call[cut + 1 :], call[:cut], *rng.sample(others, 4)])

    turns = [model.turn(*(piece() for _ in range(rng.randrange(1, 4)))) for _ in range(RANDOM_TURNS)]
    played = model.play([{"turns": [turn], "budget": 2000} for turn in turns], max_turns=1)
    for turn, ours in zip(turns, played, strict=True):
        theirs = parse_response(tokenizer, turn["ids"], ours["prompt_ids"][-30:], [desk.add, desk.show])
        # As text, so that 1 differs from 1.0 and from true.
        assert json.dumps(ours["messages"], sort_keys=True) == json.dumps([theirs], sort_keys=True)
    assert 0 < sum("tool_calls" in ours["messages"][0] for ours in played) < len(played)


def test_turns_have_their_spans_and_failures(tmp_path):
    model = Model(tmp_path, "qwen2_5")
    first, bad = model.turn(ADD, ("missing", {})), model.turn("<tool_call>{</tool_call>")
    a = len(first["ids"])
    played, dropped, crashed, unstarted = model.play(
        [
            {"turns": [first, bad]},
            {"turns": [first], "budget": a + 1},
            {"turns": [model.turn(ADD, ("divide", {"a": 1, "b": -1}))]},
            {"turns": [first], "columns": {"note": "exit"}},
        ]
    )
    b = a + played["mask"].count(0)
    assert [(*stat["tokens"], stat["failure"]) for stat in played["stats"]] == [
        (0, a, ""),
        (a, b, ""),
        (a, b, "unknown_tool"),
        (b, b + len(bad["ids"]), "malformed_call"),
    ]
    assert (played["finish"], dropped["finish"], dropped["ids"]) == ("", "length", first["ids"])
    assert (crashed["finish"], crashed["reward"], set(crashed["mask"])) == ("crash", None, {1})
    assert (crashed["messages"][-1]["name"], crashed["stats"][-1]["failure"]) == ("divide", "crash")
    assert (unstarted["finish"], unstarted["reward"], unstarted["ids"]) == ("crash", None, [])


def test_a_result_that_fills_the_context_is_dropped(tmp_path):
    model = Model(tmp_path, "qwen2_5")
    episode = {"turns": [model.turn(ADD), model.turn("3")], "budget": 2 * POSITIONS}
    (short,) = model.play([episode])
    room = POSITIONS - len(short["prompt_ids"]) - short["mask"].index(0) - short["mask"].count(0)
    longer = [episode | {"turns": [model.turn("#" * n, ADD), model.turn()]} for n in (room - 1, room)]
    assert [(played["finish"], 0 in played["mask"]) for played in model.play(longer)] == [
        ("", True),
        ("length", False),
    ]


@pytest.mark.parametrize("template", FOUR)
def test_a_turn_without_its_end_token_gets_one_that_is_not_trained(template, tmp_path):
    model = Model(tmp_path, template, special_tags=template == "qwen3")
    ended = model.turn(ADD)
    cut = [{"ids": ended["ids"][:-1], "finish": finish} for finish in ("stop", "end")]
    usual, *others = model.play([{"turns": [first, model.turn("3")]} for first in (ended, *cut)])
    usual["mask"][len(ended["ids"]) - 1] = 0
    for other in others:
        assert as_trl_gives(other) == as_trl_gives(usual)


@pytest.mark.parametrize("template", FOUR)
def test_text_from_the_environment_stays_text(template, tmp_path):
    model = Model(tmp_path, template)
    control = set(model.ids("".join(SPECIAL + TAGS)))
    # The policy's own parser would act on the others.
    spelling = "".join(set(SPECIAL + TAGS) - {"</tool_call>"}).replace(">", "> ") + "end"

    def episodes(text):
        name = text.replace(">", "") if "qwen3_5" in template else text
        return [
            {"turns": [model.turn(("show", {"text": text})), model.turn("3")]},
            {"turns": [model.turn((name, {})), model.turn("3")]},
            {"turns": [model.turn("3")], "columns": {"note": text}},
        ]

    def given(episode):
        added = [token for token, sampled in zip(episode["ids"], episode["mask"], strict=True) if not sampled]
        return episode["prompt_ids"] + added

    played = model.play(episodes("ordinary") + episodes(spelling))
    for ordinary, spelled in zip(played[:3], played[3:], strict=True):
        assert [t for t in given(spelled) if t in control] == [t for t in given(ordinary) if t in control]
    for index in (0, 2):
        assert model.text(given(played[index + 3])) == model.text(given(played[index])).replace(
            "ordinary", spelling
        )
    assert "not found" in model.text(given(played[4]))


def test_a_prompt_with_tools_keeps_its_columns_and_its_limit(tmp_path):
    model = Model(tmp_path, "qwen2_5")
    turns = {"turns": [model.turn("3")]}
    plain, keys, empty = model.play(
        [
            turns | {"prompt": "Sum?", "columns": {"note": "!", "n": 1}},
            turns | {"columns": {"note": "keys", "n": 1}},
            turns | {"prompt": [user("")], "columns": {"note": "keys", "n": 1}},
        ]
    )
    assert plain["columns"] | {"plain_prompt": True} == {
        "note": "!",
        "n": 1,
        "prompt_messages": [user("Sum?!")],
        "raw_prompt": "Sum?",
        "plain_prompt": True,
    }
    assert [
        sorted(p["columns"]["prompt_messages"][0]["content"].removeprefix("Sum?").split(","))
        for p in (keys, empty)
    ] == [
        ["n", "prompt"],
        ["n"],
    ]
    limit = len(plain["prompt_ids"]) + 10
    (long,) = model.play(
        [turns | {"columns": {"note": "<|im_end|>" * 9 + "tail"}}], data={"max_prompt_tokens": limit}
    )
    assert long["truncated"]
    assert limit - 10 <= len(long["prompt_ids"]) <= limit
    assert long["prompt"].endswith("<|im_end|>tail<|im_end|>\n<|im_start|>assistant\n")
    assert long["prompt_ids"].count(*model.ids(model.end)) == 2
    assert "leave no room" in model.play([turns], expect=2, data={"max_prompt_tokens": 200})
    assert "no such desk" in model.play([turns | {"columns": {"note": "raise"}}], expect=1)


def test_an_agent_adds_raw_feedback_and_its_rewards_are_summed(tmp_path):
    model = Model(tmp_path, "qwen2_5")
    wrong, right = model.turn(model.spelled("user")), model.turn("4")
    row = {"prompt": "2+2", "columns": {"label": "4"}}
    solved, limited, overflowing, raised = model.play(
        [
            row | {"turns": [wrong, right]},
            row | {"turns": [wrong, wrong]},
            row | {"turns": [wrong], "budget": 6},
            row | {"turns": [model.turn("raise")]},
        ],
        data={"chat": {"apply": "never"}},
        agent="Tutor",
        max_turns=2,
    )
    # The feedback is the length of the text so far, which lacks the token that ended a turn.
    feedback = ["<|im_end|>6", f"<|im_end|>{len('Q: 2+2user<|im_end|>6')}"]
    parts = [wrong["ids"], model.ids(feedback[0]), right["ids"], model.ids(feedback[1])]
    assert solved["prompt_ids"] == model.ids("Q: 2+2")
    assert solved["ids"] == [token for part in parts for token in part]
    assert solved["mask"] == [1 - index % 2 for index, part in enumerate(parts) for _ in part]
    assert [message["content"] for message in solved["messages"]] == ["user", feedback[0], "4", feedback[1]]
    assert [
        (e["finish"], e["reward"], len(e["messages"])) for e in (solved, limited, overflowing, raised)
    ] == [
        ("", 0.75, 4),
        ("max_turns", -0.5, 3),
        ("length", -0.25, 1),
        ("crash", None, 1),
    ]
    assert "the tutor left" in raised["cause"]


@pytest.mark.slow
@pytest.mark.parametrize("template", FOUR)
def test_sft_learns_calls_and_answers_but_no_results(template, tmp_path):
    from transformers import LlamaConfig, LlamaForCausalLM

    model = Model(tmp_path, template)
    LlamaForCausalLM(LlamaConfig(**model.sizes)).save_pretrained(tmp_path)
    function = {"name": "add", "arguments": ADD[1]}
    result = {"role": "tool", "name": "add", "content": "three"}
    talk = [user("Sum?"), assistant("", tool_calls=[{"type": "function", "function": function}]), result]
    tools = [{"type": "function", "function": {"name": "add", "parameters": {}}}]
    rows = write_rows(tmp_path / "rows.jsonl", [{"messages": [*talk, assistant("It is 3.")], "tools": tools}])
    settings = {
        "algorithm.name": "sft",
        "policy.model": tmp_path,
        "devices.type": "cpu",
        "data.max_tokens": 4000,
    }
    (example,) = printed_rows(reins("data", rows, *set_flags(settings)))
    (text,) = example["texts"]
    runs = groupby(zip(text["ids"], text["learned"], strict=True), key=lambda pair: pair[1])
    learned = [model.text([token for token, _ in run]) for is_learned, run in runs if is_learned]
    assert [run.split("</think>")[-1].strip() for run in learned] == [
        model.call(*ADD) + model.end,
        "It is 3." + model.end,
    ]
    assert "three" in model.text(text["ids"])
