"""Each field of a row reaches the model as transformers renders it, or is refused by name."""

import itertools
import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import trl
from programs import DATA, ONE_THREAD, answers, printed_rows, reins, set_flags, write_config, write_rows
from small_models import CHATML, edit_json, save_chat_model
from transformers import AutoTokenizer

TRL_TEMPLATES = Path(trl.__file__).parent / "chat_templates"
TOOLS = [{"type": "function", "function": {"name": "tide", "description": "Its height.", "parameters": {}}}]


def chat_message(role, content, **more):
    return {"role": role, "content": content, **more}


def calls(name, **arguments):
    call = {"id": "abcdef123", "type": "function", "function": {"name": name, "arguments": arguments}}
    return chat_message("assistant", "", tool_calls=[call])


ASKED = [chat_message("user", "High water?")]
ANSWERED = [*ASKED, chat_message("assistant", "At noon.")]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = save_chat_model(tmp_path_factory.mktemp("model"))
    edit_json(folder / "tokenizer_config.json", bos_token="<|im_start|>")
    return folder


@pytest.fixture(scope="module")
def tokenizer(model):
    return AutoTokenizer.from_pretrained(model)


@pytest.fixture
def read(model, tmp_path):
    def run(rows, algorithm="sft", expect=0, **data):
        file = write_rows(tmp_path / "rows.jsonl", rows) if isinstance(rows, list) else rows
        settings = ONE_THREAD | {"algorithm.name": algorithm, "policy.model": model}
        settings |= {f"data.{key}": value for key, value in data.items()}
        return reins("data", file, *set_flags(settings), expect=expect)

    return run


@pytest.fixture
def first_prompt(model, tmp_path):
    """The first prompt, as the policy reads it."""

    def run(row, algorithm, expect=0, **data):
        config = {"policy": {"model": model}, "algorithm": {"name": algorithm}}
        config |= {"data": data | {"train": write_rows(tmp_path / "rows.jsonl", [row])}}
        config |= {"rewards": [{"type": "length"}]} if algorithm == "grpo" else {}
        done = reins("check", write_config(tmp_path / "a.json", config), "--quick", "--json", expect=expect)
        return done.stdout if expect else json.loads(done.stdout)["preview"]["rows"][0]["prompt"]

    return run


def template(name):
    return {"template": TRL_TEMPLATES / f"{name}.jinja"}


def texts(tokenizer, done):
    """Each example's full text and the part that is trained on."""
    firsts = [row["texts"][0] for row in printed_rows(done)]
    return [
        (
            tokenizer.decode(text["ids"]),
            tokenizer.decode(list(itertools.compress(text["ids"], text["learned"]))),
        )
        for text in firsts
    ]


def random_chat(draw):
    """A row, and the words that must be learned and read. Each word appears once."""
    words = (f"w{number}x" for number in itertools.count())
    learned, read = [], []

    def word(onto):
        onto.append(next(words))
        return onto[-1]

    chat = [chat_message("system", word(read))] if draw.random() < 0.4 else []
    has_tools = draw.random() < 0.4
    for _ in range(draw.randint(1, 3)):
        chat.append(chat_message("user", word(read) + draw.choice(["", " é?", "\nmore"])))
        if has_tools and draw.random() < 0.7:
            chat += [
                calls("tide", port=word(learned)),
                chat_message("tool", word(read), tool_call_id="abcdef123"),
            ]
        chat.append(chat_message("assistant", word(learned)))
    thinks = draw.random()
    if thinks < 0.15:
        chat[-1]["reasoning_content"] = word(learned)
    elif thinks < 0.3:
        chat[-1]["content"] = f"<think>\n{word(learned)}\n</think>\n\n{chat[-1]['content']}"
    return {"messages": chat} | ({"tools": TOOLS} if has_tools else {}), learned, read


TEMPLATES = [
    TRL_TEMPLATES / f"{name}.jinja" for name in ("qwen2_5", "qwen3", "llama3", "deepseek_r1_distill")
]
TEMPLATES += sorted(DATA.glob("chat_templates/[gm]*.jinja"))


