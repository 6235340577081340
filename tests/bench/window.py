"""The window's speed, on generated runs and on a live one. Of several cases, the worst is reported."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from generated_run import COMMON_WORD, RARE_WORD, SPIKE, spike_step, write_run
from ledger_run import write_ledger_run
from programs import REINS, Run, reins
from table_runs import RATES, write_table_runs

PROBE = REINS.parent / "window-probe"
Results = dict[str, Any]


def report(name: str, stats: Results) -> Results:
    rounded = {
        key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in stats.items()
    }
    print(f"{name}: {rounded}", file=sys.stderr, flush=True)
    return rounded


@contextmanager
def display() -> Iterator[str]:
    if shutil.which("Xvfb") is None:
        print("Xvfb is not installed, so no X server takes the frames, and they cost less.", file=sys.stderr)
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        yield "offscreen"
        return
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", "2720x1600x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            os.environ.update(DISPLAY=":" + server.stdout.readline().strip(), QT_QPA_PLATFORM="xcb")
            yield "Xvfb"
        finally:
            server.terminate()


def probe(*arguments: object, runs: Path, scale: int = 1) -> Results:
    """Its times count from the start of its process."""
    environment = os.environ | {"REINS_RUNS": str(runs), "QT_SCALE_FACTOR": str(scale)}
    began = time.monotonic()
    done = subprocess.run([PROBE, *map(str, arguments)], stdout=subprocess.PIPE, env=environment, check=True)
    seen = json.loads(done.stdout)
    return seen | {key[:-2] + "s": value - began for key, value in seen.items() if key.endswith("_at")}


def costs(*probes: Results) -> Results:
    memory = {key: max(seen[key] for seen in probes) for key in ("memory_mb", "service_mb", "reader_mb")}
    return {"stall_ms": 1000 * max(seen["stall_s"] for seen in probes)} | memory


def open_and_search(runs: Path, steps: int, samples: int) -> Results:
    run = write_run(runs / "generated", steps, samples)
    cold = probe("open", run, steps, runs=runs)
    again = probe("open", run, steps, COMMON_WORD, RARE_WORD, runs=runs)
    assert cold["samples"] == samples
    with (run / "samples.jsonl").open("rb") as lines:
        assert again["searches"][RARE_WORD]["matches"] == sum(RARE_WORD.encode() in line for line in lines)
    shutil.rmtree(run)
    return {
        "open_s": max(cold["first_curves_s"], again["first_curves_s"]),
        "whole_curves_s": max(cold["whole_curves_s"], again["whole_curves_s"]),
        "index_s": cold["indexed_s"],
        "search_s": max(search["seconds"] for search in again["searches"].values()),
    } | costs(cold, again)


def write_long_run(run: Path, steps: int) -> Path:
    """Only the three leading metrics, each with a point at every step."""
    write_run(run, 1, 0)
    values = np.random.default_rng(0).standard_normal((steps, 3)) * 0.3 + np.linspace(1, 5, steps)[:, None]
    values[spike_step(steps) - 1, 1] = SPIKE
    with (run / "metrics.jsonl").open("w") as file:
        file.writelines(
            f'{{"step":{step},"reward/mean":{reward:.5f},"kl/sequence":{kl:.5f},"grad/norm":{norm:.5f}}}\n'
            for step, (reward, kl, norm) in enumerate(values.tolist(), 1)
        )
    return run


def add_evaluations(run: Path, count: int) -> None:
    records = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    for record in records[:: -max(1, len(records) // count)]:
        record |= {f"eval/{name}": 0.9 * record[name] for name in ("reward/mean", "kl/sequence")}
    (run / "metrics.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def write_many_runs(runs: Path, count: int, steps: int) -> Path:
    """Five different ones with all 25 metrics and 20 evaluations. The others share their files."""
    for number in range(count):
        if number < 5:
            add_evaluations(write_run(runs / f"run-{number}", steps, 0, seed=number), 20)
        else:
            shutil.copytree(runs / f"run-{number % 5}", runs / f"run-{number}", copy_function=os.link)
    return runs / "run-0"


def frame_times(*arguments: object, runs: Path, count: int) -> Results:
    stats, probes = {}, []
    for scale in (1, 2):
        seen = probe(*arguments, runs=runs, scale=scale)
        assert seen["runs"] == count and not seen.get("frames_without_spike"), seen
        stats[f"frame_ms_at_{scale}x"] = 1000 * float(np.percentile(seen["frames_s"], 95))
        probes.append(seen)
    return stats | {"frame_ms": max(stats.values()), "frames": len(probes[0]["frames_s"])} | costs(*probes)


def pan_and_zoom(run: Path, steps: int, count: int) -> Results:
    return frame_times("frames", run, steps, spike_step(steps), SPIKE, runs=run.parent, count=count)


def compare(runs: Path, steps: int, count: int) -> Results:
    write_many_runs(runs, count, steps)
    return frame_times("compare", steps, *sorted(runs.iterdir()), runs=runs, count=count)


def ledger(runs: Path, prompts: int) -> Results:
    """The first opening also builds the sample index, and lists the prompts as it goes."""
    run = write_ledger_run(runs / "ledger", prompts)
    cold, again = (probe("ledger", run, prompts, runs=runs) for _ in range(2))
    return {
        "ledger_open_s": max(cold["first_rows_s"], again["first_rows_s"], again["all_rows_s"]),
        "index_s": cold["all_rows_s"],
        "sort_s": again["sort_s"],
        "scroll_s": again["scroll_s"],
    } | costs(cold, again)


def table(runs: Path, count: int) -> Results:
    write_table_runs(runs, count)
    seen = probe("table", count, runs=runs)
    assert (seen["rows"], seen["matches"]) == (count + 1, count // len(RATES)), seen
    return {"table_open_s": seen["table_s"], "filter_s": seen["filter_s"]} | costs(seen)


def step_ends(run: Run, seconds: float) -> dict[int, float]:
    """When each step's record was written, on the monotonic clock. A step that went by unseen is skipped."""
    file, ends, size = run.folder / "metrics.jsonl", {}, 0
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or len(ends) < 3:
        assert time.monotonic() < deadline + 120, "the run makes no steps"
        if (state := file.stat()).st_size != size:
            size = state.st_size
            last = file.read_bytes()[:size].rsplit(b"\n", 2)[-2]
            ends[json.loads(last)["step"]] = state.st_mtime - time.time() + time.monotonic()
        time.sleep(0.02)
    return ends


