"""Dry runs, the queue and its sweeps, the lists of devices and models, and samples.token_share."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import programs
import pytest
from programs import ROOT, Run, is_alive, reins, set_flags, signal_if_live, wait_until

SMALL = {"steps": 1, "batch.prompts": 4, "data.eval": None, "devices.ranks": 1, "devices.threads": 1}
WHOLE_CPU = {"devices.threads": "auto"}

# A GPU for each letter of $CUDA_VISIBLE_DEVICES. The file $FREE_GB has a digit for each from A on: its free
# tens of gigabytes.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int* version) { *version = 99000; return 0; }
static const char* gpus() { return getenv("CUDA_VISIBLE_DEVICES"); }
int cuDeviceGetCount(int* count) { *count = strlen(gpus()); return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) { *value = 9; return 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { *bytes = 80e9; return 0; }
int cuDeviceGetUuid_v2(char* uuid, int device) { memset(uuid, gpus()[device], 16); return 0; }
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByUUID(const char* uuid, size_t* device) {
    *device = uuid[5] - '1';
    return strlen(uuid) != 40 || strncmp(uuid, "GPU-4", 5) || uuid[12] != '-' || uuid[27] != '-';
}
int nvmlDeviceGetName(size_t device, char* name, unsigned size) {
    return sprintf(name, "Card %c", 'A' + (int)device) < 0;
}
int nvmlDeviceGetMemoryInfo(size_t device, size_t* memory) {
    char digits[8] = "";
    FILE* file = fopen(getenv("FREE_GB"), "r");
    fgets(digits, sizeof digits, file);
    fclose(file);
    memory[0] = 80e9;
    memory[1] = (digits[device] - '0') * 10e9;
    return 0;
}
"""


class Queue:
    def __init__(self, folder):
        self.folder = folder

    def add(self, name, settings=None, *flags, **options):
        flags = (*set_flags(SMALL | {"name": name} | (settings or {})), *flags)
        return reins("queue", "add", "offline", *flags, **options)

    def entries(self):
        return {entry["name"]: entry for entry in json.loads(reins("queue", "list", "--json").stdout)}

    def stored(self, name):
        """Read with no command, since a command would replace a lost waiter."""
        texts = (file.read_text() for file in self.folder.glob("*.json"))
        (text,) = [text for text in texts if f'"name": {json.dumps(name)},\n  "place"' in text]
        return json.loads(text)

    def started(self, name):
        wait_until(lambda: self.stored(name)["state"] != "waiting")
        assert self.stored(name)["error"] == ""
        run = Run(self.stored(name)["run"])
        run.wait_for(lambda status: status["ranks"])
        return run


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    queue = Queue(tmp_path / "data" / "reins" / "queue")
    yield queue
    if names := list(queue.entries()):
        reins("queue", "remove", *names)
    for run in json.loads(reins("list", "--json").stdout):
        signal_if_live(run, signal.SIGTERM)


@pytest.fixture
def idle_ranks(tmp_path, monkeypatch):
    """Ranks that never load, so a run holds its devices at no cost until it is stopped."""
    folder = tmp_path / "install" / "bin"
    folder.mkdir(parents=True)
    shutil.copy(programs.REINS, folder)
    (folder.parent / "share").symlink_to(programs.REINS.parent.parent / "share")
    (folder / "reins-rank").write_text("#!/bin/sh\nexec cat <&3 >/dev/null\n")
    (folder / "reins-rank").chmod(0o755)
    monkeypatch.setattr(programs, "REINS", folder / "reins")


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    """Three stand-in GPUs. Gives the file of their free memory."""
    library = tmp_path / "libcuda.so.1"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library], input=DRIVER, text=True, check=True
    )
    shutil.copy(library, tmp_path / "libnvidia-ml.so.1")
    free = tmp_path / "free"
    free.write_text("777")
    for name, value in {"LD_LIBRARY_PATH": tmp_path, "CUDA_VISIBLE_DEVICES": "ABC", "FREE_GB": free}.items():
        monkeypatch.setenv(name, str(value))
    if "no CUDA" in reins("devices").stderr:
        pytest.skip("This build has no CUDA.")
    return free


