"""`reins explain` on the GPU, against a replay of the same step on one CPU rank in float32."""

from functools import partial

from check_training import FULL, GRPO, MODES, NF4, Case, largest, relative_difference, require_within
from items import Item, require
from small_jobs import small_job

# The largest difference in a sample's or a term's share, and that of the tokens' changes relative to their
# norm. In bfloat16, three times the worst case on simulated GPUs.
BOUNDS = {
    "float32": {"share": 1e-3, "residual": 1e-3, "change": 1e-3},
    "bfloat16": {"share": 0.01, "residual": 0.015, "change": 0.14},
}

CASES = {
    "grpo": Case(GRPO, modes=tuple(MODES)),
    "critic": Case({"name": "ppo", "critic": {"lr": 3e-3}}, FULL, modes=("bfloat16",)),
    "nf4": Case(GRPO, NF4, modes=("bfloat16",)),
    "dpo": Case({"name": "dpo"}, {"devices.sharding": "optimizer"}, modes=("bfloat16",)),
}


def shares(explanation):
    samples = [sample["gradient_share"] for sample in explanation["samples"]]
    return samples + [term["share"] for term in explanation["terms"] if term["name"] != "baseline"]


def token_changes(explanation):
    return [change for sample in explanation["samples"] for change in sample["token_changes"]]


def compare(case, mode, task, machine):
    precision, kernels, env = MODES[mode]
    run = machine.run_on_ranks(task, "run", env)
    run.train(small_job(machine, case.algorithm) | case.settings | {"policy.precision": precision})
    run.require_kernels(kernels)
    gpu = run.explain(2, {})
    require(gpu["check"]["matches"], gpu["check"].get("text"))
    cpu = machine.run_on("cpu", task, "run").explain(2, {"policy.precision": "float32", "devices.threads": 1})
    errors = {
        "share": largest(ours - theirs for ours, theirs in zip(shares(gpu), shares(cpu), strict=True)),
        "residual": largest([gpu["residual"]]),
        "change": relative_difference(token_changes(gpu), token_changes(cpu)),
    }
    return require_within(errors, BOUNDS[precision])


def items(small):
    return [
        Item(f"explain/{name}/{mode}", partial(compare, case, mode), 90, needs_ranks=True)
        for name, case in CASES.items()
        for mode in case.modes
    ]
