"""Each kind of rank failure except the stalled write, provoked in a GPU run's last rank."""

import os
import re
import signal
import sys
from pathlib import Path

from items import Item, Skipped, require
from random_models import write_model
from runs import write_rows
from shapes import LLAMA_8B, tiny
from small_jobs import LETTERS, small_job

# It sleeps on the rank that the file beside it names, with the seconds.
REWARD = """
import os, pathlib, time

def reward(completions, **columns):
    file = pathlib.Path(__file__).with_name("delay")
    rank = pathlib.Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(") ")[2].split()[1]
    began = time.monotonic()
    while (words := file.read_text().split())[:1] == [rank] and time.monotonic() - began < float(words[1]):
        time.sleep(0.05)
    return [len(text) for text in completions]
"""


def endless_job(machine):
    return small_job(machine, {"name": "ppo"}) | {
        "steps": 100_000,
        "rewards": [LETTERS],
        "policy.precision": "bfloat16",
        "generation.max_new_tokens": 3,
        "batch": {"prompts": 4, "epochs": 1},
        "checkpoint.every": 0,
    }


def live_run(task, machine, settings):
    """Returns the run in training, and its last rank's number and process id."""
    run = machine.run_on_ranks(task, "run").start(endless_job(machine) | settings).wait_for_step(2)
    run.require_kernels("cuda")
    return run, machine.ranks - 1, run.json("status.json")["ranks"][-1]["pid"]


def delayed_reward(task):
    (task.folder / "reward.py").write_text(REWARD)
    (task.folder / "delay").write_text("")
    reward = {"name": "lazy", "type": "python", "file": str(task.folder / "reward.py")}
    return {"rewards": [reward | {"interpreter": sys.executable, "workers": 1}]}


def wait_for_diagnosis(run, pattern):
    def found():
        texts = (event["text"] for event in run.records("events") if event["type"] == "diagnosis")
        return next(filter(None, (re.search(pattern, text) for text in texts)), None)

    return run.wait_until(found, f'the diagnosis "{pattern}"')[0]


def wait_for_recovery(run):
    run.wait_for_step(len(run.records("metrics")) + 2)
    run.wait_until(lambda: not run.diagnosis(), "the alarm to clear")


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def require_two_ranks(machine):
    if machine.ranks < 2:
        raise Skipped("it needs two ranks")


def dead_rank(task, machine):
    run, rank, pid = live_run(task, machine, {"devices.sharding": "full"})
    pids = [rank["pid"] for rank in run.json("status.json")["ranks"]]
    os.kill(pid, signal.SIGKILL)
    reported = wait_for_diagnosis(run, rf"^Rank {rank} was killed by SIGKILL \(signal 9\) in the \w+ phase")
    run.wait_for_end(status=1)
    task.wait_until(lambda: not any(map(is_alive, pids)), "the other rank to end")
    return reported


def frozen_rank(task, machine):
    run, rank, pid = live_run(task, machine, {})
    os.kill(pid, signal.SIGSTOP)
    reported = wait_for_diagnosis(run, f"^Rank {rank} has gone silent")
    os.kill(pid, signal.SIGCONT)
    wait_for_recovery(run)
    return reported


def stalled_rank(task, machine):
    run, rank, pid = live_run(task, machine, delayed_reward(task) | {"health.stall_seconds": 3})
    (task.folder / "delay").write_text(f"{pid} inf")
    reported = wait_for_diagnosis(run, f'^Rank {rank} is alive but makes no progress .* in the reward "lazy"')
    (task.folder / "delay").write_text("")
    wait_for_recovery(run)
    return reported


def slow_rank(task, machine):
    require_two_ranks(machine)
    run, rank, pid = live_run(task, machine, delayed_reward(task))
    (task.folder / "delay").write_text(f"{pid} {0.5 + run.records('metrics')[-1]['time/step']}")
    return wait_for_diagnosis(run, rf"^Rank {rank} is steadily slower, which costs [\d.]+ s per step")


def different_collectives(task, machine):
    require_two_ranks(machine)
    run = machine.run_on_ranks(task, "run", last_rank={"batch.epochs": 3}).start(endless_job(machine))
    reported = wait_for_diagnosis(run, r"[Rr]ank 0 is in #(\d+) \w+.*; rank 1 is in #\1 \w+")
    run.wait_for_end(status=1)
    return reported


def out_of_memory(task, machine):
    """The weights and their optimizer take 60 MB, and one activation 1 GB. The allocator may hold 0.5 GB."""
    limit = 1 << 29
    fraction = limit / machine.gpus[0]["total_bytes"]
    env = {"PYTORCH_CUDA_ALLOC_CONF": f"per_process_memory_fraction:{fraction:.6f}"}
    if machine.simulated:
        env = {"REINS_SIMULATED_MEMORY": str(limit)}
    config = tiny(LLAMA_8B) | {"num_hidden_layers": 1, "hidden_size": 32, "intermediate_size": 32768}
    job = {
        "policy": {"model": write_model(task.folder / "model", config), "precision": "float32"},
        "data": {
            "train": write_rows(task.folder / "texts.jsonl", [{"text": f"{n:0127}"} for n in range(64)])
        },
        "algorithm": {"name": "sft"},
        "batch": {"prompts": 64, "micro": 64},
        "steps": 1,
    }
    run = machine.run_on("cuda", task, "run", env).start(job)
    reported = wait_for_diagnosis(run, r"^Rank 0 failed in the update phase: .*out of memory.*batch\.micro")
    run.wait_for_end(status=1)
    require(not run.records("metrics"), "it recorded a step")
    return reported


def items(small):
    faults = {
        "dead": dead_rank,
        "frozen": frozen_rank,
        "stalled": stalled_rank,
        "slow": slow_rank,
        "mismatch": different_collectives,
        "memory": out_of_memory,
    }
    return [
        Item(f"diagnosis/{name}", fault, 90, needs_ranks=name != "memory") for name, fault in faults.items()
    ]
