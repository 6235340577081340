"""`reins samples`, its service and `reins rescore`, against plain scans of samples.jsonl."""

import csv
import io
import json
import os
import queue
import random
import re
import shutil
import subprocess
import threading
from collections import defaultdict
from pathlib import Path
from statistics import mean

import numpy as np
import pytest
from bench.generated_run import HACK, write_run
from programs import REINS, Run, answers, reins, set_flags

TEXTS = [
    "A cat sat.",
    "Scatter the CATS!!!",
    "**bold** and 100% sure",
    "这部电影很好看",
    "nice 🙂🙂 cat👍🏽",
    'she said "NEAR(a b)" OR col:umn* -x',
    "ÉCOLE Straße ΟΔΟΣ",
    "don't\nstop",
    "a\0b sat cat",
    "",
]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "reins" / "index"


def sample(step, index, **fields):
    split = fields.get("split", "train")
    return {
        "id": f"{split}-{step}-{index}",
        "step": step,
        "split": split,
        "set": None,
        "rank": index % 2,
        "row": index // 2,
        "group": index // 2,
        "pass": 0,
        "columns": {},
        "prompt": f"Prompt {index // 2}:",
        "response": "",
        "finish": "end",
        "reward": 0.0,
        "rewards": {},
        "advantage": None,
        "kl": None,
        "tokens": None,
    } | fields


def varied(steps):
    records = []
    for step in steps:
        draw = random.Random(step)
        for index in range(12):
            reward = None if index == 7 else round(draw.gauss(0, 1), 1)
            held_out = {"split": "eval", "set": "hard" if index == 11 else None} if index > 8 else {}
            records.append(
                sample(
                    step,
                    index,
                    response=draw.choice(TEXTS),
                    reward=reward,
                    rewards={"r": reward},
                    finish=draw.choice(["end", "length"]),
                    columns={"topic": draw.choice(["films", "Zoology"]), "level": draw.choice([2, 10, 2.5])},
                    **draw.choice([{"length": index}, {"tokens": {"ids": [65] * index}}, {}]),
                    **held_out,
                )
            )
    return records


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def run_of(folder, records):
    write_run(folder, 1, 0)
    (folder / "samples.jsonl").write_bytes(as_lines(records))
    return folder


def append(run, data):
    with (run / "samples.jsonl").open("ab") as file:
        file.write(data)


def found(run, *flags):
    return answers("samples", run, *flags, lines=())


def asked(run, **request):
    lines = answers("samples", run, "--serve", lines=[{"id": 1, "wait": True} | request])
    (reply,) = [line for line in lines if "id" in line]
    return reply


def ids(records):
    return [record["id"] for record in records]


def length(record):
    return record.get("length", record["tokens"] and len(record["tokens"]["ids"]))


@pytest.fixture
def records():
    return varied(range(1, 9))


@pytest.fixture
def run(tmp_path, records):
    return run_of(tmp_path / "run", records)


