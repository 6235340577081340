"""Measures the share of a step of `offline` that goes to recording it.

The measure is the wall time between two steps: a run's training time, less the sum of its time/step. In that
gap the ranks write their sample lines, meet at a barrier and report; the supervisor computes the sample
metrics, writes the records, TensorBoard's file and the status, checks the alerts and sends the next command.
So it is an upper bound, which other load on the machine raises. The supervisor's CPU time depends less on
load, and also includes the heartbeats that it reads during a step. REINS_BIN selects the binaries.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from programs import REINS, Run, set_flags


def cpu_seconds(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def measure(run, steps, ranks):
    settings = {"steps": steps, "devices.ranks": ranks, "data.eval": None, "checkpoint.every": 0}
    metrics = run.folder / "metrics.jsonl"
    readings = []  # (steps done, the supervisor's CPU seconds), while it trains
    command = [REINS, "train", "offline", "--out", run.folder, *set_flags(settings)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as supervisor:
        while supervisor.poll() is None:
            done = metrics.read_bytes().count(b"\n") if metrics.exists() else 0
            if 0 < done < steps:
                readings.append((done, cpu_seconds(supervisor.pid)))
            time.sleep(0.5)
    assert supervisor.returncode == 0, run.status()

    began = next(event["time"] for event in run.records("events") if event.get("state") == "running")
    wall = (metrics.stat().st_mtime - began) / steps
    gap = wall - statistics.mean(record["time/step"] for record in run.records("metrics"))
    (first_step, first_cpu), *_, (last_step, last_cpu) = readings
    return {
        "step_ms": 1e3 * wall,
        "recording_ms": 1e3 * gap,
        "recording_percent": 100 * gap / wall,
        "supervisor_cpu_ms": 1e3 * (last_cpu - first_cpu) / (last_step - first_step),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300, help="enough for a few seconds")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for repeat in range(options.repeats):
            results.append(measure(Run(Path(scratch) / str(repeat)), options.steps, options.ranks))
            print(", ".join(f"{name} {value:.2f}" for name, value in results[-1].items()), flush=True)
    print(json.dumps({name: statistics.median(each[name] for each in results) for name in results[0]}))


if __name__ == "__main__":
    main()
