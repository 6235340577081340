"""Data files in each format, as people save them, against Python's csv, json, gzip and pyarrow."""

import csv
import datetime
import decimal
import gzip
import io
import json
import os
import signal
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from programs import DATA, REINS, Run, printed_rows, reins, set_flags

ROWS = [
    {"id": 1, "prompt": 'Café, “they” said "hi"; twice', "answer": "1200", "score": 0.5},
    {"id": 2, "prompt": "Two lines:\n\n# and a third", "answer": "007", "score": -1.25},
    {"id": 3, "prompt": " It ends with a space ", "answer": "", "score": None},
]
NAMES = list(ROWS[0])
SMALL = {"steps": 2, "batch.prompts": 4, "generation.max_new_tokens": 4, "data.eval": None}
SMALL |= {"devices.ranks": 1, "devices.threads": 1, "data.shuffle": False}


def table(names=NAMES, rows=ROWS, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n"} | dialect)
    writer.writerows([names, *(row.values() for row in rows)] if names else (row.values() for row in rows))
    return text.getvalue()


def parquet(rows, **options):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows) if isinstance(rows, list) else rows, stream, **options)
    return stream.getvalue()


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.fixture
def data(tmp_path):
    """Runs `reins data` on a file with this content. A keyword is a setting under `data`."""

    def run(name, content, expect=0, algorithm=None, **settings):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        flags = {f"data.{key}": value for key, value in settings.items()}
        flags |= {"algorithm.name": algorithm} if algorithm else {}
        return reins("data", tmp_path / name, *set_flags(flags), expect=expect)

    return run


