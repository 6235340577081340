"""A job that torchrun or srun starts is one run, on one node or two, and all its processes end together."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from programs import REINS, Run, is_alive, open_files, reins, set_flags, wait_until

LIGHT = {"batch.prompts": 6, "generation.max_new_tokens": 4, "data.eval": None, "devices.threads": 1}
ENDLESS = LIGHT | {"steps": 100_000, "checkpoint.every": 0}
HOSTS = ("node-a", "node-b")


@pytest.fixture(scope="module")
def nodes():
    """Two network namespaces with a cable between them. Each is the argv prefix that runs a command in it."""

    def hold(*command):
        holder = stack.enter_context(
            subprocess.Popen(
                [*command, "--net", "--uts", "sh", "-c", "echo; read _"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
        if not holder.stdout.readline():
            raise OSError("unshare was refused")
        return holder.pid

    with ExitStack() as stack:
        try:
            first = hold("unshare", "--user", "--map-root-user")
            as_user = ["nsenter", "--user", "--preserve-credentials", "--target"]
            second = hold(*as_user, str(first), "unshare")
            both = [[*as_user, str(pid), "--net", "--uts"] for pid in (first, second)]
            # The first node's first address leads nowhere, as that of a container bridge would.
            script = "ip link add bridge0 type veth peer bridge1; ip address add 198.51.100.1/24 dev bridge0;"
            script += f"ip link set bridge0 up; ip link add cable type veth peer cable netns {second}"
            subprocess.run([*both[0], "sh", "-ec", script], check=True)
            for number, (node, host) in enumerate(zip(both, HOSTS, strict=True), 1):
                script = f"hostname {host}; ip address add 192.0.2.{number}/24 dev cable;"
                subprocess.run(
                    [*node, "sh", "-ec", script + "ip link set lo up; ip link set cable up"], check=True
                )
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"Network namespaces cannot be made here: {error}")
        yield both


class Job:
    """Starts processes as a launcher would, and keeps their output."""

    def __init__(self, folder):
        self.folder = folder
        self.run = Run(folder / "run")
        self.processes = []

    def start(self, command, variables=None):
        with (self.folder / f"output-{len(self.processes)}").open("w") as output:
            env = os.environ | {name: str(value) for name, value in (variables or {}).items()}
            self.processes.append(
                subprocess.Popen([*map(str, command)], env=env, stdout=output, stderr=output)
            )
        return self.processes[-1]

    def srun(self, arguments, tasks=(2,), nodes=([],), only=None, **variables):
        """`tasks` has the number on each of `nodes`."""
        seats = [(node, local) for node, count in enumerate(tasks) for local in range(count)]
        shared = {
            "SLURM_JOB_ID": 7,
            "SLURM_STEP_ID": 0,
            "SLURM_NTASKS": len(seats),
            "SLURM_STEP_TASKS_PER_NODE": ",".join(map(str, tasks)),
        }
        return [
            self.start(
                [*nodes[node], REINS, *arguments],
                shared | {"SLURM_PROCID": rank, "SLURM_NODEID": node, "SLURM_LOCALID": local} | variables,
            )
            for rank, (node, local) in enumerate(seats)
            if only in (None, rank)
        ]

    def train(self, settings):
        return ["train", "offline", "--out", self.run.folder, *set_flags(settings)]

    def wait_for(self, condition):
        wait_until((self.run.folder / "status.json").exists, seconds=60)
        return self.run.wait_for(condition, seconds=60)

    def output(self, process):
        return (self.folder / f"output-{self.processes.index(process)}").read_text()

    def assert_exits(self, processes, status, seconds=60):
        deadline = time.monotonic() + seconds
        statuses = [process.wait(deadline - time.monotonic()) for process in processes]
        assert statuses == [status] * len(processes), "\n".join(map(self.output, processes))


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path)
    yield job
    for process in job.processes:
        process.kill()
        process.wait()


def is_training(status):
    return status["state"] == "running" and status["step"] >= 2


def assert_ranks_gone(status):
    wait_until(lambda: not any(is_alive(rank["pid"]) for rank in status["ranks"]), seconds=5)


@pytest.mark.slow
def test_two_nodes_under_torchrun_equal_one_node(job, nodes):
    settings = LIGHT | {"steps": 3, "devices.sharding": "full"}
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--no-python", "--nnodes", 2]
    torchrun += ["--master-addr", "192.0.2.1", "--master-port", 29500]
    agents = [
        job.start([*node, *torchrun, "--node-rank", number, REINS, *job.train(settings)])
        for number, node in enumerate(nodes)
    ]
    alone = Run(job.folder / "alone").train(settings)
    job.assert_exits(agents, 0, seconds=120)

    status = job.run.status()
    assert (status["state"], [rank["host"] for rank in status["ranks"]]) == ("finished", list(HOSTS))
    assert {sample["rank"] for sample in job.run.samples()} == {0, 1}
    assert job.run.records("samples") == alone.records("samples")
    np.testing.assert_equal(job.run.tensors(3, "weights"), alone.tensors(3, "weights"))
    assert "Rank 1 of 2" in (job.run.folder / "logs" / "rank-1.log").read_text()
    assert set(os.listdir(job.run.folder)) == {*os.listdir(alone.folder), "launched-by"}


@pytest.mark.slow
def test_a_slurm_job_restarts_a_rank_saves_on_sigterm_and_continues_when_requeued(job, nodes):
    command = job.train(ENDLESS | {"health.restarts": 1, "devices.threads": "auto"})
    launch = {"tasks": (2, 1), "nodes": nodes, "SLURM_CPUS_PER_TASK": 1}
    tasks = job.srun(command, **launch)
    status = job.wait_for(is_training)
    assert [(rank["host"], rank["threads"]) for rank in status["ranks"]] == [(HOSTS[i], 1) for i in (0, 0, 1)]
    assert "It is 2, but srun has started 3" in job.output(tasks[0])

    # This process is on neither node, as if on a login node.
    reins("pause", job.run.folder)
    reins("checkpoint", job.run.folder)
    saved = job.run.status()["checkpoint_step"]
    os.kill(status["ranks"][2]["pid"], signal.SIGSEGV)
    status = job.wait_for(
        lambda now: now["state"] == "paused" and now["ranks"][0]["pid"] != status["ranks"][0]["pid"]
    )
    (diagnosis,) = [event for event in job.run.records("events") if event["type"] == "diagnosis"]
    assert diagnosis["text"].startswith("Rank 2 was killed by SIGSEGV") and "on node-b" in diagnosis["text"]
    assert diagnosis["stack"] and "Rank 2 of 3" in diagnosis["log"]
    job.run.resume()

    job.wait_for(lambda now: now["step"] > saved)
    for pid in [task.pid for task in reversed(tasks)] + [rank["pid"] for rank in status["ranks"]]:
        with suppress(ProcessLookupError):  # the first signal can have ended the job by now
            os.kill(pid, signal.SIGTERM)
    job.assert_exits(tasks, 0)
    stopped = job.run.status()
    assert (stopped["state"], stopped["checkpoint_step"]) == ("stopped", stopped["step"])

    # Another job must not take the run for its own, though it has been requeued too.
    strangers = job.srun(command, **launch, SLURM_RESTART_COUNT=1, SLURM_JOB_ID=8)
    job.assert_exits(strangers, 2)
    assert "already holds a run" in job.output(strangers[2])

    tasks = job.srun(command, (1, 1), nodes, SLURM_RESTART_COUNT=1)
    status = job.wait_for(lambda now: now["step"] > stopped["step"])
    reins("stop", job.run.folder)
    assert not any(is_alive(rank["pid"]) for rank in status["ranks"])
    job.assert_exits(tasks, 0)
    steps = [record["step"] for record in job.run.records("metrics")]
    assert steps == list(range(1, job.run.status()["checkpoint_step"] + 1))


@pytest.mark.slow
def test_a_broken_network_link_ends_both_nodes(job, nodes):
    tasks = job.srun(job.train(ENDLESS), (1, 1), nodes)
    status = job.wait_for(is_training)
    subprocess.run([*nodes[1], "ip", "link", "set", "cable", "down"], check=True)
    try:
        job.assert_exits(tasks, 1, seconds=16)
    finally:
        subprocess.run([*nodes[1], "ip", "link", "set", "cable", "up"], check=True)
    assert_ranks_gone(status)
    diagnosis = job.run.status()["diagnosis"]
    assert diagnosis["rank"] == 1 and "the network is down" in diagnosis["text"]
    assert "the network is down" in job.output(tasks[1])


@pytest.mark.slow
def test_unknown_clients_change_nothing_and_a_killed_relay_stays_the_first_cause(job):
    command = job.train(ENDLESS | {"health.restarts": 1})
    (supervisor,) = job.srun(command, only=0)
    (file,) = wait_until(lambda: list(job.run.folder.glob("contact-*.json")))
    contact = json.loads(file.read_text())
    assert (file.stat().st_mode & 0o777, contact["addresses"]) == (0o600, ["127.0.0.1"])

    def call():
        return socket.create_connection(("127.0.0.1", contact["port"]), timeout=20)

    wrong_proof = json.dumps({"rank": 1, "challenge": "0" * 64, "proof": "0" * 64}).encode() + b"\n"
    for greeting in (
        b"GET / HTTP/1.1\r\n\r\n",
        b'{"rank": -1}\n',
        b'{"rank": 1}\n',
        b"x" * 2000,
        wrong_proof,
    ):
        with call() as stranger, stranger.makefile("rb") as heard:
            assert list(json.loads(heard.readline())) == ["challenge"]
            stranger.sendall(greeting)
            with suppress(ConnectionResetError):
                assert heard.read() == b""
    with call():
        (relay,) = job.srun(command, only=1)
        status = job.wait_for(is_training)
    (twin,) = job.srun(command, only=1, REINS_JOIN_SECONDS=0.2)
    job.assert_exits([twin], 1)
    assert "has a rank 1 already" in job.output(twin) and job.run.status()["diagnosis"] is None

    relay.kill()
    relay.wait()
    supervisor.terminate()  # as a launcher does when one of its processes dies
    job.assert_exits([supervisor], 1, seconds=5)
    assert_ranks_gone(status)
    diagnosis = job.run.status()["diagnosis"]
    assert diagnosis["rank"] == 1 and "Its `reins` process was killed" in diagnosis["text"]


@pytest.mark.slow
def test_a_killed_supervisor_ends_the_job_and_its_file_misleads_no_restart(job):
    def torchrun(rank, restarts, **more):
        variables = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}
        variables["TORCHELASTIC_ERROR_FILE"] = job.folder / f"attempt_{restarts}" / str(rank) / "error.json"
        return job.start([REINS, *job.train(ENDLESS | {"checkpoint.every": 2})], variables | more)

    supervisor, relay = torchrun(0, 0), torchrun(1, 0)
    status = job.wait_for(lambda now: now["checkpoint_step"])
    supervisor.kill()
    job.assert_exits([relay], 1, seconds=5)
    assert_ranks_gone(status)
    assert "The supervisor" in job.run.json("status.json")["diagnosis"]["text"]

    lonely = torchrun(1, 1, REINS_JOIN_SECONDS=0.2)
    job.assert_exits([lonely], 1)
    assert "may be from an earlier start" in job.output(lonely)
    relay, supervisor = torchrun(1, 1), torchrun(0, 1)
    job.wait_for(lambda now: now["pid"] == supervisor.pid and now["state"] == "running")
    assert "Resuming from the checkpoint" in job.output(supervisor)
    relay.send_signal(signal.SIGINT)
    job.assert_exits([supervisor, relay], 0)


@pytest.mark.slow
def test_a_rank_that_never_joins_is_named(job):
    command = job.train(LIGHT)
    tasks = job.srun(command, (3,), only=1) + job.srun(command, (3,), only=0, REINS_JOIN_SECONDS=3)
    job.assert_exits(tasks, 1)
    diagnosis = job.run.status()["diagnosis"]
    assert diagnosis["rank"] == 2 and "No connection from rank 2 of 3" in diagnosis["text"]


def test_every_rank_refuses_what_rank_0_refuses(job):
    for arguments, reason in (
        (job.train({"batch.prompts": 0}), "batch.prompts"),
        ([*job.train({}), "--detach"], "--detach"),
        (["train", "offline"], "--out"),
    ):
        tasks = job.srun(arguments)
        job.assert_exits(tasks, 2)
        assert reason in job.output(tasks[0]) and not job.run.folder.exists()
    assert 'RANK is "2"' in reins("check", "offline", env={"RANK": "2", "WORLD_SIZE": "2"}, expect=2).stderr


def test_a_node_that_lacks_the_prompts_is_named(job, nodes):
    (folder := job.folder / "local").mkdir()
    (folder / "prompts.txt").write_text("one\ntwo\n")
    without = [*nodes[1], "unshare", "--mount", "sh", "-ec", f'mount -t tmpfs none {folder}; exec "$@"', "-"]
    tasks = job.srun(job.train(LIGHT | {"data.train": folder / "prompts.txt"}), (1, 1), (nodes[0], without))
    job.assert_exits(tasks, 2)
    assert f"Rank 1 cannot start on node-b. {folder}/prompts.txt is missing" in job.output(tasks[1])


@pytest.mark.parametrize(
    "variables, ranks",
    [
        ({}, 2),  # a batch script
        ({"SLURM_STEP_ID": "4294967290"}, 2),  # salloc's shell
        ({"SLURM_STEP_ID": "0", "SLURM_PTY_PORT": "40000"}, 2),  # srun --pty
        ({"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "1"}, 2),
        ({"SLURM_STEP_ID": "0"}, 4),
        ({"SLURM_STEP_ID": "0", "RANK": "2", "WORLD_SIZE": "3"}, 3),  # torchrun under srun
    ],
)
def test_only_a_launcher_of_several_tasks_sets_the_rank_count(variables, ranks):
    allocation = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "SLURM_PROCID": "0", "SLURM_LOCALID": "0"}
    assert f"Ranks: {ranks} " in reins("check", "offline", env=allocation | variables).stdout


# As many GPUs as GPUS has letters, which also name them.
DRIVER = """
#include <stdlib.h>
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int* version) { *version = 99000; return 0; }
int cuDeviceGetCount(int* count) { *count = strlen(getenv("GPUS")); return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) { *value = 9; return 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { *bytes = 80e9; return 0; }
int cuDeviceGetUuid_v2(char* uuid, int device) { memset(uuid, getenv("GPUS")[device], 16); return 0; }
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "gpus, outcome",
    [
        (("AB", "AB"), ["cuda:0", "cuda:1"]),
        (("A", "B"), ["cuda:0", "cuda:0"]),
        (("A", "A"), "Ranks 0 and 1 would share one GPU"),
        (("AB", "AB", "AB"), "Rank 2 has local rank 2"),
    ],
)
def test_each_rank_gets_a_gpu_of_its_own(job, gpus, outcome):
    library = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", job.folder / "libcuda.so.1"]
    subprocess.run(library, input=DRIVER, text=True, check=True)
    command = job.train(LIGHT | {"devices.type": "cuda"})
    tasks = [
        job.srun(command, (len(gpus),), only=rank, GPUS=seen, LD_LIBRARY_PATH=job.folder)[0]
        for rank, seen in enumerate(gpus)
    ]
    wait_until(lambda: tasks[0].poll() is not None or (job.run.folder / "status.json").exists())
    if "LibTorch that has no CUDA" in job.output(tasks[0]):
        pytest.skip("This build has no CUDA.")
    if isinstance(outcome, str):
        job.assert_exits(tasks, 2)
        assert outcome in job.run.status()["diagnosis"]["text"]
    else:
        assert [rank["device"] for rank in job.wait_for(lambda now: now["ranks"])["ranks"]] == outcome