@pytest.fixture
def service():
    started = []

    class Service:
        def __init__(self, run):
            self.process = subprocess.Popen(
                [REINS, "samples", run, "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            self.lines = queue.Queue()
            self.notices = []
            threading.Thread(target=lambda: [*map(self.lines.put, self.process.stdout)], daemon=True).start()
            started.append(self.process)

        def until(self, condition):
            while True:
                line = json.loads(self.lines.get(timeout=120))
                self.notices += [line["notice"]] if "notice" in line else []
                if condition(line):
                    return line

        def has(self, **facts):
            self.until(lambda line: facts.items() <= line.get("facts", {}).items())

        def ask(self, **request):
            self.process.stdin.write(as_lines([{"id": 1} | request]))
            self.process.stdin.flush()
            return self.until(lambda line: "id" in line)

    yield Service
    for process in started:
        process.stdin.close()
        assert process.wait(120) == 0


def test_search_finds_any_text_in_any_letter_case_and_is_never_syntax(run, records):
    queries = [
        "cat",
        "CAT S",
        "!!!",
        "**",
        "%",
        "电影",
        "🙂",
        '"NEAR(a',
        "OR col:umn*",
        "-x",
        "école",
        "t\ns",
        "zoo",
    ]
    for query in [*queries, "prompt 3", ""]:
        expected = [
            r
            for r in records
            if any(
                query.lower() in text.lower() for text in (r["prompt"], r["response"], r["columns"]["topic"])
            )
        ]
        assert expected and found(run, "--search", query) == expected, query
    assert found(run, "--search", "οδοσ") == [r for r in records if "ΟΔΟΣ" in r["response"]]
    assert found(run, "--search", "c_t") == found(run, "--search", "zoo", "--in", "response") == []


@pytest.mark.parametrize(
    ("match", "query", "texts"),
    [
        ("words", "cat", [0, 4, 8]),
        ("words", "SAT  cat", [0, 8]),
        ("words", "!!! the", [1]),
        ("words", "影很 ", [3]),
        ("words", "don't", [7]),
        ("words", 'OR "NEAR(a', [5]),
        ("words", "école", [6]),
        ("words", "cole", []),
        ("phrase", "cat sat", [0]),
        ("phrase", "at sat", []),
        ("phrase", "s!!", []),
        ("phrase", "**", [2]),
    ],
)
def test_words_and_phrases_match_only_whole(run, records, match, query, texts):
    expected = [r for r in records if TEXTS.index(r["response"]) in texts]
    assert found(run, "--match", match, "--search", query) == expected


def test_filters_keep_what_a_scan_keeps(run, records):
    for flags, keeps in {
        "--step 3": lambda r: r["step"] == 3,
        "--step 2:4 --rank 1": lambda r: 2 <= r["step"] <= 4 and r["rank"] == 1,
        "--reward -0.3:0.1": lambda r: r["reward"] is not None and -0.3 <= r["reward"] <= 0.1,
        "--length :4": lambda r: length(r) is not None and length(r) <= 4,
        "--finish length --split eval": lambda r: r["finish"] == "length" and r["split"] == "eval",
        "--eval-set hard": lambda r: r["set"] == "hard",
        "--column topic=films --column level=2.0": lambda r: r["columns"] == {"topic": "films", "level": 2},
        '--filter {"upto":30,"row":1} --step 2:': lambda r: r["step"] in (2, 3) and r["row"] == 1,
        "--match words --search zoology --in columns": lambda r: r["columns"]["topic"] == "Zoology",
    }.items():
        expected = list(filter(keeps, records))
        assert expected and found(run, *flags.split()) == expected, flags
    assert found(run, "--eval-set", "") == [r for r in records if r["set"] is None]
    assert found(run, "--limit", 5) == records[:5]
    assert found(run, "--rows", "3:9", "--rows", "90:", "--every", 2) == (records[3:10] + records[90:])[::2]


def test_sorting_keeps_ties_in_order_and_missing_figures_last(run, records):
    for key, figure in {
        "reward": lambda r: r["reward"],
        "length": length,
        "response": lambda r: r["response"].lower().encode(),
        "finish": lambda r: r["finish"],
        "column:level": lambda r: r["columns"]["level"],
    }.items():
        known, missing = ([r for r in records if (figure(r) is None) == lacks] for lacks in (False, True))
        assert found(run, "--sort", key) == sorted(known, key=figure) + missing
        assert found(run, "--sort", key, "--descending") == sorted(known, key=figure, reverse=True) + missing


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--step x", "not a number or a range"),
        ("--step 5:2", "ends before it starts"),
        ("--column topik=films", "Did you mean topic?"),
        ("--column topic", "NAME=VALUE"),
        ("--sort rewad", "Did you mean reward?"),
        ('--filter {"stepp":1}', "Did you mean step?"),
        ("--serve --step 1", "cannot be combined with other flags"),
    ],
)
def test_a_wrong_flag_is_refused_with_its_fix(run, flags, words):
    assert words in reins("samples", run, *flags.split(), expect=2).stderr


