"""Inspects an installation with `reins doctor` and the system's tools."""

import json
import subprocess

from programs import reins


def findings(*flags, expect=0, env=None):
    report = json.loads(reins("doctor", "--json", *flags, expect=expect, env=env).stdout)
    assert report["ok"] == (expect == 0)
    assert all(check["fix"] for check in report["checks"] if check["level"] in ("warning", "error"))
    return {check["name"]: check for check in report["checks"]}


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout
