"""`reins samples` and the sample service on episodes with tools."""

import csv
import io
import json

import pytest
from programs import reins
from sample_runs import append, as_lines, found, ids, query_service, run_of, sample


def says(content="", **calls):
    message = {"role": "assistant", "content": content}
    listed = [{"type": "function", "function": {"name": n, "arguments": a}} for n, a in calls.items()]
    return (message | {"tool_calls": listed} if calls else message), {}


def returns(name, content, **stats):
    return {"role": "tool", "name": name, "content": content}, stats


def episode(index, *turns, step=1, **fields):
    messages = [message for message, _ in turns]
    stats = [{"tokens": [i, i + 1]} | own for i, (_, own) in enumerate(turns)]
    return sample(step, index, response=json.dumps(messages), turns=messages, turn_stats=stats, **fields)


@pytest.fixture
def records():
    return [
        episode(0, says("Plain answer")),
        episode(1, says(add={"a": 2, "b": 3}), returns("add", "five"), says("It is five")),
        # The result of an async tool comes last.
        episode(
            2,
            says("Both", search={"query": 'the "Moon"'}, add={"a": 1}),
            returns("add", "missing b", failure="exception"),
            returns("search", "Apollo"),
            says("Done"),
        ),
        episode(3, says(invented={}), returns("invented", "no such", failure="unknown_tool"), says("Oh")),
        episode(
            4, says(search={"query": "slow"}), returns("search", "", failure="timeout"), finish="timeout"
        ),
        episode(5, ({"role": "assistant", "content": "<tool_call>{"}, {"failure": "malformed_call"})),
        episode(6, says(add={"a": 7}), returns("add", "7"), says(add={"a": 8}), finish="max_turns"),
    ]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--search apollo", [2]),
        ("--search apollo --in response", []),
        ("--search five --in results", [1]),
        ("--search done --in results", []),
        ('--search "moon" --in calls', [2]),
        ("--search moon --in response --match words", [2]),
        ("--search apollo --in results --match phrase", [2]),
        ("--search assistant", []),
        ("--tool add", [1, 2, 6]),
        ("--failure any", [2, 3, 4, 5]),
        ("--failure none", [0, 1, 6]),
        ("--failure malformed_call", [5]),
        ("--tool search --failure any", [4]),
        ("--tool search --failure none", [2]),
        ("--tool invented --failure unknown_tool", [3]),
        ("--turns 2:", [1, 2, 3, 6]),
        ("--calls 0", [0, 5]),
        ("--calls 2", [2, 6]),
        ("--finish max_turns", [6]),
        ("--sort calls --descending --limit 3", [2, 6, 1]),
    ],
)
def test_filters_reach_calls_results_and_failures(run, flags, expected):
    assert ids(found(run, *flags.split())) == [f"train-1-{index}" for index in expected]


def test_a_misspelt_tool_is_refused_and_invented_names_are_not_listed(run):
    assert "search" in reins("samples", run, "--tool", "serch", expect=2).stderr
    facts = query_service(run, ask="facts")["facts"]
    assert facts["kinds"]["episodes"] and sorted(facts["tools"]) == ["add", "search"]
    assert sorted(facts["failures"]) == ["exception", "malformed_call", "timeout", "unknown_tool"]


def test_a_short_row_has_a_transcript_that_one_long_result_does_not_fill(tmp_path):
    record = episode(0, says(read={"path": "a"}), returns("read", "é" * 100_000), says("The end"))
    run = run_of(tmp_path / "long", [record])
    (row,) = query_service(run, ask="page", cut=100)["rows"]
    assert row["response"] == f"[read(path=a) → {'é' * 13}…]\nThe end"
    assert (row["turn_count"], row["call_count"]) == (2, 1) and "turns" not in row
    assert query_service(run, ask="page", cut=0)["rows"][0]["turns"] == record["turns"]


def test_csv_has_the_turns_as_json(run, records):
    rows = list(csv.DictReader(io.StringIO(reins("samples", run, "--format", "csv").stdout)))
    assert [json.loads(row["turns"]) for row in rows] == [record["turns"] for record in records]
    assert [row["call_count"] for row in rows] == list("0121102")


def test_rising_phrases_are_the_policys_words(tmp_path):
    records = [
        episode(
            index,
            says(run={"code": "exit" if step > 2 else "work"}),
            returns("run", "traceback" if step > 2 else "fine"),
            step=step,
        )
        for step in range(1, 5)
        for index in range(60)
    ]
    phrases = query_service(run_of(tmp_path / "rising", records), ask="rising")["phrases"]
    assert [phrase["phrase"] for phrase in phrases] == ["run(code=exit)"]


def test_damaged_turns_cost_only_their_line(run, records):
    append(
        run, as_lines([sample(2, 0, turns="text"), sample(2, 1, turns=[3]), episode(2, says("Ok"), step=2)])
    )
    facts = query_service(run, ask="facts")["facts"]
    assert (facts["samples"], facts["damaged"]["count"]) == (len(records) + 1, 2)