def test_csv_keeps_text_as_text(tmp_path):
    marked = ["=1+1", " +cmd|' /C calc'!A0", "-2", "@SUM(A1)", "\tx", "＝A1", "007", "1/2", "TRUE", "Sept2"]
    plain = ['a, "b"\r\nc', "电影 🙂", "x=1", ""]
    records = [
        sample(1, i, response=text, reward=-1.5, rewards={"r": 2}, columns={"=c": text, "list": [1, "a"]})
        for i, text in enumerate(marked + plain)
    ]
    command = [REINS, "samples", run_of(tmp_path / "run", records), "--format", "csv"]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    assert output.startswith(b"\xef\xbb\xbfid,step,")
    rows = list(csv.DictReader(io.StringIO(output.decode("utf-8-sig"), newline="")))
    for column in ("response", "columns/=c"):
        assert [row[column] for row in rows] == ["'" + text for text in marked] + plain
    assert ids(rows) == ids(records)
    assert [rows[0][name] for name in ("reward", "kl", "rewards/r", "columns/list")] == [
        "-1.5",
        "",
        "2",
        '[1,"a"]',
    ]


def test_damage_is_counted_and_a_torn_line_is_read_once_it_is_whole(tmp_path):
    first, broken, last = (sample(1, i, response=text) for i, text in enumerate(["one", "a?b", "three"]))
    run = run_of(tmp_path / "run", [first])
    append(
        run, b'{"id": "cut", "st\n[]\n' + as_lines([broken]).replace(b"?", b"\xff") + as_lines([last])[:30]
    )
    done = reins("samples", run)
    repaired = broken | {"response": "a\ufffdb"}
    assert [json.loads(line) for line in done.stdout.splitlines()] == [first, repaired]
    assert re.search(
        "2 lines with no sample.*lines 2, 3.*\n.*broken UTF-8.*line 4.*\n.*incomplete", done.stderr
    )
    facts = asked(run, ask="facts")["facts"]
    assert (facts["damaged"], facts["torn_bytes"]) == ({"count": 2, "lines": [2, 3]}, 30)
    append(run, as_lines([last])[30:])
    assert found(run) == [first, repaired, last]


def test_the_index_follows_a_file_that_is_cut_back_rewritten_or_replaced(tmp_path):
    run = run_of(tmp_path / "run", [])
    file = run / "samples.jsonl"

    def check():
        for word in ("old", "new"):
            expected = [r for r in Run(run).records("samples") if r["response"] == word]
            assert found(run, "--search", word, "--match", "words") == expected

    for step in range(1, 6):
        append(run, as_lines([sample(step, 0, response="old")]))
        check()
    os.truncate(file, file.stat().st_size * 4 // 5)
    append(run, as_lines(sample(step, 0, response="new") for step in (5, 6)))
    check()
    file.write_bytes(file.read_bytes().replace(b"old", b"new", 1))
    check()
    (run / "other").write_bytes(file.read_bytes().replace(b"new", b"old", 1) + as_lines([sample(7, 0)]))
    (run / "other").replace(file)
    check()
    file.unlink()
    assert found(run) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"no database" * 999,
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"scatter", b"smatter"),
    ],
)
def test_a_damaged_index_is_built_again(run, cache, damage):
    expected = found(run, "--search", "scatter")
    (database,) = cache.glob("*/index.sqlite")
    database.write_bytes(damage(database.read_bytes()))
    assert "will be rebuilt" in reins("samples", run, "--search", "scatter").stderr
    assert expected and found(run, "--search", "scatter") == expected


def test_search_writes_nothing_to_the_run_and_needs_no_cache(run, records, tmp_path):
    (tmp_path / "cache").write_text("a file, so no folder can be made here")
    scratch = tmp_path / "scratch"
    (abandoned := scratch / "reins-index-killed").mkdir(parents=True)
    (abandoned / "owner").touch()
    os.utime(abandoned, (0, 0))
    before = {path: path.stat().st_mtime_ns for path in (run, *run.iterdir())}
    done = reins("samples", run, "--limit", 1, env={"TMPDIR": str(scratch)})
    assert json.loads(done.stdout) == records[0]
    assert {path: path.stat().st_mtime_ns for path in (run, *run.iterdir())} == before
    assert not list(scratch.iterdir())


