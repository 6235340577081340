"""Times Reins on random weights of real models' shapes, beside its targets for an H100."""

import json
import random
import string
import sys
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from floors import decode_step_bytes, layer_cache_bytes, update_flops
from items import Item, Skipped, require
from random_models import write_model
from runs import write_rows
from shapes import MODELS, kernel_shapes, tiny

LORA_RANK = 16
GROUP = 8
PROMPT_TOKENS = 8


@dataclass
class Bench:
    small: bool
    rows: int
    context: int
    sequence: int
    trl_new_tokens: int

    def config(self, name):
        return tiny(MODELS[name]) if self.small else MODELS[name]

    def model(self, name, task, machine):
        folder = machine.scratch / "models" / name
        return machine.once(name, lambda: write_model(folder, self.config(name), 0.02, task.keep_deadline))

    def beside(self, machine, value, target, form):
        """A target is not judged on small shapes or simulated GPUs, and missing it is no failure."""
        verdict = "not judged" if self.small or machine.simulated else "met" if value >= target else "MISSED"
        return f"[target {form.format(target)}: {verdict}]"

    def ceilings(self, task, machine):
        # Python's torch sees no simulated GPU, whose work is the CPU's anyway.
        device = "cpu" if machine.simulated else "cuda"
        sizes = (1 << 24, 128) if self.small or machine.simulated else (1 << 32, 8192)
        command = [sys.executable, machine.bundle / "python/ceilings.py", device, *sizes]
        return machine.once("ceilings", lambda: task.run(command, machine.env).json_lines()[0])


def random_texts(lengths):
    draws = random.Random(0)
    return ["".join(draws.choices(string.ascii_lowercase, k=length)) for length in lengths]


def grpo_job(task, model, prompts, new_tokens, lora):
    """As tests/bench/trl sets TRL up."""
    return {
        "policy": {"model": model, "lora": {"rank": LORA_RANK, "alpha": 32} if lora else None},
        "data": {"train": write_rows(task.folder / "prompts.jsonl", [{"prompt": text} for text in prompts])},
        "generation": {"max_new_tokens": new_tokens, "min_new_tokens": new_tokens},
        "rewards": [{"type": "length", "unit": "characters"}],
        "algorithm": {"name": "grpo", "kl": {"coef": 0.04, "target": None}},
        "batch": {"prompts": len(prompts), "samples_per_prompt": GROUP},
        "optimizer": {"lr": 1e-5},
        "samples": {"token_share": 0},
    }


def timed_step(task, machine, job, step, tokens):
    """The metrics of that step. The run is ended before it can save gigabytes."""
    run = machine.run_on("cuda", task, "run")
    run.start(job | {"steps": step + 1, "policy.precision": "bfloat16", "checkpoint.every": 0})
    run.wait_for_step(step)
    task.end_processes()
    run.require_kernels("cuda")
    metrics = run.records("metrics")[step - 1]
    counted = round(metrics["time/tokens_per_second"] * metrics["time/step"])
    require(counted == tokens, f"the step had {counted} tokens, not {tokens}")
    require(metrics["grad/skipped"] == 0, "the gradient was not finite")
    return metrics


def ceilings_row(bench, task, machine):
    ceilings = bench.ceilings(task, machine)
    return (
        f"{ceilings['bytes_per_second'] / 1e12:.3g} TB/s, {ceilings['flops'] / 1e12:.3g} TFLOP/s in bfloat16"
    )


