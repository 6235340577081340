"""Reins against TRL on the same work, taking steps in turn."""

import argparse
import json
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import torch
from trainers import PHASES, Reins, Trl
from work import JOBS


def best_rate(work):
    """FLOP/s of the fastest of PyTorch's ways, on a shape that suits it."""
    torch.set_num_threads(work.threads)
    rows, inner, columns = (8192,) * 3 if work.device == "cuda" else (1024, 768, 3072)
    left, right = (
        torch.randn(size, inner, device=work.device).to(getattr(torch, work.precision))
        for size in (rows, columns)
    )
    ways = [lambda: left @ right.t()]
    if work.device == "cpu" and (work.precision == "float32" or torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        packed = torch.ops.mkldnn._reorder_linear_weight(right, rows)
        ways.append(lambda: torch.ops.mkldnn._linear_pointwise(left, packed, None, "none", [], ""))
    times = []
    for way in ways * 20:
        start = time.perf_counter()
        way()[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * rows * inner * columns / min(times)


def measure(work, steps):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = Path(scratch)
        trainers = {
            "trl": stack.enter_context(closing(Trl(work, steps, folder))),
            "reins": stack.enter_context(closing(Reins(work, 1, folder))),
        }
        if work.device == "cpu" and work.threads > 1:
            trainers["two_ranks"] = stack.enter_context(closing(Reins(work, 2, folder)))
        taken = {name: [] for name in trainers}
        rates = []
        for _ in range(steps):
            for name, trainer in trainers.items():
                taken[name].append(trainer.step())
            rates.append(best_rate(work))

    tokens = len(work.prompt_tokens) * work.samples_per_prompt * work.new_tokens
    results = {}
    for name, its in taken.items():
        assert all(step["tokens"] == tokens for step in its), (name, its)
        results[name] = {phase: statistics.median(step[phase] for step in its) for phase in PHASES}
        results[name] |= {"peak_gb": its[-1]["peak_bytes"] / 1e9}
        results[name] |= {"share_of_best": work.flops() / results[name]["step"] / max(rates)}
        print(f"  {name:10}", "  ".join(f"{key} {value:.2f}" for key, value in results[name].items()))
    if "two_ranks" in results:
        results["two_ranks_over_one"] = results["two_ranks"]["step"] / results["reins"]["step"]
    print(f"  {work.flops() / 1e12:.2f} TFLOP a step; at best {max(rates) / 1e9:.0f} GFLOP/s", flush=True)
    return results | {"best_gflops": max(rates) / 1e9, "tflop": work.flops() / 1e12}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--jobs", nargs="+", choices=list(JOBS), default=list(JOBS))
    parser.add_argument("--precisions", nargs="+", choices=["float32", "bfloat16"])
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--new-tokens", type=int, help="in place of 24 and 48; distilgpt2 has room for 1,000")
    given = parser.parse_args()
    if given.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU here. Run it on cpu.")

    # Without instructions for it, PyTorch multiplies bfloat16 so slowly that the ratio would say nothing.
    has_bfloat16 = given.device == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    if not has_bfloat16 and not given.precisions:
        print("PyTorch has no bfloat16 kernels for this processor, so that precision is skipped.")
    precisions = given.precisions or ["float32"] + ["bfloat16"] * has_bfloat16

    cases = {}
    for job in given.jobs:
        for precision in precisions:
            print(job, precision, flush=True)
            work = replace(JOBS[job], precision=precision, device=given.device, threads=given.threads)
            work.new_tokens = given.new_tokens or work.new_tokens
            cases[f"{job}_{precision}"] = measure(work, given.steps)

    def lowest(phase, prefix=""):
        return min(
            its["trl"][phase] / its["reins"][phase] for name, its in cases.items() if name.startswith(prefix)
        )

    speedups = {f"{job}_speedup": lowest("step", job) for job in given.jobs}
    print(json.dumps(speedups | {"generate_speedup": lowest("generate")} | cases))


if __name__ == "__main__":
    main()
