"""Drives `reins queue`."""

import json

from programs import ONE_STEP, Run, reins, set_flags, wait_until

WHOLE_CPU = {"devices.threads": "auto"}
IN_THE_WAY = WHOLE_CPU | {"devices.ranks": 1, "batch.prompts": 2, "data.eval": None}


class Queue:
    def __init__(self, folder):
        self.folder = folder

    def add(self, name, settings=None, *flags, **options):
        flags = (*set_flags(ONE_STEP | {"name": name} | (settings or {})), *flags)
        return reins("queue", "add", "offline", *flags, **options)

    def entries(self):
        return {entry["name"]: entry for entry in json.loads(reins("queue", "list", "--json").stdout)}

    def stored(self, name):
        """Read with no command, since a command would replace a lost queue worker."""
        texts = (file.read_text() for file in self.folder.glob("*.json"))
        (text,) = [text for text in texts if f'"name": {json.dumps(name)},\n  "place"' in text]
        return json.loads(text)

    def started(self, name):
        wait_until(lambda: self.stored(name)["state"] != "waiting")
        assert self.stored(name)["error"] == ""
        run = Run(self.stored(name)["run"])
        run.wait_for(lambda status: status["ranks"])
        return run


def hold_cpu(tmp_path):
    return Run(tmp_path / "by-hand").train(ONE_STEP | WHOLE_CPU, "--detach")
