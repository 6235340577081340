"""`reins prompts` and the sample service's ledger, on runs with made-up samples."""

import json

import pytest
from programs import printed_rows, reins
from sample_runs import append, as_lines, query_service, run_of, sample

# For each row, the rewards of its group at each visit.
HISTORIES = {
    "always_solved": [[1, 1], [1, 1]],
    "never_solved": [[0, 0], [0, 0], [0, 0]],
    "learned": [[0, 0], [0, 0], [1, 0]],
    "forgotten": [[0, 0], [1, 1], [0, 0]],
    "mixed": [[1, 1], [0, 0], [1, 0]],
    "seen_once": [[1, 0]],
    "unscored": [[None, None]],
}


def visits(histories, **fields):
    records = [
        sample(step, 10 * row + i, row=row, group=row, prompt=f"Question {row}?", reward=reward, **fields)
        for row, history in enumerate(histories)
        for step, group in enumerate(history, 1)
        for i, reward in enumerate(group)
    ]
    return sorted(records, key=lambda record: record["step"])


def ledger(run, *flags):
    return printed_rows(reins("prompts", run, *flags))


def classes(run, *flags):
    return [line["class"] for line in ledger(run, *flags)]


def edit(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


@pytest.fixture
def run(tmp_path):
    evaluated = sample(3, 0, split="eval", row=1, reward=1.0)
    return run_of(tmp_path / "run", [*visits(HISTORIES.values()), evaluated])


def test_each_training_prompt_has_its_history_and_class(run):
    lines = ledger(run)
    assert [(line["row"], line["class"]) for line in lines] == list(enumerate(HISTORIES))
    assert lines[2]["prompt"] == "Question 2?"
    assert lines[2]["history"] == [
        {"step": 1, "reward": 0, "samples": 2, "solved": 0},
        {"step": 2, "reward": 0, "samples": 2, "solved": 0},
        {"step": 3, "reward": 0.5, "samples": 2, "solved": 1},
    ]
    assert "solved if the total reward is at least 1 " in reins("prompts", run).stderr


def test_prompts_are_filtered_sorted_and_limited(run):
    def rows(*flags):
        return [line["row"] for line in ledger(run, *flags)]

    assert rows("--class", "learned", "--class", "never_solved") == [1, 2]
    assert rows("--search", "QUESTION 4") == [4]
    assert rows("--rows", "5,0", "--rows", "3") == [0, 3, 5]
    assert rows("--sort", "solved") == [1, 2, 3, 4, 5, 0, 6]
    assert rows("--sort", "change", "--descending", "--limit", 2) == [2, 0]
    assert "not a finite number" in reins("prompts", run, "--threshold", "nan", expect=2).stderr


def test_one_unlucky_visit_does_not_undo_a_long_history(tmp_path):
    late_slip = [[0]] + [[1]] * 10 + [[0]]
    assert classes(run_of(tmp_path / "run", visits([late_slip, [[1]]]))) == ["learned", "seen_once"]


def test_of_several_rewards_the_hardest_pass_or_fail_one_decides(tmp_path):
    records = visits([[[0, 0]], [[1, 1]], [[0, 0]]])
    for number, record in enumerate(records):
        record["rewards"] = {
            "format": int(record["row"] < 2),
            "correct": record["reward"],
            "brief": number / 9,
        }
        record["reward"] = sum(record["rewards"].values())
    run = run_of(tmp_path / "run", records)
    assert classes(run) == ["never_solved", "always_solved", "never_solved"]
    assert classes(run, "--reward", "format") == ["always_solved", "always_solved", "never_solved"]
    assert classes(run, "--reward", "total", "--threshold", 1.05)[0] == "seen_once"
    assert "Did you mean correct?" in reins("prompts", run, "--reward", "corect", expect=2).stderr


@pytest.mark.parametrize(
    ("rewards", "threshold"),
    [
        ([0, 0], 1),
        ([-1, 1, -1], 1),
        ([0, 0.5, 2], 2),
        ([7, 1, 2, 3, 4, 5, 6], 4),
        ([0] * 9 + [1, 2, 3, 4, 5], 3),
    ],
)
def test_the_threshold_suits_the_rewards(tmp_path, rewards, threshold):
    run = run_of(tmp_path / "run", visits([[rewards]]))
    assert query_service(run, ask="ledger")["solved"]["threshold"] == threshold


def test_only_the_last_scored_pass_counts(tmp_path):
    second = [record | {"pass": 1, "reward": 1, "prompt": "Try again."} for record in visits([[[0, 0]]])]
    (line,) = ledger(run_of(tmp_path / "run", visits([[[0, 0]]]) + second))
    assert (line["class"], line["samples"], line["prompt"]) == ("always_solved", 2, "Question 0?")


def test_a_pair_is_solved_by_a_positive_margin_and_an_example_by_a_low_loss(tmp_path):
    pairs = [
        sample(step, 0, id=f"train-{step}-0-{side}", finish="given", columns={"preference_margin": margin})
        for step, margin in ((1, 0), (2, 0.3))
        for side in ("chosen", "rejected")
    ]
    (pair,) = ledger(run_of(tmp_path / "pairs", pairs))
    assert (pair["class"], [visit["margin"] for visit in pair["history"]]) == ("learned", [0, 0.3])
    texts = [
        sample(step, 0, finish="given", prompt="", response="A text.", columns={"loss": loss})
        for step, loss in ((1, 3), (2, 2), (3, 1))
    ]
    (text,) = ledger(run_of(tmp_path / "texts", texts))
    assert (text["class"], text["solved"], text["prompt"]) == ("learned", 2, "A text.")


def test_a_watched_run_has_no_rows_so_its_prompts_are_told_apart_by_text(tmp_path):
    records = [{k: v for k, v in record.items() if k != "row"} for record in visits([[[1, 1]] * 2, [[0, 0]]])]
    run = run_of(tmp_path / "run", records)
    edit(run / "manifest.json", lambda manifest: manifest.update(watched="TRL's GRPOTrainer"))
    assert [(line["row"], line["visits"]) for line in ledger(run)] == [(None, 2), (None, 1)]
    assert "only watched" in reins("prompts", run, "--format", "dataset", expect=2).stderr


def test_the_service_follows_a_run_that_grows_and_is_rolled_back(run, service):
    def learned():
        return client.ask(ask="ledger", classes=["learned"], wait=True)["ids"]

    client = service(run)
    before = (run / "samples.jsonl").read_bytes()
    assert learned() == [2]
    append(run, as_lines([sample(4, 0, row=1, reward=1)]))
    assert learned() == [1, 2]
    (prompt,) = client.ask(ask="histories", ids=[1, 99], bins=2)["prompts"]
    assert [(visit["step"], visit["samples"]) for visit in prompt["history"]] == [(2, 4), (4, 3)]
    (run / "samples.jsonl").write_bytes(before)
    assert learned() == [2]


def test_a_higher_weight_is_not_learning(tmp_path):
    records = visits([[[1, 1], [1, 1]], [[0, 0], [1, 1]]])
    for record in records:
        record["rewards"] = {"quality": record["reward"]}
        record["reward"] *= record["step"]
    run = run_of(tmp_path / "run", records)
    edit(run / "config.json", lambda config: config["rewards"][0].update(weight=2))
    change = {"time": 0, "step": 2, "type": "change", "text": "", "reward": "quality", "was": 1, "value": 2}
    with (run / "events.jsonl").open("ab") as events:
        events.write(as_lines([change]))
    assert classes(run) == ["always_solved", "learned"]
