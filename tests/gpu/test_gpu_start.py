"""What a run makes of the GPUs that it finds: how many, which backend, and too little memory."""

import json
import os
import re
import struct
import subprocess

import pytest
import torch
from programs import REINS, Run, answers, reins, set_flags

ONE_STEP = {"steps": 1, "data.eval": None, "batch.prompts": 4, "devices.type": "cuda"}
BFLOAT16 = ONE_STEP | {"policy.precision": "bfloat16"}


def warnings_of(run):
    return [event["text"] for event in run.records("events") if event["type"] == "warning"]


def test_more_ranks_than_gpus_are_refused_and_hidden_gpus_do_not_count(gpus):
    def problems(ranks, **env):
        flags = set_flags({"devices.type": "cuda", "devices.ranks": ranks})
        return json.loads(reins("check", "offline", "--json", *flags, expect=2, env=env).stdout)["problems"]

    assert f"devices.ranks to {gpus}" in problems(gpus + 1)[0]["fix"]
    assert "CUDA_VISIBLE_DEVICES" in problems(1, CUDA_VISIBLE_DEVICES="")[0]["message"]


def test_auto_uses_every_gpu_and_float32_the_libtorch_backend(gpus, tmp_path):
    run = Run(tmp_path).train(ONE_STEP | {"devices": {}})
    assert [rank["device"] for rank in run.status()["ranks"]] == [f"cuda:{n}" for n in range(gpus)]
    assert run.json("manifest.json")["kernels"] == "libtorch"
    assert not any("backend" in text for text in warnings_of(run))


@pytest.mark.slow
def test_a_rank_reports_its_gpus_health(cuda, live):
    run = live(**cuda | {"batch.prompts": 2, "data.eval": None})
    rank = run.wait_for(lambda status: status["ranks"][0]["gpu"], 10)["ranks"][0]
    assert 0 < rank["memory_bytes"] < rank["gpu"]["memory_total_bytes"]
    assert 0 < rank["gpu"]["celsius"] < 120
    if torch.cuda.is_available():
        assert rank["gpu"]["memory_total_bytes"] >= torch.cuda.get_device_properties(0).total_memory


@pytest.mark.slow
@pytest.mark.parametrize("settings", [ONE_STEP, BFLOAT16], ids=["float32", "bfloat16"])
def test_turing_uses_the_libtorch_backend(simulate, tmp_path, settings):
    simulate(REINS_SIMULATED_CAPABILITY=75, REINS_KERNELS="cuda")
    assert Run(tmp_path).train(settings).json("manifest.json")["kernels"] == "libtorch"


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault, cause",
    [
        ("wrong-kernel", "on rank 1: its activation differs"),
        ("no-module", "cuModuleLoadData"),
        ("no-graph", "is capturing"),
    ],
)
def test_if_the_cuda_backend_fails_its_check_on_one_rank_all_fall_back_to_libtorch(
    simulate, tmp_path, fault, cause
):
    simulate(REINS_SIMULATED_FAULT=fault)
    run = Run(tmp_path / "run").train(BFLOAT16)
    assert run.json("manifest.json")["kernels"] == "libtorch"
    assert sum(cause in text for text in warnings_of(run)) == 1

    simulate(REINS_SIMULATED_FAULT="", REINS_KERNELS="libtorch")
    assert run.samples() == Run(tmp_path / "reference").train(BFLOAT16).samples()


@pytest.mark.slow
def test_eval_generate_and_doctor_report_the_fallback_too(simulate, tmp_path):
    def doctor():
        checks = json.loads(reins("doctor", "--json", env={"REINS_RUNS": str(tmp_path)}).stdout)["checks"]
        return next(check for check in checks if check["name"] == "backend")

    simulate()
    eval_data = tmp_path / "eval.txt"
    eval_data.write_text("one\ntwo\n")
    run = Run(tmp_path / "run").train(BFLOAT16 | {"data.eval": eval_data})
    found = doctor()
    assert (found["level"], found["figures"]) == ("ok", {"backend": "cuda"})

    simulate(REINS_SIMULATED_FAULT="no-module")
    assert "cuModuleLoadData" in reins("eval", run.folder).stderr
    assert (
        "cuModuleLoadData"
        in reins("generate", run.folder, "--device", "cuda", lines=[{"prompt": "a"}]).stderr
    )
    found = doctor()
    assert found["level"] == "warning" and "cuModuleLoadData" in found["message"]


