"""The reins-watch package: a real TRL job on two ranks, and every way for a job to end."""

import importlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from programs import ROOT, Run, reins


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The package as pip installs it. The copy keeps the build's files out of the checkout."""
    folder = tmp_path_factory.mktemp("package")
    shutil.copytree(ROOT / "python", folder / "source")
    offline = ["--quiet", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", folder / "source"],
        check=True,
    )
    return folder / "site"


class StandIn:
    """One rank. With -S it sees no other package."""

    def __init__(self, installed, output, rank, step):
        self.process = subprocess.Popen(
            [sys.executable, "-S", ROOT / "tests/python/stand_in_trainer.py", output, str(rank), str(step)],
            env=os.environ | {"PYTHONPATH": str(installed)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        assert self.process.stdout.readline() == "began\n"

    def step(self, *rewards):
        for reward in rewards:
            print(json.dumps({"loss": 0.5, "reward": reward}), file=self.process.stdin, flush=True)
            assert self.process.stdout.readline() == "stepped\n"
        return self

    def begin_again(self):
        print("again", file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "began\n"
        return self

    def end(self, last_line="", expect=0):
        errors = self.process.communicate(last_line, timeout=120)[1]
        assert self.process.returncode == expect, errors
        return errors


@pytest.fixture
def launch(installed, tmp_path):
    ranks = []

    def start(rank=0, step=0):
        ranks.append(StandIn(installed, tmp_path / "job", rank, step))
        return ranks[-1]

    yield start
    for rank in ranks:
        rank.process.kill()
        rank.process.wait()


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "job" / "reins")


def rewards(run):
    return [(line["step"], line["reward/mean"]) for line in run.records("metrics")]


@pytest.mark.slow
def test_a_real_job_on_two_ranks_is_recorded_through_a_crash_and_a_resume(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    job = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "OMP_NUM_THREADS": "1"}
    job |= {"GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1", "LOCAL_WORLD_SIZE": "2"}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-B", ROOT / "tests/trl_job.py", tmp_path, "crash"],
            env=os.environ | job | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert [rank.wait(600) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    run = Run(tmp_path / "tiny-grpo" / "reins")
    status = run.status()
    assert (status["state"], status["step"], status["watched"]) == ("finished", 4, "TRL's GRPOTrainer")
    assert [rank["pid"] for rank in status["ranks"]] == [rank.pid for rank in ranks]
    states = [event["state"] for event in run.records("events") if event["type"] == "state"]
    assert states == ["running", "failed", "running", "finished"]
    assert [line["step"] for line in Run(run.folder / "overtaken" / "1").records("metrics")] == [3]

    assert [line["step"] for line in run.records("metrics")] == [1, 2, 3, 4]
    log = json.loads((tmp_path / "log.json").read_text())
    trained, eval_data = ([entry for entry in log if key in entry] for key in ("reward", "eval_reward"))
    assert (len(trained), len(eval_data)) == (4, 2)
    for entry in trained:
        ours, samples = run.metrics(entry["step"]), run.samples(entry["step"])
        assert (ours["reward/mean"], ours["loss/total"]) == (entry["reward"], entry["loss"])
        assert (ours["kl/token"], ours["grad/norm"]) == (entry["kl"], entry["grad_norm"])
        assert ours["reward/letters"] == entry["rewards/letters/mean"]
        assert [(s["rank"], s["group"]) for s in samples] == [(0, 0)] * 4 + [(1, 1)] * 4
        assert sum(s["reward"] for s in samples) / 8 == pytest.approx(entry["reward"])
        assert sum(s["length"] for s in samples) / 8 == entry["completions/mean_length"]
        assert sum(s["finish"] == "length" for s in samples) / 8 == entry["completions/clipped_ratio"]
    for entry in eval_data:
        assert run.metrics(entry["step"])["eval/reward/mean"] == entry["eval_reward"]
        samples = run.samples(entry["step"], "eval")
        assert sum(s["reward"] for s in samples) / 8 == pytest.approx(entry["eval_reward"])

    seen = [json.loads((tmp_path / f"seen-{rank}.json").read_text()) for rank in (0, 1)]
    samples = run.records("samples")
    assert len({sample["id"] for sample in samples}) == len(samples) == 48
    for sample in samples:
        word = sample["columns"]["word"]
        assert [sample["prompt"], sample["response"], sample["length"]] in seen[sample["rank"]]
        assert word in sample["prompt"]
        assert sample["rewards"] == {
            "letters": sum(c.isalpha() for c in sample["response"]),
            "short_word": 1 if len(word) == 3 else None,
        }


@pytest.mark.slow
def test_a_live_job_is_listed_and_takes_no_command_that_needs_a_supervisor(launch, run):
    job = launch().step(1, float("nan"))
    (listed,) = [
        entry for entry in json.loads(reins("list", "--json").stdout) if entry["run"] == str(run.folder)
    ]
    assert (listed["title"], listed["state"], listed["sparkline"]) == ("job", "running", [1, "nan"])
    for command in ("pause", "stop", "checkpoint", "resume", "fork", "eval", "pin"):
        assert "Reins only watches this run" in reins(command, run.folder, expect=2).stderr, command
    assert "End its job first" in reins("trash", run.folder, expect=2).stderr
    job.end()
    assert run.status()["state"] == "stopped"


def test_a_killed_job_has_failed_and_a_resume_shows_no_step_twice(launch, run):
    launch().step(1, 2, 3).process.kill()
    assert "Rank 0" in run.wait_for(lambda status: status["state"] == "failed")["diagnosis"]["text"]
    with (run.folder / "metrics.jsonl").open("a") as torn:
        torn.write('{"step": 4, "rew')
    launch(step=2).step(30, 40, 50).end()
    assert rewards(run) == [(1, 1), (2, 2), (3, 30), (4, 40), (5, 50)]
    assert rewards(Run(run.folder / "overtaken" / "1")) == [(3, 3)]
    assert (run.status()["state"], run.status()["diagnosis"]) == ("finished", None)


@pytest.mark.slow
def test_a_silent_rank_is_named_and_so_is_a_dead_one_that_ends_the_others(launch, run):
    first, second = launch().step(1), launch(rank=1)
    run.wait_for(lambda status: len(status["ranks"]) == 2)
    second.process.send_signal(signal.SIGSTOP)
    status = run.wait_for(lambda status: [rank["state"] for rank in status["ranks"]] == ["ok", "silent"])
    assert (status["state"], status["diagnosis"]["rank"]) == ("running", 1)
    second.process.kill()
    second.process.wait()
    first.end("Connection closed by peer\n", expect=1)
    status = run.status()
    assert (status["state"], status["diagnosis"]["rank"]) == ("failed", 1)


def test_an_exception_is_the_diagnosis_and_still_reaches_the_terminal(launch, run):
    assert "RuntimeError: out of cheese" in launch().step(1).end("out of cheese\n", expect=1)
    status = run.status()
    assert status["state"] == "failed"
    assert "Rank 0 failed after step 1. RuntimeError: out of cheese" in status["diagnosis"]["text"]
    assert status["diagnosis"]["stack"].startswith("train at ")


def test_a_script_that_catches_an_exception_and_trains_again_at_once_ends_well(launch, run):
    ranks = [launch().step(1), launch(rank=1).step(1)]
    for rank in ranks:
        rank.begin_again().step(1, 2, 3, 4, 5)
    for rank in reversed(ranks):
        rank.end()
    status = run.status()
    assert (status["state"], status["diagnosis"]) == ("finished", None)
    assert [rank["pid"] for rank in status["ranks"]] == [rank.process.pid for rank in ranks]
    assert json.loads((run.folder / "heartbeats" / "rank-1.json").read_text())["error"] == ""
    (earlier,) = set(run.folder.parent.iterdir()) - {run.folder}
    assert Run(earlier).status()["state"] == "failed"


def test_an_interrupted_job_has_stopped(launch, run):
    job = launch().step(1)
    job.process.send_signal(signal.SIGINT)
    job.process.wait(120)
    assert run.status()["state"] == "stopped"


def test_a_new_job_keeps_the_earlier_run_beside_its_own(launch, run):
    launch().step(1).end()
    launch().step(7).end()
    assert (rewards(Run(f"{run.folder}-1")), rewards(run)) == ([(1, 1)], [(1, 7)])


def test_training_continues_where_nothing_can_be_recorded(launch, run):
    run.folder.mkdir(parents=True)
    (run.folder / "mine.txt").touch()
    assert "holds other files" in launch().step(1).end()
    assert [file.name for file in run.folder.iterdir()] == ["mine.txt"]

    (run.folder / "mine.txt").unlink()
    job = launch().step(1)
    shutil.rmtree(run.folder)
    assert job.step(2, 3).end().count("Some metrics are not recorded") == 1


def test_a_peft_models_lora_is_part_of_its_configuration(monkeypatch, tmp_path):
    import peft
    from references import load_policy
    from small_models import save_family

    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    config_of = importlib.import_module("reins_watch.translation").config_of
    base = save_family(tmp_path / "base", "llama")

    def recorded(adapter):
        model = peft.get_peft_model(load_policy(base), adapter) if adapter else load_policy(base)
        args = SimpleNamespace(seed=1, learning_rate=1e-5, world_size=1)
        trainer = SimpleNamespace(args=args, state=SimpleNamespace(max_steps=1), model=model)
        return config_of(trainer, "job")["policy"].get("lora")

    for options, expected in (
        ({}, {"targets": ["q_proj", "v_proj"]}),
        ({"target_modules": r".*\.[ko]_proj"}, {"targets": ["k_proj", "o_proj"]}),
        ({"modules_to_save": ["lm_head"]}, {"targets": ["q_proj", "v_proj"], "modules_to_save": ["lm_head"]}),
        ({"target_modules": [], "target_parameters": ["q_proj.weight"]}, {}),
    ):
        assert recorded(peft.LoraConfig(r=4, lora_alpha=6, **options)) == {"rank": 4, "alpha": 6} | expected
    for adapter in (None, peft.AdaLoraConfig(total_step=9), peft.IA3Config()):
        assert recorded(adapter) is None


def test_an_episode_has_its_turns_and_the_length_of_what_was_sampled(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    turns = [{"role": "assistant", "content": ""}, {"role": "tool", "name": "add", "content": "3"}]
    scores = SimpleNamespace(tolist=lambda: [[1.0]])
    scores.detach = scores.clone = lambda: scores

    class Trainer:
        args = SimpleNamespace(process_index=0, world_size=1)
        model = SimpleNamespace(training=True)
        state = SimpleNamespace(global_step=0)
        processing_class = SimpleNamespace(eos_token_id=2, pad_token_id=0)
        reward_func_names, reward_weights = ("sum",), (1.0,)

        def _tool_call_loop(self):
            return [[1, 1, 0, 0, 0, 1]], [turns]

        def _calculate_rewards(self, *_):
            return scores

    trainer = Trainer()
    trainer._logs = {"prompt": ["1 + 2"], "completion": [turns], "advantages": [0.0]}
    completions = importlib.import_module("reins_watch.completions").Completions(trainer, None, lambda: None)
    trainer._tool_call_loop()
    trainer._calculate_rewards([{}], ["1 + 2"], [turns], [[5, 2, 7, 8, 9, 2]])
    (sample,) = completions.take()
    assert (sample["length"], sample["turns"], completions.own_tokens) == (3, turns, 3)
    completions.close()
    assert list(vars(trainer)) == ["_logs"]
