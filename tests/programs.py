"""Drives the built programs, and reads what they leave behind as the manual describes it."""

import json
import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

ROOT = Path(__file__).resolve().parent.parent
REINS = Path(os.environ.get("REINS_BIN", ROOT / "build" / "bin")) / "reins"
DATA = ROOT.parent / "shared" / "data"
GPT2 = "distilbert/distilgpt2"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ONE_THREAD = {"devices": {"type": "cpu", "ranks": 1, "threads": 1}}
BRIEF = ONE_THREAD | {"steps": 2, "batch": {"prompts": 2}, "generation.max_new_tokens": 4, "data.eval": None}
ONE_STEP = {"steps": 1, "batch.prompts": 4, "data.eval": None, "devices.ranks": 1, "devices.threads": 1}
SMALL_SENTIMENT = {"steps": 2, "batch.prompts": 4, "batch.mini": 4, "data.eval": None, "devices.type": "cpu"}


def reins(*arguments, lines=(), expect=0, env=None):
    done = subprocess.run(
        [REINS, *map(str, arguments)],
        input="".join(json.dumps(line) + "\n" for line in lines),
        capture_output=True,
        text=True,
        timeout=900,
        env=os.environ | (env or {}),
        check=False,
    )
    assert done.returncode in (expect if isinstance(expect, tuple) else (expect,)), done.stderr
    return done


def answers(*arguments, lines):
    return [json.loads(line) for line in reins(*arguments, lines=lines).stdout.split("\n")[:-1]]


def set_flags(settings):
    return [
        part
        for key, value in settings.items()
        for part in ("--set", f"{key}={json.dumps(value, default=str)}")
    ]


def check(settings, *flags, expect=0, config="offline", env=None):
    done = reins("check", config, "--json", *set_flags(settings), *flags, expect=expect, env=env)
    return json.loads(done.stdout)


def problems(settings, *flags, expect=0):
    return {problem["key"]: problem for problem in check(settings, *flags, expect=expect)["problems"]}


def problem_messages(settings, expect=2):
    return {key: problem["message"] for key, problem in problems(settings, expect=expect).items()}


def problem_texts(settings, expect=2):
    """Each problem's message and fix."""
    return {key: f"{p['message']} {p['fix']}" for key, p in problems(settings, expect=expect).items()}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.02)
    return result


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def open_files(pid):
    """Each descriptor's target and flags."""
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # closed meanwhile
            about = Path(f"/proc/{pid}/fdinfo/{link.name}").read_text().split()
            yield os.readlink(link), int(about[about.index("flags:") + 1], 8)


def signal_if_live(status, number):
    """A run that is only starting has the pid 0, which would mean this process's whole group."""
    if status["state"] in ("starting", "running", "paused") and status["pid"]:
        with suppress(ProcessLookupError):
            os.kill(status["pid"], number)


def slow_disk(stall_file):
    """The variables that stall rank 1's checkpoint shard for as long as `stall_file` exists."""
    return {
        "LD_PRELOAD": str(REINS.parent.parent / "tests" / "libslow_disk.so"),
        "SLOW_DISK": str(stall_file),
    }


def relative_difference(ours, theirs):
    """The norm of the difference over the norm, for two dictionaries of arrays."""
    assert ours.keys() == theirs.keys()
    difference = sum(np.sum((np.float64(ours[name]) - theirs[name]) ** 2) for name in ours)
    return np.sqrt(difference / sum(np.sum(np.float64(value) ** 2) for value in theirs.values()))


class Run:
    def __init__(self, folder):
        self.folder = Path(folder)

    def train(self, settings, *flags, config="offline", expect=0):
        reins("train", config, "--out", self.folder, *set_flags(settings), *flags, expect=expect)
        return self

    def resume(self, settings=None, *flags, expect=0):
        return reins("resume", self.folder, *set_flags(settings or {}), *flags, expect=expect)

    def status(self):
        return json.loads(reins("status", self.folder, "--json").stdout)

    def wait_for(self, condition, seconds=120):
        return wait_until(lambda: condition(status := self.status()) and status, seconds)

    def remove_socket_folder(self):
        # The supervisor removes the folder too, once it misses the socket.
        socket = Path(self.status()["socket"])
        socket.unlink()
        shutil.rmtree(socket.parent, ignore_errors=True)

    def json(self, name):
        return json.loads((self.folder / name).read_text())

    def records(self, stream):
        return [json.loads(line) for line in (self.folder / f"{stream}.jsonl").read_bytes().split(b"\n")[:-1]]

    def events(self, kind):
        return [event for event in self.records("events") if event["type"] == kind]

    def untimed_metrics(self):
        return [{k: v for k, v in m.items() if not k.startswith("time/")} for m in self.records("metrics")]

    def rescore(self, samples):
        """What `reins score` returns for these samples under the run's configuration."""
        lines = [s["columns"] | {"prompt": s["prompt"], "response": s["response"]} for s in samples]
        return [answer["reward"] for answer in answers("score", self.folder / "config.json", lines=lines)]

    def metrics(self, step):
        (record,) = [record for record in self.records("metrics") if record["step"] == step]
        return record

    def samples(self, step=None, split="train"):
        return [s for s in self.records("samples") if s["split"] == split and step in (None, s["step"])]

    def checkpoint(self, step):
        return self.folder / "checkpoints" / f"step-{step:06}"

    def state(self, step):
        return json.loads((self.checkpoint(step) / "manifest.json").read_text())["state"]

    def tensors(self, step, group):
        """One group of a checkpoint: weights, first_moment or second_moment."""
        manifest = json.loads((self.checkpoint(step) / "manifest.json").read_text())
        whole = {name: np.full(shape, np.nan, np.float32) for name, shape in manifest["shapes"].items()}
        for file in manifest["files"]:
            for key, values in load_file(self.checkpoint(step) / file["name"]).items():
                name, offset = key.rsplit("@", 1)
                if name.startswith(f"{group}/"):
                    whole[name.split("/", 1)[1]].reshape(-1)[int(offset) : int(offset) + len(values)] = values
        return whole


def write_rows(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def write_config(file, config):
    file.write_text(json.dumps(config, default=str))
    return file


def printed_rows(done):
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]