@pytest.mark.slow
@pytest.mark.parametrize("file", TEMPLATES, ids=lambda file: file.stem)
def test_random_chats_are_learned_whole_or_refused_for_what_the_template_drops(file, tokenizer, read):
    draw = random.Random(file.stem)
    agreed = 0
    for _ in range(12):
        row, learned, context = random_chat(draw)
        done = read(
            [row],
            expect=(0, 2),
            max_tokens=4000,
            chat={"template": file, "arguments": {"date_string": "today"}},
        )
        try:
            theirs = tokenizer.apply_chat_template(
                row["messages"],
                row.get("tools"),
                chat_template=file.read_text(),
                tokenize=False,
                date_string="today",
            )
        except Exception:  # whatever the template raises
            assert done.returncode == 2, row
            continue
        needed = learned + context + (["Its height."] if "tools" in row else [])
        if not all(word in theirs for word in needed):
            assert "line 1: the chat template drops" in done.stderr, row
            continue
        assert done.returncode == 0, (row, done.stderr)
        ((whole, part),) = texts(tokenizer, done)
        assert whole.removesuffix(tokenizer.eos_token) == theirs.removesuffix(tokenizer.eos_token)
        assert [word for word in learned + context if word in part] == learned, (whole, part)
        agreed += 1
    assert agreed


@pytest.mark.parametrize(
    ("algorithm", "row"),
    [
        ("sft", {"system": "NEEDED", "messages": ANSWERED}),
        ("sft", {"system_prompt": "NEEDED", "question": "q", "response": "a"}),
        ("sft", {"system_message": "NEEDED", "prompt": "q", "completion": "a"}),
        ("sft", {"instruction": "q", "input": "NEEDED", "output": "a"}),
        ("sft", {"instruction": "q", "history": [["NEEDED", "b"]], "output": "a"}),
        ("dpo", {"system": "NEEDED", "prompt": ASKED, "chosen": "a", "rejected": "b"}),
        ("grpo", {"system": "NEEDED", "question": "q", "chosen": "a", "rejected": "b"}),
        ("grpo", {"system": "NEEDED", "prompt": ASKED}),
    ],
)
def test_a_field_of_the_example_reaches_the_model(algorithm, row, first_prompt):
    assert "NEEDED" in first_prompt(row, algorithm)


@pytest.mark.parametrize(
    ("algorithm", "field", "row", "data"),
    [
        ("sft", "input", {"prompt": "Translate.", "input": "Good day", "output": "Bonjour"}, {}),
        (
            "sft",
            "context",
            {"instruction": "q", "context": "c", "response": "a"},
            {"prompt_column": "instruction"},
        ),
        ("sft", "input", {"prompt": "Double it, in 12 digits at most.", "input": "12", "output": "24"}, {}),
        ("sft", "response", {"text": "A question", "response": "Its reply"}, {}),
        ("sft", "images", {"messages": ANSWERED, "images": ["a.png"]}, {}),
        (
            "sft",
            "messages",
            {"problem": "q", "answer": "1", "messages": ANSWERED},
            {"prompt_column": "problem"},
        ),
        (
            "dpo",
            "prompt",
            {"prompt": "More.", "chosen": ANSWERED, "rejected": [*ASKED, chat_message("assistant", "No.")]},
            {},
        ),
        ("grpo", "context", {"prompt": "When?", "context": "It opened in May."}, {}),
    ],
)
def test_a_field_that_would_be_lost_is_refused_until_it_is_listed(algorithm, field, row, data, read):
    output = read([row], algorithm, expect=2, **data).stderr
    assert f'"{field}"' in output and "data.extra_columns" in output
    assert len(printed_rows(read([row], algorithm, extra_columns=[field], **data))) == 1


def test_of_several_layouts_the_conversation_is_learned_as_in_trl(tokenizer, read):
    done = read([{"question": "High water?", "answer": "12", "id": 7, "messages": ANSWERED}])
    assert texts(tokenizer, done) == [
        (tokenizer.apply_chat_template(ANSWERED, tokenize=False), "At noon.<|im_end|>\n")
    ]


@pytest.mark.parametrize(
    "messages",
    [
        json.dumps(ANSWERED),
        [chat_message("User", "High water?"), chat_message("model", "At noon.")],
        [*ASKED, chat_message("assistant", "No.", masked=True), *ANSWERED],
    ],
)
def test_other_spellings_of_a_chat_teach_the_same_answer(messages, tokenizer, read):
    assert texts(tokenizer, read([{"messages": messages}]))[0][1] == "At noon.<|im_end|>\n"


def test_a_chat_model_gets_its_template_once_by_default(tokenizer, first_prompt):
    wrapped = tokenizer.apply_chat_template(ASKED, tokenize=False, add_generation_prompt=True)
    assert (
        first_prompt({"prompt": "High water?"}, "grpo")
        == first_prompt({"prompt": wrapped}, "grpo")
        == wrapped
    )
    assert first_prompt({"prompt": "High water?"}, "grpo", chat={"apply": "never"}) == "High water?"
    assert "system prompt" in first_prompt({"prompt": wrapped, "system": "Be kind."}, "grpo", expect=2)


