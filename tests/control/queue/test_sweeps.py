"""A sweep queues one run for each combination of its values."""

import json
import os

import pytest
from programs import ONE_STEP, Run, check, is_alive, reins, wait_until
from queued_runs import IN_THE_WAY, WHOLE_CPU, hold_cpu


def python_reward(folder, body):
    (folder / "reward.py").write_text(f"import os\ndef reward(completions, **rest):\n    {body}\n")
    return {"rewards": [{"type": "python", "file": folder / "reward.py", "function": "reward"}]}


@pytest.mark.slow
def test_a_sweep_trains_each_value_in_turn_with_the_environment_of_its_command(queue, tmp_path):
    settings = WHOLE_CPU | python_reward(tmp_path, "return [len(os.environ['MY_KEY'])] * len(completions)")
    added = queue.add(
        "s", settings, "--sweep", "optimizer.lr=[0.01,0.02]", "--quick", env={"MY_KEY": "hush-hush"}
    )
    assert added.stdout.split() == ["s-lr=0.01", "s-lr=0.02"]
    worker = queue.entries()["s-lr=0.02"]["waiter"]
    assert os.getsid(worker) != os.getsid(0)
    first, second = (queue.started(name) for name in added.stdout.split())
    for run, rate in ((first, 0.01), (second, 0.02)):
        run.wait_for(lambda status: status["state"] == "finished")
        assert run.json("config.json")["optimizer"]["lr"] == rate
        assert run.metrics(1)["reward/mean"] == len("hush-hush")
    assert first.records("events")[-1]["time"] < second.json("manifest.json")["created"]
    assert not any(b"hush-hush" in file.read_bytes() for file in queue.folder.rglob("*") if file.is_file())
    wait_until(lambda: not is_alive(worker))


@pytest.mark.slow
def test_the_runs_of_a_sweep_use_the_files_as_they_were_when_it_was_added(queue, live, tmp_path):
    files = {
        "rows.txt": "then\n",
        "worth.py": "WORTH = 1\n",
        "reward.py": "import worth\ndef f(completions): return [worth.WORTH] * len(completions)\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    in_the_way = live(**IN_THE_WAY)
    settings = {
        "data.train": tmp_path / "rows.txt",
        "rewards": [{"type": "python", "file": tmp_path / "reward.py"}],
    }
    queue.add("s", settings, "--sweep", "seed=[1,2]", "--quick")
    (tmp_path / "rows.txt").write_text("later\n")
    (tmp_path / "worth.py").write_text("WORTH = 2\n")
    names = list(queue.entries())
    assert [queue.stored(name)["state"] for name in names] == ["waiting"] * 2
    reins("stop", in_the_way.folder)
    for name in names:
        run = queue.started(name)
        run.wait_for(lambda status: status["state"] == "finished")
        assert {(sample["prompt"], sample["reward"]) for sample in run.samples()} == {("then", 1)}


def test_a_sweep_is_the_product_of_its_lists(idle_ranks, queue, tmp_path):
    hold_cpu(tmp_path)
    sweeps = ["devices.sharding=[none, full]", 'generation.stop_strings=[["a"],["a","b"]]']
    added = queue.add("s", {}, *(f"--sweep={sweep}" for sweep in sweeps)).stdout.split()
    assert added == [
        f"s-sharding={one}-stop_strings={two}" for one in ("none", "full") for two in ("[a]", "[a,b]")
    ]
    assert list(queue.entries()) == added
    config = queue.stored(added[-1])["config"]
    assert (config["devices"]["sharding"], config["generation"]["stop_strings"]) == ("full", ["a", "b"])


@pytest.mark.parametrize(
    "sweeps, reported",
    [
        (
            ["optimizer.lr=[0.1,-1]", "seed=[1,-1]"],
            ["optimizer.lr: With lr=-1-seed=1 and 1 more", "seed: With"],
        ),
        (["optimizer.lrr=[1,2]"], ["There is no such setting"]),
        (["steps=[1,2]"], ["another --set or --sweep"]),
    ],
)
def test_an_invalid_sweep_queues_nothing(queue, sweeps, reported):
    errors = queue.add("s", {}, *(f"--sweep={sweep}" for sweep in sweeps), expect=2).stderr
    assert [expected_text for expected_text in reported if expected_text not in errors] == []
    assert queue.entries() == {}


SWEEP_FILE = """
    name: s
    steps: 1
    seed: [1, 2]
    policy: {model: "builtin:tiny"}
    data: {train: words.txt}
    rewards: [{type: regex, pattern: a, weight: [1, 0.5]}]
    batch: {prompts: 2}
    devices: {type: cpu, ranks: 1, threads: 1}
"""


@pytest.fixture
def sweep_file(write):
    write("words.txt", "one\ntwo\n")
    return write("sweep.yaml", SWEEP_FILE)


def test_a_sweep_file_is_checked_and_queued_but_not_trained(idle_ranks, queue, sweep_file, tmp_path):
    names = [f"s-seed={seed}-weight={weight}" for seed in (1, 2) for weight in (1, 0.5)]
    assert check({}, config=sweep_file)["sweep"] == names
    assert "With seed=-1-weight=1" in reins("check", sweep_file, "--set", "seed=[1,-1]", expect=2).stderr
    assert "reins queue add" in reins("train", sweep_file, expect=2).stderr
    hold_cpu(tmp_path)
    assert reins("queue", "add", sweep_file).stdout.split() == names
    config = queue.stored(names[-1])["config"]
    assert (config["seed"], config["rewards"][0]["weight"]) == (2, 0.5)


def test_a_sweeps_runs_have_their_values_as_titles_and_share_the_name_of_their_launch(
    idle_ranks, queue, sweep_file
):
    labels = []
    for _ in range(2):
        for name in reins("queue", "add", sweep_file, "--set", "seed=3").stdout.split():
            run = queue.started(name)
            labels.append(run.json("label.json"))
            reins("stop", run.folder)
    assert [label["title"] for label in labels] == ["s-weight=1", "s-weight=0.5"] * 2
    first, second, third, fourth = (label["sweep"] for label in labels)
    assert first == second != third == fourth and first.startswith("s: weight, ")


@pytest.mark.slow
def test_a_fork_of_a_swept_run_keeps_a_readable_title(queue):
    reins("train", "spike", "--set", "steps=1", "--set", "name=s-lr=0.01")
    reins("fork", "s-lr=0.01", "--set", "steps=2")
    assert [run["title"] for run in json.loads(reins("list", "--json").stdout)] == [
        "s-lr=0.01",
        "s-lr=0.01 #2",
    ]


@pytest.mark.slow
def test_a_sweep_keeps_the_commit_of_its_hub_model(queue, live, tmp_path, monkeypatch):
    repository = tmp_path / "hub" / "models--lab--tiny"
    then, later = "a" * 40, "b" * 40
    start = Run(tmp_path / "start").train(ONE_STEP)
    for commit in (then, later):
        reins("export", start.folder, "--out", repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(then)
    monkeypatch.setenv("HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    in_the_way = live(**IN_THE_WAY)
    names = queue.add("s", {"policy.model": "lab/tiny"}, "--sweep", "seed=[1,2]").stdout.split()
    queue.add("single", {"policy.model": "lab/tiny"})
    (repository / "refs" / "main").write_text(later)
    reins("stop", in_the_way.folder)
    runs = [queue.started(name) for name in (*names, "single")]
    assert [run.json("manifest.json")["models"]["policy"]["commit"] for run in runs] == [then, then, later]