@pytest.mark.slow
def test_a_containers_tf32_override_reaches_no_process_that_computes(tmp_path):
    seen = tmp_path / "seen"
    reward = tmp_path / "reward.py"
    reward.write_text(
        "import os\n"
        "def f(completions, **_):\n"
        f"    with open({str(seen)!r}, 'a') as file:\n"
        "        print(os.environ.get('TORCH_ALLOW_TF32_CUBLAS_OVERRIDE'), file=file)\n"
        "    return [0.0] * len(completions)\n"
    )
    flags = set_flags({"rewards": [{"type": "python", "file": reward}], "data.eval": None, "steps": 1})
    env = {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}
    # The reward's worker inherits the environment of reins-rank.
    for command in (["train", "offline", "--out", tmp_path / "run"], ["score", "offline"]):
        reins(*command, *flags, lines=[{"prompt": "a", "response": "b"}], env=env)
        assert set(seen.read_text().split()) == {"0"}
        seen.unlink()


@pytest.mark.slow
def test_a_misspelled_backend_is_refused(gpus):
    done = reins("check", "offline", *set_flags(BFLOAT16), expect=2, env={"REINS_KERNELS": "libtoch"})
    assert "REINS_KERNELS" in done.stderr and "avx2, cuda or libtorch" in done.stderr


@pytest.mark.slow
def test_the_plan_counts_the_reference_backends_padded_attention(gpus):
    def planned_bytes(kernels):
        flags = set_flags(BFLOAT16 | {"batch.samples_per_prompt": 8})
        done = reins("check", "offline", "--quick", "--json", *flags, env={"REINS_KERNELS": kernels})
        return json.loads(done.stdout)["memory"]["per_rank_bytes"]

    assert planned_bytes("libtorch") > planned_bytes("cuda") == planned_bytes("")


@pytest.mark.slow
def test_generate_decodes_in_a_graph(simulate, tmp_path):
    simulate()
    run = Run(tmp_path / "run").train(BFLOAT16)
    simulate(REINS_SIMULATED_LOG=tmp_path / "log")
    longer = set_flags({"generation.max_new_tokens": 24, "generation.min_new_tokens": 24})
    answers("generate", run.folder, "--device", "cuda", *longer, lines=[{"prompt": "a"}])
    assert (tmp_path / "log.0").read_text().count("replay") > 24


def compare_kernels():
    sizes = {"hidden_size": 16, "intermediate_size": 8, "heads": 2, "key_value_heads": 1, "head_dim": 8}
    request = sizes | {"device": "cuda:0", "precision": "bfloat16", "vocabulary": 50}
    subprocess.run([REINS.with_name("reins-rank"), "compare", json.dumps(request)], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("capability", [80, 90, 100])
def test_nvrtc_compiles_the_kernels_once(simulate, tmp_path, capability):
    simulate(REINS_SIMULATED_CAPABILITY=capability, XDG_CACHE_HOME=tmp_path)
    compare_kernels()
    (file,) = (tmp_path / "reins" / "kernels").iterdir()
    elf = file.read_bytes()[64:]
    assert elf.startswith(b"\x7fELF")
    # The second byte of a cubin's flags is its architecture.
    assert struct.unpack_from("<I", elf, 48)[0] >> 8 & 0xFF == capability

    written = file.stat().st_mtime_ns
    compare_kernels()
    assert file.stat().st_mtime_ns == written
    if capability == 90:
        file.write_bytes(file.read_bytes()[:5000])
        compare_kernels()
        assert file.read_bytes()[64:] == elf


@pytest.mark.slow
def test_the_real_cuda_module_loads_and_asks_for_the_driver():
    """If LibTorch were used before the module loads, it would say that it lacks its CUDA half."""
    done = subprocess.run(
        [REINS.with_name("reins-rank"), "compare", json.dumps({"device": "cuda:0"})],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "LD_BIND_NOW": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert re.search("Found no NVIDIA driver|No CUDA GPUs are available", done.stderr), done.stderr