def hold_cpu(tmp_path):
    return Run(tmp_path / "by-hand").train(SMALL | WHOLE_CPU, "--detach")


def python_reward(folder, body):
    (folder / "reward.py").write_text(f"import os\ndef reward(completions, **rest):\n    {body}\n")
    return {"rewards": [{"type": "python", "file": folder / "reward.py", "function": "reward"}]}


def test_a_dry_run_does_the_first_step_of_the_run_and_leaves_nothing(tmp_path):
    settings = SMALL | {
        "steps": 25,
        "devices.ranks": 2,
        "checkpoint.every": 20,
        "data.eval": ROOT / "resources/prompts/words-eval.txt",
        "generation.random_limit_from": 2,
    }
    folders = {name: tmp_path / name for name in ("XDG_DATA_HOME", "XDG_RUNTIME_DIR")}
    for folder in folders.values():
        folder.mkdir()
    result = json.loads(reins("dry-run", "offline", *set_flags(settings), "--json", env=folders).stdout)
    assert [list(folder.iterdir()) for folder in folders.values()] == [[], []]
    assert result["ok"] and result["error"] is None

    real = Run(tmp_path / "run").train(settings | {"steps": 1}).metrics(1)
    for name in ("reward/mean", "response/length", "loss/total", "grad/norm"):
        assert result["metrics"][name] == real[name]
    assert [rank["rank"] for rank in result["ranks"]] == [0, 1]
    assert result["peak_memory_bytes"] == max(rank["peak_memory_bytes"] for rank in result["ranks"])
    checked = json.loads(reins("check", "offline", *set_flags(settings), "--json").stdout)
    assert result["estimated_bytes"] == checked["memory"]["per_rank_bytes"]

    # Evaluations at 0, 10, 20 and 25, of 16 rows where a step has 4; saves at 20 and 25.
    parts = result["projection"]
    assert (parts["evaluations"], parts["saves"]) == (4, 2)
    assert parts["evaluation_seconds"] == pytest.approx(
        4 * (result["step_seconds"] - result["metrics"]["time/update"])
    )
    assert result["projected_seconds"] == pytest.approx(
        result["load_seconds"]
        + 25 * result["step_seconds"]
        + 4 * parts["evaluation_seconds"]
        + 2 * parts["save_seconds"]
    )
    assert any("may have up to 16" in note for note in result["notes"])


def test_a_dry_run_of_examples_reports_in_words():
    settings = SMALL | {
        "algorithm": {"name": "sft"},
        "rewards": [],
        "batch": {"prompts": 4},
        "data": {"train": ROOT / "resources/prompts/answers-train.jsonl", "holdout": 0.1},
        "steps": 20,
    }
    del settings["data.eval"]
    told = reins("dry-run", "offline", *set_flags(settings)).stdout
    for words in ("Rank 0 (cpu) peaked at", "20 steps, 3 evaluations of", "2 saves of", "longer examples"):
        assert words in told


def test_a_dry_run_tells_all_problems_as_json():
    done = reins("dry-run", "offline", *set_flags({"steps": 0, "optimizer.lr": -1}), "--json", expect=2)
    result = json.loads(done.stdout)
    assert not result["ok"] and result["step_seconds"] is None and result["projected_seconds"] is None
    assert "steps" in result["error"] and "optimizer.lr" in result["error"]


