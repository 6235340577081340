"""Calls `reins explain`, with its kept results beside the run instead of in the user's cache."""

from programs import printed_rows, reins, set_flags


def cache_of(run):
    return {"XDG_CACHE_HOME": str(run.folder.parent / "cache")}


def explain_command(run, step, *flags, expect=0):
    return reins("explain", run.folder, "--step", step, *flags, expect=expect, env=cache_of(run))


def explain(run, step, settings=None):
    return printed_rows(explain_command(run, step, "--json", *set_flags(settings or {})))[-1]


def column(explanation, key):
    return [sample[key] for sample in explanation["samples"]]


def terms(explanation):
    return {term["name"]: term["share"] for term in explanation["terms"]}