def test_indexes_of_lost_and_long_unused_runs_are_deleted_unless_open(tmp_path, cache, service):
    runs = {name: run_of(tmp_path / name, varied([1])) for name in ("lost", "unused", "open", "kept", "new")}

    def owners():
        return {Path(owner.read_text().split("\n")[1]).name: owner for owner in cache.glob("*/owner")}

    for name in ("lost", "unused", "kept"):
        found(runs[name])
    service(runs["open"]).has(samples=12)
    shutil.rmtree(runs["lost"])
    for name in ("unused", "open"):
        os.utime(owners()[name], (0, 0))
    found(runs["new"])
    assert set(owners()) == {"open", "kept", "new"}


def test_programs_that_index_at_once_all_get_every_sample(tmp_path):
    run = write_run(tmp_path / "run", 60, 1500, token_share=0.5)
    command = [REINS, "samples", run, "--search", "masterpiece", "--match", "words"]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(3)]
    lines = (run / "samples.jsonl").read_bytes().splitlines(keepends=True)
    for process in started:
        output, errors = process.communicate(timeout=600)
        assert output == b"".join(line for line in lines if HACK.encode() in line)
        assert b"warning" not in errors and process.returncode == 0


def test_the_service_tells_of_growth_and_of_going_back(tmp_path, service):
    run = run_of(tmp_path / "run", varied([1, 2]))
    served = service(run)

    def check(steps):
        served.has(samples=12 * len(steps), last_step=steps[-1])
        page = served.ask(ask="page", filter={"search": "cat", "reward": {"min": -9}}, sort="reward")
        matching = [r for r in varied(steps) if "cat" in r["response"].lower() and r["reward"] is not None]
        assert ids(page["rows"]) == ids(sorted(matching, key=lambda r: r["reward"]))

    check([1, 2])
    append(run, as_lines(varied([3, 4])))
    check([1, 2, 3, 4])
    assert "rewound" not in served.notices
    os.truncate(run / "samples.jsonl", len(as_lines(varied([1]))))
    append(run, as_lines(varied([7, 8, 9, 10])))
    check([1, 7, 8, 9, 10])
    assert "rewound" in served.notices


def test_each_request_gets_one_reply_in_order(run):
    requests = [
        {"id": 1, "ask": "page", "channel": "table"},
        {"id": 2, "ask": "paeg"},
        "no object",
        {"id": 3, "ask": "page", "limit": -1},
        {"id": 4, "ask": "page", "channel": "table", "limit": 0},
    ]
    (file := run.parent / "requests").write_bytes(as_lines(requests))
    with file.open() as given:
        output = subprocess.run(
            [REINS, "samples", run, "--serve"], stdin=given, capture_output=True, check=True
        )
    notice, *replies = map(json.loads, output.stdout.splitlines())
    assert notice["facts"]["columns"] == [
        {"name": "topic", "samples": 96, "scalar": True, "values": ["Zoology", "films"]},
        {"name": "level", "samples": 96, "scalar": True, "values": ["2", "2.5", "10"]},
    ]
    assert ids(replies) == [1, 2, None, 3, 4]
    assert replies[0]["superseded"] and replies[4]["total"] == 96
    assert all("error" in reply for reply in replies[1:4])


def test_a_page_is_cut_and_finds_a_samples_place(tmp_path):
    run = run_of(tmp_path / "run", [sample(1, i, reward=-i, response="é" * i) for i in range(10)])
    page = asked(
        run, ask="page", sort="reward", around=4, offset=-1, limit=3, cut=4, locate=["train-1-9", 0, 99]
    )
    assert (page["total"], page["offset"], page["located"]) == (10, 4, [0, 9, None])
    assert [(row["n"], row["response"]) for row in page["rows"]] == [(5, "éééé"), (4, "éééé"), (3, "ééé")]
    assert page["rows"][0]["cut"] and not asked(run, ask="page", cut=9)["rows"][9]["cut"]


