"""TRL and Reins as processes that take one step when asked, and are idle in between."""

import json
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

from programs import Run, reins

HERE = Path(__file__).parent
PHASES = ("step", "generate", "reward", "reference", "update")


def old_trl_python():
    """An environment beside this one, from which it takes PyTorch."""
    folder = Path(sys.prefix).with_name(Path(sys.prefix).name + "-trl-ppo")
    requested, installed = HERE / "requirements-ppo.txt", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != requested.read_text():
        print(f"Installing TRL 0.11.4 into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        (next(folder.glob("lib/*/site-packages")) / "torch.pth").write_text(sysconfig.get_path("purelib"))
        pip = [
            folder / "bin" / "pip",
            "install",
            "-q",
            "--no-compile",
            "--no-warn-conflicts",
            "-r",
            requested,
        ]
        subprocess.run(pip, check=True, stdout=sys.stderr)
        installed.write_text(requested.read_text())
    return folder / "bin" / "python"


class Trl:
    def __init__(self, work, steps, folder):
        python = old_trl_python() if work.algorithm == "ppo" else sys.executable
        self.log = folder / "trl.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [python, "-B", HERE / f"{work.algorithm}_trainer.py", work.for_trl(steps)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.answer()

    def answer(self):
        line = self.process.stdout.readline()
        assert line, self.log.read_text()
        return json.loads(line)

    def step(self):
        print(file=self.process.stdin, flush=True)
        results = self.answer()
        self.answer()  # it waits again
        return results

    def close(self):
        self.process.stdin.close()
        self.process.wait()


class Reins:
    def __init__(self, work, ranks, folder):
        (folder / "job.json").write_text(json.dumps(work.for_reins(folder, ranks)))
        self.run = Run(folder / f"run-{ranks}").train({}, "--detach", config=folder / "job.json")
        self.pause()

    def pause(self):
        reins("pause", self.run.folder)
        while (status := self.run.status())["state"] != "paused":
            assert status["state"] in ("starting", "running"), status["diagnosis"]
            time.sleep(0.5)
        return status

    def step(self):
        self.run.resume()
        status = self.pause()
        metrics = self.run.metrics(status["step"])
        return {phase: metrics[f"time/{phase}"] for phase in PHASES} | {
            "peak_bytes": sum(rank["peak_memory_bytes"] for rank in status["ranks"]),
            "tokens": sum(sample["length"] for sample in self.run.samples(status["step"])),
        }

    def close(self):
        reins("stop", self.run.folder)