def test_the_ranks_rendezvous_without_the_runtime_folder_and_a_checkpoint_survives_a_restart(job):
    job.start([REINS, *job.train(ENDLESS | {"health.restarts": 1})])
    job.wait_for(lambda now: now["ranks"])
    job.run.remove_socket_folder()
    rank = job.wait_for(is_training)["ranks"][1]["pid"]
    reins("pause", job.run.folder)  # so that the run never gets back to this step
    os.kill(rank, signal.SIGSTOP)
    asking = job.start([REINS, "checkpoint", job.run.folder])
    wait_until(lambda: any(job.run.folder.glob("checkpoints/*")))
    os.kill(rank, signal.SIGKILL)
    job.assert_exits([asking], 0, seconds=30)
    assert "checkpoint of step 0" in job.output(asking)


def rewards_that_wait(hold):
    """The checks before a start run a reward's file, and this one waits there while `hold` exists."""
    file = hold.with_name("reward.py")
    file.write_text(
        f"import os, time\nwhile os.path.exists({str(hold)!r}):\n    time.sleep(0.01)\n"
        "def reward(completions, **rest):\n    return [len(text) for text in completions]\n"
    )
    return [{"type": "python", "file": file, "function": "reward"}]


def has_joined(process, folder):
    """From then on it keeps a descriptor of the folder that is good for paths alone."""
    return any(target == str(folder) and flags & os.O_PATH for target, flags in open_files(process.pid))


