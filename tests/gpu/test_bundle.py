"""The bundle for a GPU machine, on simulated GPUs and a Python that has only torch."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from gpu.simulator import simulated
from programs import REINS, ROOT
from torch.utils.flop_counter import FlopCounterMode

pytestmark = pytest.mark.slow

ABSENT = ("numpy", "pytest", "safetensors", "tokenizers", "transformers", "peft", "datasets", "trl")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a bundle")
    subprocess.run([ROOT / "tests/gpu/bundle.sh", folder, REINS.parent.parent], check=True)
    return folder


@pytest.fixture
def run(bundle, tmp_path):
    """Returns the exit status, the report, and each item's status. Nothing may be left behind."""
    for name in ("site", "scratch", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(f"import sys\nsys.modules |= dict.fromkeys({ABSENT})\n")

    def run(gpus, part, *arguments, bundle=bundle, **variables):
        env = simulated(gpus) | variables
        env |= {"PATH": os.defpath, "PYTHON": sys.executable, "PYTHONPATH": tmp_path / "site"}
        env |= {"HOME": tmp_path / "elsewhere", "TMPDIR": tmp_path / "scratch", "OUT": tmp_path / "out"}
        before = sorted(bundle.rglob("*"))
        done = subprocess.run([bundle / "run.sh", part, "--small", *arguments], env=env, cwd=env["HOME"])
        assert sorted(bundle.rglob("*")) == before
        assert not [*(tmp_path / "scratch").iterdir(), *(tmp_path / "elsewhere").iterdir()]
        assert not processes_in(tmp_path / "scratch")
        report = (tmp_path / "out" / f"{part}.txt").read_text()
        statuses = re.findall(r"^(ok|skipped|FAILED) +(\S+)", report, re.MULTILINE)
        return done.returncode, report, {name: status for status, name in statuses}

    return run


def processes_in(folder):
    def working_folder(process):
        try:
            return os.readlink(process / "cwd")
        except OSError:
            return ""

    return [
        process for process in Path("/proc").glob("[0-9]*") if working_folder(process).startswith(str(folder))
    ]


def listed(bundle, part):
    env = os.environ | {"PYTHON": sys.executable}
    return subprocess.check_output([bundle / "run.sh", part, "--list"], env=env, text=True).split()


def test_it_is_small_and_needs_no_library_of_the_system_but_glibc(bundle, tmp_path):
    assert sum(file.stat().st_size for file in bundle.rglob("*")) <= 35 << 20
    subprocess.run(["tar", "-xzf", bundle / "programs.tar.gz", "-C", tmp_path], check=True)
    assert (tmp_path / "lib/reins/libreins-cuda.so").exists()
    libtorch = Path(torch.__file__).parent
    for program in ("reins", "reins-rank"):
        env = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_LIBRARY_PATH": libtorch / "lib"}
        loaded = subprocess.check_output([tmp_path / "bin" / program], env=env, text=True)
        for name, file in re.findall(r"(\S+) => (\S+)", loaded):
            is_brought = file.startswith((str(tmp_path), str(libtorch.parent)))
            assert is_brought or re.match(r"lib(c|m|dl|rt|pthread|resolv|util)\.so", name), (name, file)


def test_every_check_passes_on_two_gpus(bundle, run):
    status, report, statuses = run(2, "check")
    assert statuses == dict.fromkeys(["ranks", *listed(bundle, "check")], "ok")
    assert status == 0
    assert "simulated" in report.splitlines()[0]
    assert "two NCCL ranks on two GPUs" in report


def test_two_ranks_share_the_only_gpu(run):
    status, report, statuses = run(1, "check", "sharding/full/bfloat16", "dead")
    assert statuses == {"ranks": "ok", "sharding/full/bfloat16": "ok", "diagnosis/dead": "ok"}
    assert status == 0
    assert "two NCCL ranks on one GPU" in report
    assert "Rank 1 was killed" in report


def test_one_rank_is_used_if_two_cannot_share_the_gpu(bundle, run, tmp_path):
    broken = shutil.copytree(bundle, tmp_path / "broken")
    (broken / "python/rank_wrapper.py").write_text("raise SystemExit(1)")
    status, report, statuses = run(1, "check", "sharding/full/libtorch", "mismatch", bundle=broken)
    assert statuses == {"ranks": "skipped", "sharding/full/libtorch": "ok", "diagnosis/mismatch": "skipped"}
    assert status == 0
    assert "the checks take one rank" in report


def test_a_wrong_kernel_fails_its_checks_and_the_others_still_run(run, tmp_path):
    names = ("kernels/llama-8b/bfloat16", "algorithm/sft/bfloat16", "algorithm/grpo/libtorch")
    status, report, statuses = run(1, "check", "--jobs", "1", *names, REINS_SIMULATED_FAULT="wrong-kernel")
    assert [statuses[name] for name in names] == ["FAILED", "FAILED", "ok"]
    assert status == 1
    assert "is off by" in report
    assert "it took the libtorch backend, not cuda" in report
    assert "logs/rank-0.log" in (tmp_path / "out/check-failures.log").read_text()


def test_a_part_ends_at_its_deadline_and_names_what_is_left(bundle, run):
    status, report, statuses = run(2, "check", "--seconds", "6")
    assert status == 1
    assert statuses.keys() == {"ranks", *listed(bundle, "check")}
    assert "not run: the time was up" in report
    assert int(re.search(r"failed, in (\d+) s", report)[1]) < 6 + 10


def test_the_bench_has_every_row_and_judges_no_simulated_time(bundle, run):
    status, report, statuses = run(2, "bench")
    assert statuses == dict.fromkeys(listed(bundle, "bench"), "ok") | {"trl": "skipped"}
    assert status == 0
    assert "Python lacks trl" in report
    assert "simulated" in report.splitlines()[0]
    targets = re.findall(r"\[target (.*): (.*)\]", report)
    assert {target for target, _ in targets} >= {"60%", "25%", "45%", "11,900 tokens/s"}
    assert {verdict for _, verdict in targets} == {"not judged"}


@pytest.mark.parametrize(
    "is_simulated, value, verdict", [(True, 0.9, "not judged"), (False, 0.6, "met"), (False, 0.59, "MISSED")]
)
def test_a_target_is_judged_on_a_real_gpu_only(monkeypatch, is_simulated, value, verdict):
    monkeypatch.syspath_prepend(ROOT / "tests/gpu/bundle")
    # tests/bench has the same name.
    bench = runpy.run_path(ROOT / "tests/gpu/bundle/bench.py")["Bench"](False, 256, 512, 16_384, 1024)
    machine = SimpleNamespace(simulated=is_simulated)
    assert bench.beside(machine, value, 0.6, "{:.0%}") == f"[target 60%: {verdict}]"


def test_the_floors_agree_with_transformers_and_pytorchs_count(monkeypatch):
    from transformers import AutoConfig, AutoModelForCausalLM

    monkeypatch.syspath_prepend(ROOT / "tests/gpu/bundle")
    from floors import decode_step_bytes, update_flops
    from shapes import LLAMA_8B

    # The meta device computes no values, so the real shapes cost nothing.
    config, length = LLAMA_8B | {"num_hidden_layers": 2}, 64
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**config), attn_implementation="eager")
        with FlopCounterMode(display=False) as counter:
            output = model(torch.zeros(1, length, dtype=torch.long))
            output.logits.sum().backward()
    counts = counter.get_flop_counts()["Global"]
    # Eager attention also multiplies the half that the causal mask hides.
    expected = counts[torch.ops.aten.mm] + counts[torch.ops.aten.bmm] / 2
    assert update_flops(config, 1, length) == pytest.approx(expected, rel=1e-6)

    weights = sum(module.weight.numel() for module in model.modules() if isinstance(module, torch.nn.Linear))
    cache = sum(layer.keys.numel() + layer.values.numel() for layer in output.past_key_values.layers)
    assert decode_step_bytes(config, 1, length) == 2 * (weights + cache)