@pytest.mark.parametrize(
    "target, number, cause",
    [
        ("reins", signal.SIGTERM, "The dry run was ended by SIGTERM"),
        ("rank", signal.SIGKILL, "Rank 0 was killed"),
    ],
)
def test_a_dry_run_that_is_cut_short_says_why_and_clears_up(
    idle_ranks, tmp_path_factory, target, number, cause
):
    runtime = tmp_path_factory.mktemp("r")
    command = [programs.REINS, "dry-run", "offline", *set_flags(SMALL), "--json"]
    environment = os.environ | {"XDG_RUNTIME_DIR": str(runtime)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        wait_until(lambda: any(runtime.glob("*/logs/rank-0.log")))
        rank = int(wait_until(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text))
        os.kill(rank if target == "rank" else process.pid, number)
        result = json.loads(process.communicate()[0])
    assert process.returncode == 1 and not result["ok"] and cause in result["error"]
    assert not is_alive(rank) and not any(runtime.iterdir())


def test_a_sweep_trains_each_value_in_turn_with_the_environment_of_its_command(queue, tmp_path):
    settings = WHOLE_CPU | python_reward(tmp_path, "return [len(os.environ['MY_KEY'])] * len(completions)")
    added = queue.add(
        "s", settings, "--sweep", "optimizer.lr=[0.01,0.02]", "--quick", env={"MY_KEY": "hush-hush"}
    )
    assert added.stdout.split() == ["s-lr=0.01", "s-lr=0.02"]
    waiter = queue.entries()["s-lr=0.02"]["waiter"]
    assert os.getsid(waiter) != os.getsid(0)
    first, second = (queue.started(name) for name in added.stdout.split())
    for run, rate in ((first, 0.01), (second, 0.02)):
        run.wait_for(lambda status: status["state"] == "finished")
        assert run.json("config.json")["optimizer"]["lr"] == rate
        assert run.metrics(1)["reward/mean"] == len("hush-hush")
    assert first.records("events")[-1]["time"] < second.json("manifest.json")["created"]
    assert not any(b"hush-hush" in file.read_bytes() for file in queue.folder.rglob("*") if file.is_file())
    wait_until(lambda: not is_alive(waiter))


def test_the_runs_of_a_sweep_use_the_files_as_they_were_when_it_was_added(queue, live, tmp_path):
    files = {
        "rows.txt": "then\n",
        "worth.py": "WORTH = 1\n",
        "reward.py": "import worth\ndef f(completions): return [worth.WORTH] * len(completions)\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    in_the_way = live(**WHOLE_CPU)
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


def test_entries_wait_for_cores_and_one_that_fails_blocks_none(idle_ranks, queue, tmp_path):
    by_hand = hold_cpu(tmp_path)
    prompts = tmp_path / "prompts.txt"
    prompts.write_text("one\ntwo\nthree\nfour\n")
    queue.add("broken", {"data.train": prompts})
    assert [queue.add("next", WHOLE_CPU).stdout for _ in range(3)] == ["next\n", "next-2\n", "next-3\n"]
    entries = queue.entries()
    assert "by-hand" in entries["broken"]["waits_for"]
    assert entries["next"]["waits_for"] == "its turn, after broken"

    assert "Did you mean next-2?" in reins("queue", "remove", "next", "nxt-2", expect=2).stderr
    reins("queue", "remove", "next-2")
    prompts.unlink()
    reins("stop", by_hand.folder)
    run = queue.started("next")
    entries = queue.entries()
    assert {name: entry["state"] for name, entry in entries.items()} == {
        "broken": "failed",
        "next": "started",
        "next-3": "waiting",
    }
    assert "data.train" in entries["broken"]["error"] and entries["broken"]["run"] is None
    assert run.folder.name in entries["next-3"]["waits_for"]

    os.kill(run.status()["ranks"][0]["pid"], signal.SIGKILL)
    queue.started("next-3")
    assert queue.entries()["next"]["state"] == "failed"
    assert "Rank 0 was killed by SIGKILL" in reins("queue", "list").stdout


def test_small_runs_share_the_cores(idle_ranks, queue):
    cores = json.loads(reins("devices", "--json").stdout)["cpu"]["cores"]
    if cores < 2:
        pytest.skip("It takes two cores.")
    for name, threads in (("one", 1), ("rest", cores - 1), ("more", 1)):
        queue.add(name, {"devices.threads": threads})
    queue.started("rest")
    assert (
        queue.entries()["more"]["waits_for"] == f"1 core; 0 of {cores} free, the rest used by one-1, rest-1"
    )


def test_a_killed_waiter_is_replaced_and_its_run_goes_where_it_would_have(idle_ranks, queue, tmp_path):
    by_hand = hold_cpu(tmp_path)
    queue.add("kept", env={"REINS_RUNS": str(tmp_path / "elsewhere")})
    waiter = queue.entries()["kept"]["waiter"]
    os.kill(waiter, signal.SIGKILL)
    wait_until(lambda: not is_alive(waiter))
    reins("stop", by_hand.folder)
    assert "queue worker was missing" in reins("queue", "list").stderr
    run = queue.started("kept")
    try:
        assert run.folder == tmp_path / "elsewhere" / "kept-1"
        queue.add("behind", WHOLE_CPU)
        assert "kept-1" in queue.entries()["behind"]["waits_for"]
        reins("queue", "remove", "behind")
    finally:
        reins("stop", run.folder)


def test_entries_that_cannot_be_read_are_shown_and_left_alone(idle_ranks, queue):
    queue.folder.mkdir(parents=True)
    files = {"torn.json": '{"format": 1, "na', "later.json": '{"format": 2, "name": "future"}'}
    for name, text in files.items():
        (queue.folder / name).write_text(text)
    queue.add("sound")
    queue.started("sound")
    entries = queue.entries()
    assert "damaged" in entries["torn"]["error"] and "queue format 2" in entries["future"]["error"]
    assert all((queue.folder / name).read_text() == text for name, text in files.items())
    assert queue.stored("sound")["format"] == 1


def test_no_two_runs_take_one_gpu_whatever_its_number(idle_ranks, gpus, queue, tmp_path):
    cuda = {"devices.type": "cuda"}
    by_hand = Run(tmp_path / "by-hand")
    reins(
        "train",
        "offline",
        "--out",
        by_hand.folder,
        *set_flags(SMALL | cuda),
        "--detach",
        env={"CUDA_VISIBLE_DEVICES": "B"},
    )
    gpus.write_text("770")
    queue.add("any", cuda, "--sweep", "seed=[1,2]")
    assert queue.started("any-seed=1").json("config.json")["devices"]["ids"] == [0]
    waits_for = queue.entries()["any-seed=2"]["waits_for"]
    for words in ("GPU 0 is used by any-seed_1-1", "GPU 1 is used by by-hand", "GPU 2 has 0"):
        assert words in waits_for
    gpus.write_text("777")
    second = queue.started("any-seed=2")
    assert second.status()["ranks"][0]["device"] == "cuda:2"

    # A small entry does not overtake a large one, and the CPU has a line of its own.
    queue.add("pair", cuda | {"devices.ranks": 2})
    queue.add("single", cuda)
    reins("stop", by_hand.folder)
    queue.add("on-cpu")
    queue.started("on-cpu")
    assert "GPU 1 is reserved for pair" in queue.entries()["single"]["waits_for"]
    reins("stop", second.folder)
    assert queue.started("pair").json("config.json")["devices"]["ids"] == [1, 2]
    assert queue.entries()["single"]["state"] == "waiting"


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
    "sweeps, told",
    [
        (
            ["optimizer.lr=[0.1,-1]", "seed=[1,-1]"],
            ["optimizer.lr: With lr=-1-seed=1 and 1 more", "seed: With"],
        ),
        (["optimizer.lrr=[1,2]"], ["There is no such setting"]),
        (["devices.ids=[0,1]"], ["is a list itself", "[[A],[A,B]]"]),
        (["seed=3", "optimizer.lr=[]", "eval.every=[1,1]"], ["KEY=[V1,V2]", "no values", "1 twice"]),
        (["steps=[1,2]"], ["another --set or --sweep"]),
        (
            [f"seed={list(range(11))}", f"eval.every={list(range(10))}"],
            ["11 × 10 = 110 runs", "may have 100"],
        ),
    ],
)
def test_a_sweep_with_a_fault_queues_nothing(queue, sweeps, told):
    errors = queue.add("s", {}, *(f"--sweep={sweep}" for sweep in sweeps), expect=2).stderr
    assert [words for words in told if words not in errors] == []
    assert queue.entries() == {}


def test_a_reward_server_is_tried_when_a_run_is_added(queue):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        rewards = [{"type": "http", "url": f"http://127.0.0.1:{deaf.getsockname()[1]}/"}]
        assert "cannot be reached" in queue.add("s", {"rewards": rewards}, expect=2).stderr


def test_devices_are_numbered_as_a_run_numbers_them(gpus):
    gpus.write_text("135")
    listed = json.loads(reins("devices", "--json", env={"CUDA_VISIBLE_DEVICES": "CA"}).stdout)
    assert listed["gpus"] == [
        {"id": 0, "name": "Card C", "free_bytes": 50e9, "total_bytes": 80e9},
        {"id": 1, "name": "Card A", "free_bytes": 10e9, "total_bytes": 80e9},
    ]
    assert 1 <= listed["cpu"]["cores"] <= len(os.sched_getaffinity(0))


def test_cached_models_are_listed_by_what_they_can_serve_as(tmp_path):
    gpt2 = {"model_type": "gpt2", "n_layer": 1, "n_embd": 8, "n_head": 2, "n_positions": 16, "vocab_size": 32}
    cached = {
        "models--bare": {
            "config.json": gpt2 | {"architectures": ["GPT2LMHeadModel"]},
            "model.safetensors": {},
        },
        "models--me--judge": {"config.json": gpt2 | {"architectures": ["GPT2ForSequenceClassification"]}},
        "models--me--lora": {"adapter_config.json": {"peft_type": "LORA"}},
        "models--me--vision": {"config.json": {"model_type": "vit"}},
        "models--me--wrong": {"config.json": [1]},
        "datasets--me--rows": {"config.json": gpt2},
    }
    for name, files in cached.items():
        snapshot = tmp_path / name / "snapshots" / ("a" * 40)
        snapshot.mkdir(parents=True)
        for file, content in files.items():
            header = (2).to_bytes(8, "little") if file.endswith(".safetensors") else b""
            (snapshot / file).write_bytes(header + json.dumps(content).encode())
    listed = json.loads(reins("models", "--json", env={"HF_HUB_CACHE": tmp_path}).stdout)
    assert [(model["name"], model["kind"]) for model in listed] == [
        ("bare", "policy"),
        ("me/judge", "classifier"),
        ("me/lora", "adapter"),
        ("me/vision", "other"),
        ("me/wrong", "other"),
    ]
    assert [model["has_weights"] for model in listed[:2]] == [True, False]
    assert reins("models", "--json", env={"HF_HUB_CACHE": tmp_path / "none"}).stdout == "[]\n"


def test_a_share_of_samples_keeps_its_tokens_on_any_rank_count_and_after_a_resume(tmp_path):
    settings = {"steps": 2, "batch.prompts": 100, "batch.epochs": 1, "batch.mini": 100, "devices.threads": 1}
    settings |= {"generation.max_new_tokens": 2, "samples.token_share": 0.25}
    whole = Run(tmp_path / "whole").train(settings | {"devices.ranks": 1})
    parts = Run(tmp_path / "parts").train(settings | {"steps": 1})
    parts.resume({"steps": 2})
    kept, again = ({sample["id"] for sample in run.samples() if sample["tokens"]} for run in (whole, parts))
    assert kept == again
    assert 30 <= len(kept) <= 70  # 50 of 200, within 3.3 standard deviations
    assert all(
        sample["tokens"] is None and sample["reward"] is not None
        for sample in whole.samples()
        if sample["id"] not in kept
    )
    assert {bool(sample["tokens"]) for sample in whole.samples(split="eval")} == {True}


def test_examples_lose_their_tokens_too(tmp_path):
    files = {split: ROOT / f"resources/prompts/answers-{split}.jsonl" for split in ("train", "eval")}
    settings = SMALL | {"algorithm": {"name": "sft"}, "rewards": [], "batch": {"prompts": 4}, "data": files}
    run = Run(tmp_path / "run").train(settings | {"samples.token_share": 0, "eval.generations": 0})
    assert [sample["tokens"] for sample in run.samples()] == [None] * 4
    assert {bool(sample["tokens"]) for sample in run.samples(split="eval")} == {True}