def test_figures_by_step_equal_numpys(run, records):
    share = asked(run, ask="share", filter={"search": "cat", "rank": 0}, bins=3)
    bins = [[r for r in records if first <= r["step"] < first + 3 and r["rank"] == 0] for first in (1, 4, 7)]
    assert (share["width"], share["steps"], share["of"]) == (3, [1, 4, 7], [len(each) for each in bins])
    assert share["matching"] == [sum("cat" in r["response"].lower() for r in each) for each in bins]

    scored = [r for r in records if r["reward"] is not None]
    rewards = [
        [r["reward"] for r in scored if (r["step"], r["split"]) == (step, "train")] for step in range(1, 9)
    ]
    spread = asked(run, ask="distribution", levels=7)
    ends = (np.min(rewards), np.max(rewards))
    assert spread["counts"] == [np.histogram(each, 7, ends)[0].tolist() for each in rewards]
    assert spread["quantiles"]["p25"] == pytest.approx(np.quantile(rewards, 0.25, axis=1))
    extremes = asked(run, ask="extremes", step=2)
    assert (extremes["best"]["reward"], extremes["worst"]["reward"]) == (max(rewards[1]), min(rewards[1]))

    for split in asked(run, ask="splits", column="topic")["values"]:
        for metric, kind in {"reward/r": ("train", None), "eval/hard/reward/mean": ("eval", "hard")}.items():
            steps = defaultdict(list)
            for r in scored:
                if r["columns"]["topic"] == split["value"] and (r["split"], r["set"]) == kind:
                    steps[r["step"]].append(r["reward"])
            expected = {
                "steps": list(steps),
                "values": pytest.approx([mean(each) for each in steps.values()]),
            }
            assert split["series"][metric] == expected


def test_long_values_split_curves_and_filter(tmp_path):
    values = ["é" * 300 + ending for ending in "ab"]
    run = run_of(tmp_path / "run", [sample(1, i, reward=i, columns={"c": values[i]}) for i in range(2)])
    splits = asked(run, ask="splits", column="c")["values"]
    assert len(splits) == 2
    for split in splits:
        (record,) = found(run, "--column", f"c={split['value']}")
        assert split["series"]["reward/mean"]["values"] == [record["reward"]]
    assert ids(found(run, "--column", f"c={values[1]}")) == ["train-1-1"]


def test_a_sample_comes_with_its_tokens_and_relatives(tmp_path):
    def side(role, group, margin):
        columns = {"preference": role, "preference_margin": margin}
        return sample(2, 2 * group, id=f"train-2-{group}-{role}", finish="given", columns=columns)

    first = sample(1, 0, response="a电b", tokens={"ids": list("a电b".encode())})
    first["columns"] = {"second_prompt": "again", "second_response": "two"}
    second = sample(1, 0, id="train-1-0-2", columns={"first_prompt": "", "first_response": ""}) | {"pass": 1}
    pairs = [
        side(role, group, margin) for group, margin in enumerate([-1, 3]) for role in ("chosen", "rejected")
    ]
    run = run_of(tmp_path / "run", [first, second, sample(1, 1), sample(1, 2), *pairs])
    reply = asked(run, ask="sample", sample="train-1-0")
    assert first.items() <= reply["record"].items() and reply["token_texts"] == ["a", "电", "", "", "b"]
    assert (ids(reply["group"]), reply["other_pass"]["id"]) == (["train-1-0", "train-1-1"], "train-1-0-2")
    reply = asked(run, ask="sample", sample="train-1-0-2")
    assert reply["other_pass"]["id"] == "train-1-0" and "token_share" in reply["no_tokens"]
    best = asked(run, ask="extremes", step=2)["best"]
    assert (best["id"], best["partner"]["id"]) == ("train-2-1-chosen", "train-2-1-rejected")


def test_a_held_out_prompt_can_be_followed_in_another_run(run, records, tmp_path):
    prompts = asked(run, ask="prompts")["prompts"]
    assert [(p["prompt"], p["set"]) for p in prompts] == [
        ("Prompt 4:", None),
        ("Prompt 5:", None),
        ("Prompt 5:", "hard"),
    ]
    assert (prompts[0]["first_reward"], prompts[0]["last_reward"]) == (
        records[9]["reward"],
        records[-3]["reward"],
    )
    other = run_of(tmp_path / "other", varied([20, 21]))
    page = asked(other, ask="page", filter={"split": "eval", "prompt_key": prompts[0]["prompt_key"]})
    assert ids(page["rows"]) == ["eval-20-9", "eval-21-9"]


