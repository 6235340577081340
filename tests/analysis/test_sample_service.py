"""`reins samples --serve` answers the window's queries."""

import json
import os
import subprocess
from collections import defaultdict
from statistics import mean

import numpy as np
import pytest
from programs import REINS
from sample_runs import append, as_lines, found, ids, query_service, run_of, sample, varied


def test_the_service_reports_new_samples_and_rewinds(tmp_path, service):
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


def test_a_page_truncates_its_texts_and_locates_samples(tmp_path):
    run = run_of(tmp_path / "run", [sample(1, i, reward=-i, response="é" * i) for i in range(10)])
    page = query_service(
        run, ask="page", sort="reward", around=4, offset=-1, limit=3, cut=4, locate=["train-1-9", 0, 99]
    )
    assert (page["total"], page["offset"], page["located"]) == (10, 4, [0, 9, None])
    assert [(row["n"], row["response"]) for row in page["rows"]] == [(5, "éééé"), (4, "éééé"), (3, "ééé")]
    assert page["rows"][0]["cut"] and not query_service(run, ask="page", cut=9)["rows"][9]["cut"]


def test_statistics_by_step_equal_numpys(run, records):
    share = query_service(run, ask="share", filter={"search": "cat", "rank": 0}, bins=3)
    bins = [[r for r in records if first <= r["step"] < first + 3 and r["rank"] == 0] for first in (1, 4, 7)]
    assert (share["width"], share["steps"], share["of"]) == (3, [1, 4, 7], [len(each) for each in bins])
    assert share["matching"] == [sum("cat" in r["response"].lower() for r in each) for each in bins]

    scored = [r for r in records if r["reward"] is not None]
    rewards = [
        [r["reward"] for r in scored if (r["step"], r["split"]) == (step, "train")] for step in range(1, 9)
    ]
    distribution = query_service(run, ask="distribution", levels=7)
    ends = (np.min(rewards), np.max(rewards))
    assert distribution["counts"] == [np.histogram(each, 7, ends)[0].tolist() for each in rewards]
    assert distribution["quantiles"]["p25"] == pytest.approx(np.quantile(rewards, 0.25, axis=1))
    extremes = query_service(run, ask="extremes", step=2)
    assert (extremes["best"]["reward"], extremes["worst"]["reward"]) == (max(rewards[1]), min(rewards[1]))

    for split in query_service(run, ask="splits", column="topic")["values"]:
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
    splits = query_service(run, ask="splits", column="c")["values"]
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
    reply = query_service(run, ask="sample", sample="train-1-0")
    assert first.items() <= reply["record"].items() and reply["token_texts"] == ["a", "电", "", "", "b"]
    assert (ids(reply["group"]), reply["other_pass"]["id"]) == (["train-1-0", "train-1-1"], "train-1-0-2")
    reply = query_service(run, ask="sample", sample="train-1-0-2")
    assert reply["other_pass"]["id"] == "train-1-0" and "token_share" in reply["no_tokens"]
    best = query_service(run, ask="extremes", step=2)["best"]
    assert (best["id"], best["partner"]["id"]) == ("train-2-1-chosen", "train-2-1-rejected")


def test_an_eval_prompt_can_be_followed_in_another_run(run, records, tmp_path):
    prompts = query_service(run, ask="prompts")["prompts"]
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
    page = query_service(other, ask="page", filter={"split": "eval", "prompt_key": prompts[0]["prompt_key"]})
    assert ids(page["rows"]) == ["eval-20-9", "eval-21-9"]


@pytest.mark.parametrize("across", ["group", "steps"])
def test_pairs_have_one_prompt_and_two_responses(run, across):
    pairs = query_service(run, ask="pairs", across=across, limit=999)["pairs"]
    members = ids(pair[side] for pair in pairs for side in "ab")
    assert len(set(members)) == len(members) > 40
    for a, b in ((pair["a"], pair["b"]) for pair in pairs):
        assert a["prompt"] == b["prompt"] and a["response"] != b["response"]
        assert (a["step"] == b["step"]) == (across == "group")
    assert {pair["a"]["n"] < pair["b"]["n"] for pair in pairs} == {True, False}
    assert (
        query_service(run, ask="pairs", across=across, without=[pairs[0]["key"]], limit=999)["pairs"]
        == pairs[1:]
    )
