"""Two steps of each algorithm and mode on the GPU, against the same steps on one CPU rank in float32."""

import json
import math
from dataclasses import dataclass, field
from functools import partial

from items import Failed, Item, require
from small_jobs import small_job

# The gradient and the second step's change of the weights are relative to their norms. The others are the
# largest difference for any token or sample, with the temperature taken out.
FLOAT32_BOUNDS = {"gradient": 1e-4, "update": 3e-4, "logprob": 1e-4, "ratio": 1e-3, "reward": 1e-3}
# Three times the worst case on simulated GPUs, whose sums have another order than a real GPU's.
BFLOAT16_BOUNDS = {"gradient": 0.05, "update": 0.075, "logprob": 0.11, "ratio": 0.06, "reward": 0.05}

# The precision, the backend that must serve, and the environment that picks it.
MODES = {
    "bfloat16": ("bfloat16", "cuda", {}),
    "float32": ("float32", "cuda", {"REINS_KERNELS": "cuda"}),
    "libtorch": ("float32", "libtorch", {}),
}
SAMPLING = {
    "float32": {"generation.temperature": 0.7, "generation.top_k": 40, "generation.top_p": 0.9},
    # Gradients compare only over the same samples. At this temperature bfloat16's rounding rarely changes a
    # token, and it reaches the gradient and the rescaled log-probabilities as at any other.
    "bfloat16": {"generation.temperature": 100},
}
# A near-tie can change a sample. Another seed then decides.
SEEDS = 3

GRPO = {"name": "grpo", "kl": {"coef": 0.1}}
DAPO = {"name": "grpo", "resample": 2, "mask_truncated": True, "clip_high": 0.28, "ratio": "sequence"}
# Rare enough that some groups have equal rewards.
RARE_REWARD = {"rewards": [{"type": "regex", "pattern": "[c-h]"}]}
LORA = {"policy.lora": {"rank": 8}, "optimizer.lr": 1e-2}
NF4 = LORA | {"policy.quantization": "nf4"}
FULL = {"devices.sharding": "full"}
# The scheduler admits a sequence with space for 64 tokens, so only longer responses can be pre-empted.
LONG = {"generation.max_new_tokens": 88, "generation.min_new_tokens": 82, "data.max_prompt_tokens": 32}


@dataclass
class Case:
    algorithm: dict
    settings: dict = field(default_factory=dict)
    gpu_settings: dict = field(default_factory=dict)  # these must not change the result
    family: str = "llama"
    resumes: bool = False
    modes: tuple = ("bfloat16", "float32")


CASES = {
    "algorithm/grpo": Case(GRPO, modes=tuple(MODES)),
    "algorithm/ppo": Case({"name": "ppo"}, modes=tuple(MODES)),
    "algorithm/critic": Case({"name": "ppo", "critic": {"lr": 3e-3}}),
    "algorithm/dapo": Case(DAPO, RARE_REWARD),
    "algorithm/rloo": Case({"name": "rloo"}),
    "algorithm/reinforce++": Case({"name": "reinforce++", "score": {"scale": True}}),
    "algorithm/sft": Case({"name": "sft"}),
    "algorithm/reward_model": Case({"name": "reward_model"}),
    "algorithm/dpo": Case({"name": "dpo"}),
    "family/qwen2-window": Case(GRPO, family="qwen2"),
    "family/qwen3": Case(GRPO, gpu_settings={"policy.gradient_checkpointing": True}, family="qwen3"),
    "family/gpt2": Case(GRPO, family="gpt2"),
    "lora": Case(GRPO, LORA),
    "nf4": Case(GRPO, NF4),
    "sharding/optimizer": Case(GRPO, gpu_settings={"devices.sharding": "optimizer", "batch.micro": 2}),
    "sharding/full": Case(GRPO, gpu_settings=FULL | {"batch.micro": 2}, modes=tuple(MODES)),
    "sharding/layer": Case(GRPO, gpu_settings=FULL | {"devices.gather": "layer"}),
    "sharding/nf4": Case(GRPO, NF4, FULL),
    "offload": Case(GRPO, gpu_settings={"devices.offload": True}),
    "preemption": Case(GRPO, LONG, {"generation.cache_tokens": 176}, modes=("float32",)),
    "resume": Case(GRPO, gpu_settings=FULL, resumes=True),
}


def relative_difference(ours, theirs):
    return math.dist(ours, theirs) / math.hypot(*theirs)


def largest(differences):
    values = [abs(float(value)) for value in differences]
    return math.nan if any(map(math.isnan, values)) else max(values)


def require_within(errors, bounds):
    """Returns the errors as text."""
    over = [name for name, error in errors.items() if not error <= bounds[name]]
    found = ", ".join(
        f"{name} {error:.1e}" + (f" (over {bounds[name]})" if name in over else "")
        for name, error in errors.items()
    )
    require(not over, found)
    return found


def last_update(run):
    return [new - old for new, old in zip(run.tensors(2, "weights"), run.tensors(1, "weights"), strict=True)]


def sorted_samples(run):
    return sorted(run.records("samples"), key=lambda sample: sample["id"])


def token_ids(run):
    return [sample["tokens"]["ids"] for sample in sorted_samples(run)]


def errors_of(gpu, cpu, temperature):
    errors = {
        "gradient": relative_difference(gpu.tensors(2, "first_moment"), cpu.tensors(2, "first_moment")),
        "update": relative_difference(last_update(gpu), last_update(cpu)),
    }
    pairs = list(zip(sorted_samples(gpu), sorted_samples(cpu), strict=True))
    logprobs = [
        float(ours) - theirs
        for sample, expected in pairs
        for name in ("logprob", "ref_logprob")
        for ours, theirs in zip(sample["tokens"][name] or [], expected["tokens"][name] or [], strict=True)
    ]
    if logprobs:
        errors["logprob"] = temperature * largest(logprobs)
    if pairs[0][1]["reward"] is not None:
        errors["reward"] = largest(sample["reward"] - expected["reward"] for sample, expected in pairs)
    if "policy/first_ratio_error" in cpu.records("metrics")[0]:
        errors["ratio"] = temperature * largest(m["policy/first_ratio_error"] for m in gpu.records("metrics"))
    return errors


def train_both(case, mode, job, task, machine):
    precision, kernels, env = MODES[mode]
    gpu = machine.run_on_ranks(task, f"gpu-{job['seed']}", env)
    gpu.train(job | case.gpu_settings | {"policy.precision": precision, "steps": 1 if case.resumes else 2})
    if case.resumes:
        gpu.require_kernels(kernels)
        gpu.resume({"steps": 2})
    gpu.require_kernels(kernels)
    cpu = machine.run_on("cpu", task, f"cpu-{job['seed']}")
    return gpu, machine.once(json.dumps(job), lambda: cpu.train(job | {"devices.threads": 1}))


def compare(case, mode, task, machine):
    precision = MODES[mode][0]
    job = small_job(machine, case.algorithm, case.family) | case.settings
    if "generation" in job:
        job |= SAMPLING[precision]
    for seed in range(SEEDS):
        gpu, cpu = train_both(case, mode, job | {"seed": seed}, task, machine)
        if token_ids(gpu) == token_ids(cpu):
            break
    else:
        raise Failed(f"its samples differ from the CPU's, with each of {SEEDS} seeds")

    if "generation" in job:
        first_kl = gpu.records("metrics")[0]["kl/sequence"]
        require(first_kl == 0, f"the KL at step 1 is {first_kl}")
    if "generation.cache_tokens" in case.gpu_settings:
        require(any("response/preempted" in m for m in gpu.records("metrics")), "no sequence was pre-empted")
    errors = errors_of(gpu, cpu, job.get("generation.temperature", 1))
    found = require_within(errors, FLOAT32_BOUNDS if precision == "float32" else BFLOAT16_BOUNDS)
    return found + (f"; with seed {seed}, after samples differed" if seed else "")


def items(small):
    return [
        Item(f"{name}/{mode}", partial(compare, case, mode), 90, needs_ranks=True)
        for mode in MODES
        for name, case in CASES.items()
        if mode in case.modes
    ]