SAME_ROWS = {
    "clean.csv": table(),
    "clean.TSV": table(delimiter="\t"),
    "commas.tsv": table(),
    "clean.jsonl": json_lines(ROWS),
    "clean.json": json.dumps(ROWS),
    "clean.parquet": parquet(ROWS, row_group_size=2),
    "zstd.parquet": parquet(ROWS, compression="zstd"),
    "packed.parquet.gz": gzip.compress(parquet(ROWS)),
    "packed.csv.gz": gzip.compress(table().encode()),
    "packed.json.GZ": gzip.compress(json.dumps(ROWS, indent=1).encode("utf-16")),
    "joined.jsonl.gz": b"".join(gzip.compress(json_lines([row]).encode()) for row in ROWS),
    "marked.csv": table(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf16.csv": table(delimiter="\t").encode("utf-16"),
    "utf32.jsonl": json_lines(ROWS).encode("utf-32"),
    "windows.csv": table().replace("\n", "\r\n"),
    "mac.csv": table().replace("\n", "\r"),
    "semicolons.csv": table(delimiter=";").replace("0.5", "0,5").replace("1.25", "1,25"),
    "bars.csv": table(delimiter="|"),
    "sep.csv": "sep=^\n" + table(delimiter="^"),
    "blank-rows.csv": "\n" + table().replace("\n2,", "\n,,,\n  \n2,") + ",,,\n\n",
    "title.csv": "My prompts, March\n\n" + table(),
    "padded-title.csv": "My prompts;;;\nExported;2024;;\n;;;\n" + table(delimiter=";"),
    "capitals.csv": table(["ID", " Prompt ", "ANSWER", "Score"]),
    "capitals.jsonl": json_lines({name.title(): value for name, value in row.items()} for row in ROWS),
    "spaced.csv": table(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "trailing.csv": table([*NAMES, ""], [row | {"": ""} for row in ROWS]),
    "joined.csv": table(rows=ROWS[:1]) + "\ufeff" + table(rows=ROWS[1:]),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_a_file_as_people_save_it_gives_the_rows_of_a_clean_one(data, name):
    assert printed_rows(data(name, SAME_ROWS[name])) == ROWS


@pytest.mark.parametrize(
    ("content", "prompts"),
    [
        ('prompt\nHello, world\n5" nails\n"Two\nlines"\n', ["Hello, world", '5" nails', "Two\nlines"]),
        ("My list\nPrompt\n12\n13\n", ["12", "13"]),
        ("review\nIt was a fine film\nNot for me, thanks\n", ["It was a fine film", "Not for me, thanks"]),
        ("It was a fine film\nNot for me, thanks\n", ["It was a fine film", "Not for me, thanks"]),
        ("1, Tell me\n2, Why not\n", ["Tell me", "Why not"]),
        ("1;Tell me, please;0,5\n2;Why not;1\n", ["Tell me, please", "Why not"]),
        ("Films of 2024\n\nReview Text,Stars\nGood,5\nBad,1\n", ["Good", "Bad"]),
        (",review\n0,Good\n1,Bad\n", ["Good", "Bad"]),
        ('1\t"Hello" she said\n2\t"Quite"\n', ['"Hello" she said', '"Quite"']),
        ('1\t"Open\n2\tand shut"\n3\tend\n', ['"Open', 'and shut"', "end"]),
    ],
)
def test_an_unambiguous_layout_is_detected(data, content, prompts):
    assert [row["prompt"] for row in printed_rows(data("a.csv", content))] == prompts


@pytest.mark.parametrize(
    ("name", "content", "setting", "value", "prompts"),
    [
        ("a.csv", "Hello\nGoodbye\n", "header", 0, ["Hello", "Goodbye"]),
        ("a.csv", "Greeting\nGoodbye\n", "header", 1, ["Goodbye"]),
        ("a.csv", "1;Why, then\n2;How, then\n", "delimiter", ";", ["Why, then", "How, then"]),
        ("a.csv", "Is it 1,000?\nOr 2,000,000?\nOr 3,0,0,0?\n", "delimiter", "none", None),
        ("a.csv", 'prompt\n"Hi" she said\n', "quotes", "never", ['"Hi" she said']),
        ("a.csv", "Why is it so?,Because it is.\n", "prompt_column", "column_2", ["Because it is."]),
        ("a.txt", "Привет мир\n".encode("cp1251"), "encoding", "cp1251", ["Привет мир"]),
        ("a.txt", "café\n".encode("cp1252"), "encoding", "windows-1252", ["café"]),
        ("a.csv", "id,prompt\n1,Yağış\n".encode("cp1254"), "encoding", "cp1254", ["Yağış"]),
        ("a.txt", "Hello\n".encode("utf-16-be"), "encoding", "utf-16be", ["Hello"]),
        ("a.txt", "你好世界\n".encode("gbk"), "encoding", "GBK", ["你好世界"]),
        ("a.txt", b"caf\xe9\nna\xc3\xafve\n", "encoding", "latin-1", ["café", "naÃ¯ve"]),
        ("a.dat", "prompt\nHi\n", "format", "csv", ["Hi"]),
        ("a.jsonl", '[{"prompt": "Hi"}]', "format", "json", ["Hi"]),
    ],
)
def test_an_ambiguous_file_names_the_setting_that_resolves_it(data, name, content, setting, value, prompts):
    assert f"data.{setting}" in data(name, content, expect=2).stderr
    rows = printed_rows(data(name, content, **{setting: value}))
    assert [row["prompt"] for row in rows] == (prompts or content.splitlines())


@pytest.mark.parametrize(
    ("name", "content", "setting", "value"),
    [
        ("a.txt", "1\tGood\n2\tBad\n", "format", "text"),
        ("a.csv", "Title\nprompt,n\nHi,1\n", "header", 2),
        ("a.csv", "Hi,1\nHo,2\n", "header", 0),
        ("a.csv", "id,answer\n1,12\n", "prompt_column", "answer"),
    ],
)
def test_a_guess_gets_a_warning_until_its_setting_is_set(data, tmp_path, name, content, setting, value):
    guessed = data(name, content)
    assert f"warning: data.{setting}" in guessed.stderr
    checked = reins("check", "offline", "--json", *set_flags(SMALL | {"data.train": tmp_path / name}))
    assert f"data.{setting}" in [problem["key"] for problem in json.loads(checked.stdout)["problems"]]
    settled = data(name, content, **{setting: value})
    assert (settled.stdout, settled.stderr) == (guessed.stdout, "")


INVALID_FILES = [
    ("a.csv", "prompt,n\nHi,1\nWell, then,2\n", "line 3: it has 3 cells, and the table has 2"),
    ("a.csv", 'prompt,n\nHi,1\n"Open,2\nHo,3\n', "line 3: cell 1 opens with a quote that is not closed"),
    ("a.csv", "prompt,n,n\nHi,1,2\n", 'line 1: the column "n" appears twice'),
    ("a.csv", "review,n\nGood,1\nBad,2\nFine,3\nSo-so,#REF!\n", "since line 5 has no plain number"),
    ("a.csv", "prompt,n\n", "has no rows"),
    ("a.csv", "", "has no rows"),
    ("a.csv", table(["prompt"], [{"": [{"role": "user", "content": "Hi"}]}]), "as Python prints them"),
    ("a.csv", ",".join(["prompt", *map(str, range(5000))]), "more than 4096 columns"),
    ("a.jsonl", json.dumps(dict.fromkeys(range(5000), 0)), "line 1: an object in it has more than 4096"),
    ("a.csv.gz", gzip.compress(table().encode())[:-12], "gzipped, and truncated"),
    ("a.csv.gz", gzip.compress(table().encode())[:-8] + bytes(8), "gzipped, and damaged"),
    ("a.xlsx", "PK", "Save the sheet as CSV"),
    ("a.parquet", parquet(ROWS)[:-20], "as Parquet"),
    ("a.parquet", parquet([{"prompt": "a"}, {"prompt": None}]), 'row 2: the field "prompt" is null'),
    (
        "a.parquet",
        parquet([{"prompt": "a", "image": b"\xff"}]),
        'row 1: TRL would train on the field "image"',
    ),
]


@pytest.mark.parametrize(
    ("name", "content", "expected_text"), INVALID_FILES, ids=[fault[2] for fault in INVALID_FILES]
)
def test_an_invalid_file_is_refused_with_the_location_and_prints_nothing(data, name, content, expected_text):
    done = data(name, content, expect=2)
    assert expected_text in done.stderr and done.stdout == ""


@pytest.mark.slow
def test_files_past_the_limits_are_refused(data, tmp_path):
    mebibyte = gzip.compress(b"x" * 2**20)
    assert "line 1: it is longer than 64 MiB" in data("a.txt.gz", mebibyte * 65, 2, format="text").stderr
    assert "over 200 times its size" in data("a.parquet.gz", mebibyte * 300, 2).stderr
    with open(tmp_path / "sparse.txt", "wb") as sparse:
        sparse.truncate(2**36 + 1)
    assert "more than 64 GiB" in reins("data", tmp_path / "sparse.txt", expect=2).stderr


def test_odd_rows_are_kept_and_reported(data):
    done = data("a.csv", "prompt,n\nHi\nHo,2\nTotal,2\n")
    assert [list(row.values()) for row in printed_rows(done)] == [["Hi", None], ["Ho", 2], ["Total", 2]]
    assert "Line 2" in done.stderr and "too few cells" in done.stderr and "like a total" in done.stderr


def test_a_pipe_is_read_like_a_file():
    command = [REINS, "data", "/dev/stdin", "--set", "data.format=csv"]
    assert (
        printed_rows(subprocess.run(command, input=table(), capture_output=True, text=True, check=True))
        == ROWS
    )


def test_a_tables_column_has_one_type(data):
    chat = [{"role": "user", "content": "Hi"}]
    cells = [[json.dumps(chat), "007", "True", "[1]", "1e3"], [json.dumps(chat), "8", "FALSE", "", "NaN"]]
    content = table(["prompt", "code", "flag", "list", "size"], [dict(enumerate(row)) for row in cells])
    assert printed_rows(data("a.csv", content)) == [
        {"prompt": chat, "code": "007", "flag": True, "list": [1], "size": 1000.0},
        {"prompt": chat, "code": "8", "flag": False, "list": None, "size": None},
    ]


def test_pairs_come_from_a_table(data):
    done = data("a.csv", "Prompt;Chosen;Rejected\n2+2=;4;5\n", algorithm="dpo")
    assert printed_rows(done) == [{"prompt": "2+2=", "chosen": "4", "rejected": "5"}]


def test_parquet_types_become_json(data):
    columns = {
        "prompt": (pa.array(["Hi"]).dictionary_encode(), "Hi"),
        "large": (pa.array([["é"]], pa.large_list(pa.large_string())), ["é"]),
        "map": (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), {"a": 1}),
        "count": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "floats": (pa.array([[0.5, float("nan"), float("inf")]], pa.list_(pa.float32())), [0.5, None, "inf"]),
        "day": (pa.array([datetime.date(2024, 2, 29)]), "2024-02-29"),
        "price": (pa.array([decimal.Decimal("1.50")]), "1.50"),
        "nothing": (pa.nulls(1), None),
    }
    content = parquet(pa.table({name: pair[0] for name, pair in columns.items()}))
    assert printed_rows(data("a.parquet", content)) == [{name: pair[1] for name, pair in columns.items()}]


@pytest.mark.slow
def test_a_run_trains_from_a_template_over_a_tables_columns(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("Premise;Claim;Answer\nIt rains;It is wet;1\nIt is noon;It is dark;0\n")
    settings = {"data.train": file, "data.template": "{Premise}, so: {claim}?", "rewards": [{"type": "math"}]}
    samples = Run(tmp_path / "run").train(SMALL | settings | {"steps": 1}).samples()
    assert [(sample["prompt"], sample["columns"]["answer"]) for sample in samples] == 2 * [
        ("It rains, so: It is wet?", "1"),
        ("It is noon, so: It is dark?", "0"),
    ]


@pytest.mark.slow
def test_a_run_on_a_hub_file_in_verls_layout_resumes_and_restarts_on_the_same_commit(
    tmp_path, monkeypatch, live
):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    cached = tmp_path / "datasets--org--sums"

    def publish(commit, word):
        rows = [
            {"prompt": [{"role": "user", "content": f"{word} {n}"}], "reward_model": {"ground_truth": str(n)}}
            for n in range(8)
        ]
        (cached / "snapshots" / commit).mkdir(parents=True)
        (cached / "snapshots" / commit / "train.parquet").write_bytes(parquet(rows))
        (cached / "refs").mkdir(exist_ok=True)
        (cached / "refs" / "main").write_text(commit)

    publish("a" * 40, "Say")
    settings = {
        "data.train": "hf://datasets/org/sums/train.parquet",
        "rewards": [{"type": "math"}],
        "steps": 1,
    }
    run = Run(tmp_path / "run").train(SMALL | settings | {"data.chat.template": "{{ messages[0].content }}:"})
    publish("b" * 40, "Write")
    run.resume({"steps": 2})
    assert run.json("config.json")["data"]["train"] == f"hf://datasets/org/sums@{'a' * 40}/train.parquet"
    assert [sample["prompt"] for sample in run.samples()] == [f"Say {n}:" for n in range(8)]
    assert printed_rows(reins("data", settings["data.train"]))[0]["prompt"][0]["content"] == "Write 0"

    again = {"data.chat.template": "{{ messages[0].content }}:", "health.restarts": 1, "steps": 100_000}
    run = live(**SMALL | settings | again)
    victim = run.status()["ranks"][0]["pid"]
    os.kill(victim, signal.SIGKILL)
    run.wait_for(lambda now: now["state"] == "running" and now["ranks"][0]["pid"] != victim, 60)


def public(name, settings=None, expect=0):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in ../shared/data")
    return reins("data", DATA / name, *set_flags(settings or {}), expect=expect)


# The counts are those of SOURCES.md there.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "algorithms", "count"),
    [
        ("movie_snippets/movieReviewSnippets_GroundTruth.txt", ["ppo"], 10605),
        ("movie_snippets/vader_lexicon.txt", ["ppo"], 7520),
        ("gsm8k/test.jsonl", ["ppo", "sft"], 1319),
        ("gsm8k/train.jsonl", ["ppo"], 7473),
        ("gsm8k/example_model_solutions.first300.jsonl", ["ppo"], 300),
        ("pandalm/testset-v1.json", ["ppo"], 999),
        ("self_instruct/seed_tasks.jsonl", ["ppo", "sft"], 175),
        ("self_instruct/user_oriented_instructions.jsonl", ["ppo"], 252),
        ("preferences/instruction-data-with-preference.json", ["ppo", "dpo"], 1100),
        ("preferences/v1_dpo_demo.jsonl", ["ppo", "dpo"], 10),
        ("parquet/gsm8k_test_verl.parquet", ["ppo"], 1319),
    ],
)
def test_each_public_file_has_its_row_count(name, algorithms, count):
    for algorithm in algorithms:
        assert len(printed_rows(public(name, {"algorithm.name": algorithm}))) == count


@pytest.mark.parametrize(
    ("name", "place"), [("movieReviewSnippets_GroundTruth.txt", 2), ("vader_lexicon.txt", 0)]
)
def test_the_public_tables_with_no_header_give_their_texts(name, place):
    rows = printed_rows(public(f"movie_snippets/{name}", {"data.format": "tsv"}))
    with open(DATA / "movie_snippets" / name, newline="", encoding="utf-8") as file:
        cells = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert [(row["prompt"], row["column_2"]) for row in rows] == [
        (row[place], float(row[1])) for row in cells
    ]


def test_the_public_verl_file_is_what_pyarrow_reads():
    name = "parquet/gsm8k_test_verl.parquet"
    assert printed_rows(public(name)) == pq.read_table(DATA / name).to_pylist()


def test_a_public_nested_instance_gives_its_input_and_output():
    name = "self_instruct/seed_tasks.jsonl"
    row = printed_rows(public(name, {"algorithm.name": "sft"}))[1]
    task = json.loads((DATA / name).read_text().split("\n")[1])
    assert row["prompt"] == f"{task['instruction']}\n\n{task['instances'][0]['input']}"
    assert row["completion"] == task["instances"][0]["output"]


def test_a_public_boolean_in_place_of_text_is_refused_with_its_item():
    done = public("pandalm/testset-v1.json", {"data.prompt_column": "response1"}, expect=2)
    assert 'item 158: the field "response1" is the boolean true' in done.stderr