def grpo_rows(name, lora, step, decode_target, update_target, bench, task, machine):
    """A decode step's time is linear in its context, so the mean over a response is that at its middle."""
    config, ceilings = bench.config(name), bench.ceilings(task, machine)
    new_tokens = 2 * (bench.context - PROMPT_TOKENS)
    prompts = random_texts([PROMPT_TOKENS] * (bench.rows // GROUP))
    job = grpo_job(task, bench.model(name, task, machine), prompts, new_tokens, lora)
    plan = machine.run_on("cuda", task, "plan").plan(job | {"policy.precision": "bfloat16"})
    metrics = timed_step(task, machine, job, step, bench.rows * new_tokens)

    # Prefill and graph capture count against the decode steps.
    decode = metrics["time/generate"] / new_tokens
    floor = decode_step_bytes(config, bench.rows, bench.context) / ceilings["bytes_per_second"]
    # The rest of the step, since the update's last kernels may run after time/update has been taken.
    update = metrics["time/step"] - sum(
        metrics[f"time/{phase}"] for phase in ("generate", "reward", "reference")
    )
    flops = update_flops(config, bench.rows, new_tokens, LORA_RANK if lora else 0)
    share = flops / update / ceilings["flops"]
    return "\n".join(
        [
            f"decode step, {bench.rows} rows of {bench.context}{', LoRA' if lora else ''}: "
            f"{1e3 * decode:.3g} ms, {floor / decode:.0%} of the floor's {1e3 * floor:.3g} ms "
            + bench.beside(machine, floor / decode, decode_target, "{:.0%}"),
            f"update: {bench.rows * new_tokens / update:,.0f} tokens/s, {share:.0%} of the bfloat16 rate"
            + (" " + bench.beside(machine, share, update_target, "{:.0%}") if update_target else ""),
            f"step {step}: {metrics['time/step']:.3g} s, reference {metrics['time/reference']:.3g} s, "
            f"ratio error {metrics['policy/first_ratio_error']:.2g}, "
            f"cache {plan['cache_tokens']:,} tokens, pass {plan['pass_tokens']:,}",
        ]
    )


def long_update_row(bench, task, machine):
    """With recomputation, as prime-rl measured it."""
    name, sequences = "qwen3-0.6b", 2
    config, ceilings = bench.config(name), bench.ceilings(task, machine)
    # The EOS token completes each text, and the first token is not predicted.
    texts = [{"text": text} for text in random_texts([bench.sequence - 1] * sequences)]
    tokens = sequences * (bench.sequence - 1)
    job = {
        "policy": {"model": bench.model(name, task, machine), "gradient_checkpointing": True},
        "data": {"train": write_rows(task.folder / "texts.jsonl", texts), "max_tokens": bench.sequence},
        "algorithm": {"name": "sft"},
        "batch": {"prompts": sequences, "micro": 1},
        "samples": {"token_share": 0},
    }
    seconds = timed_step(task, machine, job, 3, tokens)["time/step"]
    share = update_flops(config, sequences, bench.sequence) / seconds / ceilings["flops"]
    return (
        f"update, whole, sequences of {bench.sequence:,}, recomputed: {tokens / seconds:,.0f} tokens/s, "
        f"{share:.0%} of the bfloat16 rate "
        + bench.beside(machine, tokens / seconds, 11_900, "{:,} tokens/s")
    )


def attention_row(name, bench, task, machine):
    config, ceilings = bench.config(name), bench.ceilings(task, machine)
    shapes = kernel_shapes(config) | {"precision": "bfloat16", "rows": bench.rows, "tokens": bench.context}
    (seconds,) = machine.rank_program(task, "time-attention", shapes).json_lines()
    own, flash = seconds["own_seconds"], seconds["flash_seconds"]
    floor = layer_cache_bytes(config, bench.rows * bench.context) / ceilings["bytes_per_second"]
    return (
        f"a layer's decode attention: own {1e6 * own:,.0f} us, flash {1e6 * flash:,.0f} us, "
        f"floor {1e6 * floor:,.0f} us: {flash / own:.2f}x flash "
        + bench.beside(machine, flash / own, 1, "{}x")
    )


def trl_row(bench, task, machine):
    """The second step of each, on the prompts' lengths of tests/bench/trl."""
    if missing := [name for name in ("trl", "transformers", "peft", "datasets") if not find_spec(name)]:
        raise Skipped(f"Python lacks {', '.join(missing)}")
    model, new_tokens = bench.model("qwen2.5-0.5b", task, machine), bench.trl_new_tokens
    prompts = random_texts([6, 9] if bench.small else [96, 117, 139, 160])
    tokens = len(prompts) * GROUP * new_tokens
    ours = timed_step(task, machine, grpo_job(task, model, prompts, new_tokens, True), 2, tokens)["time/step"]
    work = {
        "model": model,
        "prompts": prompts,
        "new_tokens": new_tokens,
        "samples_per_prompt": GROUP,
        "precision": "bfloat16",
        "device": "cpu" if machine.simulated else "cuda",
        "threads": 1,
        "steps": 2,
    }
    # With several GPUs in sight, transformers would spread the batch over them.
    env = machine.env | {"CUDA_VISIBLE_DEVICES": machine.env.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}
    command = [sys.executable, "-B", machine.bundle / "python/trl_trainer/grpo_trainer.py", json.dumps(work)]
    _, theirs = filter(None, task.run(command, env, stdin="\n\n").json_lines())
    require(theirs["tokens"] == tokens, f"TRL's step had {theirs['tokens']} tokens, not {tokens}")
    speedup = theirs["step"] / ours
    return (
        f"GRPO step, qwen2.5-0.5b with LoRA, {len(prompts) * GROUP} x {new_tokens:,} new tokens: "
        f"{ours:.3g} s, TRL {theirs['step']:.3g} s: {speedup:.1f}x "
        + bench.beside(machine, speedup, 5, "{}x")
    )


def items(small):
    bench = Bench(True, 8, 16, 128, 8) if small else Bench(False, 256, 512, 16_384, 1024)
    rows = [
        ("ceilings", ceilings_row, 60),
        ("attention/llama-8b", partial(attention_row, "llama-8b"), 60),
        ("attention/qwen2.5-0.5b", partial(attention_row, "qwen2.5-0.5b"), 60),
        ("grpo/qwen2.5-0.5b", partial(grpo_rows, "qwen2.5-0.5b", False, 2, 0.25, None), 100),
        ("sft/qwen3-0.6b", long_update_row, 100),
        # Its first step is so long that warming up does not show.
        ("grpo/llama-8b", partial(grpo_rows, "llama-8b", True, 1, 0.60, 0.45), 270),
        ("trl", trl_row, 270),
    ]
    return [Item(name, partial(row, bench), seconds) for name, row, seconds in rows]
