"""Runs `reins import`."""

import json

from programs import reins, set_flags

DDP = "{{compute_environment: LOCAL_MACHINE, distributed_type: MULTI_GPU, num_processes: {}, gpu_ids: '{}'}}"


def imported(*files, settings=None):
    """The configuration, and the notes by their key."""
    answer = json.loads(reins("import", *files, *set_flags(settings or {}), "--json").stdout)
    notes = {}
    for note in answer["notes"]:
        notes[note["key"]] = notes.get(note["key"], "") + note["message"]
    return answer["config"], notes


def refusal(*files, settings=None):
    done = reins("import", *files, *set_flags(settings or {}), expect=2)
    assert done.stdout == ""
    return done.stderr