def test_a_template_that_drops_what_is_to_be_learned_is_refused(read):
    assert "tool_calls" in read([{"messages": [*ASKED, calls("tide", port="Hull")]}], expect=2).stderr
    assert (
        "function_calls"
        in read(
            [{"messages": [*ASKED, chat_message("assistant", "a", function_calls="f()")]}], expect=2
        ).stderr
    )
    thought = [*ASKED, chat_message("assistant", "<think>The moon is full.</think>At noon.")]
    assert "reasoning" in read([{"messages": thought}], expect=2, chat=template("deepseek_r1_distill")).stderr


def test_sharegpt_function_calls_are_tool_calls(tokenizer, read):
    turns = [
        ("human", "High water?"),
        ("function_call", json.dumps({"name": "tide", "arguments": {"port": "Hull"}})),
        ("observation", "12:00"),
        ("gpt", "At noon."),
    ]
    row = {"conversations": [{"from": who, "value": what} for who, what in turns], "tools": json.dumps(TOOLS)}
    chat = [*ASKED, calls("tide", port="Hull"), chat_message("tool", "12:00"), ANSWERED[1]]
    source = template("qwen2_5")["template"].read_text()
    ((whole, part),) = texts(tokenizer, read([row], chat=template("qwen2_5")))
    assert whole == tokenizer.apply_chat_template(chat, TOOLS, chat_template=source, tokenize=False)
    assert "Hull" in part and "12:00" not in part


def test_the_nulls_that_arrow_pads_calls_with_are_not_learned(tmp_path, read):
    rows = [{"messages": [*ASKED, calls("tide", **one)]} for one in ({"port": "Hull"}, {"day": 3})]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "rows.parquet")
    from_parquet, from_json = (
        read(given, chat=template("qwen2_5")) for given in (tmp_path / "rows.parquet", rows)
    )
    assert from_parquet.stdout == from_json.stdout


@pytest.mark.parametrize("stored", ["listed", "as files"])
def test_tools_choose_the_template_named_tool_use(stored, tmp_path):
    folder = save_chat_model(tmp_path / "listed", template=None)
    with_tools = "{% for tool in tools %}{{ tool.function.name }};{% endfor %}" + CHATML
    named = [{"name": "default", "template": CHATML}, {"name": "tool_use", "template": with_tools}]
    edit_json(folder / "tokenizer_config.json", chat_template=named)
    theirs = AutoTokenizer.from_pretrained(folder)
    if stored == "as files":
        theirs.save_pretrained(folder := tmp_path / "files")
    lines = [{"messages": ASKED, "arguments": given} for given in ({"tools": TOOLS}, {})]
    assert [answer["text"] for answer in answers("tokenize", "--model", folder, lines=lines)] == [
        theirs.apply_chat_template(ASKED, tools, tokenize=False, add_generation_prompt=True)
        for tools in (TOOLS, None)
    ]


@pytest.mark.parametrize("bad", ["Hi,Go away,0", "Hi,Go away,false", ",Go away,1"])
def test_undesired_completions_and_empty_prompts_are_skipped_and_reported(bad, tmp_path, read):
    good = "true" if "false" in bad else "1"
    (tmp_path / "a.csv").write_text(f"prompt,completion,label\nHi,Hello,{good}\n{bad}\n")
    done = read(tmp_path / "a.csv")
    assert "Go away" not in done.stdout and "Hello" in done.stdout
    assert "skipped (line 3)" in done.stderr


def test_skipping_much_of_the_data_needs_an_explicit_setting(tmp_path):
    rows = write_rows(tmp_path / "a.jsonl", [{"prompt": "x" * (600 if n % 2 else 5)} for n in range(40)])
    check = ["check", "offline", "--quick", *set_flags({"data.train": rows})]
    assert "20 of 40" in reins(*check, expect=2).stderr
    for choice in ({"data.too_long": "skip"}, {"data.too_long": "cut"}, {"data.max_left_out": 0.5}):
        reins(*check, *set_flags(choice))


def test_invalid_rows_are_listed_together_each_with_its_line(tmp_path):
    (tmp_path / "a.csv").write_text(
        "prompt,chosen,rejected,margin\na,b,c,1\nd,e,f,#REF!\ng,h,i,2\nj,k,l,n/b\n"
    )
    output = reins("data", tmp_path / "a.csv", "--set", "algorithm.name=reward_model", expect=2).stderr
    assert [line for line in range(2, 6) if f"line {line}:" in output] == [3, 5]


def test_nan_as_python_writes_it_is_a_missing_value(tmp_path):
    rows = write_rows(tmp_path / "a.jsonl", [{"prompt": "NaN", "score": float("nan")}])
    assert printed_rows(reins("data", rows)) == [{"prompt": "NaN", "score": None}]