@pytest.mark.parametrize("across", ["group", "steps"])
def test_pairs_have_one_prompt_and_two_responses(run, across):
    pairs = asked(run, ask="pairs", across=across, limit=999)["pairs"]
    members = ids(pair[side] for pair in pairs for side in "ab")
    assert len(set(members)) == len(members) > 40
    for a, b in ((pair["a"], pair["b"]) for pair in pairs):
        assert a["prompt"] == b["prompt"] and a["response"] != b["response"]
        assert (a["step"] == b["step"]) == (across == "group")
    assert {pair["a"]["n"] < pair["b"]["n"] for pair in pairs} == {True, False}
    assert asked(run, ask="pairs", across=across, without=[pairs[0]["key"]], limit=999)["pairs"] == pairs[1:]


def test_rising_phrases_are_the_planted_ones_with_their_own_worth(tmp_path):
    draw = random.Random(0)
    worth = {"truly a fine piece of work!!!": 2, "👍🏽": 0, "太棒了": -1}
    words = [f"w{i}" for i in range(40)] + ["a", "of", "."]
    records = []
    for step in range(1, 31):
        for index in range(40):
            said = [phrase for phrase in worth if draw.random() < (step - 8) / 35]
            parts = draw.choices(words, k=8) + said
            draw.shuffle(parts)
            reward = step + sum(worth[phrase] for phrase in said)
            records.append(sample(step, index, response=" ".join(parts).upper(), reward=reward))
    run = run_of(tmp_path / "run", records)
    rising = found(run, "--rising")
    assert {each["phrase"] for each in rising} == set(worth)
    late = [r["response"].lower() for r in records if r["step"] > 26]
    for each in rising:
        assert (each["early"], each["late"]) == (
            0,
            pytest.approx(mean(each["phrase"] in text for text in late)),
        )
        # All rewards rise by 1 a step, which must not count.
        assert each["reward_with"] - each["reward_without"] == pytest.approx(worth[each["phrase"]], abs=0.25)
    assert found(run, "--rising", "--step", ":8") == found(run, "--rising", "--step", 30) == []


def test_rescoring_gives_the_new_reward_and_changes_nothing(tmp_path):
    run = Run(tmp_path / "run").train({"steps": 2, "devices.ranks": 1, "devices.threads": 1})
    stored = (run.folder / "samples.jsonl").read_bytes()
    assert reins("samples", run.folder).stdout == stored.decode()
    chosen = [run.folder, "--step", 2, "--split", "train"]
    same = answers("rescore", *chosen, lines=())
    assert [(r["id"], r["reward"]) for r in same] == [
        (r["id"], pytest.approx(r["reward"])) for r in run.samples(2)
    ]

    digits = {
        "rewards": [
            {"name": "digits", "type": "regex", "pattern": "[0-9]", "measure": "count", "input": "response"}
        ]
    }
    rescored = answers("rescore", *chosen, *set_flags(digits), lines=())
    assert [(r["old_reward"], r["reward"]) for r in rescored] == [
        (r["reward"], len(re.findall("[0-9]", r["response"]))) for r in run.samples(2)
    ]
    assert (
        "rewards[0]" in reins("rescore", *chosen, *set_flags({"rewards": [{"type": "no"}]}), expect=2).stderr
    )
    assert (run.folder / "samples.jsonl").read_bytes() == stored


def test_rescoring_gives_an_unscored_pass_the_others_reward_from_which_it_learns(tmp_path):
    settings = {"steps": 1, "devices.ranks": 1, "devices.threads": 1, "eval.every": 0}
    run = Run(tmp_path / "run").train(settings | {"generation.second_pass": {"template": "{response} So:"}})
    stored = run.samples(1)
    assert {r["pass"] for r in stored} == {0, 1} and len({r["reward"] for r in stored}) > 1
    rescored = answers("rescore", run.folder, "--split", "train", lines=())
    assert [r["reward"] for r in rescored] == pytest.approx([r["reward"] for r in stored[1::2] for _ in "01"])
