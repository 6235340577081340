"""`reins samples` searches, filters, sorts and exports as a plain scan of samples.jsonl does."""

import csv
import io
import subprocess

import pytest
from programs import REINS, reins
from sample_runs import TEXTS, found, ids, run_of, sample


def length(record):
    return record.get("length", record["tokens"] and len(record["tokens"]["ids"]))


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


@pytest.mark.slow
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
def test_words_and_phrases_match_only_at_word_boundaries(run, records, match, query, texts):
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


def test_sorting_keeps_ties_in_order_and_missing_values_last(run, records):
    for key, value_of in {
        "reward": lambda r: r["reward"],
        "length": length,
        "response": lambda r: r["response"].lower().encode(),
        "finish": lambda r: r["finish"],
        "column:level": lambda r: r["columns"]["level"],
    }.items():
        known, missing = ([r for r in records if (value_of(r) is None) == lacks] for lacks in (False, True))
        assert found(run, "--sort", key) == sorted(known, key=value_of) + missing
        assert (
            found(run, "--sort", key, "--descending") == sorted(known, key=value_of, reverse=True) + missing
        )


@pytest.mark.parametrize(
    ("flags", "expected_text"),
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
def test_a_wrong_flag_is_refused_with_its_fix(run, flags, expected_text):
    assert expected_text in reins("samples", run, *flags.split(), expect=2).stderr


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