@pytest.mark.slow
def test_the_ranks_follow_a_folder_that_is_renamed_during_preflight(job):
    hold = job.folder / "hold"
    hold.touch()
    tasks = job.srun(job.train(LIGHT | {"steps": 1, "rewards": rewards_that_wait(hold)}))
    wait_until(lambda: has_joined(tasks[1], job.run.folder))
    job.run.folder = job.run.folder.rename(job.folder / "moved")
    hold.unlink()
    job.assert_exits(tasks, 0)
    assert job.run.status()["state"] == "finished" and not (job.folder / "run").exists()


@pytest.mark.slow
def test_a_run_reads_as_starting_and_may_be_renamed_while_a_resume_checks_it(job):
    hold = job.folder / "hold"
    rewards = rewards_that_wait(hold)
    job.run.train(LIGHT | {"steps": 1, "devices.ranks": 1, "rewards": rewards})
    hold.touch()
    resuming = job.start([REINS, "resume", job.run.folder, "--set", "steps=100000"])
    assert job.wait_for(lambda now: now["state"] != "finished")["state"] == "starting"
    assert job.run.json("status.json")["state"] == "finished"
    assert "in use by another process" in job.run.resume(expect=2).stderr
    stopping = job.start([REINS, "stop", job.run.folder])
    wait_until((job.run.folder / "asked-to-stop").exists)
    job.run.folder = job.run.folder.rename(job.folder / "moved")
    hold.unlink()
    job.assert_exits([resuming, stopping], 0)
    assert job.run.status()["state"] == "stopped" and not (job.folder / "run").exists()
