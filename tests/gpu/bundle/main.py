"""Tests Reins on this machine's GPUs (check), or times it against its targets (bench)."""

import argparse
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import bench
import check_diagnoses
import check_explain
import check_kernels
import check_training
from items import Failed, Task, run_items
from machine import Machine
from report import Report

# Leaves time to end the processes and remove the files within eight minutes.
LONGEST_SECONDS = 450


def parse_arguments():
    parser = argparse.ArgumentParser(prog="run.sh", description=__doc__)
    parser.add_argument("part", choices=["check", "bench"])
    parser.add_argument(
        "names", nargs="*", metavar="ITEM", help="an item, or some of its name's parts, as in dpo/bfloat16"
    )
    parser.add_argument("--small", action="store_true", help="tiny shapes in place of the real ones")
    parser.add_argument("--list", action="store_true", help="print the items' names, and run nothing")
    parser.add_argument("--jobs", type=int, help="checks that run at once; by default 2 to 4, by the cores")
    parser.add_argument("--seconds", type=float, default=LONGEST_SECONDS, help="an earlier deadline")
    parser.add_argument("--scratch", type=Path, required=True, help=argparse.SUPPRESS)
    given = parser.parse_intermixed_args()
    if given.jobs is not None and given.jobs < 1:
        parser.error("--jobs must be at least 1")

    checks = [check_kernels, check_training, check_explain, check_diagnoses]
    modules = [bench] if given.part == "bench" else checks
    items = [item for module in modules for item in module.items(given.small)]
    for name in given.names:
        if not any(item.matches(name) for item in items):
            parser.error(f"no item is named {name}; --list prints the names")
    return given, [item for item in items if not given.names or any(map(item.matches, given.names))]


def main():
    given, items = parse_arguments()
    if given.list:
        print("\n".join(item.name for item in items))
        return 0
    deadline = time.monotonic() + min(given.seconds, LONGEST_SECONDS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report = Report(Path(os.environ.get("OUT") or tempfile.mkdtemp(prefix="reins-report-")), given.part)
    machine = Machine(Path(__file__).resolve().parent.parent, given.scratch)
    try:
        with Task("machine", given.scratch, min(deadline, time.monotonic() + 60)) as task:
            machine.inspect(task)
    except Failed as failure:
        report.add("machine", "FAILED", str(failure), log=task.logs())
        return report.finish()
    report.note(machine.describe() + (" Small shapes." if given.small else ""))

    jobs = 1
    if given.part == "check":
        jobs = given.jobs or min(4, max(2, len(os.sched_getaffinity(0)) // 4))
        if any(item.needs_ranks for item in items):
            machine.choose_ranks(report, deadline)
    run_items(items, machine, report, deadline, jobs)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