def seconds_per_step(ends: dict[int, float]) -> float:
    return (ends[max(ends)] - ends[min(ends)]) / (max(ends) - min(ends))


def watch(run: Run, seconds: float) -> tuple[dict[int, float], Results]:
    began = time.monotonic()
    with subprocess.Popen(
        [PROBE, "live", run.folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as window:
        assert window.stdout.readline() == b"attached\n"
        time.sleep(1.5)  # for it to index the samples that were made without it
        ends = step_ends(run, seconds)
        time.sleep(0.5)
        seen = json.loads(window.communicate()[0])
    return ends, seen | {"open_s": seen["first_curves_at"] - began}


def live(runs: Path, rounds: int, seconds: float) -> Results:
    """One run of the `offline` preset, without a window and with one in turn."""
    threads = max(1, min(4, len(os.sched_getaffinity(0)) - 1))
    settings = {"steps": 100_000, "devices.ranks": 1, "devices.threads": threads}
    run = Run(runs / "live").train(settings | {"eval.every": 0, "checkpoint.every": 0}, "--detach")
    try:
        run.wait_for(lambda status: status["step"] >= 3)
        alone, watched = [step_ends(run, seconds)], []
        for _ in range(rounds):
            watched.append(watch(run, seconds))
            alone.append(step_ends(run, seconds))
    finally:
        reins("stop", run.folder)
    took = {record["step"]: record.get("time/step") for record in run.records("metrics")}
    # A rank starts a step after the record before it, so it cannot have finished it earlier than this.
    latencies = [
        dict(seen["painted"]).get(step + 1, np.inf) - (end + took[step + 1])
        for ends, seen in watched
        for step, end in ends.items()
        if step < max(ends)
    ]
    ratios = [
        seconds_per_step(ends) / statistics.mean(map(seconds_per_step, alone[i : i + 2]))
        for i, (ends, _) in enumerate(watched)
    ]
    # Everything between two steps: passing the records on, writing them, and the alerts.
    recording = statistics.mean(
        seconds_per_step(ends) / statistics.mean(took[step + 1] for step in range(min(ends), max(ends)))
        for ends in alone
    )
    return {
        "latency_p95_ms": 1000 * float(np.percentile(latencies, 95, method="higher")),
        "steps_timed": len(latencies),
        "step_ms": 1000 * statistics.mean(map(seconds_per_step, alone)),
        "open_s": max(seen["open_s"] for _, seen in watched),
        "recording_percent": 100 * (recording - 1),
        "window_percent": 100 * (statistics.mean(ratios) - 1),
        "window_error_percent": 100 * statistics.stdev(ratios) / rounds**0.5,
        "cost_percent": 100 * (recording * statistics.mean(ratios) - 1),
        "memory_mb": max(seen["memory_mb"] for _, seen in watched),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a fiftieth of the size, to try the benchmark")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=["large", "tenth", "long_curve", "overlay", "compare", "table", "ledger", "live"],
    )
    options = parser.parse_args()
    shrink = 50 if options.small else 1
    steps, samples, points = 40_000 // shrink, 1_000_000 // shrink, 1_000_000 // shrink
    cases = {
        "large": lambda runs: open_and_search(runs, steps, samples),
        "tenth": lambda runs: open_and_search(runs, steps // 10, samples // 10),
        "long_curve": lambda runs: pan_and_zoom(write_long_run(runs / "long", points), points, 1),
        "overlay": lambda runs: pan_and_zoom(write_many_runs(runs, 50, points // 50), points // 50, 50),
        "compare": lambda runs: compare(runs, points // 50, 50),
        "ledger": lambda runs: ledger(runs, 100_000 // shrink),
        "table": lambda runs: table(runs, 1000 // shrink),
        "live": lambda runs: live(runs, *((2, 1.0) if options.small else (5, 4.0))),
    }
    subprocess.run(
        ["cmake", "--build", REINS.parents[1], "--target", PROBE.name], stdout=sys.stderr, check=True
    )
    results = {}
    with tempfile.TemporaryDirectory() as scratch, display() as screen:
        for name in ("REINS_RUNS", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
            os.environ[name] = f"{scratch}/{name}"
        os.environ.update(REINS_THEME="light", HF_HUB_OFFLINE="1")
        for name in options.only or cases:
            results[name] = report(name, cases[name](Path(scratch) / name))
    keys = ["latency_p95_ms", "frame_ms", "open_s", "search_s", "stall_ms", "memory_mb"]
    keys += ["service_mb", "reader_mb", "cost_percent", "table_open_s", "ledger_open_s"]
    worst = {key: max((case[key] for case in results.values() if key in case), default=None) for key in keys}
    overlaid = [results[name]["frame_ms"] for name in ("overlay", "compare") if name in results]
    worst["overlay_frame_ms"] = max(overlaid, default=None)
    print(json.dumps(worst | {"display": screen} | results))


if __name__ == "__main__":
    main()
