"""Starts a run within a task, and reads what it leaves, as the manual describes it."""

import json
from array import array

from items import require


def set_flags(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")]


def write_rows(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(file)


class Run:
    def __init__(self, task, name, program, env, devices):
        self.task, self.program, self.env, self.devices = task, program, env, devices
        self.folder = task.folder / name

    def job_arguments(self, job):
        """`job` is a configuration, whose dotted keys are applied to the rest."""
        file = self.folder.with_name(self.folder.name + ".json")
        file.write_text(json.dumps({key: value for key, value in job.items() if "." not in key}))
        return [file, *set_flags({key: value for key, value in job.items() if "." in key} | self.devices)]

    def plan(self, job):
        arguments = [self.program, "check", *self.job_arguments(job), "--json"]
        return json.loads(self.task.run(arguments, self.env, statuses=(0, 2)).output.read_text())["plan"]

    def start(self, job):
        self.process = self.task.start(
            [self.program, "train", *self.job_arguments(job), "--out", self.folder], self.env
        )
        return self

    def train(self, job):
        return self.start(job).wait_for_end()

    def resume(self, settings):
        self.process = self.task.start([self.program, "resume", self.folder, *set_flags(settings)], self.env)
        return self.wait_for_end()

    def explain(self, step, settings):
        """Replays on this object's devices."""
        flags = ["--step", step, "--json", *set_flags(self.devices | settings)]
        return self.task.run([self.program, "explain", self.folder, *flags], self.env).json_lines()[-1]

    def ending(self):
        return self.diagnosis() or self.process.ending()

    def wait_for_end(self, status=0):
        self.task.wait_until(self.process.has_ended, f"the run {self.folder.name} to end")
        require(self.process.status == status, self.ending())
        return self

    def wait_until(self, condition, waiting_for):
        def holds():
            has_ended = self.process.has_ended()
            result = condition()
            require(result or not has_ended, has_ended and f"before {waiting_for}: {self.ending()}")
            return result

        return self.task.wait_until(holds, waiting_for)

    def wait_for_step(self, step):
        self.wait_until(lambda: len(self.records("metrics")) >= step, f"step {step}")
        return self

    def json(self, name):
        file = self.folder / name
        return json.loads(file.read_text()) if file.exists() else {}

    def records(self, stream):
        file = self.folder / f"{stream}.jsonl"
        return [json.loads(line) for line in file.read_bytes().split(b"\n")[:-1]] if file.exists() else []

    def diagnosis(self):
        return (self.json("status.json").get("diagnosis") or {}).get("text", "")

    def require_kernels(self, expected):
        manifest = self.json("manifest.json")
        require(manifest["versions"]["nccl"], "the ranks were not on a GPU")
        warnings = [event["text"] for event in self.records("events") if event["type"] == "warning"]
        require(
            manifest.get("kernels") == expected,
            f"it took the {manifest.get('kernels')} backend, not {expected}. {' '.join(warnings)}",
        )

    def tensors(self, step, group):
        """One group of a checkpoint, as a single list: weights, first_moment or second_moment."""
        folder = self.folder / "checkpoints" / f"step-{step:06}"
        pieces = {}
        for file in json.loads((folder / "manifest.json").read_text())["files"]:
            content = (folder / file["name"]).read_bytes()
            start = 8 + int.from_bytes(content[:8], "little")
            for key, entry in json.loads(content[8:start]).items():
                if key.startswith(f"{group}/"):
                    name, offset = key.rsplit("@", 1)
                    begin, end = entry["data_offsets"]
                    pieces[name, int(offset)] = array("f", content[start + begin : start + end])
        return [value for key in sorted(pieces) for value in pieces[key]]
